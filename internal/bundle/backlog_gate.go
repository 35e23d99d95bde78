package bundle

import (
	"slices"
	"time"
)

// backlogPoll is how often a removal looks whether the backlog of its cluster has gone.
const backlogPoll = time.Second

// A backlogWait says since when the backlog has held up a bundle's removal without a break.
type backlogWait struct {
	// These tell one removal from the next.
	resetKey any
	settling settlingInput

	since time.Time
}

// A backlogGate keeps one reconcile from removing objects that a bundle in the backlog may want. It does not wait for
// changes that come more than settleTime after the wait began, or a bundle that keeps changing would hold it up for ever.
type backlogGate struct {
	config   *Config
	wait     backlogWait
	blockers []string
}

// observe looks at the backlog, once. It must come before the Waitlist is asked: a bundle is
// pending, then in the backlog and then on the Waitlist, and one that moves on meanwhile would be missed.
func (g *backlogGate) observe() {
	c, r := g.config, &g.config.Cache.rendering
	if !g.wait.since.IsZero() || r.renders == nil {
		return
	}
	g.wait, c.Cache.backlogWait = c.Cache.backlogWait, backlogWait{}
	if g.wait.since.IsZero() || g.wait.resetKey != c.ResetKey || g.wait.settling != c.Cache.settling {
		g.wait = backlogWait{c.ResetKey, c.Cache.settling, time.Now()}
	}
	before := g.wait.since.Add(settleTime)
	g.blockers = r.renders.backlog.blockers(r, c.Target.Identity, before, c.Peers.PendingFlows(before))
}

// check returns a problem with that reason if observe found a bundle to wait for.
func (g *backlogGate) check(reason Reason) *problem {
	if len(g.blockers) == 0 {
		return nil
	}
	g.config.Cache.backlogWait = g.wait
	p := newProblem(reason, "nothing is deleted while the bundle %s has a change that it has yet to take up, as an object may be moving to it", slices.Min(g.blockers))
	p.retryAfter = backlogPoll
	return p
}
