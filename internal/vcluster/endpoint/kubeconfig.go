package endpoint

import (
	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// Kubeconfig builds the kubeconfig to publish from the one that the control plane exported, whose server
// is usually localhost. It copies only the CA and the credential, and names its entries after name.
func Kubeconfig(exported []byte, name string, at Address) (*kubeconfig.Config, error) {
	original, err := kubeconfig.Load(exported, kubeconfig.Options{})
	if err != nil {
		return nil, err
	}
	parts := original.Parts()
	if len(parts.CA) == 0 {
		return nil, errors.New("it has no certificate authority; remove exportKubeConfig.insecure from the values")
	}
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: at.Server, TLSServerName: at.TLSServerName, CertificateAuthorityData: parts.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: parts.ClientCert, ClientKeyData: parts.ClientKey, Token: parts.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}
	return kubeconfig.Load(data, kubeconfig.Options{})
}
