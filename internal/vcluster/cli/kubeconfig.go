package cli

import (
	"cmp"
	"context"
	"net/http"
	"net/url"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

// hostContext names the kubeconfig's only context. The CLI treats names such as docker-desktop
// specially and sometimes ignores --context, so it gets one current context with a neutral name.
const hostContext = "host"

// writeKubeconfig writes a kubeconfig for host that works until ctx ends.
func writeKubeconfig(ctx context.Context, path string, host *rest.Config, namespace string) error {
	if host.ExecProvider != nil || host.AuthProvider != nil {
		return errors.New("the provider's own identity comes from a credential plugin, which the CLI cannot run; give the host a token or a client certificate")
	}
	cluster, err := kubeconfigCluster(ctx, host)
	if err != nil {
		return err
	}
	user := &clientcmdapi.AuthInfo{
		ClientCertificateData: host.CertData, ClientKeyData: host.KeyData,
		Token: host.BearerToken, Username: host.Username, Password: host.Password,
		Impersonate: host.Impersonate.UserName, ImpersonateUID: host.Impersonate.UID,
		ImpersonateGroups: host.Impersonate.Groups, ImpersonateUserExtra: host.Impersonate.Extra,
	}
	// Only the provider's own identity refers to files. Its token rotates, so the CLI must read the file.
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

// kubeconfigCluster returns the kubeconfig's cluster entry. It starts a relay for a host that has a dialer and no proxy.
func kubeconfigCluster(ctx context.Context, host *rest.Config) (*clientcmdapi.Cluster, error) {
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
		relayAddress, err := startRelay(ctx, host, server)
		if err != nil {
			return nil, err
		}
		cluster.TLSServerName = cmp.Or(host.ServerName, server.Hostname())
		cluster.Server = (&url.URL{Scheme: server.Scheme, Host: relayAddress, Path: server.Path}).String()
	}
	return cluster, nil
}
