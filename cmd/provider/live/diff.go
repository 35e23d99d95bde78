package live

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"k8s.io/apimachinery/pkg/util/sets"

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
	// held says why the set would not create, revise or delete the bundle yet. That does not hold back the repair of appliedRevision.
	held, appliedRevision string

	identity  remote.Identity
	ownerMark string
	// ownedBy holds the owner marks of the objects that other bundles have.
	ownedBy map[inventory.ID]string
	// rendered holds the changes that come from the render, unlike the namespace of createNamespace.
	rendered sets.Set[inventory.ID]
	// orders has an entry for each change.
	orders []bundle.Order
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
	refuseSecondClaims(all)
	for _, c := range all {
		c.holdBehindBlockers()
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
		c := &comparison{Bundle: report.Bundle{Namespace: set.Namespace, Set: set.Name, Cluster: m.ID, Stage: m.Stage}, held: whyHeld(m)}
		if m.Stored != nil {
			c.Name, c.appliedRevision = m.Stored.Name, m.Stored.Status.AtProvider.Revision
		}
		switch {
		case m.Held != "" && !m.Deleted:
			c.Notes = []string{"it keeps its revision, as " + m.Held}
		case m.Leaving && m.KeepsObjects:
			c.Membership, c.Notes = report.Leaves, []string{"its objects stay on the cluster"}
			if c.held != "" {
				c.Notes = append(c.Notes, c.held)
			}
		case m.Leaving:
			c.Membership = report.Leaves
			c.run = func(ctx context.Context) (manifestbundle.Preview, error) { return p.previewer.Delete(ctx, m.Proposed) }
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

func whyHeld(m manifestbundleset.Member) string {
	switch {
	case m.Lacks != "":
		return "the set's managementPolicies lacks " + string(m.Lacks)
	case m.RemovalHeld:
		return "more clusters leave than removal.maxPercent allows, so the set would wait for the annotation " + v1alpha1.AnnotationApprovePrune
	}
	return ""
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
	c.ownedBy, c.rendered = map[inventory.ID]string{}, sets.New[inventory.ID]()
	for _, object := range preview.Objects {
		if isRepair := c.Revision != "" && c.Revision == c.appliedRevision; c.held != "" && !isRepair && !object.Failed {
			object.Held, object.Message = true, strings.TrimSuffix(c.held+"; "+object.Message, "; ")
		}
		if object.Rendered != nil {
			c.rendered.Insert(object.ID)
		}
		if change, shown := changeOf(object, preview); shown {
			c.Changes, c.orders = append(c.Changes, change), append(c.orders, object.Order)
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
		ignored            []string
	)
	if preview.Baseline != nil {
		former, fromChart, applied = preview.Baseline.Find(object)
		ignored = preview.Baseline.Ignored(object.ID)
	}
	if object.Written {
		ignored = slices.Concat(ignored, object.Ignored)
	}
	change = report.Change{Object: report.ObjectOf(object.ID), Action: object.Action, Held: object.Held, Failed: object.Failed, Message: object.Message}
	sides := mask.Change{
		Before: object.Before, After: object.After, Renders: []jsontree.Object{object.Rendered, former}, Ignored: ignored,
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

// refuseSecondClaims finds the objects that two bundles of the diff would both come to own. Each was compared without the other.
func refuseSecondClaims(all []*comparison) {
	type claim struct {
		cluster int
		object  report.Object
	}
	owners := map[claim]string{}
	for _, c := range all {
		cluster := slices.IndexFunc(all, func(other *comparison) bool { return other.identity.Same(c.identity) })
		for i, change := range c.Changes {
			if change.Action != bundle.ActionCreate && change.Action != bundle.ActionTakeOver || change.Held || change.Failed || !c.rendered.Has(change.ID()) {
				continue
			}
			key := claim{cluster, change.Object}
			if owner, claimed := owners[key]; claimed {
				c.Changes[i].Failed, c.Changes[i].Message = true, ownership.Describe(owner)+" would own it too, so one of the two bundles would report a Conflict"
			} else {
				owners[key] = c.ownerMark
			}
		}
	}
}
