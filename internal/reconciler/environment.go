package reconciler

import (
	"context"
	"reflect"
	"time"

	xpcontroller "github.com/crossplane/crossplane-runtime/v2/pkg/controller"
	"github.com/crossplane/crossplane-runtime/v2/pkg/gate"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/customresourcesgate"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/statemetrics"
	"github.com/pkg/errors"
	"golang.org/x/time/rate"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Options are the flags that controllers need.
type Options struct {
	Poll             time.Duration
	ProbeTimeout     time.Duration
	MaxReconcileRate int
	ControlPlaneID   string
	// Shard selects the resources that this replica reconciles.
	Shard labels.Selector

	VClusterBinary, HelmBinary, ChartRoot string
	DownloadDir                           string
	AllowLinkLocalSources                 bool
}

// An Environment holds what all kinds share.
type Environment struct {
	Manager manager.Manager
	Log     logging.Logger
	Options Options
	Configs credentials.Loader

	informers        *inputs.Informers
	inputStore       *inputs.Store
	large            largeReconciles
	clusterHooks     map[string]clusterref.Hooks
	pool             *remote.Pool
	gate             *gate.Gate[schema.GroupVersionKind]
	rateLimiter      *rate.Limiter
	reconcileMetrics *managed.MRMetricRecorder
	stateMetrics     *statemetrics.MRStateMetrics
	shared           map[reflect.Type]any
}

// Shared returns the one value of type T that the kinds have in common. The first to ask creates it. Call it only from a Setup.
func Shared[T any](env *Environment, create func() T) T {
	value, found := env.shared[reflect.TypeFor[T]()].(T)
	if !found {
		value = create()
		env.shared[reflect.TypeFor[T]()] = value
	}
	return value
}

// NewEnvironment builds an Environment and registers its metrics. The manager's cache must have
// inputs.CacheOptions, and make its informers with informers.New.
func NewEnvironment(ctx context.Context, mgr manager.Manager, informers *inputs.Informers, log logging.Logger, options Options) (*Environment, error) {
	inputStore, err := inputs.NewStore(ctx, mgr.GetCache(), mgr.GetAPIReader(), mgr.GetScheme(), clusterref.IndexTerms)
	if err != nil {
		return nil, err
	}
	informers.OnRelist(inputStore.Refresh)
	env := &Environment{
		Manager: mgr, Log: log, Options: options, Configs: credentials.Loader{ControlPlane: mgr.GetConfig()},
		informers: informers, inputStore: inputStore, clusterHooks: map[string]clusterref.Hooks{}, shared: map[reflect.Type]any{},
		// The pool outlives ctx. If it closed first at shutdown, running reconciles would report healthy clusters as unreachable.
		pool:             remote.NewPool(context.WithoutCancel(ctx), remote.Options{Poll: options.Poll, ProbeTimeout: options.ProbeTimeout}),
		gate:             new(gate.Gate[schema.GroupVersionKind]),
		rateLimiter:      rate.NewLimiter(rate.Limit(options.MaxReconcileRate), 10*options.MaxReconcileRate),
		reconcileMetrics: managed.NewMRMetricRecorder(),
		stateMetrics:     statemetrics.NewMRStateMetrics(),
	}
	for _, collector := range append(metrics.Collectors(), env.reconcileMetrics, env.stateMetrics) {
		if err := ctrlmetrics.Registry.Register(collector); err != nil {
			return nil, errors.Wrap(err, "cannot register metrics")
		}
	}
	err = customresourcesgate.Setup(mgr, xpcontroller.Options{Logger: log, Gate: env.gate, Groups: []string{v1alpha1.Group}})
	return env, errors.Wrap(err, "cannot watch CRDs")
}

// WhenServed calls start once the CRDs of all the kinds are served, which may be long after the provider has started.
func (e *Environment) WhenServed(ctx context.Context, start func() error, kinds ...string) error {
	// Kinds that are already served are watched before any controller starts. Otherwise a cluster selector
	// could miss the clusters of a kind that is activated a moment later.
	if err := e.activate(ctx, kinds); apimeta.IsNoMatchError(err) {
		e.Log.Info("Waiting for CRDs to be installed or activated", "kinds", kinds)
	} else if err != nil {
		return err
	}
	gvks := make([]schema.GroupVersionKind, len(kinds))
	for i, kind := range kinds {
		gvks[i] = v1alpha1.SchemeGroupVersion.WithKind(kind)
	}
	e.gate.Register(func() {
		// Discovery can lag behind a CRD that has just been established.
		err := wait.PollUntilContextCancel(ctx, 250*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			return e.activate(ctx, kinds) == nil, nil
		})
		if err == nil {
			err = start()
		}
		if err != nil && ctx.Err() == nil {
			// A runnable that fails stops the manager, and with it the process.
			_ = e.Manager.Add(manager.RunnableFunc(func(context.Context) error { return errors.Wrapf(err, "cannot start the %s controller", kinds[0]) }))
		}
	}, gvks...)
	return nil
}

func (e *Environment) activate(ctx context.Context, kinds []string) error {
	for _, kind := range kinds {
		if err := e.inputStore.Activate(ctx, kind); err != nil {
			return err
		}
	}
	return nil
}
