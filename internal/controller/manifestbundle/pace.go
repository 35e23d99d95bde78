package manifestbundle

import (
	"maps"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	shortestPause = 250 * time.Millisecond
	longestPause  = 15 * time.Second
	// pausePerSetback holds the retries of a bundle that fails as a whole to 100 objects a second.
	pausePerSetback = 10 * time.Millisecond

	// An object is being fought over once fightRounds repairs in a row were each undone within calmAfter.
	fightRounds       = 10
	calmAfter         = 10 * time.Second
	firstFightPause   = 2 * time.Second
	longestFightPause = 5 * time.Minute
)

// circumstances are what, once changed, is reason to try everything again at once.
type circumstances struct {
	generation int64
	request    string
	connection *remote.Cluster
	identity   remote.Identity
}

func circumstancesOf(resource *v1alpha1.ManifestBundle, cluster *remote.Cluster, identity remote.Identity) circumstances {
	request, _ := meta.GetReconcileRequest(resource)
	return circumstances{resource.GetGeneration(), request, cluster, identity}
}

// pace keeps passes, which watches may bring several times a second, from repeating requests that have just been answered.
type pace struct {
	circumstances circumstances
	setbacks      map[inventory.ID]setback
	fights        map[inventory.ID]*fight
	previews      map[inventory.ID]preview
	// awaited are the objects of others that the bundle wants.
	awaited []inventory.ID
	// unsettledSince is when the bundle began to wait for something that no watch reports.
	unsettledSince time.Time
	// cutShort says that the last pass ran out of time before every object had had its turn.
	cutShort bool
	// namespaceSeen says that createNamespace has nothing to do.
	namespaceSeen bool
}

func (p *pace) begin(now circumstances) {
	if p.circumstances != now {
		*p = pace{circumstances: now, fights: p.fights, awaited: p.awaited}
	}
	if p.fights == nil {
		p.fights = map[inventory.ID]*fight{}
	}
}

// pauseAfter returns how long to wait before trying again what has been failing for so long.
func pauseAfter(failing time.Duration) time.Duration {
	return min(max(failing/4, shortestPause), longestPause)
}

// A situation is what an outcome depends on, as far as it can be seen without a request.
type situation struct {
	digest           uint64
	instance, fields uint32
	owner            string
	terminating      bool
}

func situationOf(it *item, holder apply.Holder) situation {
	s := situation{digest: it.digest}
	if cached, _ := it.kind.Cached(it.ID); cached != nil {
		s.instance, s.fields, s.owner, s.terminating = cached.Instance(), cached.Fields(holder), cached.Owner, cached.Terminating
	}
	return s
}

// A setback is a problem that took a request to find, and stands until it is due.
type setback struct {
	situation situation
	action    action
	problem   *problem
	// absent says that nothing showed the object to exist.
	absent     bool
	since, due time.Time
}

// stands reports whether a setback is not to be retried yet. Objects that have not had their turn come
// first: else enough that fail slowly would fill every pass.
func (p *pace) stands(s setback, now time.Time) bool { return p.cutShort || now.Before(s.due) }

// A preview is the outcome of a dry run against one version of an object.
type preview struct {
	apply.Difference

	digest  uint64
	version string
}

// A fight counts the repairs of one object.
type fight struct {
	rounds   int
	repaired time.Time
	// undone says that the last repair has been seen undone.
	undone bool
	// cause names the other side.
	cause string
}

func (f *fight) drift(now time.Time) {
	if !f.undone && now.Sub(f.repaired) > calmAfter {
		*f = fight{}
	}
	f.undone = true
}

func (f *fight) repair(now time.Time) { f.rounds, f.repaired, f.undone = f.rounds+1, now, false }

func (f *fight) raging() bool { return f.rounds >= fightRounds }

// resume returns when the next repair may be made.
func (f *fight) resume() time.Time {
	if !f.raging() {
		return f.repaired
	}
	return f.repaired.Add(min(firstFightPause<<min(f.rounds-fightRounds, 10), longestFightPause))
}

func (f *fight) problem() *problem {
	p := conflict("%s, so repairs are slowed down; stop the other side, or list the field in ignoreFields", f.cause)
	p.fight = true
	return p
}

// remember keeps this pass's setbacks, and asks for the pass that is to retry them.
func (b *bundle) remember() {
	p, now := &b.memory.pace, b.now()
	setbacks, wanted, asked := map[inventory.ID]setback{}, make(map[inventory.ID]bool, len(p.fights)), 0
	unsettled := b.round.postponed
	p.awaited = nil
	for _, it := range b.items {
		if p.fights[it.ID] != nil {
			wanted[it.ID] = true
		}
		if it.problem.isConflict() {
			p.awaited = append(p.awaited, it.ID)
		}
		last, known := p.setbacks[it.ID]
		switch {
		case it.problem == nil || it.problem.fight || it.problem.reason == v1alpha1.ReasonHeldByPolicy:
		case it.asked:
			asked++
			if !known {
				last.since = now
			}
			setbacks[it.ID] = setback{situation: situationOf(it, b.holder), action: it.action, problem: it.problem, absent: it.live == nil, since: last.since}
		case known && last.problem == it.problem:
			setbacks[it.ID] = last
		case it.live == nil:
			unsettled = true
		}
	}
	for id, s := range setbacks {
		if s.due.IsZero() {
			s.due = now.Add(max(pauseAfter(now.Sub(s.since)), time.Duration(asked)*pausePerSetback))
			setbacks[id] = s
		}
		b.scope.RequeueWithin(s.due.Sub(now))
	}
	p.setbacks, p.cutShort = setbacks, b.round.outOfTime
	maps.DeleteFunc(p.fights, func(id inventory.ID, _ *fight) bool { return !wanted[id] })
	b.pollWhile(unsettled || b.pruneUnsettled())
}

// pollWhile brings passes, at growing intervals, while the bundle waits for something that no watch reports.
func (b *bundle) pollWhile(unsettled bool) {
	p := &b.memory.pace
	switch {
	case !unsettled:
		p.unsettledSince = time.Time{}
		return
	case p.unsettledSince.IsZero():
		p.unsettledSince = b.now()
	}
	b.scope.RequeueWithin(pauseAfter(b.now().Sub(p.unsettledSince)))
}
