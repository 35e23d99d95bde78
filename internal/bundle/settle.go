package bundle

import (
	"context"
	"sync"
	"time"
)

const (
	// settleTime is how long the inputs must stay the same before an object is deleted. One kubectl apply changes
	// its ConfigMaps one after another, and an object that moves between two of them is in neither for a moment.
	settleTime = 5 * time.Second
	// confirmationLifetime lets the deletes of one batch share a read of the inputs.
	confirmationLifetime = time.Second
)

type settlingInput struct {
	digest, revision string
	since            time.Time
}

// A settleGate keeps a render from deleting anything while its inputs may be halfway through a change. It is safe for concurrent use.
type settleGate struct {
	inputs Inputs
	input  *settlingInput
	now    func() time.Time

	mu          sync.Mutex
	confirmedAt time.Time
}

func (g *settleGate) observe(desired *Desired) {
	if in := g.input; in.since.IsZero() || in.digest != desired.inputDigest || in.revision != desired.Revision {
		*in = settlingInput{desired.inputDigest, desired.Revision, g.now()}
	}
}

// check returns a problem with that reason unless a delete may go ahead now.
func (g *settleGate) check(ctx context.Context, reason Reason) *problem {
	g.mu.Lock()
	defer g.mu.Unlock()
	p := newProblem(reason, "nothing is deleted until the templates and values have stayed the same for %s", settleTime)
	if p.retryAfter = g.input.since.Add(settleTime).Sub(g.now()); p.retryAfter > 0 {
		return p
	}
	if g.now().Sub(g.confirmedAt) < confirmationLifetime {
		return nil
	}
	unchanged, err := g.inputs.Unchanged(ctx)
	if unchanged {
		g.confirmedAt = g.now()
		return nil
	}
	if p.retryAfter = settleTime; err != nil {
		p.message = "nothing is deleted until the templates and values can be read again: " + err.Error()
	} else {
		g.input.since = g.now()
	}
	return p
}
