package access

import (
	"cmp"
	"encoding/base64"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// A Target holds the addresses at which a cluster's Kubernetes API can be reached.
type Target struct {
	Cluster *rancher.Cluster
	// Nodes are used only if the cluster has an authorised endpoint without an FQDN.
	Nodes []rancher.Node
	Proxy rancher.Proxy
}

// HasAPIServer reports whether a cluster has, or has had, a running API server.
func HasAPIServer(cluster *rancher.Cluster) bool {
	return cluster.Active() || cluster.Version.Running != ""
}

// TokenTerms lists the values that a token is issued for: if one changes, the token must be replaced.
// Callers save a digest of the list, so a change to its content or order replaces every token.
func (t Target) TokenTerms(ttl time.Duration) []string {
	return []string{ttl.String(), t.Proxy.Server, t.Proxy.CA, strconv.FormatBool(t.Cluster.AuthEndpoint.Enabled)}
}

// Kubeconfig returns a kubeconfig with the same contexts as one that Rancher generates. The current
// context goes through Rancher's proxy. Rancher's generateKubeconfig action is not used, because it
// mints a token on every call, and usually one that works on Rancher's whole API.
func (t Target) Kubeconfig(token string) ([]byte, error) {
	name := t.Cluster.Name
	config := clientcmdapi.NewConfig()
	config.CurrentContext = name
	config.AuthInfos[name] = &clientcmdapi.AuthInfo{Token: token}
	config.Clusters = t.directEndpoints()
	config.Clusters[name] = &clientcmdapi.Cluster{
		Server: t.Proxy.Server, CertificateAuthorityData: []byte(t.Proxy.CA), InsecureSkipTLSVerify: t.Proxy.Insecure,
	}
	for endpoint := range config.Clusters {
		config.Contexts[endpoint] = &clientcmdapi.Context{Cluster: endpoint, AuthInfo: name}
	}
	data, err := clientcmd.Write(*config)
	return data, errors.Wrap(err, "cannot encode the kubeconfig")
}

// directEndpoints returns the addresses of the authorised cluster endpoint, by context name.
func (t Target) directEndpoints() map[string]*clientcmdapi.Cluster {
	endpoints, prefix := map[string]*clientcmdapi.Cluster{}, t.Cluster.Name+"-"
	switch endpoint := t.Cluster.AuthEndpoint; {
	case !endpoint.Enabled:
	case endpoint.FQDN != "":
		endpoints[prefix+"fqdn"] = &clientcmdapi.Cluster{Server: "https://" + endpoint.FQDN, CertificateAuthorityData: []byte(endpoint.CACerts)}
	default:
		ca, _ := base64.StdEncoding.DecodeString(t.Cluster.CACert)
		for _, node := range t.Nodes {
			if address := cmp.Or(node.ExternalIPAddress, node.IPAddress); node.ControlPlane && address != "" && !node.Removing() {
				name := prefix + strings.TrimPrefix(node.Hostname, prefix)
				endpoints[name] = &clientcmdapi.Cluster{Server: "https://" + net.JoinHostPort(address, "6443"), CertificateAuthorityData: ca}
			}
		}
	}
	return endpoints
}
