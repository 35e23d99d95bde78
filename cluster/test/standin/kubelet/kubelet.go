// Package kubelet is a stand-in for a node that runs virtual clusters, for
// tests and the demo only. No container runs. It reports the pods of vcluster's
// chart as ready, does what their syncer would do with certificates and the
// kubeconfig Secret, and serves the API server's port-forward requests. Behind
// each virtual cluster's own TLS endpoint is a real API server.
package kubelet

import (
	"context"
	"net"
	"net/http"
	"net/http/httptest"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const (
	// NodeName names the one node.
	NodeName = "stand-in"
	// NodeAddress is that node's address.
	NodeAddress = "127.0.0.1"

	// AnnotationWaiting keeps a pod from starting, with its value as the reason.
	AnnotationWaiting = "stand-in/waiting"
)

// Controllers are those that the host must run besides the stack's default ones.
func Controllers() []string {
	return []string{"statefulset", "deployment", "replicaset", "resourcequota"}
}

// A Kubelet is the stand-in. It is safe for concurrent use.
type Kubelet struct {
	host, backend *stack.Cluster
	forwards      atomic.Int64

	mu      sync.Mutex
	syncers map[client.ObjectKey]*syncer
}

// Start registers the node on host and serves it until ctx ends. All virtual
// clusters pass their requests on to backend.
func Start(ctx context.Context, host, backend *stack.Cluster) (*Kubelet, error) {
	k := &Kubelet{host: host, backend: backend, syncers: map[client.ObjectKey]*syncer{}}
	mux := http.NewServeMux()
	mux.HandleFunc("/portForward/{namespace}/{pod}", k.portForward)
	server := httptest.NewTLSServer(mux)
	context.AfterFunc(ctx, server.Close)

	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: NodeName},
		Status: corev1.NodeStatus{
			Addresses:  []corev1.NodeAddress{{Type: corev1.NodeInternalIP, Address: NodeAddress}},
			Conditions: []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}},
		},
	}
	node.Status.DaemonEndpoints.KubeletEndpoint.Port = int32(server.Listener.Addr().(*net.TCPAddr).Port) //nolint:gosec // A port fits.
	if err := host.Client().Create(ctx, node); err != nil {
		return nil, errors.Wrap(err, "cannot register the stand-in node")
	}
	go k.run(ctx)
	return k, nil
}

// Forwards returns how many connections it has forwarded to pods.
func (k *Kubelet) Forwards() int { return int(k.forwards.Load()) }

// run retries each pod by itself, so that one that cannot start holds up no other.
func (k *Kubelet) run(ctx context.Context) {
	queue := workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](20*time.Millisecond, time.Second))
	context.AfterFunc(ctx, queue.ShutDown)
	go k.watchPods(ctx, queue.Add)
	for {
		key, stopped := queue.Get()
		if stopped {
			return
		}
		var pod corev1.Pod
		err := k.host.Client().Get(ctx, key, &pod)
		if apierrors.IsNotFound(err) || err == nil && k.tend(ctx, &pod) == nil {
			queue.Forget(key)
		} else {
			queue.AddRateLimited(key)
		}
		queue.Done(key)
	}
}

// watchPods starts its watch afresh whenever it ends, which replays every pod.
func (k *Kubelet) watchPods(ctx context.Context, changed func(client.ObjectKey)) {
	for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
		watch, err := k.host.Client().Watch(ctx, &corev1.PodList{}, client.MatchingLabels{"app": "vcluster"})
		if err != nil {
			continue
		}
		for event := range watch.ResultChan() {
			if pod, ok := event.Object.(*corev1.Pod); ok {
				changed(client.ObjectKeyFromObject(pod))
			}
		}
	}
}

func (k *Kubelet) tend(ctx context.Context, pod *corev1.Pod) error {
	waiting := pod.Annotations[AnnotationWaiting]
	switch {
	case pod.DeletionTimestamp != nil:
		return k.host.Client().Delete(ctx, pod, client.GracePeriodSeconds(0), client.Preconditions{UID: &pod.UID})
	case pod.Spec.NodeName == "":
		return k.host.Client().SubResource("binding").Create(ctx, pod, &corev1.Binding{ObjectMeta: metav1.ObjectMeta{Name: pod.Name}, Target: corev1.ObjectReference{Name: NodeName}})
	case pod.Status.Phase == corev1.PodRunning, waiting != "" && len(pod.Status.ContainerStatuses) > 0:
		return nil
	}
	container := corev1.ContainerStatus{Name: pod.Spec.Containers[0].Name, Ready: waiting == ""}
	pod.Status.HostIP = NodeAddress
	if waiting != "" {
		container.State.Waiting = &corev1.ContainerStateWaiting{Reason: waiting}
	} else {
		if err := k.startSyncer(ctx, releaseOf(pod)); err != nil {
			return err
		}
		container.State.Running = &corev1.ContainerStateRunning{StartedAt: metav1.Now()}
		pod.Status.Phase = corev1.PodRunning
		pod.Status.Conditions = []corev1.PodCondition{{Type: corev1.PodReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}}
	}
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{container}
	return k.host.Client().Status().Update(ctx, pod)
}

func releaseOf(pod *corev1.Pod) client.ObjectKey {
	return client.ObjectKey{Namespace: pod.Namespace, Name: pod.Labels["release"]}
}
