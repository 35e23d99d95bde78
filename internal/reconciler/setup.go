// Package reconciler runs every kind on Crossplane's managed reconciler and closes that reconciler's traps
// once for all of them. The spec is never written, status survives every verb, conditions carry their
// generation, waiting is no error, nothing is written at rest, and no message holds a hidden value.
package reconciler

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	"github.com/pkg/errors"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
)

const (
	maxWorkers          = 32
	stateMetricInterval = 15 * time.Second
)

// An Observation says what a pass has to do next.
type Observation struct {
	// Exists false leads to Create or, while the resource is being deleted, lets it go. True leads to Delete then.
	Exists bool
	// UpToDate false leads to Update.
	UpToDate bool
}

// External is what a kind does in one pass. The verbs change the resource's status in place, and say
// through the Scope whether it is ready. Each is repeatable, and is called only if its management policy is set.
type External interface {
	Observe(ctx context.Context) (Observation, error)
	Create(ctx context.Context) error
	Update(ctx context.Context) error
	Delete(ctx context.Context) error
}

// A Kind is a managed resource kind whose Go type is T.
type Kind[T resource.ModernManaged] struct {
	Name string
	// Connect starts a pass.
	Connect func(ctx context.Context, scope *Scope, managed T) (External, error)
	// Orphan, if set, tidies up when a resource is deleted without the Delete policy, for which no verb is called.
	// An error holds up the deletion.
	Orphan func(ctx context.Context, scope *Scope, managed T) error
	// Timeout bounds a pass. It defaults to a minute.
	Timeout time.Duration
	// BackendNames says that the backend assigns the external name, which otherwise defaults to the resource's name.
	BackendNames bool
	// Hooks change how others reach a cluster of this kind.
	Hooks clusterref.Hooks
}

// Add runs a kind's controller from the moment that its CRD is served.
func Add[T resource.ModernManaged](ctx context.Context, env *Environment, kind Kind[T]) error {
	env.clusterHooks[kind.Name] = kind.Hooks
	r := newReconciler(env, Kind[resource.ModernManaged]{
		Name: kind.Name, Timeout: kind.Timeout, BackendNames: kind.BackendNames,
		Connect: func(ctx context.Context, scope *Scope, managed resource.ModernManaged) (External, error) {
			return kind.Connect(ctx, scope, managed.(T)) //nolint:forcetypeassert // The scheme makes a T for this kind.
		},
		Orphan: func(ctx context.Context, scope *Scope, managed resource.ModernManaged) error {
			if kind.Orphan == nil {
				return nil
			}
			return kind.Orphan(ctx, scope, managed.(T)) //nolint:forcetypeassert // Likewise.
		},
	})
	return env.WhenServed(ctx, r.start, kind.Name, v1alpha1.ProviderConfigKind, v1alpha1.ClusterProviderConfigKind, v1alpha1.ProviderConfigUsageKind)
}

func (r *reconciler) start() error {
	env := r.env
	list, ok := resource.MustCreateObject(v1alpha1.SchemeGroupVersion.WithKind(r.kind.Name+"List"), env.Manager.GetScheme()).(resource.ManagedList)
	if !ok {
		return errors.Errorf("%s is not a managed resource", r.kind.Name)
	}
	shard := shardLister{env.Manager.GetClient(), env.Options.Shard}
	if err := env.Manager.Add(statemetrics.NewMRStateRecorder(shard, env.Log, env.stateMetrics, list, stateMetricInterval)); err != nil {
		return errors.Wrap(err, "cannot record state metrics")
	}
	return ctrl.NewControllerManagedBy(env.Manager).
		Named("managed/"+r.kind.Name).
		WithOptions(controller.Options{MaxConcurrentReconciles: min(env.Options.MaxReconcileRate, maxWorkers)}).
		For(r.newManaged(), builder.WithPredicates(r.concerns())).
		WatchesRawSource(source.Func(func(_ context.Context, queue workqueue.TypedRateLimitingInterface[reconcile.Request]) error {
			r.queue = queue
			return nil
		})).
		Complete(r)
}

// concerns passes changes to the desired state of resources that are in this shard or have just left it.
func (r *reconciler) concerns() predicate.Predicate {
	changed := resource.DesiredStateChanged()
	concerns := predicate.NewPredicateFuncs(func(object client.Object) bool { return r.env.inShard(object) })
	concerns.UpdateFunc = func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		if r.env.inShard(before) && !r.env.inShard(after) {
			r.running.stop(client.ObjectKeyFromObject(after))
		}
		finalizerRemoved := len(after.GetFinalizers()) < len(before.GetFinalizers())
		return (r.env.inShard(before) || r.env.inShard(after)) && (changed.Update(e) || finalizerRemoved || before.GetUID() != after.GetUID())
	}
	return concerns
}
