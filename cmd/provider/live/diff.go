package live

import (
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/cmd/provider/mask"
	"github.com/providerclusters/provider-clusters/cmd/provider/report"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundle"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundleset"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// parallelBundles is how many bundles are compared at once.
const parallelBundles = 8

// A comparison is one bundle's part of a diff.
type comparison struct {
	report.Bundle

	// run is nil if the bundle's objects need no comparing.
	run func(context.Context) (manifestbundle.Preview, error)
	// removalHeld means that the set would wait for an approval before it deletes the bundle.
	removalHeld bool

	identity  remote.Identity
	ownerMark string
	// ownedBy holds the owner marks of the objects that other bundles have.
	ownedBy map[inventory.ID]string
}

// Diff returns what applying the files would change. The failure of one bundle or cluster is part of the result.
func (p *ControlPlane) Diff(ctx context.Context, catalog *manifests.Catalog) (report.Diff, error) {
	proposal, err := p.propose(ctx, catalog)
	if err != nil {
		return report.Diff{}, err
	}
	diff := report.Diff{Bundles: []report.Bundle{}, Notes: proposal.notes}
	var all []*comparison
	for _, change := range proposal.bundles {
		all = append(all, &comparison{
			Bundle: report.Bundle{Namespace: change.proposed.Namespace, Name: change.proposed.Name},
			run: func(ctx context.Context) (manifestbundle.Preview, error) {
				return p.previewer.Apply(ctx, change.proposed, change.stored)
			},
		})
	}
	for _, set := range proposal.sets {
		members := p.compareSet(ctx, set)
		if name := v1alpha1.ManifestBundleSetKind + " " + set.Namespace + "/" + set.Name; len(members) == 0 {
			diff.Notes = append(diff.Notes, name+" selects no cluster")
		} else if rollout := set.Spec.ForProvider.Rollout; meta.IsPaused(set) || rollout != nil && rollout.Paused {
			diff.Notes = append(diff.Notes, name+" is paused, so nothing changes until it is resumed")
		}
		all = append(all, members...)
	}
	_, _ = parallel.ForEach(all, parallelBundles, func() bool { return true }, func(c *comparison) error {
		ctx, cancel := context.WithTimeout(ctx, p.options.Timeout)
		defer cancel()
		c.compare(ctx)
		return nil
	})
	for _, c := range all {
		c.receiveFrom(all)
	}
	for _, c := range all {
		diff.Bundles = append(diff.Bundles, c.Bundle)
	}
	return diff, nil
}

func (p *ControlPlane) compareSet(ctx context.Context, set *v1alpha1.ManifestBundleSet) (all []*comparison) {
	clusters := p.resolver(ctx, set.Namespace, true)
	defer clusters.Close()
	members, err := manifestbundleset.Preview(ctx, clusters, set)
	if err != nil {
		return []*comparison{{Bundle: report.Bundle{Namespace: set.Namespace, Set: set.Name, Error: err.Error()}}}
	}
	for _, m := range members {
		c := &comparison{Bundle: report.Bundle{Namespace: set.Namespace, Set: set.Name, Cluster: m.ID, Stage: m.Stage}, removalHeld: m.RemovalHeld}
		if m.Stored != nil {
			c.Name = m.Stored.Name
		}
		switch {
		case m.Held != "" && !m.Deleted:
			c.Notes = []string{"it keeps its revision, as " + m.Held}
		case m.Leaving && m.KeepsObjects:
			c.Membership, c.Notes = report.Leaves, []string{"its objects stay on the cluster"}
		case m.Leaving:
			c.Membership = report.Leaves
			c.run = func(ctx context.Context) (manifestbundle.Preview, error) { return p.previewer.Delete(ctx, m.Stored) }
		default:
			if c.Name = m.Proposed.Name; m.Stored == nil {
				c.Membership = report.Joins
			}
			c.run = func(ctx context.Context) (manifestbundle.Preview, error) {
				return p.previewer.Apply(ctx, m.Proposed, m.Stored)
			}
		}
		all = append(all, c)
	}
	return all
}

func (c *comparison) compare(ctx context.Context) {
	if c.Changes = []report.Change{}; c.run == nil {
		return
	}
	preview, err := c.run(ctx)
	c.Cluster, c.Revision, c.Notes, c.identity, c.ownerMark = preview.Cluster, preview.Revision, preview.Notes, preview.Identity, preview.OwnerMark
	if err != nil {
		c.Error = err.Error()
		return
	}
	c.ownedBy = map[inventory.ID]string{}
	for _, object := range preview.Objects {
		if c.removalHeld && !object.Failed {
			object.Held, object.Message = true, "more clusters leave than removal.maxPercent allows, so the set would wait for the annotation "+v1alpha1.AnnotationApprovePrune
		}
		if change, shown := changeOf(object, preview); shown {
			c.Changes = append(c.Changes, change)
		}
		if object.OwnedBy != "" {
			c.ownedBy[object.ID] = object.OwnedBy
		}
	}
}

// changeOf hides the secrets of an object's preview. It leaves out an object that has left the render before, and stays.
func changeOf(object bundle.ObjectPreview, preview manifestbundle.Preview) (change report.Change, shown bool) {
	var (
		former             jsontree.Object
		fromChart, applied bool
	)
	if preview.Baseline != nil {
		former, fromChart, applied = preview.Baseline.Find(object)
	}
	change = report.Change{Object: report.ObjectOf(object.ID), Action: object.Action, Held: object.Held, Failed: object.Failed, Message: object.Message}
	sides := mask.Change{
		Before: object.Before, After: object.After, Renders: []jsontree.Object{object.Rendered, former},
		HideUnknown: object.WrittenByOthers || object.Written && !applied && (former == nil || preview.MayHaveOtherSecrets),
	}
	if sides.HideUnknown && sides.After == nil {
		// Hardly anything would be left of it.
		sides.Before = nil
	}
	masker := mask.Masker{Secrets: preview.Secrets, Parts: object.FromChart || fromChart}
	var err error
	if change.Diff, err = report.UnifiedDiff(masker.Change(sides)); err != nil {
		change.Failed, change.Message = true, err.Error()
	}
	change.OldValuesHidden = sides.HideUnknown && masker.Changed && sides.Before != nil
	return change, !object.Unchanged || former != nil
}

// receiveFrom finds the objects that another bundle of the diff gives up. The provider hands those over instead of deleting them.
func (c *comparison) receiveFrom(all []*comparison) {
	for i, wanted := range c.Changes {
		owner := c.ownedBy[wanted.ID()]
		at := slices.IndexFunc(all, func(other *comparison) bool {
			return owner != "" && other.ownerMark == owner && other.identity.Same(c.identity)
		})
		if at < 0 {
			continue
		}
		giver := all[at]
		j := slices.IndexFunc(giver.Changes, func(given report.Change) bool {
			return given.Object == wanted.Object && (given.Action == bundle.ActionPrune || given.Action == bundle.ActionKeep) && !given.Failed
		})
		if j >= 0 {
			giver.Changes[j] = report.Change{Object: wanted.Object, Action: bundle.ActionKeep, Message: "it moves to " + ownership.Describe(c.ownerMark)}
			c.Changes[i] = report.Change{
				Object: wanted.Object, Action: bundle.ActionTakeOver, Message: fmt.Sprintf("it moves here from %s; its content is not compared", ownership.Describe(owner)),
			}
			delete(c.ownedBy, wanted.ID())
		}
	}
}
