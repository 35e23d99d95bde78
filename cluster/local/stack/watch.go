package stack

import (
	"context"
	"iter"
	"slices"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const relistDelay = 100 * time.Millisecond

// guardedClient refuses a watch that names no resource version, because such a watch is unreliable here.
//
// The API server holds it back until its cache of that kind has reached etcd's latest revision. The stack's
// etcd cannot report its progress on request, so only a write to that kind advances the cache. Without one,
// the watch ends after 3 s with an error event, and never delivers the objects that already exist.
type guardedClient struct{ client.WithWatch }

func (c guardedClient) Watch(ctx context.Context, list client.ObjectList, opts ...client.ListOption) (watch.Interface, error) {
	if raw := new(client.ListOptions).ApplyOptions(opts).Raw; raw == nil || raw.ResourceVersion == "" {
		return nil, errors.New("cannot watch without a resource version on the local stack: use Cluster.ListAndWatch")
	}
	return c.WithWatch.Watch(ctx, list, opts...)
}

// ListAndWatch yields every existing object of the list's kind, and then every changed or deleted one,
// until ctx ends. When the watch ends it lists again, so it can yield an unchanged object twice, and it
// misses a deletion that falls between two watches. It yields errors too, and retries after them.
func (c *Cluster) ListAndWatch(ctx context.Context, list client.ObjectList, opts ...client.ListOption) iter.Seq2[client.Object, error] {
	return func(yield func(client.Object, error) bool) {
		for ; ctx.Err() == nil; time.Sleep(relistDelay) {
			more, err := c.listAndWatchOnce(ctx, list.DeepCopyObject().(client.ObjectList), opts, func(o runtime.Object) bool {
				return yield(o.(client.Object), nil)
			})
			if !more || ctx.Err() != nil || err != nil && !yield(nil, err) {
				return
			}
		}
	}
}

// listAndWatchOnce returns when the watch ends. The result is false if visit asked to stop.
func (c *Cluster) listAndWatchOnce(ctx context.Context, list client.ObjectList, opts []client.ListOption, visit func(runtime.Object) bool) (bool, error) {
	if err := c.Client().List(ctx, list, opts...); err != nil {
		return true, errors.Wrap(err, "cannot list")
	}
	existing, err := meta.ExtractList(list)
	if err != nil {
		return true, errors.Wrap(err, "cannot read the list")
	}
	for _, o := range existing {
		if !visit(o) {
			return false, nil
		}
	}
	from := &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: list.GetResourceVersion()}}
	changes, err := c.Client().Watch(ctx, list, append(slices.Clip(opts), from)...)
	if err != nil {
		return true, errors.Wrap(err, "cannot watch")
	}
	defer changes.Stop()
	for event := range changes.ResultChan() {
		if event.Type == watch.Error {
			return true, errors.Wrap(apierrors.FromObject(event.Object), "cannot continue the watch")
		}
		if !visit(event.Object) {
			return false, nil
		}
	}
	return true, nil
}
