package clusterref

import (
	"context"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// ErrClusterGone is wrapped by the error for a cluster resource that the API server confirms does not exist.
var ErrClusterGone = errors.New("does not exist")

// A Cluster is a resource of one of the ReferenceKinds.
type Cluster struct {
	Kind   string
	Object resource.ModernManaged
	// shared is true for a ClusterAccess of another namespace.
	shared bool
}

// ID returns the cluster's ID.
func (c Cluster) ID() ID {
	id := ID{Kind: c.Kind, Name: c.Object.GetName()}
	if c.shared {
		id.Namespace = c.Object.GetNamespace()
	}
	return id
}

// String returns that of the ID.
func (c Cluster) String() string { return c.ID().String() }

// Cluster returns a cluster resource. If it does not exist, the error
// has the severity Waiting and wraps ErrClusterGone.
func (r *Resolver) Cluster(ctx context.Context, id ID) (Cluster, error) {
	return r.ClusterView(ctx, id, AccessView)
}

// ClusterView is Cluster for a caller that uses another part of the resource than AccessView.
func (r *Resolver) ClusterView(ctx context.Context, id ID, view *inputs.View) (Cluster, error) {
	if id.Namespace != "" {
		return r.sharedAccess(ctx, id, view)
	}
	object, err := r.Scheme().New(v1alpha1.SchemeGroupVersion.WithKind(id.Kind))
	if err != nil {
		return Cluster{}, errors.Wrapf(err, "cannot make a %s", id.Kind)
	}
	managed, ok := object.(resource.ModernManaged)
	if !ok || !id.IsResource() {
		return Cluster{}, condition.Failf(v1alpha1.ReasonInvalidReference, "a %s is not a cluster", id.Kind)
	}
	err = r.GetConfirmed(ctx, id.Kind, client.ObjectKey{Namespace: r.Namespace(), Name: id.Name}, view, managed)
	switch {
	case apierrors.IsNotFound(err), apimeta.IsNoMatchError(err):
		return Cluster{}, condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s %w", id, ErrClusterGone)
	case err != nil:
		return Cluster{}, condition.ControlPlanef(err, "cannot read %s", id)
	}
	return Cluster{Kind: id.Kind, Object: managed}, nil
}

// Select returns the cluster resources that owner's selector matches, sorted by kind and name. It leaves out owner itself.
// The caller must not change them, and uses only the view of each.
func (r *Resolver) Select(ctx context.Context, owner metav1.Object, selector v1alpha1.ClusterSelector, view *inputs.View) ([]Cluster, error) {
	var matches []Cluster
	query := selectorQuery(owner, selector)
	for _, kind := range Kinds() {
		items, err := r.findKind(ctx, kind, query, view)
		if err != nil {
			return nil, err
		}
		for _, item := range items {
			if item.GetUID() != owner.GetUID() {
				matches = append(matches, Cluster{Kind: kind, Object: item})
			}
		}
	}
	return matches, nil
}

// findKind is Find for a managed kind. It sorts by name.
func (r *Resolver) findKind(ctx context.Context, kind string, query inputs.Query, view *inputs.View) ([]resource.ModernManaged, error) {
	found, err := r.FindIn(ctx, kind, r.namespace, query, view)
	var items []resource.ModernManaged
	for _, item := range found {
		if managed, ok := item.(resource.ModernManaged); ok {
			items = append(items, managed)
		}
	}
	slices.SortFunc(items, func(a, b resource.ModernManaged) int { return strings.Compare(a.GetName(), b.GetName()) })
	return items, err
}

// Matches reports whether owner's selector matches a candidate.
func Matches(owner metav1.Object, selector v1alpha1.ClusterSelector, candidate metav1.Object) bool {
	return Matcher(owner, selector)(candidate)
}

// Matcher is Matches for many candidates.
func Matcher(owner metav1.Object, selector v1alpha1.ClusterSelector) func(candidate metav1.Object) bool {
	byLabels := labelSelector(selector)
	return func(candidate metav1.Object) bool {
		return byLabels.Matches(labels.Set(candidate.GetLabels())) && (!selector.MatchControllerRef || meta.HaveSameController(owner, candidate))
	}
}

// SelectOne returns the one cluster resource that owner's selector matches.
// No match is an error with the severity Waiting, and several matches are a failure.
func (r *Resolver) SelectOne(ctx context.Context, owner metav1.Object, selector v1alpha1.ClusterSelector) (Cluster, error) {
	matches, err := r.Select(ctx, owner, selector, existenceView)
	switch {
	case err != nil:
		return Cluster{}, err
	case len(matches) == 0:
		return Cluster{}, condition.Waitf(v1alpha1.ReasonWaitingForCluster, "the selector matches no cluster in this namespace")
	case len(matches) > 1:
		return Cluster{}, condition.Failf(v1alpha1.ReasonInvalidReference,
			"the selector matches %d clusters, such as %s and %s, and one is needed; change their labels", len(matches), matches[0], matches[1])
	}
	return r.Cluster(ctx, matches[0].ID())
}
