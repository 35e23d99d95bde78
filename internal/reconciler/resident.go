package reconciler

import (
	"reflect"
	"sync/atomic"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Watch events skip the work queue's back-off, so each resource gathers and limits its own.
const (
	wakeDelay      = 5 * time.Millisecond
	wakesPerSecond = 5
	wakeBurst      = 20
)

// A resident is what is kept of a resource between passes. All of it can be lost without harm.
type resident struct {
	uid        types.UID
	generation int64
	// version is the latest resource version that we have read or written.
	version string
	retries int
	// warned holds the last warning of each reason.
	warned map[string]string
	memory map[reflect.Type]any

	wake      func()
	reader    *inputs.Reader
	clusters  *clusterref.Resolver
	session   *remote.Session
	publisher *connectionsecret.Publisher
}

func (r *reconciler) residentOf(object resource.Managed) *resident {
	name := client.ObjectKeyFromObject(object)
	r.mu.Lock()
	known := r.residents[name]
	r.mu.Unlock()
	if known != nil && known.uid == object.GetUID() {
		return known
	}
	r.forget(name)

	wake := r.waker(name)
	reader := r.env.references.NewReader(name.Namespace, wake)
	created := &resident{
		uid: object.GetUID(), warned: map[string]string{}, memory: map[reflect.Type]any{},
		wake: wake, reader: reader, clusters: clusterref.NewResolver(reader, r.env.clusterHooks),
		session: r.env.pool.NewSession(wake), publisher: connectionsecret.NewPublisher(r.env.Manager.GetClient(), reader),
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.residents[name] = created
	return created
}

func (r *reconciler) waker(name client.ObjectKey) func() {
	var scheduled atomic.Bool
	limiter := rate.NewLimiter(wakesPerSecond, wakeBurst)
	return func() {
		if scheduled.Swap(true) {
			return
		}
		time.AfterFunc(wakeDelay+limiter.Reserve().Delay(), func() {
			scheduled.Store(false)
			r.queue.Add(reconcile.Request{NamespacedName: name})
		})
	}
}

func (r *reconciler) forget(name client.ObjectKey) {
	r.mu.Lock()
	known := r.residents[name]
	delete(r.residents, name)
	r.mu.Unlock()
	if known == nil {
		return
	}
	for _, memory := range known.memory {
		if closer, ok := memory.(interface{ Close() }); ok {
			closer.Close()
		}
	}
	known.session.Close()
	known.reader.Close()
	metrics.Forget(r.kind.Name, name.Namespace, name.Name)
}

// Memory returns the resource's own M, which starts as zero and lasts from pass to pass. It is lost in a
// restart. If *M has a method Close(), that is called when the resource is gone, paused or in another shard.
func Memory[M any](p *Scope) *M {
	memory, ok := p.resident.memory[reflect.TypeFor[M]()].(*M)
	if !ok {
		memory = new(M)
		p.resident.memory[reflect.TypeFor[M]()] = memory
	}
	return memory
}
