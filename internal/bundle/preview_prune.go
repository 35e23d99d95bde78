package bundle

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// PreviewDeletion is Preview for the deletion of the bundle, without its hooks.
func PreviewDeletion(ctx context.Context, c Config) ([]ObjectPreview, error) {
	e := newReadOnly(c)
	if _, err := e.PrepareDelete(ctx); err != nil {
		return nil, err
	}
	e.pruner.rules.deletingBundle = true
	e.pruner.findCandidates(nil)
	return (&previewer{Engine: e, allow: c.Spec.Allow}).previewPrune(ctx)
}

// previewPrune takes the steps of pruner.prune up to the first write.
func (p *previewer) previewPrune(ctx context.Context) ([]ObjectPreview, error) {
	pruner := p.pruner
	pruner.resolvePrunes(ctx)
	if slices.ContainsFunc(pruner.candidates, func(c *pruneCandidate) bool { return c.problem.isConnecting() }) {
		return nil, errNotSettled
	}
	held := p.previewHold(ctx)
	leaving := slices.DeleteFunc(slices.Clone(pruner.candidates), func(c *pruneCandidate) bool {
		return c.problem == nil && (c.action == dropEntry || c.action == awaitDeletion)
	})
	previews := make(map[*pruneCandidate]*ObjectPreview, len(leaving))
	for _, c := range leaving {
		if previews[c] = new(ObjectPreview); c.due() && c.action == deleteObject && apply.IsCascading(c.id) {
			pruner.setError(c, pruner.checkMarkedContents(ctx, c))
		}
		pruner.rules.enforcePermissions(c)
	}
	forEachParallel(ctx, leaving, func(context.Context) bool { return true }, func(c *pruneCandidate) { *previews[c] = p.previewRemoval(ctx, c, held) })
	var ordered []ObjectPreview
	for _, c := range leaving {
		ordered = append(ordered, *previews[c])
	}
	return ordered, nil
}

// previewHold gives the pruner the bundle's permissions, and returns why the prune would wait for an approval, or nil.
func (p *previewer) previewHold(ctx context.Context) *problem {
	pruner, spec, stored := p.pruner, p.config.Spec, p.config.Inventory
	pruner.rules.spec.Allow = p.allow
	if pruner.rules.deletingBundle {
		pruner.approval, pruner.approved = spec.DeletionRevision, spec.ApprovedRevision == spec.DeletionRevision
		return pruner.checkHold(ctx, "")
	}
	if stored.record.ObjectsBeforePrune == 0 {
		stored.record.ObjectsBeforePrune = stored.countApplied(p.objects)
	}
	revision := p.desired.Revision
	pruner.approval, pruner.approved = revision, spec.ApprovedRevision == revision || stored.record.ApprovedRevision == revision
	return pruner.checkHold(ctx, pruner.whyOverBudget(p.optional))
}

func (p *previewer) previewRemoval(ctx context.Context, c *pruneCandidate, held *problem) ObjectPreview {
	v := ObjectPreview{
		ID: c.id, Action: ActionKeep, Message: c.why, Unchanged: c.action == retainObject, Order: Order{afterAll: true}, renderDigest: c.entry.RenderDigest,
	}
	if v.noteWriters(c.live, p.config.Owner); c.action == deleteObject {
		if v.Action = ActionPrune; c.live != nil && (c.problem == nil || c.problem.reason == ReasonHeldByPolicy) {
			var err error
			v.Before, err = c.kind.Previewer.Content(ctx, c.live)
			p.pruner.setError(c, err)
		}
	}
	switch {
	case c.problem != nil:
		v.Held = c.problem.reason == ReasonHeldByPolicy
		v.Failed, v.Unchanged, v.Message = !v.Held, false, c.problem.message
	case held != nil && c.action == deleteObject:
		v.Held, v.Message = true, held.message
	}
	p.messages.name(c.id)
	v.Message = p.messages.shorten(v.Message, 2*maxDetailBytes)
	if v.Action == ActionPrune && !v.Failed && apply.IsCascading(c.id) {
		v.Message = strings.TrimPrefix(v.Message+"; "+p.describeContents(ctx, c.kind, c.id), "; ")
	}
	return v
}

// describeContents names what the cluster would delete together with a Namespace or CRD, and no prune lists.
func (p *previewer) describeContents(ctx context.Context, kind *Kind, parent inventory.ID) string {
	const maxNamed = 10
	var (
		first []inventory.ID
		count int
	)
	err := kind.Previewer.VisitContents(ctx, parent, func(id inventory.ID) {
		if p.config.Inventory.Entries[id].Owned || isBoilerplate(id) {
			return
		}
		count++
		first = append(first, id)
		slices.SortFunc(first, inventory.ID.Compare)
		first = first[:min(len(first), maxNamed)]
	})
	if err != nil {
		return p.messages.shorten("all its contents are deleted with it, and cannot be listed: "+apply.DescribeError(err, true), maxDetailBytes)
	}
	if count == 0 {
		return "it holds no objects of others"
	}
	var names []string
	for _, id := range first {
		names = append(names, p.messages.name(id))
	}
	if count > maxNamed {
		names = append(names, fmt.Sprintf("and %d more", count-maxNamed))
	}
	return "its contents are deleted with it: " + strings.Join(names, ", ")
}

// isBoilerplate reports whether Kubernetes puts such an object into any namespace.
func isBoilerplate(id inventory.ID) bool {
	isCore := id.Group == ""
	return id.Kind == "Event" && (isCore || id.Group == "events.k8s.io") ||
		isCore && (id.Kind == "ServiceAccount" && id.Name == "default" || id.Kind == "ConfigMap" && id.Name == "kube-root-ca.crt")
}

// previewRetirements returns the Secrets that retire would delete. It shows no content, as that holds the release's values.
func (p *previewer) previewRetirements(ctx context.Context) (previews []ObjectPreview, err error) {
	for i, r := range p.config.Inventory.record.Releases {
		if r.TakeOver != inventory.Retiring {
			continue
		}
		revisions, err := p.config.Target.Cluster.HelmRevisions(ctx, r.Namespace, r.Name)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot list Helm's record of the release %s", r.Name)
		}
		for _, revision := range revisions {
			v := ObjectPreview{
				ID: inventory.ID{Kind: "Secret", Namespace: r.Namespace, Name: revision.SecretName}, Action: ActionPrune,
				Message: "it is Helm's record of the release " + r.Name + ", which the bundle takes over",
				Order:   p.desired.charts[i].orderAt(inventory.Applying),
			}
			if !p.allow.Delete {
				v.Held, v.Message = true, heldByPolicy("Delete").message
			}
			previews = append(previews, v)
		}
	}
	return previews, nil
}
