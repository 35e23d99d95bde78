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
	// patience is how long a step may take after it began, or after the last fault of the whole system.
	patience = 3 * time.Minute
	tick     = 200 * time.Millisecond
	// gatherLimit ends the wait for stragglers before the provider gives up on the requests that are held already.
	gatherLimit = 25 * time.Second
)

// A run drives all subjects from the test's goroutine. It touches a resource only to begin a step or to inject a fault.
type run struct {
	*world

	dice  *rand.Rand
	size  effort
	pool  map[*kind][]*subject
	tally *tally
	// usual is how many requests of each class an action on a kind has been seen to make.
	usual      map[work]map[class]int
	lastStrike time.Time
}

type work struct {
	kind   *kind
	action action
}

func newRun(w *world, seed uint64, size effort) *run {
	return &run{
		world: w, dice: rand.New(rand.NewPCG(seed, 0)), size: size,
		pool: map[*kind][]*subject{}, tally: newTally(), usual: map[work]map[class]int{},
	}
}

func (r *run) toss() bool { return r.dice.IntN(2) == 0 }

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

// rehearse counts the requests of each action without faults, and leaves subjects at every stage of their lives.
func (r *run) rehearse() {
	stepsLeft := map[*subject]int{}
	for _, k := range kinds {
		for _, steps := range []int{3, 2, 1} {
			stepsLeft[r.addSubject(k)] = steps
		}
	}
	r.until(func() bool {
		for s, steps := range stepsLeft {
			if steps > 0 && s.step.Load() == nil {
				stepsLeft[s]--
				r.begin(&step{subject: s})
			}
		}
		return r.resting()
	})
	r.progress("Rehearsed")
}

func (r *run) progress(what string) {
	r.t.Logf("%4.0f s  %s", time.Since(r.tally.began).Seconds(), what)
}

// cycle injects every type of fault into every kind, and waits for the last resource to recover.
func (r *run) cycle() {
	for _, f := range slices.Concat(shuffled(r.dice, processFaults), shuffled(r.dice, systemFaults)) {
		r.strikeSystem(f)
	}
	r.strikeRequests()
	r.until(r.resting)
	r.progress(fmt.Sprintf("All have recovered, from %d faults so far", r.tally.injected))
}

func shuffled[T any](dice *rand.Rand, items []T) []T {
	items = slices.Clone(items)
	dice.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items
}

func (r *run) newJobs(faults []*fault, times int) []*job {
	var jobs []*job
	for _, f := range slices.Repeat(faults, times) {
		for _, k := range kinds {
			jobs = append(jobs, &job{fault: f, kind: k, dice: rand.New(rand.NewPCG(r.dice.Uint64(), 0))})
		}
	}
	return jobs
}

// strikeSystem strikes until every job has been interrupted, which mostly takes once. It does not wait for the recovery.
func (r *run) strikeSystem(f *fault) {
	for jobs := r.newJobs([]*fault{f}, r.size.width); len(jobs) > 0; {
		if f.prepare != nil {
			f.prepare(r)
		}
		var c cohort
		c, jobs = r.gather(jobs)
		r.progress(fmt.Sprintf("Striking: %s, on %d resources", f.name, len(c)))
		r.tally.injected += min(len(c), 1)
		f.strike(r, c)
		r.lastStrike = time.Now()
	}
}

// gather waits until the jobs have a request in flight. It returns their steps, and the jobs that did not get that far in time.
func (r *run) gather(jobs []*job) (held cohort, late []*job) {
	isHeld := func(j *job) bool { return j.step.busy.Load() > 0 }
	deadline := time.Now().Add(gatherLimit)
	r.until(func() bool {
		for _, j := range jobs {
			if j.step == nil || j.step.subject.step.Load() != j.step {
				r.attempt(j)
			}
		}
		if time.Now().After(deadline) {
			return slices.ContainsFunc(jobs, isHeld)
		}
		return !slices.ContainsFunc(jobs, func(j *job) bool { return !isHeld(j) })
	})
	for _, j := range jobs {
		if j.step.disarm(isHeld(j)) {
			held = append(held, j.step)
			continue
		}
		j.step.release()
		j.step, late = nil, append(late, j)
	}
	return held, late
}

// strikeRequests works off the faults of single requests, the slow hangs first. A job that misses is tried again.
func (r *run) strikeRequests() {
	jobs := slices.Concat(r.newJobs(requestFaults[:1], r.size.repeats), shuffled(r.dice, r.newJobs(requestFaults[1:], r.size.repeats)))
	r.progress("Striking single requests")
	r.until(func() bool {
		underWay := func(j *job) bool { return j.step != nil && j.step.subject.step.Load() == j.step }
		jobs = slices.DeleteFunc(jobs, func(j *job) bool { return j.step != nil && !underWay(j) && j.step.disarm(false) })
		lanes := map[*kind]int{}
		for _, j := range jobs {
			if lanes[j.kind]++; lanes[j.kind] <= r.size.lanes && !underWay(j) {
				r.attempt(j)
			}
		}
		return len(jobs) == 0
	})
}

