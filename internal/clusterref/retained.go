package clusterref

// The deletion of a namespace, and the foreground deletion of a cluster resource, remove Secrets before
// the resources that need them to clean up. A Resolver therefore retains the credentials that it has read,
// in memory, and uses them in those two cases. A Secret that is deleted in any other way revokes its credential.

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/quota"
)

// retention is how long a deleted object is retained for a resource that is not being deleted.
// It covers the time that the namespace controller or the garbage collector takes to reach the resource.
const retention = 5 * time.Minute

// ErrCredentialLost is wrapped by the error for a credential that a deletion needs and cannot get back.
var ErrCredentialLost = errors.New("the namespace is being deleted, so it cannot be created again")

// retainedRoom limits what all resources retain. A Secret that does not fit is not retained, as after a restart.
var retainedRoom = quota.Store[client.Object, struct{}]{Limits: credentialLimits}

// A Deletion says whether the resource that a Resolver reads for is being deleted, and how.
type Deletion interface {
	Deleting() bool
	NamespaceTerminating(ctx context.Context) bool
}

// retainedObjects holds the Secrets and the ProviderConfig that a resource last read in its own namespace.
type retainedObjects struct {
	mu      sync.Mutex
	entries map[ID]*retainedObject
}

type retainedObject struct {
	object client.Object
	room   *quota.Entry[struct{}]
	// missingSince is zero while the object exists.
	missingSince time.Time
	// requested means that it was asked for since ReleaseRetained, and usedInDeletion that the resource's deletion has had it.
	requested, usedInDeletion bool
}

func (r *Resolver) deleting() bool { return r.deletion != nil && r.deletion.Deleting() }

func (r *Resolver) retain(kind string, object client.Object) {
	if r.inOtherNamespace() {
		return
	}
	r.retained.mu.Lock()
	defer r.retained.mu.Unlock()
	if r.retained.entries == nil {
		r.retained.entries = map[ID]*retainedObject{}
	}
	id := ID{Kind: kind, Name: object.GetName()}
	r.retained.drop(id)
	if room := retainedRoom.Put(r.Namespace(), object, struct{}{}, inputs.SizeOf(object)); room != nil {
		r.retained.entries[id] = &retainedObject{object: object, room: room, requested: true, usedInDeletion: r.deleting()}
	}
}

func (o *retainedObjects) drop(id ID) {
	if entry := o.entries[id]; entry != nil {
		entry.room.Release()
		delete(o.entries, id)
	}
}

// noteMissing records that an object no longer exists. It returns the retained one if the resource is being deleted, or else nil.
func (r *Resolver) noteMissing(id ID) *retainedObject {
	r.retained.mu.Lock()
	defer r.retained.mu.Unlock()
	entry := r.retained.entries[id]
	if entry == nil {
		return nil
	}
	if entry.requested = true; entry.missingSince.IsZero() {
		entry.missingSince = time.Now()
	}
	if !entry.usedInDeletion && time.Since(entry.missingSince) > retention {
		r.retained.drop(id)
		return nil
	}
	if !r.deleting() {
		return nil
	}
	return entry
}

// ReleaseRetained drops the retained objects that were not asked for since its last call.
// Call it only after a reconcile that got far enough to ask for all that a deletion would need.
func (r *Resolver) ReleaseRetained() {
	r.retained.mu.Lock()
	defer r.retained.mu.Unlock()
	for id, entry := range r.retained.entries {
		if !entry.requested {
			r.retained.drop(id)
		}
		entry.requested = false
	}
}

// Get is Reader.Get, but a deletion still gets a ProviderConfig that went with its namespace.
func (r *Resolver) Get(ctx context.Context, kind string, name client.ObjectKey, into client.Object) error {
	err := r.Reader.Get(ctx, kind, name, into)
	config, isConfig := into.(*v1alpha1.ProviderConfig)
	switch {
	case isConfig && err == nil && inputs.SpecFault(config) == nil:
		r.retain(kind, &v1alpha1.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: name.Name}, Spec: config.Spec})
	case isConfig && apierrors.IsNotFound(err):
		if entry := r.noteMissing(ID{Kind: kind, Name: name.Name}); entry != nil && r.deletion.NamespaceTerminating(ctx) {
			entry.usedInDeletion = true
			entry.object.(*v1alpha1.ProviderConfig).DeepCopyInto(config) //nolint:forcetypeassert // It was retained above.
			return nil
		}
	}
	return err
}

