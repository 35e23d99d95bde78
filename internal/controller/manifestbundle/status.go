package manifestbundle

import (
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// Bounds that keep the status small however much goes wrong.
const (
	named           = 5
	plannedChanges  = 50
	pathsPerChange  = 10
	maxDetailLength = 600
	maxPathLength   = 120
)

// A finding is what keeps one object, or with no ID the bundle, from being ready.
type finding struct {
	id inventory.ID
	problem
}

// failures are the reasons that someone must act on, and waits the others, each with the weightiest first.
var (
	failures = []xpv2.ConditionReason{
		v1alpha1.ReasonCredentialRefused, v1alpha1.ReasonApplyFailed, v1alpha1.ReasonConflict, v1alpha1.ReasonPruneFailed, v1alpha1.ReasonPruneHeld,
	}
	waits = []xpv2.ConditionReason{
		v1alpha1.ReasonConnecting, v1alpha1.ReasonHeldByPolicy, v1alpha1.ReasonApplying, v1alpha1.ReasonPruning, v1alpha1.ReasonUnhealthy,
	}
)

// report writes the status, and returns the error that makes Synced false.
func (b *bundle) report() error {
	findings := b.findings()
	// After a restart or a new credential, the last status stands until the watches are back.
	if !slices.ContainsFunc(findings, func(f finding) bool { return f.reason == v1alpha1.ReasonConnecting }) {
		b.status.Healthy = 0
		for _, it := range b.items {
			if it.healthy() {
				b.status.Healthy++
			}
		}
		b.status.Plan, b.status.PolledKinds = b.plan(), b.view.PolledKinds()
	}
	return b.conclude(findings)
}

func (b *bundle) findings() []finding {
	var found []finding
	if b.held != nil {
		found = append(found, finding{problem: *b.held})
	}
	wait, queued := b.spec.Wait == nil || *b.spec.Wait, 0
	for _, it := range b.items {
		switch {
		case it.problem != nil:
			found = append(found, finding{it.ID, *it.problem})
		case it.action != inSync:
			queued++
		case wait && !it.healthy():
			found = append(found, finding{it.ID, problem{reason: v1alpha1.ReasonUnhealthy, message: it.live.Ailment}})
		}
	}
	if queued > 0 {
		found = append(found, finding{problem: *b.explainQueue(queued)})
	}
	return append(found, b.leftoverFindings()...)
}

func (b *bundle) explainQueue(queued int) *problem {
	blocker := b.blocker()
	if blocker.applied() {
		return waiting("%s still to be applied; wave %d waits for %s: %s", count(queued), blocker.source.Wave, b.name(blocker.ID), blocker.live.Ailment)
	}
	return waiting("%s still to be applied", count(queued))
}

func (b *bundle) leftoverFindings() []finding {
	var found []finding
	queued := 0
	for _, l := range b.leftovers {
		switch {
		case l.problem != nil:
			found = append(found, finding{l.id, *l.problem})
		case l.fate == await:
			found = append(found, finding{l.id, problem{reason: v1alpha1.ReasonPruning, message: "it has been deleted, and waits for its finalizers"}})
		case l.pending():
			queued++
		}
	}
	if queued > 0 {
		found = append(found, finding{problem: *newProblem(v1alpha1.ReasonPruning, "%s still to be removed", count(queued))})
	}
	return found
}

// conclude sets the conditions from the weightiest findings.
func (b *bundle) conclude(findings []finding) error {
	for _, reason := range slices.Concat(failures, waits) {
		message := b.describe(findings, reason)
		switch {
		case message == "":
			continue
		case reason == v1alpha1.ReasonConnecting && !b.changing():
			return condition.Pendingf(reason, "%s", message)
		}
		b.scope.NotReady(reason, message)
		if slices.Contains(failures, reason) {
			return condition.Failf(reason, "%s", message)
		}
		return nil
	}
	b.scope.ReadyWith(b.remark())
	return nil
}

// changing reports whether the render differs from what was last applied.
func (b *bundle) changing() bool {
	return b.revised || slices.ContainsFunc(b.items, func(it *item) bool { return it.entry.Desired != it.digest && !it.ran })
}

// remark names what is still on the cluster although it has left the render.
func (b *bundle) remark() string {
	for _, l := range b.leftovers {
		if l.fate == retain && l.why != whyDisabled {
			return b.name(l.id) + " is kept, as " + l.why
		}
	}
	return ""
}

func (b *bundle) describe(findings []finding, reason xpv2.ConditionReason) string {
	var parts []string
	total := 0
	for _, f := range findings {
		if f.reason != reason {
			continue
		}
		if total++; total > named {
			continue
		}
		if f.id == (inventory.ID{}) {
			parts = append(parts, f.message)
		} else {
			parts = append(parts, b.name(f.id)+": "+b.detail(f.message, maxDetailLength))
		}
	}
	if total > named {
		parts = append(parts, fmt.Sprintf("and %d more", total-named))
	}
	return strings.Join(parts, "; ")
}

// detail redacts a text and then shortens it, as half a secret would not be recognised.
func (b *bundle) detail(text string, limit int) string {
	if text = b.scope.Hidden().Text(text); len(text) > limit {
		return strings.ToValidUTF8(text[:limit], "") + "…"
	}
	return text
}

func (b *bundle) plan() *v1alpha1.Plan {
	plan := &v1alpha1.Plan{}
	add := func(verb string, id inventory.ID, paths []string, why string, p *problem) {
		if len(plan.Changes) == plannedChanges {
			return
		}
		if b.name(id); p != nil {
			why = p.message
		}
		change := v1alpha1.PlannedChange{Action: verb, Kind: id.Kind, Namespace: id.Namespace, Name: id.Name, Message: b.detail(why, maxDetailLength)}
		for _, path := range paths[:min(len(paths), pathsPerChange)] {
			change.Paths = append(change.Paths, b.detail(path, maxPathLength))
		}
		plan.Changes = append(plan.Changes, change)
	}
	for _, it := range b.items {
		if it.action == create {
			plan.Create++
			add("Create", it.ID, nil, "", it.problem)
		} else if it.action != inSync {
			plan.Update++
			add("Update", it.ID, it.paths, "", it.problem)
		}
	}
	for _, l := range b.leftovers {
		if l.fate == remove || l.fate == await {
			plan.Delete++
			add("Delete", l.id, nil, "", l.problem)
		} else if l.fate != forget {
			add("Keep", l.id, nil, l.why, l.problem)
		}
	}
	return plan
}

func (b *bundle) sample(ids []inventory.ID) string { return b.list(ids, named) }

func (b *bundle) list(ids []inventory.ID, limit int) string {
	names := make([]string, min(len(ids), limit))
	for i := range names {
		names[i] = b.name(ids[i])
	}
	if len(ids) > limit {
		return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(ids)-limit)
	}
	return strings.Join(names, ", ")
}

func count(objects int) string {
	if objects == 1 {
		return "1 object is"
	}
	return fmt.Sprintf("%d objects are", objects)
}
