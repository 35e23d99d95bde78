package cli

import (
	"cmp"
	"context"
	"io"
	"net"
	"net/http"
	"net/url"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// The CLI reads meaning into names such as docker-desktop, and obeys --context
// only in part. So it gets one context, which is current and says nothing.
const hostContext = "host"

// writeKubeconfig writes a kubeconfig for host that works until ctx ends.
func writeKubeconfig(ctx context.Context, path string, host *rest.Config, namespace string) error {
	if host.ExecProvider != nil || host.AuthProvider != nil {
		return errors.New("the provider's own identity comes from a credential plugin, which the CLI cannot run; give the host a token or a client certificate")
	}
	cluster, err := clusterOf(ctx, host)
	if err != nil {
		return err
	}
	user := &clientcmdapi.AuthInfo{
		ClientCertificateData: host.CertData, ClientKeyData: host.KeyData,
		Token: host.BearerToken, Username: host.Username, Password: host.Password,
		Impersonate: host.Impersonate.UserName, ImpersonateUID: host.Impersonate.UID,
		ImpersonateGroups: host.Impersonate.Groups, ImpersonateUserExtra: host.Impersonate.Extra,
	}
	// Only the provider's own identity names files. Its token rotates in one.
	if host.BearerTokenFile != "" {
		user.Token, user.TokenFile = "", host.BearerTokenFile
	}
	if len(host.CertData) == 0 {
		user.ClientCertificate, user.ClientKey = host.CertFile, host.KeyFile
	}
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{hostContext: cluster},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{hostContext: user},
		Contexts:       map[string]*clientcmdapi.Context{hostContext: {Cluster: hostContext, AuthInfo: hostContext, Namespace: namespace}},
		CurrentContext: hostContext,
	}, path)
}

func clusterOf(ctx context.Context, host *rest.Config) (*clientcmdapi.Cluster, error) {
	server, _, err := rest.DefaultServerUrlFor(host)
	if err != nil {
		return nil, err
	}
	cluster := &clientcmdapi.Cluster{
		Server: server.String(), TLSServerName: host.ServerName,
		CertificateAuthorityData: host.CAData, InsecureSkipTLSVerify: host.Insecure,
	}
	if len(host.CAData) == 0 {
		cluster.CertificateAuthority = host.CAFile
	}
	if host.Proxy != nil {
		proxy, err := host.Proxy(&http.Request{URL: server})
		if err != nil {
			return nil, err
		}
		if proxy != nil {
			cluster.ProxyURL = proxy.String()
			return cluster, nil
		}
	}
	if host.Dial != nil {
		local, err := relay(ctx, host, server)
		if err != nil {
			return nil, err
		}
		cluster.TLSServerName = cmp.Or(host.ServerName, server.Hostname())
		cluster.Server = (&url.URL{Scheme: server.Scheme, Host: local, Path: server.Path}).String()
	}
	return cluster, nil
}

// relay lends a child process our way to a host that has no address of its
// own, such as another virtual cluster. TLS passes through it untouched.
func relay(ctx context.Context, host *rest.Config, server *url.URL) (string, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	address := net.JoinHostPort(server.Hostname(), cmp.Or(server.Port(), "443"))
	go func() {
		for {
			near, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer near.Close() //nolint:errcheck // Nothing is buffered.
				if far, err := host.Dial(ctx, "tcp", address); err == nil {
					splice(near, far)
				}
			}()
		}
	}()
	return listener.Addr().String(), nil
}

func splice(near, far net.Conn) {
	go func() {
		_, _ = io.Copy(far, near)
		_ = far.Close()
	}()
	_, _ = io.Copy(near, far)
}