// SecretKey is Reader.SecretKey for a credential. A deletion still gets it if the Secret went with its namespace or its cluster.
func (r *Resolver) SecretKey(ctx context.Context, namespace, name, dataKey string) ([]byte, error) {
	secret, err := r.Secret(ctx, namespace, name)
	switch {
	case namespace != r.Namespace():
	case err == nil:
		r.retain(SecretKind, secret)
	case errors.Is(err, inputs.ErrMissing):
		if data, ok := r.fallbackFor(ctx, name, dataKey); ok {
			return data, nil
		}
		secret, err = r.retainedSecret(ctx, name, err)
	}
	if err != nil {
		return nil, err
	}
	return inputs.LookupKey(secret.Data, r.DescribeSecret(namespace, name), dataKey)
}

// retainedSecret returns the last content of a missing Secret if the resource may use that, and otherwise an error that explains missing.
func (r *Resolver) retainedSecret(ctx context.Context, name string, missing error) (*corev1.Secret, error) {
	entry := r.noteMissing(ID{Kind: SecretKind, Name: name})
	if !r.deleting() {
		return nil, missing
	}
	usable := r.deletion.NamespaceTerminating(ctx)
	if entry == nil {
		if usable && !errors.Is(missing, ErrCredentialLost) {
			missing = fmt.Errorf("%w, and %w", missing, ErrCredentialLost)
		}
		return nil, missing
	}
	if !usable {
		cluster, err := r.publisherOf(ctx, entry.object)
		if err != nil && (entry.usedInDeletion || !errors.Is(err, ErrClusterGone)) {
			return nil, err
		}
		if cluster == nil || !meta.WasDeleted(cluster.Object) {
			return nil, missing
		}
	}
	entry.usedInDeletion = true
	return entry.object.(*corev1.Secret), nil //nolint:forcetypeassert // It was retained under SecretKind.
}

// publisherOf returns the cluster resource whose connection secret this is, or nil if it is none.
func (r *Resolver) publisherOf(ctx context.Context, secret client.Object) (*Cluster, error) {
	mark, marked := markOf(secret)
	id := ID{Kind: mark.Kind, Name: mark.Name}
	if !marked || !id.IsResource() {
		return nil, nil //nolint:nilnil // Most Secrets are no cluster's.
	}
	cluster, err := r.Cluster(ctx, id)
	if err != nil {
		return nil, err
	}
	return &cluster, nil
}

// inFallbackKey marks the context of a Fallback, so that resources which name each other's connection secrets do not recurse.
type inFallbackKey struct{}

// fallbackFor gives a deletion that names a missing connection secret the kubeconfig that it would get by a ref.
func (r *Resolver) fallbackFor(ctx context.Context, secret, dataKey string) ([]byte, bool) {
	if !r.deleting() || dataKey != KubeconfigKey || ctx.Value(inFallbackKey{}) != nil {
		return nil, false
	}
	for _, kind := range Kinds() {
		if r.hooks[kind].Fallback == nil {
			continue
		}
		items, _ := r.findKind(ctx, kind, termQuery(publishesTerm(secret)), AccessView)
		for _, item := range items {
			if cluster := (Cluster{Kind: kind, Object: item}); meta.WasDeleted(item) {
				data, err := r.hooks[kind].Fallback(context.WithValue(ctx, inFallbackKey{}, true), r, cluster)
				return data, err == nil
			}
		}
	}
	return nil, false
}

// unpublishedKubeconfig stands in for a cluster's connection secret that is missing or holds no kubeconfig of it.
func (r *Resolver) unpublishedKubeconfig(ctx context.Context, cluster Cluster, secret string, missing bool) ([]byte, error) {
	err := condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s has not published a kubeconfig in Secret %s", cluster, secret)
	if fallback := r.hooks[cluster.Kind].Fallback; fallback != nil && meta.WasDeleted(cluster.Object) {
		var data []byte
		if data, err = fallback(ctx, r, cluster); err == nil {
			return data, nil
		}
	}
	if !missing {
		return nil, err
	}
	retained, retainedErr := r.retainedSecret(ctx, secret, err)
	if retainedErr != nil {
		return nil, retainedErr
	}
	if !cluster.published(retained) {
		return nil, err
	}
	return retained.Data[KubeconfigKey], nil
}
