package reconciler

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// savedCopyLifetime is above the lag of the cache on a busy control plane.
const savedCopyLifetime = 10 * time.Second

// load reads a resource from the cache. It asks the API server instead if the cache holds only
// a stub, is behind our own last write of which no copy is left, or may date from before a restore of etcd.
func (r *reconciler) load(ctx context.Context, name client.ObjectKey) (resource.ModernManaged, error) {
	object, state, unconfirmed := r.newManaged(), r.findState(name), r.setUnconfirmed(name, false)
	err := r.env.Manager.GetClient().Get(ctx, name, object)
	switch {
	case err != nil:
	case unconfirmed:
		object, err = r.confirm(ctx, object, state)
	case inputs.IsStub(object):
		object, err = inputs.ReadWhole(ctx, r.env.Manager.GetAPIReader(), object)
	case state != nil && state.uid == object.GetUID() && remote.IsOlder(object.GetResourceVersion(), state.resourceVersion):
		if saved := state.lastSaved.Load(); saved != nil && (*saved).GetResourceVersion() == state.resourceVersion {
			object = copyOf(*saved)
			break
		}
		object = r.newManaged()
		err = inputs.GetLive(ctx, r.env.Manager.GetAPIReader(), name, object)
	}
	if err != nil {
		return nil, err
	}
	object.GetObjectKind().SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(r.kind.Name))
	return object, nil
}

// keepSaved spares the next reconcile a read, if that starts before the cache has this one's writes. The writes themselves often trigger it.
func (s *Scope) keepSaved() {
	if !s.savedAny || s.rebased || inputs.Footprint(s.object) > largeResourceBytes {
		return
	}
	state, saved := s.state, new(copyOf(s.object))
	state.lastSaved.Store(saved)
	time.AfterFunc(savedCopyLifetime, func() { state.lastSaved.CompareAndSwap(saved, nil) })
}

func copyOf(object resource.ModernManaged) resource.ModernManaged {
	return object.DeepCopyObject().(resource.ModernManaged) //nolint:forcetypeassert // A copy has the same type.
}

// confirm reads a resource from the API server, and leaves it unconfirmed until the cache agrees. Unless the resource is
// as the last reconcile left it, its state is dropped: that may rest on a status, or a generation, that a restore has undone.
func (r *reconciler) confirm(ctx context.Context, cached resource.ModernManaged, state *resourceState) (resource.ModernManaged, error) {
	name, live := client.ObjectKeyFromObject(cached), r.newManaged()
	if err := inputs.GetLive(ctx, r.env.Manager.GetAPIReader(), name, live); err != nil {
		if !apierrors.IsNotFound(err) {
			r.setUnconfirmed(name, true)
		}
		return nil, err
	}
	inputs.KeepLimitFault(live, cached)
	if live.GetResourceVersion() != cached.GetResourceVersion() || !inputs.IsStub(cached) && !inputs.SameSpec(live, cached) {
		r.setUnconfirmed(name, true)
	}
	if state != nil && (live.GetResourceVersion() != state.resourceVersion || specDigest(live) != state.specDigest) {
		r.renewState(live, state)
	}
	return live, nil
}

// onRelist reconciles every resource from a live read when its kind is listed again. After a restore
// of etcd the informer's events do not do, as neither versions nor generations tell what has changed.
func (r *reconciler) onRelist(kind string) {
	if kind != r.kind.Name {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for name, state := range r.states {
		r.unconfirmed.Insert(name)
		state.requeue()
	}
}

// setUnconfirmed returns the earlier setting.
func (r *reconciler) setUnconfirmed(name client.ObjectKey, unconfirmed bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	was := r.unconfirmed.Has(name)
	if r.unconfirmed.Delete(name); unconfirmed {
		r.unconfirmed.Insert(name)
	}
	return was
}

func specDigest(object resource.Managed) [sha256.Size]byte {
	encoded, _ := json.Marshal(reflect.ValueOf(object).Elem().FieldByName("Spec").Interface()) //nolint:errchkjson // A spec holds only what came from JSON.
	return sha256.Sum256(encoded)
}
