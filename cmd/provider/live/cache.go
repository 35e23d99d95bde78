package live

import (
	"context"
	"reflect"
	"sync/atomic"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// A listCache is as much of a cache.Cache as an inputs.Store uses. It watches nothing, and lists a kind
// of one namespace only when a selector needs it. So a user needs access only to what a bundle names.
type listCache struct {
	cache.Cache

	reader    client.Reader
	scheme    *runtime.Scheme
	namespace string
	informers memo[reflect.Type, *listInformer]
	lists     memo[reflect.Type, struct{}]
}

// A listInformer never runs. Its index is filled by one list.
type listInformer struct {
	toolscache.SharedIndexInformer

	listed atomic.Bool
}

func (i *listInformer) HasSynced() bool { return i.listed.Load() }

// Get knows no version of a Secret or ConfigMap, so the Store asks its other reader for each.
func (c *listCache) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	if _, isMetadata := into.(*metav1.PartialObjectMetadata); isMetadata {
		return errors.New("no metadata is cached")
	}
	return c.reader.Get(ctx, name, into)
}

// GetInformer lists the kind, unless an option says not to wait for that.
func (c *listCache) GetInformer(ctx context.Context, example client.Object, options ...cache.InformerGetOption) (cache.Informer, error) {
	kind := reflect.TypeOf(example)
	create := func() (*listInformer, error) {
		return &listInformer{SharedIndexInformer: toolscache.NewSharedIndexInformer(&toolscache.ListWatch{}, example, 0, toolscache.Indexers{})}, nil
	}
	if _, isMetadata := example.(*metav1.PartialObjectMetadata); isMetadata {
		informer, _ := create()
		informer.listed.Store(true)
		return informer, nil
	}
	informer, err := c.informers.get(kind, create)
	if len(options) == 0 {
		_, err = c.lists.get(kind, func() (struct{}, error) { return struct{}{}, c.fill(ctx, kind.Elem().Name(), informer) })
	}
	return informer, err
}

func (c *listCache) fill(ctx context.Context, kind string, informer *listInformer) error {
	list, err := c.scheme.New(v1alpha1.SchemeGroupVersion.WithKind(kind + "List"))
	if err != nil {
		return err
	}
	// A control plane need not serve every kind of cluster.
	if err := c.reader.List(ctx, list.(client.ObjectList), client.InNamespace(c.namespace)); err != nil && !apimeta.IsNoMatchError(err) { //nolint:forcetypeassert // It is a list.
		return err
	}
	err = apimeta.EachListItem(list, func(item runtime.Object) error { return informer.GetIndexer().Add(item) })
	informer.listed.Store(err == nil)
	return err
}

type objectKey struct {
	kind reflect.Type
	client.ObjectKey
}

func keyOf(object client.Object) objectKey {
	return objectKey{reflect.TypeOf(object), client.ObjectKeyFromObject(object)}
}

// A contentReader reads each ConfigMap and Secret once, so that every cluster of a set gets the same.
type contentReader struct {
	client.Reader

	plane *ControlPlane
	// proposed makes it prefer those of the files.
	proposed bool
}

func (r contentReader) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) (err error) {
	switch into.(type) {
	case *corev1.Secret, *corev1.ConfigMap:
	default:
		return r.Reader.Get(ctx, name, into)
	}
	key := objectKey{reflect.TypeOf(into), name}
	object := r.plane.proposed[key]
	if object == nil || !r.proposed {
		object, err = r.plane.objects.get(key, func() (client.Object, error) {
			stored := reflect.New(key.kind.Elem()).Interface().(client.Object) //nolint:forcetypeassert // It has the type of into.
			// The result is shared, so one bundle's timeout must not end the request. The transport has a deadline.
			return stored, r.Reader.Get(context.WithoutCancel(ctx), name, stored)
		})
	}
	if err == nil {
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(object).Elem())
	}
	return err
}
