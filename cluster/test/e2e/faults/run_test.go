package faults

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	// recoveryTimeout is how long an operation may take after it began, or after the last system-wide fault.
	recoveryTimeout = 3 * time.Minute
	pollInterval    = 200 * time.Millisecond
	// holdTimeout ends the wait for slow operations before the requests that are already held time out in the provider.
	holdTimeout = 25 * time.Second
)

// A run drives all subjects from the test's goroutine. It changes a
// resource only to begin an operation or to inject a fault.
type run struct {
	*testbed

	random *rand.Rand
	size   cycleSize
	pool   map[*kind][]*subject
	stats  *stats
	// expectedRequests is how many requests of each class an action on a kind makes without faults.
	expectedRequests map[kindAction]map[class]int
	lastDisruption   time.Time
}

type kindAction struct {
	kind   *kind
	action action
}

func newRun(bed *testbed, seed uint64, size cycleSize) *run {
	return &run{
		testbed: bed, random: rand.New(rand.NewPCG(seed, 0)), size: size,
		pool: map[*kind][]*subject{}, stats: newStats(), expectedRequests: map[kindAction]map[class]int{},
	}
}

func (r *run) flipCoin() bool { return r.random.IntN(2) == 0 }

func (r *run) addSubject(k *kind) *subject {
	s := r.newSubject(k, len(r.pool[k]))
	r.pool[k] = append(r.pool[k], s)
	return s
}

func (r *run) everySubject() []*subject {
	var all []*subject
	for _, k := range kinds {
		all = append(all, r.pool[k]...)
	}
	return all
}

// calibrate counts the requests of each action without faults. It leaves
// each kind with one subject that is ready for each action.
func (r *run) calibrate() {
	operationsLeft := map[*subject]int{}
	for _, k := range kinds {
		for _, remaining := range []int{3, 2, 1} {
			operationsLeft[r.addSubject(k)] = remaining
		}
	}
	r.until(func() bool {
		for s, remaining := range operationsLeft {
			if remaining > 0 && s.operation.Load() == nil {
				operationsLeft[s]--
				r.begin(&operation{subject: s})
			}
		}
		return r.idle()
	})
	r.progress("Counted the requests of each action")
}

func (r *run) progress(what string) {
	r.t.Logf("%4.0f s  %s", time.Since(r.stats.began).Seconds(), what)
}

// cycle injects every type of fault into every kind, and waits for the last resource to recover.
func (r *run) cycle() {
	r.injectExtraKills()
	for _, f := range selected(slices.Concat(shuffled(r.random, processFaults), shuffled(r.random, systemFaults))) {
		r.injectSystemFault(f, r.size.resourcesPerKind)
	}
	r.injectRequestFaults()
	r.until(r.idle)
	r.progress(fmt.Sprintf("All have recovered, from %d faults so far", r.stats.injected))
}

// injectExtraKills lets most kills hit a provider that is still recovering from those before.
// It limits the unfinished operations, because some need half a minute without a kill.
func (r *run) injectExtraKills() {
	if !isSelected(killFault) {
		return
	}
	for range r.size.extraKills {
		r.until(func() bool {
			return len(slices.DeleteFunc(r.everySubject(), func(s *subject) bool { return s.operation.Load() == nil })) <= len(kinds)
		})
		r.injectSystemFault(killFault, 1)
	}
}

