package main

import (
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/customresourcesgate"
	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/record"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/memlimit"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/version"
)

// Run runs the controllers until the process is told to stop.
func (c *runCommand) Run() error {
	options, err := c.options()
	if err != nil {
		return err
	}
	logger := zap.New(zap.UseDevMode(c.Debug))
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)
	log := logging.NewLogrLogger(logger.WithName("provider-clusters"))
	limitMemory(log)

	informers := &inputs.Informers{Shard: options.Shard}
	mgr, err := c.newManager(options, informers)
	if err != nil {
		return err
	}
	ctx := ctrl.SetupSignalHandler()
	env, err := reconciler.NewEnvironment(ctx, mgr, informers, log, options)
	if err != nil {
		return err
	}
	for _, add := range controllers {
		if err := add(ctx, env); err != nil {
			return err
		}
	}
	memlimit.UnmapExecutable()
	log.Info("Starting", "version", version.String(), "controlPlaneID", options.ControlPlaneID, "shard", options.Shard.String())
	return errors.Wrap(mgr.Start(ctx), "cannot run the controllers")
}

func (c *runCommand) newManager(options reconciler.Options, informers *inputs.Informers) (ctrl.Manager, error) {
	config, namespace, err := controlPlaneConfig("", &clientcmd.ConfigOverrides{})
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, coordinationv1.AddToScheme, apiextensionsv1.AddToScheme, v1alpha1.AddToScheme)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "cannot build the scheme")
	}
	if informers.Client, err = inputs.NewClient(config, scheme); err != nil {
		return nil, err
	}
	byObject := inputs.CacheOptions()
	byObject[&apiextensionsv1.CustomResourceDefinition{}] = cache.ByObject{Transform: customresourcesgate.TransformStripCRDSchema}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme: scheme,
		Cache:  cache.Options{SyncPeriod: &c.Sync, ByObject: byObject, DefaultTransform: cache.TransformStripManagedFields(), NewInformer: informers.New},
		// Reading a Secret or ConfigMap through this client must not start an informer that caches the content of all of them.
		Client: client.Options{Cache: &client.CacheOptions{DisableFor: []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}}},

		LeaderElection: c.LeaderElection, LeaderElectionID: leaseName(options.Shard), LeaderElectionReleaseOnCancel: true,
		LeaderElectionNamespace: cmp.Or(c.LeaderElectionNamespace, namespace),
		LeaderElectionConfig:    c.leaseConfig(config, exitAsFormerLeader),
		LeaseDuration:           new(c.leaseDuration()), RenewDeadline: new(c.renewDeadline()), RetryPeriod: new(c.retryPeriod()),

		EventBroadcaster: eventBroadcaster(), //nolint:staticcheck // It is deprecated because it leaks if the manager stops before the process does, which ours never does.

		Metrics:                metricsserver.Options{BindAddress: c.MetricsBindAddress},
		HealthProbeBindAddress: c.HealthProbeBindAddress,
		PprofBindAddress:       c.ProfilerBindAddress,
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot reach the control plane")
	}
	if err := mgr.AddHealthzCheck("ping", healthz.Ping); err != nil {
		return nil, errors.Wrap(err, "cannot add the liveness probe")
	}
	err = mgr.AddReadyzCheck("caches", cachesSynced(mgr.GetCache()))
	return managerWithReader{mgr, informers.Client.APIReader(mgr.GetAPIReader())}, errors.Wrap(err, "cannot add the readiness probe")
}

// managerWithReader replaces a manager's API reader, for which it has no option.
type managerWithReader struct {
	ctrl.Manager

	apiReader client.Reader
}

func (m managerWithReader) GetAPIReader() client.Reader { return m.apiReader }

// eventBroadcaster rate-limits events per resource and reason, so that routine events cannot crowd out a rare one.
func eventBroadcaster() record.EventBroadcaster {
	return record.NewBroadcaster(record.WithCorrelatorOptions(record.CorrelatorOptions{
		// The cache merges repeated events, and only recent ones repeat. The default of 4,096 entries would keep megabytes for deleted resources.
		LRUCacheSize: 256,
		SpamKeyFunc:  func(e *corev1.Event) string { return string(e.InvolvedObject.UID) + "/" + e.Reason },
	}))
}

// controlPlaneConfig returns the control plane's client config and the provider's namespace. They
// come from path if that is set, else from KUBECONFIG or ~/.kube/config, or else from the pod's service account.
func controlPlaneConfig(path string, overrides *clientcmd.ConfigOverrides) (*rest.Config, string, error) {
	rules := clientcmd.NewDefaultClientConfigLoadingRules()
	rules.ExplicitPath = path
	loader := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(rules, overrides)
	config, err := loader.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, "", errors.New("cannot find a control plane: outside a pod, set KUBECONFIG to its kubeconfig")
	}
	if err != nil {
		return nil, "", errors.Wrap(err, "cannot load the control plane's kubeconfig")
	}
	// Turn off client-side rate limiting: --max-reconcile-rate limits reconciles, and API Priority and Fairness limits requests.
	config.UserAgent, config.QPS = version.UserAgent(), -1
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return deadlineTransport{next, controlPlaneTimeout} })
	config.WarningHandlerWithContext = reconciler.RedactedWarnings{Next: ctrllog.NewKubeAPIWarningLogger(ctrllog.KubeAPIWarningLoggerOptions{Deduplicate: true})}
	namespace, _, err := loader.Namespace()
	return config, namespace, errors.Wrap(err, "cannot find the provider's namespace")
}

// cachesSynced returns a readiness check that passes once the informer caches have synced.
func cachesSynced(c cache.Cache) healthz.Checker {
	return func(request *http.Request) error {
		ctx, cancel := context.WithTimeout(request.Context(), 500*time.Millisecond)
		defer cancel()
		if !c.WaitForCacheSync(ctx) {
			return errors.New("the caches are not filled yet")
		}
		return nil
	}
}
