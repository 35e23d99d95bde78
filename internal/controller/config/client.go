package config

import (
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/credentials"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// patchingManager gives crossplane-runtime's reconciler of configs a patchingClient.
type patchingManager struct{ manager.Manager }

func (m patchingManager) GetClient() client.Client {
	return patchingClient{m.Manager.GetClient(), m.GetAPIReader()}
}

// A patchingClient turns that reconciler's updates into patches. It changes only finalizers and status, but sends
// whole objects, and so would overwrite a config or usage with a copy that lacks what could not be decoded or cached.
type patchingClient struct {
	client.Client

	apiReader client.Reader
}

// Get never returns a stub.
func (c patchingClient) Get(ctx context.Context, name client.ObjectKey, into client.Object, options ...client.GetOption) error {
	if err := c.Client.Get(ctx, name, into, options...); err != nil {
		return err
	}
	kind := into.GetObjectKind().GroupVersionKind()
	whole, err := inputs.ReadWhole(ctx, c.apiReader, into)
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(whole).Elem())
	into.GetObjectKind().SetGroupVersionKind(kind)
	return err
}

// List finds the usages of a config with a long name too.
func (c patchingClient) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	options = slices.Clone(options)
	for i, option := range options {
		if labels, ok := option.(client.MatchingLabels); ok {
			labels = maps.Clone(labels)
			credentials.FitUsageLabel(labels)
			options[i] = labels
		}
	}
	return c.Client.List(ctx, into, options...)
}

// Update saves the finalizers, if they have changed.
func (c patchingClient) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	stored, err := c.stored(ctx, object)
	if err != nil {
		return err
	}
	finalizers := object.GetFinalizers()
	if inputs.IsStub(object) {
		// It is a usage from a list, which is only ever released. It may lack the finalizers of others.
		finalizers = slices.DeleteFunc(slices.Clone(stored.GetFinalizers()), func(name string) bool { return name == resource.ProviderConfigUsageFinalizer })
	}
	if slices.Equal(finalizers, stored.GetFinalizers()) && stored.GetResourceVersion() == object.GetResourceVersion() {
		return nil
	}
	return c.replace(object, "/metadata/finalizers", finalizers, func(target client.Object, patch client.Patch) error { return c.Patch(ctx, target, patch) })
}

// stored returns another copy of an object, without the caller's changes.
func (c patchingClient) stored(ctx context.Context, object client.Object) (client.Object, error) {
	stored := object.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the same type.
	return stored, c.Get(ctx, client.ObjectKeyFromObject(object), stored)
}

// replace sets one field, on the condition that the object has not changed. It asks for metadata only, which always decodes.
func (c patchingClient) replace(object client.Object, path string, value any, send func(client.Object, client.Patch) error) error {
	kind, err := c.GroupVersionKindFor(object)
	if err != nil {
		return err
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": object.GetResourceVersion()},
		{"op": "add", "path": path, "value": value},
	})
	if err != nil {
		return errors.Wrap(err, "cannot encode a patch")
	}
	target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName()}}
	target.SetGroupVersionKind(kind)
	if err := send(target, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		return err
	}
	object.SetResourceVersion(target.ResourceVersion)
	return nil
}

func (c patchingClient) Status() client.SubResourceWriter { return statusPatcher{c.Client.Status(), c} }

type statusPatcher struct {
	client.SubResourceWriter

	client patchingClient
}

// Update saves a config's status, if it has changed, with Synced=False for as long as the config cannot be used.
func (p statusPatcher) Update(ctx context.Context, config client.Object, _ ...client.SubResourceUpdateOption) error {
	stored, err := p.client.stored(ctx, config)
	if err != nil {
		return err
	}
	status := statusOf(config)
	if fault := inputs.SpecFault(config); fault != nil {
		_, reason := condition.SeverityAndReason(fault)
		status.SetConditions(xpv2.Condition{Type: xpv2.TypeSynced, Status: corev1.ConditionFalse, Reason: reason, Message: fault.Error(), LastTransitionTime: metav1.Now()})
	} else {
		status.Conditions = slices.DeleteFunc(status.Conditions, func(c xpv2.Condition) bool { return c.Type == xpv2.TypeSynced })
	}
	if before := statusOf(stored); status.Users == before.Users && status.Equal(&before.ConditionedStatus) && inputs.StatusFault(stored) == nil {
		return nil
	}
	return p.client.replace(config, "/status", status, func(target client.Object, patch client.Patch) error { return p.Patch(ctx, target, patch) })
}

func statusOf(config client.Object) *v1alpha1.ProviderConfigStatus {
	if namespaced, ok := config.(*v1alpha1.ProviderConfig); ok {
		return &namespaced.Status
	}
	return &config.(*v1alpha1.ClusterProviderConfig).Status //nolint:forcetypeassert // There are two kinds of config.
}
