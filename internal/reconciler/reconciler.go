package reconciler

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// saveTimeout limits the final save, which has its own deadline so that a verb that timed out can be reported.
const saveTimeout = 90 * time.Second

// A reconciler reconciles the resources of one kind. It loads the resource, lets crossplane-runtime's
// managed reconciler call the kind's verbs, saves the result and decides when to requeue.
type reconciler struct {
	env      *Environment
	kind     Kind[resource.ModernManaged]
	runtime  *managed.Reconciler
	usages   usageTracker
	events   event.Recorder
	inFlight inFlightReconciles
	flows    flowIndex
	pending  pendingChanges
	queue    *fairQueue
	// shared holds the UIDs of the resources that another replica works on. See replicas.go.
	shared sync.Map

	mu     sync.Mutex
	states map[client.ObjectKey]*resourceState
	// unconfirmed holds the resources whose cached copy may date from before a restore of the control plane's etcd.
	unconfirmed sets.Set[client.ObjectKey]
}

func newReconciler(env *Environment, kind Kind[resource.ModernManaged]) *reconciler {
	r := &reconciler{
		env: env, kind: kind, states: map[client.ObjectKey]*resourceState{}, unconfirmed: sets.New[client.ObjectKey](),
		usages: newUsageTracker(env.Manager),
		events: event.NewAPIRecorder(env.Manager.GetEventRecorderFor("managed/" + kind.Name)), //nolint:staticcheck // Crossplane grants no access to events.k8s.io.
	}
	r.queue = newFairQueue(r.controllerName(), min(env.Options.MaxReconcileRate, maxNamespaceWorkers), env.rateLimiter, r.flows.flowOf)
	r.runtime = r.newRuntime(runtimeClient{r})
	return r
}

func (r *reconciler) controllerName() string { return "managed/" + r.kind.Name }

func (r *reconciler) timeout() time.Duration { return cmp.Or(r.kind.Timeout, time.Minute) }

func (r *reconciler) newManaged() resource.ModernManaged {
	return resource.MustCreateObject(v1alpha1.SchemeGroupVersion.WithKind(r.kind.Name), r.env.Manager.GetScheme()).(resource.ModernManaged) //nolint:forcetypeassert // Add accepts only managed kinds.
}

// Reconcile reconciles one resource, unless it is gone or belongs to another shard.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	defer r.awaitTurn(ctx, request.NamespacedName)()
	r.pending.start(request.NamespacedName)
	defer r.pending.finish(request.NamespacedName)
	ctx, done := r.inFlight.track(ctx, request.NamespacedName)
	defer done()
	defer r.endReconcile(request.NamespacedName)
	object, err := r.load(ctx, request.NamespacedName)
	if apierrors.IsNotFound(err) || err == nil && !r.env.inShard(object) {
		r.dropState(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, errors.Wrapf(err, "cannot read the %s", r.kind.Name)
	}
	if meta.WasDeleted(object) && !meta.FinalizerExists(object, managed.FinalizerName) {
		// The finalizer is saved before the first external write, so there is nothing to delete.
		r.dropState(request.NamespacedName)
		return reconcile.Result{}, r.usages.Untrack(ctx, object)
	}
	if inputs.Fault(object) != nil {
		return r.reconcileFault(ctx, r.newScope(object))
	}
	ctx = fair.WithFlow(ctx, flowOf(object))
	return r.reconcileScope(ctx, r.newScope(object), request)
}

func (r *reconciler) reconcileScope(ctx context.Context, scope *Scope, request reconcile.Request) (reconcile.Result, error) {
	result, runtimeErr := r.runVerbs(ctx, scope, request)
	saveCtx, cancel := context.WithTimeout(ctx, saveTimeout)
	defer cancel()
	saveErr := scope.saveOutcome(saveCtx)
	if scope.finalizerRemoved() {
		r.dropState(request.NamespacedName)
		// After an error, the retry finds the finalizer gone and only releases the usage.
		return reconcile.Result{}, cmp.Or(runtimeErr, saveErr)
	}
	if saveErr != nil && !scope.conflicted && ctx.Err() == nil {
		scope.logProblem("Cannot save a resource", saveErr)
	}
	if scope.paused() && saveErr == nil {
		r.dropState(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	scope.releaseUnused()
	return reconcile.Result{RequeueAfter: scope.requeueAfter(cmp.Or(result.RequeueAfter, r.env.Options.Poll), saveErr)}, nil
}

// runVerbs runs the managed reconciler, which leaves its results in scope. That reconciler calls no
// verb for a deletion without the Delete policy, so the kind's Orphan runs first in that case.
func (r *reconciler) runVerbs(ctx context.Context, scope *Scope, request reconcile.Request) (reconcile.Result, error) {
	ctx = context.WithValue(ctx, scopeKey{}, scope)
	if scope.Deleting() && !scope.paused() {
		if scope.err = scope.awaitOtherReplica(); scope.err == nil {
			scope.err = scope.awaitClusterUsers(ctx)
		}
		if scope.err != nil {
			return reconcile.Result{}, nil //nolint:nilerr // saveOutcome reports scope.err.
		}
	}
	if scope.Deleting() && !scope.paused() && !scope.Can(xpv2.ManagementActionDelete) {
		limited, cancel := context.WithTimeout(ctx, r.timeout())
		defer cancel()
		if scope.err = r.kind.Orphan(limited, scope, scope.object); scope.err != nil {
			return reconcile.Result{}, nil //nolint:nilerr // saveOutcome reports scope.err.
		}
	}
	result, err := r.runtime.Reconcile(ctx, request)
	scope.err = cmp.Or(scope.refusedCall, scope.err, err)
	return result, err
}
