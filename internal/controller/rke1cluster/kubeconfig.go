package rke1cluster

import (
	"cmp"
	"encoding/base64"
	"net"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// buildKubeconfig lays out the contexts as Rancher's own kubeconfigs do. Rancher's
// action is not used: it mints a token on every call, mostly one for its whole API.
func buildKubeconfig(cluster *rancher.Cluster, nodes []rancher.Node, proxy rancher.Proxy, token string) ([]byte, error) {
	config := clientcmdapi.NewConfig()
	config.CurrentContext = cluster.Name
	config.AuthInfos[cluster.Name] = &clientcmdapi.AuthInfo{Token: token}
	config.Clusters = directEndpoints(cluster, nodes)
	config.Clusters[cluster.Name] = &clientcmdapi.Cluster{
		Server: proxy.Server, CertificateAuthorityData: []byte(proxy.CA), InsecureSkipTLSVerify: proxy.Insecure,
	}
	for name := range config.Clusters {
		config.Contexts[name] = &clientcmdapi.Context{Cluster: name, AuthInfo: cluster.Name}
	}
	data, err := clientcmd.Write(*config)
	return data, errors.Wrap(err, "cannot encode the kubeconfig")
}

// directEndpoints returns the addresses of the authorised cluster endpoint, by context name.
func directEndpoints(cluster *rancher.Cluster, nodes []rancher.Node) map[string]*clientcmdapi.Cluster {
	endpoints := map[string]*clientcmdapi.Cluster{}
	switch endpoint := cluster.AuthEndpoint; {
	case !endpoint.Enabled:
	case endpoint.FQDN != "":
		endpoints[cluster.Name+"-fqdn"] = &clientcmdapi.Cluster{Server: "https://" + endpoint.FQDN, CertificateAuthorityData: []byte(endpoint.CACerts)}
	default:
		ca, _ := base64.StdEncoding.DecodeString(cluster.CACert)
		for _, n := range nodes {
			if address := cmp.Or(n.ExternalIPAddress, n.IPAddress); n.ControlPlane && address != "" && !n.Removing() {
				name := cluster.Name + "-" + strings.TrimPrefix(n.Hostname, cluster.Name+"-")
				endpoints[name] = &clientcmdapi.Cluster{Server: "https://" + net.JoinHostPort(address, "6443"), CertificateAuthorityData: ca}
			}
		}
	}
	return endpoints
}
