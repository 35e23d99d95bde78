package crossplane_test

import (
	"io"
	"net"
	"net/http"
	"strings"

	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

// serviceNetwork is a stand-in for the pod's network, as a proxy. It connects
// <name>.<namespace>:443 to that virtual cluster, and lets nothing else through.
func serviceNetwork(node *kubelet.Kubelet) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		name, namespace, _ := strings.Cut(strings.TrimSuffix(r.Host, ":443"), ".")
		address := node.Address(namespace, name)
		if r.Method != http.MethodConnect || address == "" {
			http.Error(w, "no such Service", http.StatusBadGateway)
			return
		}
		service, err := new(net.Dialer).DialContext(r.Context(), "tcp", address)
		if err != nil {
			http.Error(w, err.Error(), http.StatusBadGateway)
			return
		}
		defer service.Close()
		pod, _, err := http.NewResponseController(w).Hijack()
		if err != nil {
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
