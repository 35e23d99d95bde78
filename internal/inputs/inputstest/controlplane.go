// Package inputstest lets unit tests run a real inputs.Store on objects that are held in memory.
// It sends no watch events, and every read returns the latest write.
package inputstest

import (
	"context"
	"reflect"
	"strconv"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// A ControlPlane is a client that supports Get, Create and Update. Any other verb panics.
type ControlPlane struct {
	client.Client

	// ReadError, if set, is the result of every Get.
	ReadError error
	// Writes counts the calls of Create and Update.
	Writes int

	objects map[objectID]client.Object
}

type objectID struct {
	goType reflect.Type
	name   client.ObjectKey
}

// NewControlPlane returns a ControlPlane that holds the objects.
func NewControlPlane(objects ...client.Object) *ControlPlane {
	c := &ControlPlane{objects: map[objectID]client.Object{}}
	for _, object := range objects {
		c.put(object)
	}
	return c
}

func (c *ControlPlane) put(object client.Object) {
	c.objects[objectID{reflect.TypeOf(object), client.ObjectKeyFromObject(object)}] = object.DeepCopyObject().(client.Object)
}

// Get copies out the stored object that has this name and the Go type of into.
func (c *ControlPlane) Get(_ context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if c.ReadError != nil {
		return c.ReadError
	}
	object, found := c.objects[objectID{reflect.TypeOf(into), name}]
	if !found {
		return apierrors.NewNotFound(schema.GroupResource{}, name.Name)
	}
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object.DeepCopyObject()).Elem())
	return nil
}

// Create is Update for an object that does not exist.
func (c *ControlPlane) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	if c.objects[objectID{reflect.TypeOf(object), client.ObjectKeyFromObject(object)}] != nil {
		return apierrors.NewAlreadyExists(schema.GroupResource{}, object.GetName())
	}
	return c.Update(ctx, object)
}

// Update stores the object under a new resource version. It checks no precondition.
func (c *ControlPlane) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	c.Writes++
	object.SetResourceVersion(strconv.Itoa(c.Writes))
	c.put(object)
	return nil
}

// Scheme returns a scheme with the provider's kinds.
func (*ControlPlane) Scheme() *runtime.Scheme {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		panic(err)
	}
	return scheme
}

// NewStore returns a Store that reads from c, with both kinds of provider config activated.
func (c *ControlPlane) NewStore(t *testing.T) *inputs.Store {
	t.Helper()
	store, err := inputs.NewStore(t.Context(), stubCache{controlPlane: c}, c, c.Scheme())
	if err != nil {
		t.Fatal(err)
	}
	for _, kind := range []string{v1alpha1.ProviderConfigKind, v1alpha1.ClusterProviderConfigKind} {
		if err := store.Activate(t.Context(), kind); err != nil {
			t.Fatal(err)
		}
	}
	return store
}

// stubCache passes Get through to the control plane. Its lists are empty.
type stubCache struct {
	cache.Cache

	controlPlane *ControlPlane
}

func (s stubCache) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	return s.controlPlane.Get(ctx, name, into)
}

func (stubCache) GetInformer(context.Context, client.Object, ...cache.InformerGetOption) (cache.Informer, error) {
	return NewInformer(), nil
}
