package rke2cluster

import (
	"context"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/internal/fair"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// watchRetryDelay is the least time between two attempts to watch.
const watchRetryDelay = 5 * time.Second

// A watch triggers a reconcile when the cluster changes in Rancher. The poll covers for it, so one that ends waits for the next reconcile.
type watch struct {
	client *rancher.Client
	uid    types.UID
	// read is the resource version that the last reconcile has read.
	read atomic.Pointer[string]
	// sawDeletionWith is the client whose user has seen the cluster being deleted, which may be over before the next read.
	sawDeletionWith atomic.Pointer[rancher.Client]
	startedAt       time.Time
	// stop ends running, which also ends with the watch.
	running context.Context //nolint:containedctx // It outlives the reconcile.
	stop    context.CancelFunc
	// wanted means that the current reconcile has asked for the watch.
	wanted bool
}

func (w *watch) ensure(ctx context.Context, client *rancher.Client, cluster *rancher.ProvisioningCluster, requeue func()) {
	w.read.Store(new(cluster.ResourceVersion))
	w.wanted = true
	if w.client == client && w.uid == cluster.UID && (w.running.Err() == nil || time.Since(w.startedAt) < watchRetryDelay) {
		return
	}
	if w.Close(); w.uid != cluster.UID {
		w.sawDeletionWith.Store(nil)
	}
	running, stop := context.WithCancel(fair.WithFlow(context.Background(), fair.FlowOf(ctx)))
	w.client, w.uid, w.startedAt, w.running, w.stop = client, cluster.UID, time.Now(), running, stop
	namespace, name := cluster.Namespace, cluster.Name
	go func() {
		defer stop()
		// The reconcile's own requests report what is wrong with Rancher.
		_ = client.WatchProvisioningCluster(running, namespace, name, func(version rancher.Version) {
			if version.DeletionTimestamp != "" {
				w.sawDeletionWith.Store(client)
			}
			if version.ResourceVersion != *w.read.Load() {
				requeue()
			}
		})
	}()
}

// EndReconcile stops the watch once the resource no longer has the cluster, or may no longer use its config.
func (w *watch) EndReconcile() {
	if !w.wanted {
		w.Close()
	}
	w.wanted = false
}

func (w *watch) Close() {
	if w.stop != nil {
		w.stop()
	}
	w.client = nil
}