// attempt begins a step on a resting subject, with a trap at a random one of the requests that it usually makes.
func (r *run) attempt(j *job) {
	classesOf := func(s *subject) []class {
		return slices.DeleteFunc(slices.Clone(j.fault.classes), func(c class) bool { return r.usual[work{j.kind, s.next}][c] == 0 })
	}
	wanted := action(j.dice.IntN(int(actions)))
	var s *subject
	for _, candidate := range r.pool[j.kind] {
		if candidate.step.Load() == nil && len(classesOf(candidate)) > 0 && (s == nil || candidate.next == wanted) {
			s = candidate
		}
	}
	if s == nil {
		s = r.addSubject(j.kind)
	}
	classes := classesOf(s)
	if len(classes) == 0 {
		r.t.Fatalf("A new %s makes no request that %q can strike", j.kind.name, j.fault.name)
	}
	st := &step{subject: s, fault: j.fault, class: classes[j.dice.IntN(len(classes))], burst: 1, late: j.dice.IntN(2) == 0}
	st.nth = 1 + int(j.dice.Float64()*float64(r.usual[work{j.kind, s.next}][st.class]))
	st.pause = time.Second + time.Duration(j.dice.Int64N(int64(2*time.Second)))
	if j.fault.name == "hang" {
		st.pause = r.size.longestHang
	}
	if j.fault.bursts {
		st.burst += j.dice.IntN(3)
	}
	j.step = st
	r.begin(st)
}

func (r *run) begin(st *step) {
	s := st.subject
	st.action, st.began, st.seen, st.released = s.next, time.Now(), map[class]int{}, make(chan struct{})
	st.release = sync.OnceFunc(func() { close(st.released) })
	s.deleting.Store(st.action == remove)
	if st.action == create {
		s.identities = map[string]string{}
		if s.kind.beforeCreate != nil {
			s.kind.beforeCreate(s)
		}
	}
	s.step.Store(st)
	if st.action == remove {
		st.backup = s.home.Get(s.kind.name, s.name)
		s.home.Delete(s.kind.name, s.name)
	} else {
		s.revision.Add(1)
		st.backup = s.apply()
	}
}

func (r *run) resting() bool {
	return !slices.ContainsFunc(r.everySubject(), func(s *subject) bool { return s.step.Load() != nil })
}

// until sees the steps to their ends, and asks done after each look at them.
func (r *run) until(done func() bool) {
	for ; ; time.Sleep(tick) {
		r.providers.supervise()
		for _, k := range kinds {
			r.lookAt(k)
		}
		if done() {
			return
		}
	}
}

func (r *run) lookAt(k *kind) {
	for _, s := range r.pool[k] {
		st := s.step.Load()
		if st == nil {
			continue
		}
		err := r.judge(st)
		if err == nil {
			r.finish(st)
			continue
		}
		if st.waitingFor = err; time.Since(st.began) > patience && time.Since(r.lastStrike) > patience {
			r.t.Fatalf("No recovery: %v\n%s", st.waitingFor, r.explain(st))
		}
	}
}

// judge returns why a step is not over yet. A resource that reports too soon fails the run.
func (r *run) judge(st *step) error {
	s := st.subject
	resource := s.find()
	if !st.reported(resource) {
		if resource == nil {
			r.t.Fatalf("The resource has vanished\n%s", r.explain(st))
		}
		return errors.New(resource.Summary())
	}
	// A held read does not keep a finished step, or it would count as interrupted.
	if st.busy.Load() > 0 && (st.class.write || st.fault.strike == nil) {
		return errors.New("the fault is not over")
	}
	if !st.verified {
		st.verified = true
		if err := s.outcome(st.action); err != nil {
			r.t.Fatalf("Reported as done, but: %v\n%s", err, r.explain(st))
		}
	}
	return s.aftermath(st.action)
}

func (r *run) finish(st *step) {
	s := st.subject
	if st.disarm(false) {
		r.tally.add(st)
	} else {
		r.learn(st)
	}
	st.release()
	s.step.Store(nil)
	s.next = (st.action + 1) % actions
	if st.moved && st.action != remove {
		s.moveTo(homeShard)
	}
	if took := time.Since(st.began); took > time.Minute {
		r.progress(fmt.Sprintf("Took %.0f s: %s; at last it waited with %v", took.Seconds(), st, st.waitingFor))
	}
}

// learn keeps the fewest requests that an action has got by with, so that traps are seldom missed.
func (r *run) learn(st *step) {
	st.mu.Lock()
	defer st.mu.Unlock()
	w := work{st.subject.kind, st.action}
	if r.usual[w] == nil {
		r.usual[w] = maps.Clone(st.seen)
	}
	for c, n := range r.usual[w] {
		r.usual[w][c] = min(n, max(1, st.seen[c]))
	}
}

func (r *run) deleteAll() {
	for _, s := range r.everySubject() {
		if s.next != create {
			s.next = remove
			r.begin(&step{subject: s})
		}
	}
	r.until(r.resting)
	r.progress("Deleted everything")
}

func (r *run) explain(st *step) string {
	s := st.subject
	var log strings.Builder
	for _, p := range r.providers.all() {
		for line := range strings.Lines(p.Log()) {
			if framework.Contains(line, s.name+`"`) == nil {
				fmt.Fprintf(&log, "%.500s\n", strings.TrimSpace(line))
			}
		}
	}
	return fmt.Sprintf("In the %s\nIts requests:\n%s\nIts events:\n%s\nThe log:\n%s",
		st, st.requests(), s.home.Events(s.kind.name, s.name), process.Tail(log.String(), 15))
}
