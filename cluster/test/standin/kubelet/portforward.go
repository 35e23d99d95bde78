package kubelet

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const syncerPort = "8443"

// portForward serves a port-forward request until the client leaves or the pod is deleted.
func (k *Kubelet) portForward(w http.ResponseWriter, r *http.Request) {
	key := client.ObjectKey{Namespace: r.PathValue("namespace"), Name: r.PathValue("pod")}
	report := func(err error) { portForwardLog.Report("pod "+key.String(), err) }
	pod := k.runningPod(key)
	if pod == nil {
		report(errors.New("cannot forward a port: the pod is not running"))
		http.Error(w, "pod is not running", http.StatusNotFound)
		return
	}
	if _, err := httpstream.Handshake(r, w, []string{"portforward.k8s.io"}); err != nil {
		report(errors.Wrap(err, "cannot agree on a protocol"))
		return
	}
	address := k.Address(pod.release.Namespace, pod.release.Name)
	connection := spdy.NewResponseUpgrader().UpgradeResponse(w, r, k.streamHandler(r.Context(), address, report))
	if connection == nil {
		report(errors.New("cannot upgrade the connection to SPDY"))
		return
	}
	defer connection.Close() //nolint:errcheck // The client may have left.
	select {
	case <-connection.CloseChan():
	case <-pod.stopped:
	case <-k.shutdown:
	}
}

// streamHandler implements the kubelet's side of the protocol. For each TCP connection,
// the client opens an error stream and then a data stream with the same request ID.
func (k *Kubelet) streamHandler(ctx context.Context, address string, report func(error)) httpstream.NewStreamHandler {
	errorStreams := map[string]httpstream.Stream{}
	return func(stream httpstream.Stream, replied <-chan struct{}) error {
		id := stream.Headers().Get(corev1.PortForwardRequestIDHeader)
		if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
			errorStreams[id] = stream
			return nil
		}
		errorStream, ok := errorStreams[id]
		if !ok {
			err := errors.Errorf("request %q has no error stream", id)
			report(err)
			return err
		}
		go func() {
			<-replied
			defer stream.Close()      //nolint:errcheck // The client may have left.
			defer errorStream.Close() //nolint:errcheck // The client may have left.
			syncer, err := dialSyncer(ctx, stream.Headers().Get(corev1.PortHeader), address)
			report(err)
			if err != nil {
				_, _ = fmt.Fprint(errorStream, err)
				return
			}
			k.forwards.Add(1)
			pipe(stream, syncer)
		}()
		return nil
	}
}

func dialSyncer(ctx context.Context, port, address string) (net.Conn, error) {
	if port != syncerPort {
		return nil, errors.Errorf("error forwarding port %s: connection refused", port)
	}
	return new(net.Dialer).DialContext(ctx, "tcp", address)
}

// pipe copies both ways until either side closes. The copy errors only say which side that was.
func pipe(stream httpstream.Stream, syncer net.Conn) {
	go func() {
		_, _ = io.Copy(syncer, stream)
		_ = syncer.Close()
	}()
	_, _ = io.Copy(stream, syncer)
}
