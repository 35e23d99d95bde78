// Package config counts the resources that use each provider config, and blocks a config's deletion while it has any.
package config

import (
	"context"

	xperrors "github.com/crossplane/crossplane-runtime/v2/pkg/errors"
	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/providerconfig"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// Setup runs a controller for each kind of config.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	for kind, config := range map[string]client.Object{
		v1alpha1.ProviderConfigKind:        &v1alpha1.ProviderConfig{},
		v1alpha1.ClusterProviderConfigKind: &v1alpha1.ClusterProviderConfig{},
	} {
		if err := env.WhenServed(ctx, func() error { return start(env, kind, config) }, kind, v1alpha1.ProviderConfigUsageKind); err != nil {
			return err
		}
	}
	return nil
}

// start ignores shards. Every shard sees every usage, so they all write the same count.
func start(env *reconciler.Environment, kind string, config client.Object) error {
	name := "providerconfig/" + kind
	kinds := resource.ProviderConfigKinds{
		Config:    v1alpha1.SchemeGroupVersion.WithKind(kind),
		Usage:     v1alpha1.SchemeGroupVersion.WithKind(v1alpha1.ProviderConfigUsageKind),
		UsageList: v1alpha1.SchemeGroupVersion.WithKind(v1alpha1.ProviderConfigUsageKind + "List"),
	}
	events := event.NewAPIRecorder(env.Manager.GetEventRecorderFor(name)) //nolint:staticcheck // Crossplane grants no access to events.k8s.io.
	builder := ctrl.NewControllerManagedBy(env.Manager).
		Named(name).
		WithOptions(controller.Options{NewQueue: reconciler.NewPlainQueue}).
		For(config).
		Watches(config, warnOfFaults(kind, events, env.Log)).
		Watches(&v1alpha1.ProviderConfigUsage{}, &resource.EnqueueRequestForProviderConfig{Kind: kind})
	if kind == v1alpha1.ProviderConfigKind {
		builder.Watches(&v1alpha1.ProviderConfigUsage{}, warnOfFaults(v1alpha1.ProviderConfigUsageKind, events, env.Log))
	}
	next := xperrors.WithSilentRequeueOnConflict(providerconfig.NewReconciler(patchingManager{env.Manager}, kinds,
		providerconfig.WithLogger(env.Log.WithValues("kind", kind)), providerconfig.WithRecorder(newDeletionRecorder(events)),
	))
	return builder.Complete(&pacedReconciler{cache: env.Manager.GetClient(), empty: config, next: next})
}
