package clusterref

import (
	"context"
	"reflect"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/inputs/inputstest"
)

const namespace = "team"

// A fakeCache serves a fixed list of objects. It also stands in for the API server.
type fakeCache struct {
	cache.Cache

	objects []client.Object
}

func (c fakeCache) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	for _, object := range c.objects {
		if reflect.TypeOf(object) == reflect.TypeOf(into) && client.ObjectKeyFromObject(object) == key {
			reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
			return nil
		}
	}
	return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
}

func (c fakeCache) GetInformer(_ context.Context, example client.Object, _ ...cache.InformerGetOption) (cache.Informer, error) {
	informer := inputstest.NewInformer()
	for _, object := range c.objects {
		if reflect.TypeOf(object) == reflect.TypeOf(example) {
			informer.Put(object)
		}
	}
	return informer, nil
}

// newResolver returns a Resolver for a control plane that holds objects.
func newResolver(t *testing.T, objects ...client.Object) *Resolver {
	t.Helper()
	return newResolverWithCache(t, objects, objects)
}

// newResolverWithCache returns a Resolver whose cache may lag behind the API server.
func newResolverWithCache(t *testing.T, cached, live []client.Object) *Resolver {
	t.Helper()
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		t.Fatal(err)
	}
	store, err := inputs.NewStore(t.Context(), fakeCache{objects: cached}, fakeCache{objects: live}, scheme, IndexTerms)
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range append(append(Kinds(), userKinds...), v1alpha1.ProviderConfigKind) {
		if err := store.Activate(t.Context(), kind); err != nil {
			t.Fatal(err)
		}
	}
	return NewResolver(store.NewReader(namespace, func() {}), nil)
}

// named gives a resource a name, a UID, a connection secret called <name>-connection, and the label env if that is set.
func named[T resource.ModernManaged](object T, name, env string) T {
	object.SetNamespace(namespace)
	object.SetName(name)
	object.SetUID(types.UID(reflect.TypeOf(object).Elem().Name() + "-" + name))
	object.SetWriteConnectionSecretToReference(&xpv2.LocalSecretReference{Name: name + "-connection"})
	if env != "" {
		object.SetLabels(map[string]string{"env": env})
	}
	return object
}

// reasonOf returns an error's reason, or nothing for nil.
func reasonOf(err error) xpv2.ConditionReason {
	if err == nil {
		return ""
	}
	_, reason := condition.SeverityAndReason(err)
	return reason
}
