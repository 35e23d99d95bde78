package manifestbundle

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/graph"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// dependencySettleTime is how long a bundle with dependencies waits before it applies a change. kubectl
	// writes one object after another, so the edit of a dependency may arrive just after that of the bundle.
	dependencySettleTime = 2 * time.Second
	// maxCachedRevisions is how many renders of dependencies the process remembers the revision of.
	maxCachedRevisions    = 1024
	maxListedDependencies = 5
)

// A change is what a bundle has to apply, and where.
type change struct {
	generation int64
	revision   string
	cluster    remote.Identity
}

// lastChange is the state that a bundle with dependencies keeps between reconciles.
type lastChange struct {
	change

	seenAt time.Time
}

func dependencyNames(b *v1alpha1.ManifestBundle) []string {
	names := make([]string, len(b.Spec.ForProvider.DependsOn))
	for i, ref := range b.Spec.ForProvider.DependsOn {
		names[i] = ref.Name
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// bundleNamed returns a bundle of this namespace, or nil if there is none. A change to its view triggers a reconcile.
func (e *external) bundleNamed(ctx context.Context, name string, view *inputs.View) (*v1alpha1.ManifestBundle, error) {
	e.scope.Redactor().Allow(name)
	if name == e.resource.Name {
		return e.resource, nil
	}
	var found v1alpha1.ManifestBundle
	err := e.scope.Reader.GetView(ctx, v1alpha1.ManifestBundleKind, client.ObjectKey{Namespace: e.resource.Namespace, Name: name}, view, &found)
	if apierrors.IsNotFound(err) {
		return nil, nil //nolint:nilnil // A missing dependency is waited for.
	}
	if err != nil {
		return nil, condition.ControlPlanef(err, "cannot read the bundle %s", name)
	}
	return &found, nil
}

// dependencyPaths returns the shortest paths from this bundle to all that it depends on, directly or not.
func (e *external) dependencyPaths(ctx context.Context) (graph.Paths, error) {
	return graph.FindPaths(e.resource.Name, func(name string) ([]string, error) {
		found, err := e.bundleNamed(ctx, name, dependsOnView)
		if found == nil {
			return nil, err
		}
		return dependencyNames(found), nil
	})
}

// cycleHold returns the Hold of a bundle whose dependsOn leads back to it, or nil.
func (e *external) cycleHold(ctx context.Context) (*bundle.Hold, error) {
	reached, err := e.dependencyPaths(ctx)
	cycle := reached.Cycle(e.resource.Name)
	if cycle == nil {
		return nil, err
	}
	return &bundle.Hold{
		Reason:  bundle.ReasonDependencyCycle,
		Message: "dependsOn forms a cycle, so remove one of its entries: " + strings.Join(cycle, " -> "),
	}, nil
}

// dependencyHold returns why the bundle may not apply a new render yet, or nil if it may.
func (e *external) dependencyHold(ctx context.Context, current change) (*bundle.Hold, error) {
	names := dependencyNames(e.resource)
	if len(names) == 0 {
		return nil, nil //nolint:nilnil // Nothing holds the bundle.
	}
	ready := e.resource.GetCondition(xpv2.TypeReady)
	atRest := !e.newRevision && ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == current.generation
	settling := e.settleTimeLeft(current, atRest)
	var waits []string
	for _, name := range names {
		why, err := e.whyNotReady(ctx, name, !atRest)
		if err != nil {
			return nil, err
		}
		if why != "" {
			waits = append(waits, fmt.Sprintf("waiting for the bundle %s, which %s", name, why))
		}
	}
	if e.awaitsDependency = len(waits) > 0; len(waits) == 0 && settling > 0 {
		e.scope.RequeueWithin(settling)
		waits = []string{"waiting a moment, in case the bundles in dependsOn are being changed too"}
	}
	if len(waits) == 0 {
		return nil, nil //nolint:nilnil // Nothing holds the bundle.
	}
	message := abbreviate.Clauses(waits, maxListedDependencies)
	return &bundle.Hold{Reason: bundle.ReasonWaitingForDependency, Message: message}, nil
}

// settleTimeLeft returns how much longer the current change must stand still. A restart is no change to a bundle at rest.
func (e *external) settleTimeLeft(current change, atRest bool) time.Duration {
	last := reconciler.State[lastChange](e.scope)
	switch {
	case last.change == change{} && atRest:
		last.change = current
	case last.change != current:
		last.change, last.seenAt = current, time.Now()
	}
	return time.Until(last.seenAt.Add(dependencySettleTime))
}

// whyNotReady says why a dependency does not count as Ready, or returns "" if it does. The text leaves out the
// dependency's own reason, so that each step of its rollout does not rewrite the status of all that wait for it.
func (e *external) whyNotReady(ctx context.Context, name string, checkInputs bool) (string, error) {
	dependency, err := e.bundleNamed(ctx, name, readinessView)
	if dependency == nil {
		return "does not exist", err
	}
	switch ready := dependency.GetCondition(xpv2.TypeReady); {
	case meta.WasDeleted(dependency):
		return "is being deleted", nil
	case ready.Status != corev1.ConditionTrue || ready.ObservedGeneration != dependency.Generation:
		return "is not Ready", nil
	case checkInputs && !e.hasRenderedCurrentInputs(ctx, dependency):
		// An edit of a ConfigMap or Secret does not change the generation, so the dependency's Ready may be about its former content.
		return "is not Ready with the current content of its inputs", nil
	}
	return "", nil
}

// hasRenderedCurrentInputs reports whether another bundle's status is about its inputs as they are now.
// It reads and renders them itself, because that bundle may be in another shard, or paused, or still in the queue.
func (e *external) hasRenderedCurrentInputs(ctx context.Context, other *v1alpha1.ManifestBundle) bool {
	defer e.scope.Reader.ReadApart()()
	status := other.Status.AtProvider
	other, err := inputs.WithSpec(ctx, e.scope.Reader, other)
	if err != nil {
		e.scope.RequeueWithin(dependencySettleTime)
		return false
	}
	in, err := ReadInputs(ctx, e.scope.Reader, other)
	if err != nil {
		if condition.IsFailure(err) {
			e.scope.RequeueWithin(dependencySettleTime)
		}
		return false
	}
	digest := in.Digest()
	if status.InputDigest != "" {
		return status.InputDigest == digest[:inputDigestLength]
	}
	if cached, ok := e.revisions.Get(digest); ok {
		return cached == status.Revision
	}
	// After ErrQueued this bundle is woken. After any other error the dependency's own status changes, which triggers a reconcile.
	revision, err := reconciler.State[dependencyRenders](e.scope).of(other.Name).Revision(ctx, e.renders, in.Input, e.scope.RequeueFunc())
	if err == nil {
		e.revisions.Add(digest, revision)
	}
	return revision == status.Revision
}

// waitForDependents holds up a deletion until the bundles that depend on this one, and are deleted with it, are gone.
// It leaves out those that this one depends on in turn, because the members of a cycle would wait for each other.
func (e *external) waitForDependents(ctx context.Context) error {
	reached, err := e.dependencyPaths(ctx)
	if err != nil {
		return err
	}
	dependents, err := e.scope.Clusters.Dependents(ctx, v1alpha1.ManifestBundleKind, e.resource.Name)
	if err != nil {
		return err
	}
	return e.scope.WaitForUsers(ctx, slices.DeleteFunc(dependents, func(other clusterref.User) bool {
		return reached[other.Object.GetName()] != "" || other.Object.GetName() == e.resource.Name
	}))
}