func shuffled[T any](random *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	random.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func (r *run) newInjections(faults []*fault, times int) []*injection {
	var injections []*injection
	for _, f := range slices.Repeat(selected(faults), times) {
		for _, k := range kinds {
			if len(f.classesOn(k)) > 0 {
				injections = append(injections, &injection{fault: f, kind: k, random: rand.New(rand.NewPCG(r.random.Uint64(), 0))})
			}
		}
	}
	return injections
}

// injectSystemFault repeats a system-wide fault until it has interrupted every
// kind. Once is usually enough. It does not wait for the recovery.
func (r *run) injectSystemFault(f *fault, resourcesPerKind int) {
	for injections := r.newInjections([]*fault{f}, resourcesPerKind); len(injections) > 0; {
		if f.prepare != nil {
			f.prepare(r)
		}
		var c heldOperations
		c, injections = r.holdRequests(injections)
		r.progress(fmt.Sprintf("Injecting: %s, on %d resources", f.name, len(c)))
		r.stats.addSystemFault(f, len(c))
		f.disrupt(r, c)
		r.lastDisruption = time.Now()
	}
}

// holdRequests waits until each injection's operation has a request held. It returns
// those operations, and the injections that did not get that far in time.
func (r *run) holdRequests(injections []*injection) (held heldOperations, missed []*injection) {
	isHeld := func(inj *injection) bool { return inj.operation.busy.Load() > 0 }
	deadline := time.Now().Add(holdTimeout)
	r.until(func() bool {
		for _, inj := range injections {
			if inj.operation == nil || inj.operation.subject.operation.Load() != inj.operation {
				r.attempt(inj)
			}
		}
		if time.Now().After(deadline) {
			return slices.ContainsFunc(injections, isHeld)
		}
		return !slices.ContainsFunc(injections, func(inj *injection) bool { return !isHeld(inj) })
	})
	for _, inj := range injections {
		if inj.operation.disarm(isHeld(inj)) {
			held = append(held, inj.operation)
			continue
		}
		inj.operation.release()
		inj.operation, missed = nil, append(missed, inj)
	}
	return held, missed
}

// injectRequestFaults injects the single-request faults, starting with the hangs
// because they are slow. An injection that misses is tried again.
func (r *run) injectRequestFaults() {
	injections := slices.Concat(r.newInjections(requestFaults[:1], r.size.repeats), shuffled(r.random, r.newInjections(requestFaults[1:], r.size.repeats)))
	r.progress("Injecting faults into single requests")
	r.until(func() bool {
		running := func(inj *injection) bool {
			return inj.operation != nil && inj.operation.subject.operation.Load() == inj.operation
		}
		injections = slices.DeleteFunc(injections, func(inj *injection) bool { return inj.operation != nil && !running(inj) && inj.operation.disarm(false) })
		queued := map[*kind]int{}
		for _, inj := range injections {
			if queued[inj.kind]++; queued[inj.kind] <= r.size.parallelism && !running(inj) {
				r.attempt(inj)
			}
		}
		return len(injections) == 0
	})
}

// attempt begins an operation on an idle subject, and aims the fault at a random one of its expected requests.
func (r *run) attempt(inj *injection) {
	classesOf := func(s *subject) []class {
		return slices.DeleteFunc(inj.fault.classesOn(inj.kind), func(c class) bool { return r.expectedRequests[kindAction{inj.kind, s.next}][c] == 0 })
	}
	wanted := action(inj.random.IntN(int(actions)))
	var s *subject
	for _, candidate := range r.pool[inj.kind] {
		if candidate.operation.Load() == nil && len(classesOf(candidate)) > 0 && (s == nil || candidate.next == wanted) {
			s = candidate
		}
	}
	if s == nil {
		s = r.addSubject(inj.kind)
	}
	classes := classesOf(s)
	if len(classes) == 0 {
		r.t.Fatalf("A new %s makes no request that %q can hit", inj.kind.name, inj.fault.name)
	}
	op := &operation{subject: s, fault: inj.fault, class: classes[inj.random.IntN(len(classes))], burst: 1, afterServer: inj.random.IntN(2) == 0}
	op.nth = 1 + int(inj.random.Float64()*float64(r.expectedRequests[kindAction{inj.kind, s.next}][op.class]))
	op.pause = time.Second + time.Duration(inj.random.Int64N(int64(2*time.Second)))
	op.variant = inj.random.IntN(2) == 0
	if inj.fault.name == "hang" {
		op.pause = r.size.longestHang
	}
	if inj.fault.bursts {
		op.burst += inj.random.IntN(3)
	}
	inj.operation = op
	r.begin(op)
}

// begin starts the subject's next action: it applies a new revision of the resource, or deletes it.
func (r *run) begin(op *operation) {
	s := op.subject
	op.action, op.began, op.seen, op.released = s.next, time.Now(), map[class]int{}, make(chan struct{})
	op.release = sync.OnceFunc(func() { close(op.released) })
	s.deleting.Store(op.action == remove)
	s.undoneEdit.Store(false)
	if op.action == create {
		s.identities = map[string]string{}
		if s.kind.beforeCreate != nil {
			s.kind.beforeCreate(s)
		}
	}
	s.operation.Store(op)
	if op.action == remove {
		op.backup = s.controlPlane.Get(s.kind.name, s.name)
		s.controlPlane.Delete(s.kind.name, s.name)
	} else {
		s.revision.Add(1)
		op.backup = s.apply()
	}
}

func (r *run) idle() bool { return allIdle(r.everySubject()) }

func allIdle(subjects []*subject) bool {
	return !slices.ContainsFunc(subjects, func(s *subject) bool { return s.operation.Load() != nil })
}

// until polls the running operations and finishes those that are done. It returns when done is true.
func (r *run) until(done func() bool) {
	for ; ; time.Sleep(pollInterval) {
		r.providers.supervise()
		for _, k := range kinds {
			r.pollKind(k)
		}
		if done() {
			return
		}
	}
}

func (r *run) pollKind(k *kind) {
	for _, s := range r.pool[k] {
		op := s.operation.Load()
		if op == nil {
			continue
		}
		err := r.checkDone(op)
		if err == nil {
			r.finish(op)
			continue
		}
		if op.waitingFor = err; time.Since(op.began) > recoveryTimeout && time.Since(r.lastDisruption) > recoveryTimeout {
			r.t.Fatalf("No recovery: %v\n%s", op.waitingFor, r.explain(op))
		}
	}
}

// checkDone returns why an operation is not over yet. It fails the run if
// a resource is Ready or gone before its backend agrees.
func (r *run) checkDone(op *operation) error {
	s := op.subject
	resource := s.find()
	if !op.reported(resource) {
		if resource == nil {
			r.t.Fatalf("The resource has vanished\n%s", r.explain(op))
		}
		if s.kind.whileWaiting != nil {
			if err := s.kind.whileWaiting(op, resource); err != nil {
				r.t.Fatalf("%v\n%s", err, r.explain(op))
			}
		}
		return errors.New(resource.Summary())
	}
	// A held read must not keep a finished operation open, or the operation would count as interrupted.
	if op.busy.Load() > 0 && (op.class.write || op.fault.disrupt == nil) {
		return errors.New("the fault is not over")
	}
	if !op.verified {
		switch err := s.checkOutcome(op.action); {
		case err != nil && op.mayReportEarly:
			return err
		case err != nil:
			r.t.Fatalf("Reported as done, but: %v\n%s", err, r.explain(op))
		}
		op.verified = true
	}
	return s.checkCleanup(op.action)
}

func (r *run) finish(op *operation) {
	s := op.subject
	if op.disarm(false) {
		r.stats.add(op)
	} else {
		r.recordRequestCounts(op)
	}
	op.release()
	s.operation.Store(nil)
	s.next = (op.action + 1) % actions
	if op.moved && op.action != remove {
		s.moveTo(homeShard)
	}
	if took := time.Since(op.began); took > time.Minute {
		r.progress(fmt.Sprintf("Took %.0f s: %s; its last wait was for %v", took.Seconds(), op, op.waitingFor))
	}
}

// recordRequestCounts keeps the lowest request count seen for an action, so
// that a fault is rarely aimed at a request that never comes.
func (r *run) recordRequestCounts(op *operation) {
	op.mu.Lock()
	defer op.mu.Unlock()
	key := kindAction{op.subject.kind, op.action}
	if r.expectedRequests[key] == nil {
		r.expectedRequests[key] = maps.Clone(op.seen)
	}
	for c, n := range r.expectedRequests[key] {
		r.expectedRequests[key][c] = min(n, max(1, op.seen[c]))
	}
}

func (r *run) deleteAll() {
	for _, s := range r.everySubject() {
		if s.next != create {
			s.next = remove
			r.begin(&operation{subject: s})
		}
	}
	r.until(r.idle)
	r.progress("Deleted everything")
}

// explain returns an operation's requests, events and log lines, for a failure message.
func (r *run) explain(op *operation) string {
	s := op.subject
	var log strings.Builder
	for _, p := range r.providers.all() {
		for line := range strings.Lines(p.Log()) {
			if framework.Contains(line, s.name+`"`) == nil {
				fmt.Fprintf(&log, "%.500s\n", strings.TrimSpace(line))
			}
		}
	}
	return fmt.Sprintf("In the %s\nIts requests:\n%s\nIts events:\n%s\nThe log:\n%s",
		op, op.requests(), s.controlPlane.Events(s.kind.name, s.name), process.Tail(log.String(), 15))
}
