// Package provisioning is a stand-in for the controllers and the webhook with which Rancher builds RKE2 and K3s
// clusters. It is never shipped. They work on a real API server, with real RBAC, behind the stand-in for /v3.
//
// It follows the source of Rancher 2.15, 2.13 and 2.11, including what is unkind in it. A standard user gets rights
// by name, and late. A cluster's conditions are stale just after a write, and its status.ready never returns to
// false. Rancher rewrites the spec through its Go types. A change to a machine config replaces machines and raises no
// generation. A pool that is removed or scaled down loses its machines at once, whatever is left. No machine runs.
package provisioning

import (
	"context"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/dynamic/dynamicinformer"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/standinlog"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

const log standinlog.StandIn = "Rancher's provisioning"

// Namespace is where the clusters are, and GlobalNamespace where the cloud credentials are.
const (
	Namespace       = "fleet-default"
	GlobalNamespace = "cattle-global-data"
)

// The simulation advances every tick. Each controller takes a step to react, and a machine two to boot or to go.
const (
	tick = 50 * time.Millisecond
	step = 250 * time.Millisecond
)

// A Version is a release of Rancher.
type Version string

// The releases that can be simulated.
const (
	V215 Version = "v2.15.0"
	// V213 serves MachineDeployments as v1beta1.
	V213 Version = "v2.13.8"
	// V211 does too. Its schema has no list types, and it removes the MachineDeployment of a pool of zero.
	V211 Version = "v2.11.16"
)

type object = map[string]any

// A Rancher is the stand-in for /v3 together with Rancher's own cluster and the controllers on it.
type Rancher struct {
	*rancher.Server

	// Local is Rancher's own cluster.
	Local *stack.Cluster

	version           Version
	client            dynamic.Interface
	objects, configs  cache.Store
	mu                sync.Mutex
	clusters          map[types.UID]*cluster
	controls          map[string]*Controls
	configsWithRights map[types.UID]*grant
	stop              func()
}

// Start runs Rancher's own cluster and the simulation, until Close. downstream is the API server behind every cluster, or nil.
func Start(ctx context.Context, s *stack.Stack, version Version, downstream *rest.Config) (*Rancher, error) {
	local, err := s.StartCluster(ctx, stack.ClusterOptions{Name: "rancher", NoControllers: true})
	if err != nil {
		return nil, err
	}
	r := &Rancher{Local: local, version: version, clusters: map[types.UID]*cluster{}, controls: map[string]*Controls{}, configsWithRights: map[types.UID]*grant{}}
	if r.client, err = dynamic.NewForConfig(local.Config()); err != nil {
		return nil, err
	}
	if err := r.installSchemas(ctx); err != nil {
		return nil, errors.Wrap(err, "cannot install Rancher's CRDs")
	}
	if err := local.Apply(ctx, "", globalRoles); err != nil {
		return nil, err
	}
	if r.Server, err = rancher.Start(rancher.Options{Version: string(version), Kubernetes: downstream, Local: local.Config()}); err != nil {
		return nil, err
	}
	stopWebhook, err := r.startWebhook(ctx)
	if err != nil {
		return nil, err
	}
	running, cancel := context.WithCancel(context.WithoutCancel(ctx))
	informers := dynamicinformer.NewFilteredDynamicSharedInformerFactory(r.client, 0, Namespace, nil)
	r.objects, r.configs = informers.ForResource(clusterResource).Informer().GetStore(), informers.ForResource(configResource).Informer().GetStore()
	informers.Start(running.Done())
	informers.WaitForCacheSync(ctx.Done())
	var loop sync.WaitGroup
	loop.Go(func() { r.run(running) })
	r.stop = func() { cancel(); loop.Wait(); stopWebhook() }
	return r, nil
}

// Close stops the simulation and Rancher's own cluster.
func (r *Rancher) Close() {
	r.stop()
	r.Server.Close()
	r.Local.Stop()
}

func (r *Rancher) run(ctx context.Context) {
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		r.locked(func() { log.Report("machine configs", r.syncConfigs(ctx)) })
		present := map[types.UID]bool{}
		for _, o := range list(r.objects) {
			present[o.GetUID()] = true
			r.locked(func() { log.Report("cluster "+o.GetName(), r.syncCluster(ctx, o)) })
		}
		r.locked(func() {
			for uid, c := range r.clusters {
				if !present[uid] {
					log.Report("cluster "+c.name, r.collectGarbage(ctx, c))
				}
			}
		})
	}
}

func (r *Rancher) locked(action func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	action()
}

// list returns an informer's objects, which must not be changed.
func list(store cache.Store) (objects []*unstructured.Unstructured) {
	for _, item := range store.List() {
		if o, ok := item.(*unstructured.Unstructured); ok {
			objects = append(objects, o)
		}
	}
	return objects
}

func (r *Rancher) in(resource schema.GroupVersionResource) dynamic.ResourceInterface {
	return r.client.Resource(resource).Namespace(Namespace)
}

// A delay tells when a value has been the same for some time.
type delay struct {
	value any
	since time.Time
}

func (d *delay) elapsed(value any, wait time.Duration) bool {
	if d.since.IsZero() || d.value != value {
		*d = delay{value, time.Now()}
	}
	return time.Since(d.since) >= wait
}
