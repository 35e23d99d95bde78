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
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

const (
	shortestRetry = 500 * time.Millisecond
	longestRetry  = 30 * time.Second
	soonest       = 10 * time.Millisecond
)

// A reconciler wraps the managed reconciler: it prepares each Scope and decides when the next one is.
type reconciler struct {
	env     *Environment
	kind    Kind[resource.ModernManaged]
	managed *managed.Reconciler
	usages  patientUsages
	events  event.Recorder
	running runningPasses
	// queue is set before the first pass.
	queue workqueue.TypedRateLimitingInterface[reconcile.Request]

	mu        sync.Mutex
	residents map[client.ObjectKey]*resident
}

func newReconciler(env *Environment, kind Kind[resource.ModernManaged]) *reconciler {
	r := &reconciler{
		env: env, kind: kind, residents: map[client.ObjectKey]*resident{},
		usages: patientUsages{resource.NewProviderConfigUsageTracker(env.Manager.GetClient(), &v1alpha1.ProviderConfigUsage{})},
		events: event.NewAPIRecorder(env.Manager.GetEventRecorderFor("managed/" + kind.Name)), //nolint:staticcheck // Crossplane grants no access to events.k8s.io.
	}
	r.managed = managed.NewReconciler(passManager{env.Manager}, resource.ManagedKind(v1alpha1.SchemeGroupVersion.WithKind(kind.Name)),
		managed.WithExternalConnector(managed.ExternalConnectorFn(connect)),
		managed.WithInitializers(managed.InitializerFn(r.defaultExternalName)),
		managed.WithCriticalAnnotationUpdater(managed.CriticalAnnotationUpdateFn(func(ctx context.Context, _ client.Object) error {
			return scopeOf(ctx).SaveMetadata(ctx)
		})),
		managed.WithProviderConfigUsageCleaner(r.usages),
		managed.WithManagementPolicies(),
		managed.WithReconcilerSupportedManagementPolicies(supportedPolicies()),
		managed.WithDeterministicExternalName(true),
		managed.WithCreationGracePeriod(0),
		managed.WithTimeout(cmp.Or(kind.Timeout, time.Minute)),
		managed.WithPollInterval(env.Options.Poll),
		managed.WithMetricRecorder(env.passMetrics),
		managed.WithLogger(env.Log.WithValues("kind", kind.Name)),
	)
	return r
}

// supportedPolicies are none (paused), all, and every set that has Observe.
func supportedPolicies() []sets.Set[xpv2.ManagementAction] {
	supported := []sets.Set[xpv2.ManagementAction]{sets.New(xpv2.ManagementActionObserve)}
	for _, action := range []xpv2.ManagementAction{
		xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate, xpv2.ManagementActionDelete, xpv2.ManagementActionLateInitialize,
	} {
		for _, without := range supported {
			supported = append(supported, without.Clone().Insert(action))
		}
	}
	return append(supported, sets.New[xpv2.ManagementAction](), sets.New(xpv2.ManagementActionAll))
}

// defaultExternalName leaves the saving to the pass's next write.
func (r *reconciler) defaultExternalName(_ context.Context, object resource.Managed) error {
	if !r.kind.BackendNames && meta.GetExternalName(object) == "" {
		meta.SetExternalName(object, object.GetName())
	}
	return nil
}

func (r *reconciler) newManaged() resource.ModernManaged {
	return resource.MustCreateObject(v1alpha1.SchemeGroupVersion.WithKind(r.kind.Name), r.env.Manager.GetScheme()).(resource.ModernManaged) //nolint:forcetypeassert // Add takes no other kind.
}

// Reconcile runs one pass.
func (r *reconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	if r.env.passes.Wait(ctx) != nil {
		return reconcile.Result{}, nil //nolint:nilerr // The provider is stopping.
	}
	ctx, leave := r.running.enter(ctx, request.NamespacedName)
	defer leave()
	object, err := r.load(ctx, request.NamespacedName)
	if apierrors.IsNotFound(err) || err == nil && !r.env.inShard(object) {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	if err != nil {
		return reconcile.Result{}, errors.Wrapf(err, "cannot read the %s", r.kind.Name)
	}
	if meta.WasDeleted(object) && !meta.FinalizerExists(object, managed.FinalizerName) {
		// The finalizer comes before the first outside write, so nothing is left to delete.
		r.forget(request.NamespacedName)
		return reconcile.Result{}, r.usages.Untrack(ctx, object)
	}

	scope := r.begin(object)
	result, err := r.run(context.WithValue(ctx, scopeKey{}, scope), scope, request)
	if scope.released() {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, err
	}
	if !scope.concluded && !scope.stale {
		err = scope.conclude(ctx)
	}
	if err != nil && !scope.stale && ctx.Err() == nil {
		r.env.Log.Info("Cannot save a resource", "kind", r.kind.Name, "resource", request.String(), "error", scope.hidden.Text(err.Error()))
	}
	if scope.paused() && err == nil {
		r.forget(request.NamespacedName)
		return reconcile.Result{}, nil
	}
	scope.end()
	return reconcile.Result{RequeueAfter: scope.next(cmp.Or(result.RequeueAfter, r.env.Options.Poll), err)}, nil
}

func (r *reconciler) run(ctx context.Context, scope *Scope, request reconcile.Request) (reconcile.Result, error) {
	if scope.Deleting() && !scope.paused() && !scope.Can(xpv2.ManagementActionDelete) {
		limited, cancel := context.WithTimeout(ctx, cmp.Or(r.kind.Timeout, time.Minute))
		defer cancel()
		if scope.err = r.kind.Orphan(limited, scope, scope.object); scope.err != nil {
			return reconcile.Result{}, nil //nolint:nilerr // The pass concludes with it.
		}
	}
	return r.managed.Reconcile(ctx, request)
}

// load reads a resource from the cache, unless the cache is behind our own last write.
func (r *reconciler) load(ctx context.Context, name client.ObjectKey) (resource.ModernManaged, error) {
	object := r.newManaged()
	if err := r.env.Manager.GetClient().Get(ctx, name, object); err != nil {
		return nil, err
	}
	r.mu.Lock()
	known := r.residents[name]
	r.mu.Unlock()
	if known != nil && known.uid == object.GetUID() {
		if order, err := resourceversion.CompareResourceVersion(object.GetResourceVersion(), known.version); err == nil && order < 0 {
			object = r.newManaged()
			if err := r.env.Manager.GetAPIReader().Get(ctx, name, object); err != nil {
				return nil, err
			}
		}
	}
	object.GetObjectKind().SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(r.kind.Name))
	return object, nil
}

// next returns how long the resource may rest. Watches wake it sooner.
func (p *Scope) next(poll time.Duration, saveErr error) time.Duration {
	rest := wait.Jitter(poll*9/10, 0.1)
	switch {
	case p.stale:
		return soonest
	case p.err != nil, saveErr != nil, !p.observed, p.Deleting(), p.wrote && !p.isReady():
		rest = min(rest, longestRetry, shortestRetry<<min(p.resident.retries, 10))
		p.resident.retries++
	default:
		p.resident.retries = 0
	}
	if !p.due.IsZero() {
		rest = min(rest, time.Until(p.due))
	}
	return max(rest, soonest)
}
