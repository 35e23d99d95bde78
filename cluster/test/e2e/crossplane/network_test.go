package crossplane_test

import (
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/standinlog"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

const networkLog standinlog.StandIn = "network"

// serviceNetwork is an HTTP proxy that stands in for the pod network. It connects
// <name>.<namespace>:443 to that virtual cluster, and refuses every other request.
func serviceNetwork(node *kubelet.Kubelet) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		service, err := dialService(node, r)
		networkLog.Report(r.Host, err)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer service.Close()
		pod, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
			networkLog.Report(r.Host, errors.Wrap(err, "cannot take over the connection"))
			return
		}
		defer pod.Close()
		_, _ = io.WriteString(pod, "HTTP/1.1 200 OK\r\n\r\n")
		go func() {
			_, _ = io.Copy(service, pod)
			_ = service.Close()
		}()
		_, _ = io.Copy(pod, service)
	}
}

func dialService(node *kubelet.Kubelet, r *http.Request) (net.Conn, error) {
	name, namespace, _ := strings.Cut(strings.TrimSuffix(r.Host, ":443"), ".")
	address := node.Address(namespace, name)
	if r.Method != http.MethodConnect || address == "" {
		return nil, errors.New("no such Service")
	}
	return new(net.Dialer).DialContext(r.Context(), "tcp", address)
}
