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

// A class groups a resource's requests by their destination, and by whether they write.
type class struct {
	to    side
	write bool
}

var (
	backendWrite, backendRead           = class{backend, true}, class{backend, false}
	controlPlaneWrite, controlPlaneRead = class{controlPlane, true}, class{controlPlane, false}
)

// An injection is a fault that has to hit one kind. It has its own
// random source, so its choices do not depend on when it runs.
type injection struct {
	fault  *fault
	kind   *kind
	random *rand.Rand
	// operation is the current attempt.
	operation *operation
}

// An operation is one action on a subject, with the fault that is aimed at one of its requests.
type operation struct {
	subject *subject
	action  action
	// fault is nil for an undisturbed operation.
	fault *fault
	// The fault hits the nth request of this class. A burst continues with the requests after it.
	class      class
	nth, burst int
	// afterServer lets the server handle the request first, for faults that can happen before or after that.
	afterServer bool
	// variant chooses between the two forms of a fault that has two.
	variant bool
	// pause is how long a hang, a dead webhook or an expired credential lasts.
	pause time.Duration

	// backup is the resource as it was when the operation began.
	backup framework.Object
	began  time.Time
	// verified is true once the outcome has been checked. That happens once, as soon as the resource reports it.
	verified bool
	// mayReportEarly means that the resource's status can be older than its backend for a while, so the outcome is awaited instead.
	mayReportEarly bool
	moved          bool
	// restored means that the resource may have gone back to an earlier state.
	restored bool
	// waitingFor says why the operation is not over.
	waitingFor error

	// busy counts the requests that the fault holds, and the credential renewals that it has not finished.
	busy     atomic.Int64
	released chan struct{}
	release  func()
	// abort makes held requests fail when they are released.
	abort atomic.Bool

	mu       sync.Mutex
	seen     map[class]int
	hit      bool
	disarmed bool
	trace    []string
}

func (op *operation) String() string {
	text := fmt.Sprintf("%s of %s at revision %d", op.action, op.subject.name, op.subject.revision.Load())
	if op.fault == nil {
		return text
	}
	verb := map[bool]string{true: "write", false: "read"}[op.class.write]
	return fmt.Sprintf("%s, with %q at %s %d to the %s (burst %d, after the server %t)", text, op.fault.name, verb, op.nth, op.class.to, op.burst, op.afterServer)
}

func (op *operation) serve(to side, reply http.ResponseWriter, r *http.Request, forward http.Handler) {
	bufferBody(r) // A server notices that its client has left only after it has read the body.
	if op.hits(class{to, isWrite(r)}, r) {
		op.fault.onRequest(op)(reply, r, forward)
	} else {
		forward.ServeHTTP(reply, r)
	}
}

func isWrite(r *http.Request) bool { return r.Method != http.MethodGet && !r.URL.Query().Has("dryRun") }

// hits logs a request, and reports whether the fault hits it.
func (op *operation) hits(c class, r *http.Request) bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.seen[c]++
	isHit := op.fault != nil && !op.disarmed && c == op.class && op.seen[c] >= op.nth
	// Do not hit a read that comes after the work is done, such as a routine probe.
	isHit = isHit && (c.write || !op.reportedNow())
	if isHit && op.fault.disrupt == nil {
		op.hit, op.disarmed = true, op.seen[c] >= op.nth+op.burst-1
	}
	mark := map[bool]string{true: "  <- " + op.faultName()}[isHit]
	op.trace = append(op.trace, fmt.Sprintf("%6.2f s  %s %s%s", time.Since(op.began).Seconds(), r.Method, r.URL.Path, mark))
	return isHit
}

func (op *operation) faultName() string {
	if op.fault == nil {
		return ""
	}
	return op.fault.name
}

// reported says whether the resource claims that the operation is done. A nil resource is gone.
func (op *operation) reported(resource *framework.Object) bool {
	if op.action == remove {
		return resource == nil
	}
	return resource != nil && resource.Ready()
}

func (op *operation) reportedNow() bool {
	resource, err := op.subject.controlPlane.Find(op.subject.kind.name, op.subject.name)
	if err != nil {
		return apierrors.IsNotFound(err) && op.reported(nil)
	}
	return op.reported(&resource)
}

// hold blocks a request, or its reply, until the system-wide fault has happened.
func (op *operation) hold(r *http.Request) {
	op.busy.Add(1)
	defer op.busy.Add(-1)
	select {
	case <-op.released:
	case <-r.Context().Done():
	}
	if op.abort.Load() {
		panic(http.ErrAbortHandler)
	}
}

// disarm lets all further requests pass, and reports whether the fault has hit the operation.
func (op *operation) disarm(hit bool) bool {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.disarmed, op.hit = true, op.hit || hit
	return op.hit
}

// miss records that the request that was hit has come to no harm.
func (op *operation) miss() {
	op.mu.Lock()
	defer op.mu.Unlock()
	op.hit = false
}

func (op *operation) requests() string {
	op.mu.Lock()
	defer op.mu.Unlock()
	return strings.Join(op.trace[:min(len(op.trace), 120)], "\n")
}
