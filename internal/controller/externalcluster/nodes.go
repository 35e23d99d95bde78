package externalcluster

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	parallelDeletes = 8
	// deletionBudget is how long one reconcile spends on deleting Nodes, so that it frees its worker.
	deletionBudget = 10 * time.Second
)

var nodes = corev1.SchemeGroupVersion.WithResource("nodes")

// nodeReadiness says whether a Node is Ready. The watch caches nothing else about a Node.
type nodeReadiness bool

var readinessView = remote.View[nodeReadiness]{
	Decode: func(object []byte) (nodeReadiness, error) {
		type state struct{ Type, Status string }
		var node struct{ Status struct{ Conditions []state } }
		err := json.Unmarshal(object, &node)
		return nodeReadiness(slices.Contains(node.Status.Conditions, state{"Ready", "True"})), err
	},
	IgnoreChange: func(before, after nodeReadiness) bool { return before == after },
}

// countNodes sets the Node counts in the status from a watch. If the Nodes cannot be listed,
// the resource is still Ready, with the returned message.
func (e *external) countNodes(ctx context.Context, cluster *remote.Cluster) (message string, err error) {
	status := &e.resource.Status.AtProvider
	watch := remote.Subscribe(e.scope.Remote, cluster, remote.Selector{Resource: nodes}, readinessView)
	switch err := watch.Synced(ctx); {
	case errors.Is(err, remote.ErrConnecting), answer.IsLimit(err):
		return "", err
	case apierrors.IsForbidden(err):
		status.Nodes, status.ReadyNodes = nil, nil
		return "the credential may not list Nodes, so they are not counted", nil
	case err != nil:
		return "the Nodes cannot be listed at present", nil
	}
	all := watch.List()
	status.Nodes = new(len(all))
	status.ReadyNodes = new(len(slices.DeleteFunc(all, func(ready nodeReadiness) bool { return !bool(ready) })))
	return "", nil
}

// nodeMetadata is what the deletion needs to know of a Node.
type nodeMetadata struct {
	Name              string       `json:"name"`
	UID               string       `json:"uid"`
	DeletionTimestamp *metav1.Time `json:"deletionTimestamp"`
}

// listNodes lists the Nodes from the API server, and checks that the cluster has the saved identity.
func listNodes(ctx context.Context, cluster *remote.Cluster, saved remote.Identity) ([]nodeMetadata, error) {
	var found []nodeMetadata
	holding := answer.Hold(ctx)
	_, err := cluster.List(ctx, remote.Selector{Resource: nodes, MetadataOnly: true}, func(object []byte) error {
		var node struct{ Metadata nodeMetadata }
		if err := json.Unmarshal(object, &node); err != nil {
			return err
		}
		found = append(found, node.Metadata)
		return holding.Keep(node)
	})
	if err != nil {
		return nil, nodeFailure("list the Nodes", err)
	}
	// Identify after listing, so that the UIDs in the deletes' preconditions are known to be this cluster's.
	identity, err := cluster.Identify(ctx)
	if err != nil {
		return nil, nodeFailure("identify the cluster", err)
	}
	return found, checkIdentity(saved, identity)
}

// Delete deletes the Nodes that Observe listed, as many as deletionBudget allows.
func (e *external) Delete(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, 2*deletionBudget)
	defer cancel()
	deadline := time.Now().Add(deletionBudget)
	pending := slices.DeleteFunc(slices.Clone(e.nodesToDelete), func(node nodeMetadata) bool { return node.DeletionTimestamp != nil })
	skipped, err := parallel.ForEach(pending, parallelDeletes,
		func() bool { return time.Now().Before(deadline) },
		func(node nodeMetadata) error { return deleteNode(limited, e.cluster, node) })
	deleted := len(pending) - len(skipped)
	if err != nil {
		return e.waitOrAbandon(ctx, err, "the Nodes")
	}
	if deleted == 0 {
		return nil
	}
	e.scope.Event("DeletedNodes", "Deleted "+formatNodeCount(deleted))
	e.scope.RequeueWithin(0)
	return nil
}

func deleteNode(ctx context.Context, cluster *remote.Cluster, node nodeMetadata) error {
	options, err := json.Marshal(metav1.NewPreconditionDeleteOptions(node.UID))
	if err == nil {
		_, err = remote.Do(ctx, cluster.Request(http.MethodDelete, nodes, "").Name(node.Name).SetHeader("Content-Type", "application/json").Body(options))
	}
	if err == nil || remote.IsMissing(err, node.Name) || apierrors.IsConflict(err) {
		return nil
	}
	// Leave out the Node's name, so that the message is the same whichever delete fails first.
	return nodeFailure("delete the Nodes", err)
}

// nodeFailure gives an error the reason CannotDeleteNodes, unless the cluster is unreachable, refuses the credential or answers over a limit.
func nodeFailure(action string, err error) error {
	if remote.IsUnreachable(err) || remote.IsRefused(err) || answer.IsLimit(err) {
		return errors.Wrap(err, "cannot "+action)
	}
	cure := "the credential needs list and delete on nodes"
	switch {
	case apierrors.IsForbidden(err):
		err = errors.New("the cluster answers 403 Forbidden")
	case apierrors.IsNotFound(err):
		err, cure = errors.New("/api/v1/nodes answers 404"), "make the proxy in front of the cluster pass that path on"
	}
	return condition.Failf(v1alpha1.ReasonCannotDeleteNodes, "cannot %s: %w; %s, or else unset onDelete.deleteNodes", action, err, cure)
}

func formatNodeCount(n int) string {
	if n == 1 {
		return "1 Node"
	}
	return fmt.Sprintf("%d Nodes", n)
}
