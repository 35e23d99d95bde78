package reconciler

import (
	"context"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Scope is the state of one reconcile of one resource, and gives the kind access to everything
// that kinds share. Call its methods only from the goroutine that runs the verbs.
type Scope struct {
	// Reader reads from the control plane. A change to anything that the latest reconcile read triggers another.
	Reader *inputs.Reader
	// Clusters resolves cluster references, through Reader.
	Clusters *clusterref.Resolver
	// Remote holds connections to clusters and their watches. Those that a reconcile does not ask for again are released.
	Remote *remote.Session
	// Secret writes the resource's connection secret.
	Secret *connectionsecret.Publisher

	r        *reconciler
	state    *resourceState
	object   resource.ModernManaged
	redactor *redact.Set
	saved    savedFields
	// previous holds the conditions from before this reconcile.
	previous conditions
	// runtimeBase is the managed reconciler's copy of the resource, as it was handed out. See runtime.go.
	runtimeBase resource.ModernManaged
	// refusedCall is the error for a request that the managed reconciler was not expected to make.
	refusedCall error

	// reported is what was last passed to Ready or NotReady, or nil if neither was called.
	reported *xpv2.Condition
	// requeueBy is the earliest deadline given to RequeueWithin, or zero.
	requeueBy time.Time
	// awaitsRequeue means that AwaitRequeue was called.
	awaitsRequeue bool
	// err is the error of a verb, or of the managed reconciler itself.
	err error
	// observed means that Observe succeeded, and wrote that Create or Update was called.
	observed, wrote bool
	// waitingForCluster means that a deletion has failed to go on, so its abandonAfter timer keeps running.
	waitingForCluster bool
	// republishing means that Observe is running for a deleted cluster's users. See users.go.
	republishing bool
	// namespaceProbed means that NamespaceTerminating has asked the API server.
	namespaceProbed bool
	// conflicted means that a save lost to another writer. The reconcile then saves no outcome and is repeated at once.
	conflicted bool
	// savedAny means that a save was sent, and rebased that one went on top of another writer's change, which object lacks.
	savedAny, rebased bool
}

type scopeKey struct{}

// scopeOf returns the Scope of the running reconcile, for the functions that the managed reconciler calls back.
func scopeOf(ctx context.Context) *Scope {
	return ctx.Value(scopeKey{}).(*Scope) //nolint:forcetypeassert // runVerbs sets it.
}

func (r *reconciler) newScope(object resource.ModernManaged) *Scope {
	state := r.ensureState(object)
	if state.generation != object.GetGeneration() {
		state.generation, state.specDigest, state.retries = object.GetGeneration(), specDigest(object), nil
	}
	state.resourceVersion = object.GetResourceVersion()
	s := &Scope{
		Reader: state.reader, Clusters: state.clusters, Remote: state.session, Secret: state.publisher,
		r: r, state: state, object: object, redactor: &redact.Set{}, saved: savedFieldsOf(object),
		previous: conditions{object.GetCondition(xpv2.TypeReady), object.GetCondition(xpv2.TypeSynced)},
	}
	s.redactor.Allow(object.GetNamespace(), object.GetName())
	s.Reader.Begin(s.redactor)
	s.Clusters.ExpireCache()
	s.Clusters.SetDeletion(s)
	s.Secret.Begin(s)
	s.detectOtherReplica()
	return s
}

// releaseUnused releases the inputs, connections and watches that this reconcile did not ask for.
// After a conflict or an unclassified error it keeps them all, as the reconcile may not have got to them.
func (s *Scope) releaseUnused() {
	s.expireWarnings()
	s.Reader.ReleaseMemory()
	s.Secret.Begin(nil)
	s.Clusters.SetDeletion(nil)
	if s.observed && s.err == nil && !s.Deleting() {
		s.Clusters.ReleaseRetained()
	}
	_, reason := severityAndReason(s.err)
	if unclassified := s.err != nil && reason == xpv2.ReasonReconcileError; s.conflicted || unclassified {
		return
	}
	s.Reader.ReleaseUnused()
	s.Remote.ReleaseUnused(s.err == nil)
}

// Resource returns the resource that is being reconciled.
func (s *Scope) Resource() resource.ModernManaged { return s.object }

// Mark returns the resource's owner mark.
func (s *Scope) Mark() ownership.Mark {
	return ownership.Mark{ControlPlane: s.r.env.Options.ControlPlaneID, Kind: s.r.kind.Name, Namespace: s.object.GetNamespace(), Name: s.object.GetName()}
}

// Deleting reports whether the resource is being deleted.
func (s *Scope) Deleting() bool { return meta.WasDeleted(s.object) && !s.republishing }

// Can reports whether the management policies allow an action.
func (s *Scope) Can(action xpv2.ManagementAction) bool { return Can(s.object, action) }

// Can is Scope.Can for a resource outside a reconcile.
func Can(object resource.ModernManaged, action xpv2.ManagementAction) bool {
	policies := object.GetManagementPolicies()
	return slices.Contains(policies, action) || slices.Contains(policies, xpv2.ManagementActionAll)
}

// ObserveOnly reports whether the management policies allow no write at all.
func (s *Scope) ObserveOnly() bool {
	return !s.Can(xpv2.ManagementActionCreate) && !s.Can(xpv2.ManagementActionUpdate) && !s.Can(xpv2.ManagementActionDelete)
}

func (s *Scope) paused() bool {
	return meta.IsPaused(s.object) || len(s.object.GetManagementPolicies()) == 0
}

// finalizerRemoved reports whether the deletion is complete, so that the resource may already be gone.
func (s *Scope) finalizerRemoved() bool {
	return s.Deleting() && !slices.Contains(s.saved.finalizers, managed.FinalizerName)
}

// Config returns the resource's provider config.
func (s *Scope) Config(ctx context.Context) (*credentials.Config, error) {
	return s.r.env.Configs.Load(ctx, s.Clusters, s.object)
}

// ConfigForRevocation is credentials.Loader.LoadForRevocation.
func (s *Scope) ConfigForRevocation(ctx context.Context, ref *xpv2.ProviderConfigReference) (*credentials.Config, error) {
	return s.r.env.Configs.LoadForRevocation(ctx, s.Clusters, s.object.GetNamespace(), ref)
}

// Writer writes to the control plane. Use it for objects other than the resource and its connection secret.
func (s *Scope) Writer() client.Writer { return s.r.env.Manager.GetClient() }

// Redactor returns the values that are redacted from this reconcile's conditions, events and logs.
// A kind must itself redact any text from a server that it puts in status.atProvider.
func (s *Scope) Redactor() *redact.Set { return s.redactor }

// CountDriftRepairs adds to the metric of changes by other writers that the provider has reverted.
func (s *Scope) CountDriftRepairs(count int) {
	metrics.DriftRepairs.WithLabelValues(s.r.kind.Name, s.object.GetNamespace(), s.object.GetName()).Add(float64(count))
}
