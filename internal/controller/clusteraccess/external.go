// Package clusteraccess keeps a ServiceAccount and its bindings on a cluster, and publishes a short-lived token for it.
// The cluster's own credential renews that token, and is never published. Package grant decides what is written.
package clusteraccess

import (
	"cmp"
	"context"
	"slices"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/grant"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// annotationEndTokens marks a resource whose account must be replaced. Users may set it too.
const annotationEndTokens = v1alpha1.Group + "/end-tokens"

// Setup adds the ClusterAccess controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.ClusterAccess]{
		Name:  v1alpha1.ClusterAccessKind,
		Hooks: clusterref.Hooks{Route: route},
		Connect: func(_ context.Context, scope *reconciler.Scope, resource *v1alpha1.ClusterAccess) (reconciler.External, error) {
			return &external{scope: scope, resource: resource}, nil
		},
	})
}

type external struct {
	scope    *reconciler.Scope
	resource *v1alpha1.ClusterAccess

	// connect sets target and cluster, which have the cluster's own credential.
	target  clusterref.Target
	cluster *remote.Cluster
}

// Observe also writes, because one reconcile may need all three management policies. The plan keeps to those that are set.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	e.noteUnsharing()
	err := e.connect(ctx)
	if err == nil {
		err = e.sync(ctx)
	}
	if remote.IsRefused(err) {
		e.scope.NotReady(v1alpha1.ReasonCredentialRefused, err.Error())
	}
	return reconciler.Observation{Exists: true, UpToDate: true}, err
}

// Create is never called, as Observe always reports that the account exists.
func (e *external) Create(context.Context) error { return nil }

// Update is never called either.
func (e *external) Update(context.Context) error { return nil }

// noteUnsharing remembers that a namespace has left shareWith, in case it is back before the cluster can be reached.
func (e *external) noteUnsharing() {
	status := &e.resource.Status.AtProvider
	if staying := e.stillShared(status.SharedWith); len(staying) < len(status.SharedWith) {
		e.scope.Annotate(annotationEndTokens, "true")
		status.SharedWith = staying
	}
}

func (e *external) stillShared(namespaces []string) []string {
	return slices.DeleteFunc(slices.Clone(namespaces), func(namespace string) bool { return !slices.Contains(e.resource.Spec.ForProvider.ShareWith, namespace) })
}

func (e *external) binding() ownership.Binding {
	return ownership.Binding{Cluster: e.target.ID.String()}
}

func (e *external) connect(ctx context.Context) (err error) {
	if e.target, err = e.scope.Clusters.Target(ctx, e.resource, e.resource.Spec.ForProvider.Cluster); err != nil {
		return err
	}
	e.resource.Status.AtProvider.Cluster = e.target.ID.String()
	if _, err := e.scope.CheckBinding(e.binding()); err != nil {
		return err
	}
	if e.cluster, err = e.scope.Remote.Connect(e.target.Access); err != nil {
		return err
	}
	_, err = e.cluster.AwaitHealth(ctx)
	return err
}

// input has only what is wanted.
func (e *external) input() grant.Input {
	spec := e.resource.Spec.ForProvider
	in := grant.Input{Owner: e.scope.Mark(), ShareWith: spec.ShareWith, EndTokens: e.resource.Annotations[annotationEndTokens] == "true", Policy: grant.Policy{
		Create: e.scope.Can(xpv2.ManagementActionCreate), Update: e.scope.Can(xpv2.ManagementActionUpdate), Delete: e.scope.Can(xpv2.ManagementActionDelete),
	}}
	for _, g := range spec.Grants {
		in.Grants = append(in.Grants, grant.Grant(g))
	}
	return in
}

// sync makes the cluster match the spec as far as it can. A write that fails holds up neither the others nor the token's renewal.
func (e *external) sync(ctx context.Context) error {
	in := e.input()
	mintingRoles, err := e.readCaches(ctx, &in)
	if err != nil {
		return e.fail(err)
	}
	if err := e.scope.Bind(ctx, e.binding()); err != nil {
		return err
	}
	plan, writeErr := e.converge(ctx, &in)
	if !in.EndTokens {
		e.scope.Annotate(annotationEndTokens, "")
	}
	if plan == nil {
		return e.fail(writeErr)
	}
	status := &e.resource.Status.AtProvider
	status.User = grant.UserOf(grant.AccountOf(in.Owner))
	var tokenErr error
	if account := plan.Account; account != nil {
		status.SharedWith = e.stillShared(account.SharedWith())
		tokenErr = e.ensureToken(ctx, *account)
	}
	if err := cmp.Or(writeErr, problemOf(*plan)); err != nil {
		return e.fail(err)
	}
	if tokenErr == nil {
		e.scope.ReadyWith(e.warn(mintingRoles, plan.OtherBindings))
	}
	return tokenErr
}
