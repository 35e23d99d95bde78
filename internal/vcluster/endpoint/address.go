// Package endpoint works out where users reach a virtual cluster's API server, and builds a
// kubeconfig for that address. The kubeconfig always verifies TLS. The package talks to no server.
package endpoint

import (
	"cmp"
	"net"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

var (
	ingressPath        = jsontree.Dotted("controlPlane.ingress")
	extraSANsPath      = jsontree.Dotted("controlPlane.proxy.extraSANs")
	exportedServerPath = jsontree.Dotted("exportKubeConfig.server")
)

// An Address is where a virtual cluster's API server is reached.
type Address struct {
	Server string
	// TLSServerName is the name to verify, if the serving certificate may lack the host name in Server.
	TLSServerName string
}

// Resolve returns the first of these that applies: server, an address in the installed values, and the
// address of the control plane's Service. An error says why there is no address yet.
func Resolve(server string, state *host.State) (Address, error) {
	if state.Service == nil {
		return Address{}, errors.New("the control plane has no Service")
	}
	// NAME.NAMESPACE is always in the certificate; NAME.NAMESPACE.svc is not.
	internalName := state.Service.Name + "." + state.Service.Namespace
	var values jsontree.Object
	if installed := state.Installed(); installed != nil {
		values = installed.Values
	}
	if server = cmp.Or(server, serverInValues(values)); server == "" {
		return serviceAddress(state, internalName)
	}
	address := Address{Server: strings.TrimSuffix(server, "/")}
	// An ingress routes by the name in the TLS handshake, so that name is replaced only if it has to be.
	if !certificateCovers(values, server) {
		address.TLSServerName = internalName
	}
	return address, nil
}

func serviceAddress(state *host.State, internalName string) (Address, error) {
	service := state.Service
	port := apiPort(service)
	switch service.Spec.Type { //nolint:exhaustive // The other types have no address outside the host.
	case corev1.ServiceTypeLoadBalancer:
		for _, ingress := range service.Status.LoadBalancer.Ingress {
			if name := cmp.Or(ingress.Hostname, ingress.IP); name != "" {
				return Address{httpsURL(name, port.Port), internalName}, nil
			}
		}
		return Address{}, errors.Errorf("the host has given LoadBalancer Service %s no address yet", service.Name)
	case corev1.ServiceTypeNodePort:
		if state.NodeAddress == "" {
			return Address{}, errors.New("the control plane is on no node yet, so its node port has no address")
		}
		return Address{httpsURL(state.NodeAddress, port.NodePort), internalName}, nil
	}
	return Address{Server: httpsURL(internalName, port.Port)}, nil
}

// serverInValues returns the address that the chart values give the cluster, or "".
func serverInValues(values jsontree.Object) string {
	u, err := url.Parse(jsontree.GetAs[string](values, exportedServerPath...))
	if err == nil && u.Scheme == "https" && u.User == nil && u.Hostname() != "localhost" && u.Host != "" {
		return u.String()
	}
	if name := ingressHost(values); name != "" {
		return "https://" + name
	}
	return ""
}

func ingressHost(values jsontree.Object) string {
	if !jsontree.GetAs[bool](values, ingressPath.Join("enabled")...) {
		return ""
	}
	return jsontree.GetAs[string](values, ingressPath.Join("host")...)
}

// AddToCertificate edits chart values so that the serving certificate includes the host name of server.
// It does nothing if server has no host name.
func AddToCertificate(values jsontree.Object, server string) {
	u, err := url.Parse(server)
	if err != nil || u.Hostname() == "" {
		return
	}
	if names := jsontree.GetAs[[]any](values, extraSANsPath...); !slices.Contains(names, any(u.Hostname())) {
		jsontree.Set(values, append(slices.Clone(names), u.Hostname()), extraSANsPath...)
	}
}

// certificateCovers reports whether the chart values put the host name of server in the serving certificate.
func certificateCovers(values jsontree.Object, server string) bool {
	u, err := url.Parse(server)
	names := jsontree.GetAs[[]any](values, extraSANsPath...)
	return err == nil && (slices.Contains(names, any(u.Hostname())) || u.Hostname() == ingressHost(values))
}

// apiPort returns the port named https, else the first port, else 443.
func apiPort(service *corev1.Service) corev1.ServicePort {
	if i := slices.IndexFunc(service.Spec.Ports, func(p corev1.ServicePort) bool { return p.Name == "https" }); i >= 0 {
		return service.Spec.Ports[i]
	}
	if len(service.Spec.Ports) > 0 {
		return service.Spec.Ports[0]
	}
	return corev1.ServicePort{Port: 443}
}

func httpsURL(hostname string, port int32) string {
	return "https://" + net.JoinHostPort(hostname, strconv.Itoa(int(port)))
}
