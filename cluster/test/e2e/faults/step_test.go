package faults

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

type action int

const (
	create action = iota
	change
	remove
	actions
)

func (a action) String() string { return [...]string{"create", "change", "delete"}[a] }

type side string

const (
	controlPlane side = "control plane"
	backend      side = "backend"
)

// A class sorts a resource's requests.
type class struct {
	to    side
	write bool
}

var (
	backendWrite, backendRead = class{backend, true}, class{backend, false}
	homeWrite, homeRead       = class{controlPlane, true}, class{controlPlane, false}
)

// A job is a fault that is to strike a kind. Its choices come from dice of its own, whenever it gets its turn.
type job struct {
	fault *fault
	kind  *kind
	dice  *rand.Rand
	// step is its present attempt.
	step *step
}

// A step is one action on a subject, and the trap that is laid for one of its requests.
type step struct {
	subject *subject
	action  action
	// fault is nil for a step that is left in peace.
	fault *fault
	// The fault strikes the nth request of a class, and the rest of a burst after it.
	class      class
	nth, burst int
	// late lets the server act first, where the fault leaves that open.
	late bool
	// pause is how long the fault lasts, where it has a length.
	pause time.Duration

	// backup is the resource as it was when the step began.
	backup framework.Object
	began  time.Time
	// verified says that the outcome has been judged, which happens once, as soon as it is reported.
	verified bool
	moved    bool
	// waitingFor says what keeps the step from its end.
	waitingFor error

	// busy counts the requests that the fault is holding, and whatever else it has yet to finish.
	busy     atomic.Int64
	released chan struct{}
	release  func()
	// lost says that held requests are broken off when they are released.
	lost atomic.Bool

	mu       sync.Mutex
	seen     map[class]int
	struck   bool
	disarmed bool
	trace    []string
}

func (st *step) String() string {
	text := fmt.Sprintf("%s of %s at revision %d", st.action, st.subject.name, st.subject.revision.Load())
	if st.fault == nil {
		return text
	}
	verb := map[bool]string{true: "write", false: "read"}[st.class.write]
	return fmt.Sprintf("%s, with %q at %s %d to the %s (burst %d, late %t)", text, st.fault.name, verb, st.nth, st.class.to, st.burst, st.late)
}

func (st *step) serve(to side, reply http.ResponseWriter, r *http.Request, forward http.Handler) {
	bufferBody(r) // Only then does a server notice that its client has left.
	if st.catches(class{to, r.Method != http.MethodGet && !r.URL.Query().Has("dryRun")}, r) {
		st.fault.onRequest(st)(reply, r, forward)
	} else {
		forward.ServeHTTP(reply, r)
	}
}

func (st *step) catches(c class, r *http.Request) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.seen[c]++
	caught := st.fault != nil && !st.disarmed && c == st.class && st.seen[c] >= st.nth
	// A read may be a routine probe, after the work is done.
	caught = caught && (c.write || !st.reportedNow())
	if caught && st.fault.strike == nil {
		st.struck, st.disarmed = true, st.seen[c] >= st.nth+st.burst-1
	}
	mark := map[bool]string{true: "  <- " + st.faultName()}[caught]
	st.trace = append(st.trace, fmt.Sprintf("%6.2f s  %s %s%s", time.Since(st.began).Seconds(), r.Method, r.URL.Path, mark))
	return caught
}

func (st *step) faultName() string {
	if st.fault == nil {
		return ""
	}
	return st.fault.name
}

// reported says whether the resource, which is nil if there is none, claims that the step is done.
func (st *step) reported(resource *framework.Object) bool {
	if st.action == remove {
		return resource == nil
	}
	return resource != nil && resource.Ready()
}

func (st *step) reportedNow() bool {
	resource, err := st.subject.home.Find(st.subject.kind.name, st.subject.name)
	if err != nil {
		return apierrors.IsNotFound(err) && st.reported(nil)
	}
	return st.reported(&resource)
}

// hold keeps a request, or its reply, until a fault of the whole system has struck.
func (st *step) hold(r *http.Request) {
	st.busy.Add(1)
	defer st.busy.Add(-1)
	select {
	case <-st.released:
	case <-r.Context().Done():
	}
	if st.lost.Load() {
		panic(http.ErrAbortHandler)
	}
}

// disarm lets all further requests pass, and reports whether the step was struck.
func (st *step) disarm(struck bool) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.disarmed, st.struck = true, st.struck || struck
	return st.struck
}

func (st *step) requests() string {
	st.mu.Lock()
	defer st.mu.Unlock()
	return strings.Join(st.trace[:min(len(st.trace), 120)], "\n")
}
