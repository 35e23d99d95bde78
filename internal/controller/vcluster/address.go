package vcluster

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

var (
	ingressPath        = dotted("controlPlane.ingress")
	exportedServerPath = dotted("exportKubeConfig.server")
)

// An address leads to a virtual cluster's API server.
type address struct {
	server string
	// tlsName is set where the serving certificate may lack the server's own name.
	tlsName string
}

// addressOf returns the address that the cluster's users can reach, or says what it waits for.
func addressOf(server string, state *host.State) (address, error) {
	service := state.Service
	if service == nil {
		return address{}, condition.Waitf(v1alpha1.ReasonWaitingForAddress, "the control plane has no Service")
	}
	// NAME.NAMESPACE is always in the certificate; NAME.NAMESPACE.svc is not.
	inside := service.Name + "." + service.Namespace
	var values tree
	if installed := state.Installed(); installed != nil {
		values = installed.Values
	}
	if server = cmp.Or(server, serverIn(values)); server != "" {
		a := address{server: strings.TrimSuffix(server, "/")}
		if !certifies(values, server) {
			a.tlsName = inside
		}
		return a, nil
	}

	port := apiPort(service)
	switch service.Spec.Type { //nolint:exhaustive // The other types have no address outside the host.
	case corev1.ServiceTypeLoadBalancer:
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			if host := cmp.Or(ingress.Hostname, ingress.IP); host != "" {
				return address{httpsURL(host, port.Port), inside}, nil
			}
		}
		return address{}, condition.Waitf(v1alpha1.ReasonWaitingForAddress, "the host has given LoadBalancer Service %s no address yet", service.Name)
	case corev1.ServiceTypeNodePort:
		if state.NodeAddress == "" {
			return address{}, condition.Waitf(v1alpha1.ReasonWaitingForAddress, "the control plane is on no node yet, so its node port has no address")
		}
		return address{httpsURL(state.NodeAddress, port.NodePort), inside}, nil
	}
	return address{server: httpsURL(inside, port.Port)}, nil
}

// serverIn returns the address that the values give the cluster, if any.
func serverIn(values tree) string {
	if u, err := url.Parse(values.text(exportedServerPath)); err == nil && u.Scheme == "https" && u.User == nil && u.Hostname() != "localhost" && u.Host != "" {
		return u.String()
	}
	if host := ingressHost(values); host != "" {
		return "https://" + host
	}
	return ""
}

func ingressHost(values tree) string {
	if !values.isTrue(ingressPath.to("enabled")) {
		return ""
	}
	return values.text(ingressPath.to("host"))
}

// certifies reports whether the values put server's name in the serving
// certificate. Only then does the handshake carry the name that an ingress routes by.
func certifies(values tree, server string) bool {
	u, err := url.Parse(server)
	names, _ := values.get(extraSANsPath).([]any)
	return err == nil && (slices.Contains(names, any(u.Hostname())) || u.Hostname() == ingressHost(values))
}

func apiPort(service *corev1.Service) corev1.ServicePort {
	if i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == "https" }); i >= 0 {
		return service.Spec.Ports[i]
	}
	if len(service.Spec.Ports) > 0 {
		return service.Spec.Ports[0]
	}
	return corev1.ServicePort{Port: 443}
}

func httpsURL(host string, port int32) string {
	return "https://" + net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// readdress returns the control plane's own credential, which names localhost,
// for use at another address. Nothing else of the original is carried over.
func readdress(exported []byte, name string, at address) (*kubeconfig.Config, error) {
	original, err := kubeconfig.Load(exported, kubeconfig.Options{})
	if err != nil {
		return nil, err
	}
	parts := original.Parts()
	if len(parts.CA) == 0 {
		return nil, errors.New("it has no certificate authority; remove exportKubeConfig.insecure from the values")
	}
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{name: {Server: at.server, TLSServerName: at.tlsName, CertificateAuthorityData: parts.CA}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {ClientCertificateData: parts.ClientCert, ClientKeyData: parts.ClientKey, Token: parts.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	})
	if err != nil {
		return nil, err
	}
	return kubeconfig.Load(data, kubeconfig.Options{})
}
