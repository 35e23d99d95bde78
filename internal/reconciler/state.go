package reconciler

import (
	"crypto/sha256"
	"reflect"
	"sync/atomic"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A resourceState is what the process keeps about one resource between reconciles. Losing it is harmless.
type resourceState struct {
	uid        types.UID
	generation int64
	// resourceVersion is the latest that we have read or written.
	resourceVersion string
	// lastSaved is, for a moment, the resource of that version.
	lastSaved atomic.Pointer[resource.ModernManaged]
	// specDigest is that of the spec of generation.
	specDigest [sha256.Size]byte
	// retries counts the consecutive reconciles that were requeued with backoff.
	retries  retryCounts
	warnings standingWarnings
	// namespaceTerminating means that the namespace is known to be being deleted, and abandoned that Scope.Abandon was called.
	namespaceTerminating, abandoned bool
	// kindState holds the values that State returns.
	kindState map[reflect.Type]any
	replicas  replicaState

	requeue   func()
	reader    *inputs.Reader
	clusters  *clusterref.Resolver
	session   *remote.Session
	publisher *connectionsecret.Publisher
}

// findState returns nil for a resource that has no state.
func (r *reconciler) findState(name client.ObjectKey) *resourceState {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.states[name]
}

// ensureState returns a resource's state. A resource that was recreated under the same name gets a new one.
func (r *reconciler) ensureState(object resource.Managed) *resourceState {
	name := client.ObjectKeyFromObject(object)
	if state := r.findState(name); state != nil && state.uid == object.GetUID() {
		return state
	}
	r.dropState(name)

	var reader *inputs.Reader
	requeue := r.newRequeueFunc(name, func() int { return reader.Tracked() })
	reader = r.env.inputStore.NewReader(name.Namespace, func() {
		r.pending.add(name)
		requeue()
	})
	state := &resourceState{
		uid: object.GetUID(), kindState: map[reflect.Type]any{},
		requeue: requeue, reader: reader, clusters: clusterref.NewResolver(reader, r.env.clusterHooks),
		session: r.env.pool.NewSession(name.Namespace, requeue), publisher: connectionsecret.NewPublisher(r.env.Manager.GetClient(), reader),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.states[name] = state
	return state
}

// A Lasting value of State rests on nothing that the control plane has stored, so it stays when that may have been restored.
type Lasting interface{ OutlastsRestore() }

// renewState replaces a resource's state with one that has only its Lasting values.
func (r *reconciler) renewState(object resource.Managed, old *resourceState) {
	lasting := map[reflect.Type]any{}
	for key, value := range old.kindState {
		if _, ok := value.(Lasting); ok && old.uid == object.GetUID() {
			lasting[key] = value
			delete(old.kindState, key)
		}
	}
	if r.dropState(client.ObjectKeyFromObject(object)); len(lasting) > 0 {
		r.ensureState(object).kindState = lasting
	}
}

// dropState releases a resource's connections, watches and metric series.
func (r *reconciler) dropState(name client.ObjectKey) {
	r.mu.Lock()
	state := r.states[name]
	delete(r.states, name)
	r.mu.Unlock()
	if state == nil {
		return
	}
	for _, value := range state.kindState {
		if closer, ok := value.(interface{ Close() }); ok {
			closer.Close()
		}
	}
	state.session.Close()
	state.clusters.Close()
	metrics.DeleteResourceSeries(r.kind.Name, name.Namespace, name.Name)
}

// endReconcile tells the kind's values that a reconcile is over, whether or not it has called a verb.
func (r *reconciler) endReconcile(name client.ObjectKey) {
	state := r.findState(name)
	if state == nil {
		return
	}
	for _, value := range state.kindState {
		if user, ok := value.(interface{ EndReconcile() }); ok {
			user.EndReconcile()
		}
	}
}

// State returns the resource's own value of type M, which starts as zero and is kept between reconciles.
// A restart loses it. If *M has a Close method, that is called when the resource is gone, paused or in another shard.
// If it has an EndReconcile method, that is called after every reconcile, even one that did not get as far as the kind.
func State[M any](s *Scope) *M {
	value, ok := s.state.kindState[reflect.TypeFor[M]()].(*M)
	if !ok {
		value = new(M)
		s.state.kindState[reflect.TypeFor[M]()] = value
	}
	return value
}
