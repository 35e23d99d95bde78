package bundle

import (
	"fmt"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// maxDetailBytes bounds the message about one object.
const maxDetailBytes = 600

// A Result says where a bundle stands after a reconcile.
type Result struct {
	// Reason is empty if the bundle is ready. Message explains the reason, or is a remark on a ready bundle.
	Reason  Reason
	Message string
	// CachesSynced is false while a watch's first list is outstanding. Healthy, Plan and PolledKinds are then incomplete.
	CachesSynced bool
	// Unapplied means that some object has a render that was not applied before this reconcile.
	Unapplied bool
	// Healthy counts the objects that are applied and healthy.
	Healthy int
	// Shared counts the objects that the bundle applies and no bundle owns.
	Shared int
	// Rollout is to be stored, and passed in the next Config.
	Rollout Rollout
	Plan    Plan
	// PolledKinds are the kinds that the credential may not watch.
	PolledKinds []string
}

// A finding is a problem of one object or, with a zero ID, of the whole bundle.
type finding struct {
	id inventory.ID
	*problem
}

func (e *Engine) result() *Result {
	var findings []finding
	if e.pruner.held != nil {
		findings = append(findings, finding{problem: e.pruner.held})
	}
	findings = slices.Concat(findings, e.hooks.findings, applyFindings(e.objects, e.config.Spec.IgnoreHealth, e.messages), pruneFindings(e.pruner.candidates))
	if searching := e.orphans.problem(); searching != nil {
		findings = append(findings, finding{problem: searching})
	}
	if e.config.Spec.Allow.readOnly() && len(findings) == 0 && e.hasUnappliedRelease() {
		findings = append(findings, finding{problem: newProblem(ReasonHeldByPolicy, "hooks have yet to run, and managementPolicies lacks Create")})
	}
	if hold := e.config.Spec.Hold; hold != nil && (hold.Reason.IsFailure() || e.hasNewWork()) {
		findings = append(findings, finding{problem: newProblem(hold.Reason, "%s", hold.Message)})
	}
	r := &Result{
		CachesSynced: !slices.ContainsFunc(findings, func(f finding) bool { return f.reason == ReasonConnecting }),
		PolledKinds:  e.config.Target.Cluster.PolledKinds(),
	}
	if r.CachesSynced || e.pruner.rules.deletingBundle {
		r.Plan = newPlan(e.objects, e.pruner.candidates, e.messages)
		e.planHooks(r)
	}
	for _, o := range e.objects {
		r.Unapplied = r.Unapplied || o.entry.RenderDigest != o.digest && !o.job.completed()
		if o.healthy() {
			r.Healthy++
		}
		if o.shared(e.config.Owner) {
			r.Shared++
		}
	}
	if e.waiting != nil {
		e.describeWaitingRender(r)
	}
	if r.Reason, r.Message = summarize(findings, e.messages); r.Reason == "" {
		r.Message = describeRetained(e.pruner.candidates, e.messages)
	}
	e.checkTimeout(r)
	return r
}

// applyFindings returns what keeps the rendered objects from being ready.
func applyFindings(objects []*object, ignoreHealth bool, m *messages) []finding {
	var findings []finding
	queued := 0
	for _, o := range objects {
		switch {
		case o.problem != nil:
			findings = append(findings, finding{o.ID, o.problem})
		case o.action != inSync:
			queued++
		case !ignoreHealth && !o.healthy():
			findings = append(findings, finding{o.ID, o.healthProblem()})
		}
	}
	if queued == 0 {
		return findings
	}
	p := waiting("%s still to be applied", objectsAre(queued))
	if blocker := firstUnhealthy(objects); blocker.applied() {
		if blocker.health.Failed && ignoreHealth {
			p.reason = ReasonFailed
		}
		p.message += fmt.Sprintf("; wave %d waits for %s: %s", blocker.manifest.Wave, m.name(blocker.ID), m.shorten(blocker.health.NotReadyReason, maxDetailBytes))
	}
	return append(findings, finding{problem: p})
}

// pruneFindings returns what keeps the prune from being finished.
func pruneFindings(candidates []*pruneCandidate) []finding {
	var findings []finding
	queued := 0
	for _, c := range candidates {
		switch {
		case c.problem != nil:
			findings = append(findings, finding{c.id, c.problem})
		case c.action == awaitDeletion:
			findings = append(findings, finding{c.id, c.finalizerProblem()})
		case c.pending():
			queued++
		}
	}
	if queued > 0 {
		findings = append(findings, finding{problem: newProblem(ReasonPruning, "%s still to be removed", objectsAre(queued))})
	}
	return findings
}

func (c *pruneCandidate) finalizerProblem() *problem {
	p := newProblem(ReasonPruning, "it has been deleted, and waits for its finalizers")
	if c.live != nil && c.live.Finalizers != "" {
		p.message += " (" + c.live.Finalizers + "), which you can remove if their controller is gone"
	}
	return p
}

// summarize returns the reason with the highest precedence and the findings that have it, or nothing if there are none.
func summarize(findings []finding, m *messages) (Reason, string) {
	for _, reason := range Reasons() {
		var matching []finding
		for _, f := range findings {
			if f.reason == reason {
				matching = append(matching, f)
			}
		}
		if len(matching) == 0 {
			continue
		}
		return reason, abbreviate.ClausesFunc(matching, maxListed, func(f finding) string {
			if f.id == (inventory.ID{}) {
				return f.message
			}
			return m.name(f.id) + ": " + m.shorten(f.message, maxDetailBytes)
		})
	}
	return "", ""
}

// describeRetained names the first object that has left the render and stays on the cluster.
func describeRetained(candidates []*pruneCandidate, m *messages) string {
	if i := slices.IndexFunc(candidates, (*pruneCandidate).retainedUnasked); i >= 0 {
		return m.name(candidates[i].id) + " is kept, as " + candidates[i].why
	}
	return ""
}

func objectsAre(count int) string {
	if count == 1 {
		return "1 object is"
	}
	return fmt.Sprintf("%d objects are", count)
}
