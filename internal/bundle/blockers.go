package bundle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
)

// nameBlockers adds the step that ends a deadlock to the messages of refused objects, where nothing makes way by itself.
func (e *Engine) nameBlockers(ctx context.Context) {
	// One webhook can refuse thousands of objects, so the rules are looked up once, and only if needed.
	rules := sync.OnceValue(func() admissionRules { return e.findAdmissionRules(ctx) })
	for _, o := range e.objects {
		switch {
		case apply.IsCRD(o.ID) && o.applied() && o.health.Failed:
			_, group, _ := strings.Cut(o.ID.Name, ".")
			if c := e.firstCandidate(func(c *pruneCandidate) bool { return apply.IsCRD(c.id) && strings.HasSuffix(c.id.Name, "."+group) }); c != nil {
				o.health.NotReadyReason += "; if " + e.messages.name(c.id) + " has those names, delete it on the cluster, which deletes its objects too"
			}
		case o.refusal == nil || o.problem == nil || o.problem.reason != ReasonApplyFailed && o.problem.reason != ReasonApplying:
		case apply.IsAllocated(o.refusal):
			e.addStep(o.problem, e.describeAllocationBlocker(ctx, o))
		default:
			e.addStep(o.problem, e.describeAdmissionBlocker(o, rules()))
		}
	}
}

func (e *Engine) describeAllocationBlocker(ctx context.Context, o *object) string {
	defer o.unload()
	for _, c := range e.suspects(o) {
		if c.live != nil && o.load() == nil && o.kind.Reader.HasAllocationOf(ctx, o.Object, c.live) {
			return e.describeBlocker(c)
		}
	}
	return "; if another Service still has it, first move that one to a free port or address"
}

// admissionRules are the bundle's own webhooks, policies and limits that are yet to be changed, or have left the render.
type admissionRules struct {
	changing   []*object
	unrendered []*pruneCandidate
}

func (e *Engine) findAdmissionRules(ctx context.Context) (rules admissionRules) {
	for _, o := range e.objects {
		if apply.IsAdmissionRule(o.ID) && o.action != inSync && !o.drifted() {
			rules.changing = append(rules.changing, o)
		}
	}
	for _, c := range e.pruner.candidates {
		if apply.IsAdmissionRule(c.id) {
			// A copy, because the prune must still count and decide the candidate itself.
			rule := &pruneCandidate{id: c.id, entry: c.entry, kind: e.pruner.resolveKind(ctx, c)}
			e.pruner.resolveFromCache(ctx, rule)
			rules.unrendered = append(rules.unrendered, rule)
		}
	}
	return rules
}

// describeAdmissionBlocker names the rule that refuses o, if that is changed or pruned only after o is applied.
func (e *Engine) describeAdmissionBlocker(o *object, rules admissionRules) string {
	for _, rule := range rules.changing {
		if rule.manifest.Wave > o.manifest.Wave && apply.MayHaveRefused(rule.live, o.refusal) {
			return fmt.Sprintf("; %s is changed only in wave %d, so if that change admits this, give it a wave no higher than %d",
				e.messages.name(rule.ID), rule.manifest.Wave, o.manifest.Wave)
		}
	}
	for _, rule := range rules.unrendered {
		if apply.MayHaveRefused(rule.live, o.refusal) {
			return e.describeBlocker(rule)
		}
	}
	return ""
}

// nameRemovalBlockers names the bundle's own webhook or policy that refuses an object's removal, and is removed only after it.
func (e *Engine) nameRemovalBlockers() {
	rules := slices.DeleteFunc(slices.Clone(e.pruner.candidates), func(c *pruneCandidate) bool {
		return c.action != deleteObject || !apply.IsAdmissionRule(c.id)
	})
	for _, c := range e.pruner.candidates {
		if c.removalErr == nil || c.problem == nil {
			continue
		}
		if i := slices.IndexFunc(rules, func(rule *pruneCandidate) bool { return rule != c && apply.MayHaveRefused(rule.live, c.removalErr) }); i >= 0 {
			e.addStep(c.problem, "; "+e.messages.name(rules[i].id)+" is removed only after this, so delete it on the cluster")
		}
	}
}

func (e *Engine) firstCandidate(match func(*pruneCandidate) bool) *pruneCandidate {
	if i := slices.IndexFunc(e.pruner.candidates, match); i >= 0 {
		return e.pruner.candidates[i]
	}
	return nil
}

// addStep shortens the message if it must, so that the step is not cut off.
func (e *Engine) addStep(p *problem, step string) {
	if step != "" {
		p.message = e.messages.shorten(p.message, maxDetailBytes/2) + step
	}
}

func (e *Engine) describeBlocker(c *pruneCandidate) string {
	fate := " is pruned only after this is applied"
	if c.action != deleteObject {
		fate = " has left the render but stays"
	}
	return "; " + e.messages.name(c.id) + fate + ", so if it is in the way, delete it on the cluster"
}
