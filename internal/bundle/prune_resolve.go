package bundle

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/remote"
)

// minCandidatesForList is the number of reads from which one list is cheaper.
const minCandidatesForList = 20

// resolvePrunes reads each candidate's live object, and replaces the predicted action with a decision. A second call does nothing.
func (p *pruner) resolvePrunes(ctx context.Context) {
	if len(p.candidates) > 0 {
		p.backlog.observe()
	}
	// All kinds are resolved first, so that their first lists run in parallel.
	var enabled, uncached []*pruneCandidate
	for _, c := range p.candidates {
		if c.kind == nil && (c.why != whyPruneDisabled || p.rules.receiverOf(c) != nil) {
			c.kind = p.resolveKind(ctx, c)
			enabled = append(enabled, c)
		}
	}
	for _, c := range enabled {
		if !p.resolveFromCache(ctx, c) {
			uncached = append(uncached, c)
		}
	}
	uncached = dropNeverCreated(ctx, uncached)
	for _, c := range forEachParallel(ctx, uncached, p.budget.mayRead, func(c *pruneCandidate) { p.setError(c, p.resolveFromServer(ctx, c)) }) {
		c.problem = newProblem(ReasonPruning, "waiting for the cluster to answer")
	}
	for _, c := range enabled {
		// A hook's Job of a former name is litter, and no loss to count against the budget.
		if c.action == deleteObject && (c.entry.HookOf == "" || !isAwaitedHook(c.id)) {
			p.deletes = append(p.deletes, c.id)
		}
	}
}

// resolveKind looks up a candidate's kind, in any version that the cluster serves.
func (p *pruner) resolveKind(ctx context.Context, c *pruneCandidate) *Kind {
	return p.target.Cluster.Kind(ctx, schema.GroupVersionKind{Group: c.id.Group, Version: c.entry.Version, Kind: c.id.Kind}, true)
}

// resolveFromCache decides without a request, and reports whether it could. Only the server can confirm that an object is gone.
func (p *pruner) resolveFromCache(ctx context.Context, c *pruneCandidate) bool {
	// A kind's scope can change only if its CRD was deleted, and its objects with it.
	scopeChanged := c.kind.Err == nil && c.kind.Namespaced != (c.id.Namespace != "")
	if errors.Is(c.kind.Err, remote.ErrNotServed) || scopeChanged {
		c.action = dropEntry
		return true
	}
	if err := c.kind.sync(ctx, c.id.Namespace); err != nil {
		p.setError(c, err)
		return true
	}
	if c.live, _ = c.kind.Reader.Cached(c.id); c.live == nil || c.live.Terminating {
		return false
	}
	p.rules.decide(c)
	return true
}

func (p *pruner) resolveFromServer(ctx context.Context, c *pruneCandidate) (err error) {
	if c.live, err = c.kind.Reader.Get(ctx, c.id); err == nil {
		p.rules.decide(c)
	}
	return err
}

// dropNeverCreated drops, with one list for each kind and namespace, the entries of objects whose create never
// succeeded. A failed apply can leave thousands of them. It returns the candidates that must still be read.
func dropNeverCreated(ctx context.Context, candidates []*pruneCandidate) []*pruneCandidate {
	type collection struct {
		kind      *Kind
		namespace string
	}
	neverSeen := map[collection][]*pruneCandidate{}
	for _, c := range candidates {
		if key := (collection{c.kind, c.id.Namespace}); c.entry.UIDDigest == 0 {
			neverSeen[key] = append(neverSeen[key], c)
		}
	}
	dropped := map[*pruneCandidate]bool{}
	for key, group := range neverSeen {
		if len(group) < minCandidatesForList {
			continue
		}
		exists, err := key.kind.Reader.LabelledNames(ctx, key.namespace)
		if err != nil {
			continue // Each object is read on its own instead.
		}
		for _, c := range group {
			if !exists[c.id.Name] {
				c.action, dropped[c] = dropEntry, true
			}
		}
	}
	return slices.DeleteFunc(candidates, func(c *pruneCandidate) bool { return dropped[c] })
}

func (p *pruner) setError(c *pruneCandidate, err error) {
	if err != nil {
		p.budget.noteError(err)
		c.problem = p.messages.requestProblem(c.id, err, pruneReasons)
	}
}
