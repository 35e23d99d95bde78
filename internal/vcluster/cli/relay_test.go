package cli

import (
	"context"
	"io"
	"net"
	"strings"
	"testing"

	"k8s.io/client-go/rest"
)

func TestHostWithADialerIsRelayed(t *testing.T) {
	host := &rest.Config{Host: "https://outer.team:443", Dial: func(_ context.Context, _, address string) (net.Conn, error) {
		local, upstream := net.Pipe()
		go func() { _, _ = io.WriteString(upstream, address); _ = upstream.Close() }()
		return local, nil
	}}
	cluster, err := kubeconfigCluster(t.Context(), host)
	wantError(t, err, "")
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(cluster.Server, "https://"))
	wantError(t, err, "")
	defer conn.Close()
	if got, _ := io.ReadAll(conn); string(got) != "outer.team:443" || cluster.TLSServerName != "outer.team" {
		t.Errorf("reached %q and would verify %q", got, cluster.TLSServerName)
	}
}
