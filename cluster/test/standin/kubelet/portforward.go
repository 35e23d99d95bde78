package kubelet

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const syncerPort = "8443"

// portForward speaks a kubelet's side of the protocol: for each connection the
// client opens an error stream and then a data stream, with one request ID.
func (k *Kubelet) portForward(w http.ResponseWriter, r *http.Request) {
	var pod corev1.Pod
	if err := k.host.Client().Get(r.Context(), client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}, &pod); err != nil || pod.Status.Phase != corev1.PodRunning {
		http.Error(w, "pod is not running", http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		return
	}
	address := k.Address(pod.Namespace, releaseOf(&pod).Name)
	errorStreams := map[string]httpstream.Stream{}
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
		id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			errorStreams[id] = stream
			return nil
		}
		report, ok := errorStreams[id]
		if !ok {
			return fmt.Errorf("request %q has no error stream", id)
		}
		go func() {
			<-replied
			k.forward(r.Context(), stream, report, address)
		}()
		return nil
	})
	if connection == nil {
		return
	}
	defer connection.Close() //nolint:errcheck // The client may have left.
	select {
	case <-connection.CloseChan():
	case <-k.gone(r.Context(), &pod):
	}
}

func (k *Kubelet) forward(ctx context.Context, data, report httpstream.Stream, address string) {
	defer data.Close()   //nolint:errcheck // The client may have left.
	defer report.Close() //nolint:errcheck // As above.
	if port := data.Headers().Get(corev1.PortHeader); port != syncerPort {
		_, _ = fmt.Fprintf(report, "error forwarding port %s: connection refused", port)
		return
	}
	pod, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		_, _ = fmt.Fprint(report, err)
		return
	}
	k.forwards.Add(1)
	go func() {
		_, _ = io.Copy(pod, data)
		_ = pod.Close()
	}()
	_, _ = io.Copy(data, pod)
}

// gone is closed once the pod is being deleted, which ends its connections.
func (k *Kubelet) gone(ctx context.Context, pod *corev1.Pod) <-chan struct{} {
	gone := make(chan struct{})
	go func() {
		defer close(gone)
		watch, err := k.host.Client().Watch(ctx, &corev1.PodList{}, client.InNamespace(pod.Namespace), client.MatchingFields{"metadata.name": pod.Name})
		if err != nil {
			return
		}
		defer watch.Stop()
		for event := range watch.ResultChan() {
			if now, ok := event.Object.(*corev1.Pod); !ok || now.UID != pod.UID || now.DeletionTimestamp != nil {
				return
			}
		}
	}()
	return gone
}
