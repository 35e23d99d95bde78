// Package reconciler runs every kind on crossplane-runtime's managed reconciler. A kind supplies four verbs,
// and this package guarantees the rest: the spec is never written, status changes survive every verb,
// conditions carry their generation, ordinary waiting is not reported as a failure, an unchanged resource
// causes no write, and secrets are redacted from every message.
//
// Start with reconciler.go for the steps of a reconcile, outcome.go for how Ready and Synced are decided,
// and runtime.go for how the managed reconciler is configured.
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

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
)

const (
	// maxNamespaceWorkers is how many of a kind's shared workers one namespace may hold. The kind has four times as many in all.
	maxNamespaceWorkers = 32
	stateMetricInterval = 15 * time.Second
)

// An Observation is the result of Observe, and decides which verb is called next.
type Observation struct {
	// If Exists is false, Create is called. During a deletion, Delete is called while Exists is true,
	// and the finalizer is removed once it is false.
	Exists bool
	// If UpToDate is false for something that exists, Update is called.
	UpToDate bool
}

// External holds a kind's verbs for one reconcile. They change the resource's status in place, and report
// readiness through the Scope. Each must be safe to repeat, and is called only if the management policies allow it.
type External interface {
	Observe(ctx context.Context) (Observation, error)
	Create(ctx context.Context) error
	Update(ctx context.Context) error
	Delete(ctx context.Context) error
}

// A Kind is a managed resource kind whose Go type is T.
type Kind[T resource.ModernManaged] struct {
	Name string
	// Connect is called at the start of each reconcile.
	Connect func(ctx context.Context, scope *Scope, managed T) (External, error)
	// Orphan, if set, cleans up when a resource is deleted without the Delete policy, in which case no verb is called.
	// An error blocks the deletion.
	Orphan func(ctx context.Context, scope *Scope, managed T) error
	// Timeout limits the time that Connect and the verbs take together. It defaults to a minute.
	Timeout time.Duration
	// BackendAssignsName says that the backend assigns the external name, which otherwise defaults to the resource's name.
	BackendAssignsName bool
	// Hooks change how other resources connect to a cluster of this kind.
	Hooks clusterref.Hooks
	// Needs names other kinds that must be served before this one's controller starts.
	Needs []string
}

// Add starts a kind's controller as soon as its CRD and those of the configs are served.
func Add[T resource.ModernManaged](ctx context.Context, env *Environment, kind Kind[T]) error {
	env.clusterHooks[kind.Name] = kind.Hooks
	r := newReconciler(env, Kind[resource.ModernManaged]{
		Name: kind.Name, Timeout: kind.Timeout, BackendAssignsName: kind.BackendAssignsName,
		Connect: func(ctx context.Context, scope *Scope, managed resource.ModernManaged) (External, error) {
			return kind.Connect(ctx, scope, managed.(T)) //nolint:forcetypeassert // The scheme makes a T for this kind.
		},
		Orphan: func(ctx context.Context, scope *Scope, managed resource.ModernManaged) error {
			if kind.Orphan == nil {
				return nil
			}
			return kind.Orphan(ctx, scope, managed.(T)) //nolint:forcetypeassert // The scheme makes a T for this kind.
		},
	})
	kinds := []string{kind.Name, v1alpha1.ProviderConfigKind, v1alpha1.ClusterProviderConfigKind, v1alpha1.ProviderConfigUsageKind}
	return env.WhenServed(ctx, r.start, append(kinds, kind.Needs...)...)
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
	env.informers.OnRelist(r.onRelist)
	return ctrl.NewControllerManagedBy(env.Manager).
		Named(r.controllerName()).
		WithOptions(controller.Options{
			MaxConcurrentReconciles: r.queue.scheduler.Workers(),
			CacheSyncTimeout:        untilFirstUse,
			NewQueue: func(string, workqueue.TypedRateLimiter[reconcile.Request]) workqueue.TypedRateLimitingInterface[reconcile.Request] {
				return r.queue
			},
		}).
		For(r.newManaged(), builder.WithPredicates(r.flows.recorder(), r.eventFilter(), r.pending.recorder())).
		WatchesRawSource(firstUse{r.queue.used}).
		Complete(r)
}

// eventFilter accepts changes to the desired state of resources that are in this shard or have just left it.
// It also cancels the running reconcile of a resource that leaves.
func (r *reconciler) eventFilter() predicate.Predicate {
	changed := resource.DesiredStateChanged()
	filter := predicate.NewPredicateFuncs(func(object client.Object) bool { return r.env.inShard(object) })
	filter.DeleteFunc = r.onDelete
	filter.UpdateFunc = func(e event.UpdateEvent) bool {
		before, after := e.ObjectOld, e.ObjectNew
		if r.env.inShard(before) && !r.env.inShard(after) {
			r.inFlight.cancel(client.ObjectKeyFromObject(after), context.Canceled)
		}
		r.cancelIfOvertaken(after)
		finalizerRemoved := len(after.GetFinalizers()) < len(before.GetFinalizers())
		recreated := before.GetUID() != after.GetUID()
		return (r.env.inShard(before) || r.env.inShard(after)) && (changed.Update(e) || finalizerRemoved || recreated)
	}
	return filter
}
