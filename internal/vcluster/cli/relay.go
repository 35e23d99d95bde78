package cli

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/url"

	"k8s.io/client-go/rest"
)

// startRelay listens on a loopback port until ctx ends, forwards each connection through host.Dial,
// and returns the port's address. It lets a child process reach a host that the provider reaches only
// by port-forward, such as another virtual cluster. TLS passes through unchanged.
func startRelay(ctx context.Context, host *rest.Config, server *url.URL) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	address := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443"))
	go func() {
		for {
			local, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer local.Close() //nolint:errcheck // Nothing is buffered.
				if upstream, err := host.Dial(ctx, "tcp", address); err == nil {
					copyBothWays(local, upstream)
				}
			}()
		}
	}()
	return listener.Addr().String(), nil
}

func copyBothWays(local, upstream net.Conn) {
	go func() {
		_, _ = io.Copy(upstream, local)
		_ = upstream.Close()
	}()
	_, _ = io.Copy(local, upstream)
}
