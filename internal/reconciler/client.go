package reconciler

import (
	"context"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// passManager gives the managed reconciler a passClient.
type passManager struct{ manager.Manager }

func (m passManager) GetClient() client.Client { return passClient{m.Manager.GetClient()} }

// passClient routes the managed reconciler's reads and writes of a resource through its Scope. It also
// idles that reconciler's Secret publisher, which cannot be replaced and would write empty Secrets.
type passClient struct{ client.Client }

func (c passClient) Get(ctx context.Context, name client.ObjectKey, into client.Object, options ...client.GetOption) error {
	switch into := into.(type) {
	case *corev1.Secret:
		return apierrors.NewNotFound(corev1.Resource("secrets"), name.Name)
	case resource.ModernManaged:
		p := scopeOf(ctx)
		reflect.ValueOf(into).Elem().Set(reflect.ValueOf(p.object).Elem())
		p.object = into
		return nil
	}
	return c.Client.Get(ctx, name, into, options...)
}

func (c passClient) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if _, isSecret := object.(*corev1.Secret); isSecret {
		return nil
	}
	return c.Client.Create(ctx, object, options...)
}

func (c passClient) Update(ctx context.Context, object client.Object, options ...client.UpdateOption) error {
	if _, isManaged := object.(resource.ModernManaged); isManaged {
		return scopeOf(ctx).SaveMetadata(ctx)
	}
	return c.Client.Update(ctx, object, options...)
}

func (c passClient) Status() client.SubResourceWriter { return passStatusWriter{c.Client.Status()} }

type passStatusWriter struct{ client.SubResourceWriter }

// Update is the managed reconciler's last act in a pass.
func (passStatusWriter) Update(ctx context.Context, _ client.Object, _ ...client.SubResourceUpdateOption) error {
	return scopeOf(ctx).conclude(ctx)
}

// shardLister lists one shard, so that the shards' counts add up. It copies nothing: its lists are for reading.
type shardLister struct {
	client.Client

	shard labels.Selector
}

func (l shardLister) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return l.Client.List(ctx, into, append(options, client.MatchingLabelsSelector{Selector: l.shard}, client.UnsafeDisableDeepCopy)...)
}
