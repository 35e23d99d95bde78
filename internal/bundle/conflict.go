package bundle

import (
	"time"

	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// An object is in conflict once conflictThreshold repairs in a row were each undone within conflictWindow.
const (
	conflictThreshold = 10
	conflictWindow    = 10 * time.Second
)

var repairBackoff = backoff.Exponential{Initial: 2 * time.Second, Max: 5 * time.Minute}

// A conflictTracker slows down the repairs of objects that another controller keeps changing back.
// Without it the two would overwrite each other as fast as their watches fire.
type conflictTracker struct {
	backoffs map[inventory.ID]*conflictBackoff
}

// A conflictBackoff counts the consecutive repairs of one object.
type conflictBackoff struct {
	repairs    int
	lastRepair time.Time
	// undone means that the object has drifted again since lastRepair.
	undone bool
	// cause names the conflicting manager. It is set when the threshold is reached.
	cause string
}

// throttle gives an object in conflict a problem, which postpones its repair, and returns when to check it again.
// findCause sends requests, so it is called once per conflict.
func (t *conflictTracker) throttle(o *object, now time.Time, findCause func() string) (delay time.Duration, conflicting bool) {
	b := t.backoffs[o.ID]
	switch {
	case b == nil || o.problem != nil:
	case o.drifted():
		if b.noteDrift(now); b.repairs >= conflictThreshold && b.cause == "" {
			b.cause = findCause()
		}
		if next := b.nextRepair(); now.Before(next) {
			o.problem = b.problem()
			return next.Sub(now), true
		}
	case o.action != inSync || now.Sub(b.lastRepair) > conflictWindow:
		// The render has changed, or the last repair has lasted.
		delete(t.backoffs, o.ID)
	default:
		return b.report(o, now)
	}
	return 0, false
}

// recordRepair counts a repair. Its results are those of throttle.
func (t *conflictTracker) recordRepair(o *object, now time.Time) (delay time.Duration, conflicting bool) {
	if t.backoffs == nil {
		t.backoffs = map[inventory.ID]*conflictBackoff{}
	}
	b := t.backoffs[o.ID]
	if b == nil {
		b = &conflictBackoff{}
		t.backoffs[o.ID] = b
	}
	b.repairs, b.lastRepair, b.undone = b.repairs+1, now, false
	return b.report(o, now)
}

// retain forgets the objects that are no longer rendered.
func (t *conflictTracker) retain(objects []*object) {
	if len(t.backoffs) == 0 {
		return
	}
	retained := map[inventory.ID]*conflictBackoff{}
	for _, o := range objects {
		if b := t.backoffs[o.ID]; b != nil {
			retained[o.ID] = b
		}
	}
	t.backoffs = retained
}

// noteDrift restarts the count if the last repair lasted longer than the window.
func (b *conflictBackoff) noteDrift(now time.Time) {
	if !b.undone && now.Sub(b.lastRepair) > conflictWindow {
		*b = conflictBackoff{}
	}
	b.undone = true
}

func (b *conflictBackoff) nextRepair() time.Time {
	if b.repairs < conflictThreshold {
		return b.lastRepair
	}
	return b.lastRepair.Add(repairBackoff.Delay(b.repairs - conflictThreshold))
}

// report keeps the conflict in the status of a repaired object until the repair has lasted a whole window.
func (b *conflictBackoff) report(o *object, now time.Time) (delay time.Duration, conflicting bool) {
	if b.cause == "" {
		return 0, false
	}
	o.problem = b.problem()
	return b.lastRepair.Add(conflictWindow).Sub(now), true
}

func (b *conflictBackoff) problem() *problem {
	p := conflict("%s, so repairs are slowed down; stop the other side, or list the field in ignoreFields", b.cause)
	p.repeatedDrift = true
	return p
}
