package main

import (
	"context"
	"fmt"
	"io"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// applyFleetAtFloor sends, with no provider, only the requests that any controller with a bundle for each cluster would need.
// It renders and decodes nothing.
func (e *benchEnv) applyFleetAtFloor(ctx context.Context) (time.Duration, error) {
	clusters, err := e.startFleet(ctx)
	if err != nil {
		return 0, err
	}
	ctx, stopWatches := context.WithCancel(ctx)
	defer stopWatches()
	restClients, err := connectedClientsOf(ctx, clusters)
	if err != nil {
		return 0, err
	}
	return timed(func() error {
		// The watches must outlast the context of the group.
		return eightAtATime(ctx, len(clusters), func(_ context.Context, i int) error { return e.sendLeastRequests(ctx, clusters[i], restClients[i]) })
	})
}

// sendLeastRequests creates a bundle and its owner, watches each kind for drift, applies the objects, and reports once.
func (e *benchEnv) sendLeastRequests(ctx context.Context, c fleetCluster, target rest.Interface) error {
	bundle := newResource("ManifestBundle", c.namespace)
	bundle.Object["spec"] = map[string]any{"forProvider": map[string]any{"cluster": map[string]any{"secretRef": map[string]any{"name": c.namespace}}}}
	if err := e.create(ctx, []client.Object{&coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: resourceNamespace, Name: c.namespace}}, bundle}); err != nil {
		return err
	}
	for _, kind := range objectTemplates {
		events, err := target.Get().AbsPath(fmt.Sprintf(kind.path, c.namespace)).Param("watch", "true").Param("resourceVersion", "0").Stream(ctx)
		if err != nil {
			return err
		}
		go func() {
			defer events.Close()
			_, _ = io.Copy(io.Discard, events)
		}()
	}
	for i := range c.objects {
		if err := c.applyBare(ctx, target, i); err != nil {
			return err
		}
	}
	const ready = `{"status":{"conditions":[{"type":"Ready","status":"True","reason":"Available","lastTransitionTime":"2000-01-01T00:00:00Z"}]}}`
	return e.control.Client().Status().Patch(ctx, bundle, client.RawPatch(types.MergePatchType, []byte(ready)))
}
