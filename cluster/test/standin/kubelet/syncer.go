package kubelet

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
)

const adminUser = "kubernetes-super-admin"

// A syncer is one virtual cluster's TLS endpoint. It keeps its CA and client
// certificate when the pod restarts.
type syncer struct {
	ca      *pki.CA
	admin   atomic.Pointer[pki.Pair]
	serving atomic.Pointer[tls.Config]
	address string
}

// Address returns the loopback address of a virtual cluster, which replaces its
// pod and Service addresses. It is empty until the cluster's first pod has started.
func (k *Kubelet) Address(namespace, name string) string {
	if s := k.syncer(client.ObjectKey{Namespace: namespace, Name: name}); s != nil {
		return s.address
	}
	return ""
}

// Renew gives a running virtual cluster a new client certificate.
func (k *Kubelet) Renew(ctx context.Context, namespace, name string, lifetime time.Duration) error {
	release := client.ObjectKey{Namespace: namespace, Name: name}
	s := k.syncer(release)
	if s == nil {
		return errors.Errorf("cannot renew the certificate of %s: it never started", release)
	}
	s.admin.Store(new(s.ca.Client(lifetime, adminUser, "system:masters")))
	return k.writeKubeconfig(ctx, release, s)
}

func (k *Kubelet) syncer(release client.ObjectKey) *syncer {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.syncers[release]
}

// startSyncer does what a starting syncer does: it issues a serving certificate and writes the kubeconfig Secret.
func (k *Kubelet) startSyncer(ctx context.Context, release client.ObjectKey) error {
	names, err := k.extraSANs(ctx, release)
	if err != nil {
		return err
	}
	s := k.syncer(release)
	if s == nil {
		if s, err = k.newSyncer(release); err != nil {
			return err
		}
		k.mu.Lock()
		k.syncers[release] = s
		k.mu.Unlock()
	}
	// As with the real syncer, NAME.NAMESPACE.svc is not among the names.
	pair := s.ca.Server(append(names, release.Name, release.Name+"."+release.Namespace)...)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return errors.Wrap(err, "cannot load a serving certificate")
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(s.ca.Cert)
	s.serving.Store(&tls.Config{
		Certificates: []tls.Certificate{certificate}, ClientCAs: clients, ClientAuth: tls.VerifyClientCertIfGiven,
		NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12,
	})
	return k.writeKubeconfig(ctx, release, s)
}

// newSyncer starts a TLS endpoint that proxies to the backend until the kubelet shuts down.
func (k *Kubelet) newSyncer(release client.ObjectKey) (*syncer, error) {
	backend := k.backend.Config()
	target, err := url.Parse(backend.Host)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the backend's address")
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.FlushInterval = -1
	syncerLog.InstrumentProxy("the backend of "+release.String(), proxy)
	if proxy.Transport, err = rest.TransportFor(backend); err != nil {
		return nil, errors.Wrap(err, "cannot build a client for the backend")
	}
	// A request without a certificate keeps its own token, such as a service account's, for the backend to judge.
	passThrough := *proxy
	if passThrough.Transport, err = rest.TransportFor(rest.AnonymousClientConfig(backend)); err != nil {
		return nil, errors.Wrap(err, "cannot build a client for the backend")
	}
	s := &syncer{ca: pki.NewCA("vcluster")}
	s.admin.Store(new(s.ca.Client(pki.Year, adminUser, "system:masters")))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if len(r.TLS.PeerCertificates) == 0 {
			passThrough.ServeHTTP(w, r)
			return
		}
		proxy.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = true, syncerLog.Logger("the endpoint of "+release.String())
	server.TLS = &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) { return s.serving.Load(), nil }}
	server.StartTLS()
	go func() {
		<-k.shutdown
		_ = server.Config.Close()
	}()
	s.address = server.Listener.Addr().String()
	return s, nil
}

func (k *Kubelet) extraSANs(ctx context.Context, release client.ObjectKey) ([]string, error) {
	var config corev1.Secret
	if err := k.host.Client().Get(ctx, client.ObjectKey{Namespace: release.Namespace, Name: "vc-config-" + release.Name}, &config); err != nil {
		return nil, errors.Wrap(err, "cannot start without the configuration")
	}
	var values map[string]any
	if err := yaml.Unmarshal(config.Data["config.yaml"], &values); err != nil {
		return nil, errors.Wrap(err, "cannot parse the configuration")
	}
	names, _, _ := unstructured.NestedStringSlice(values, "controlPlane", "proxy", "extraSANs")
	return names, nil
}

// writeKubeconfig writes the Secret vc-NAME. Its server is always localhost, however the cluster is exposed.
func (k *Kubelet) writeKubeconfig(ctx context.Context, release client.ObjectKey, s *syncer) error {
	var service corev1.Service
	if err := k.host.Client().Get(ctx, release, &service); err != nil {
		return errors.Wrap(err, "cannot start without the Service")
	}
	admin := s.admin.Load()
	kubeconfig, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:       map[string]*clientcmdapi.Cluster{"kubernetes": {Server: "https://localhost:8443", CertificateAuthorityData: s.ca.Cert}},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{adminUser: {ClientCertificateData: admin.Cert, ClientKeyData: admin.Key}},
		Contexts:       map[string]*clientcmdapi.Context{adminUser + "@kubernetes": {Cluster: "kubernetes", AuthInfo: adminUser}},
		CurrentContext: adminUser + "@kubernetes",
	})
	if err != nil {
		return errors.Wrap(err, "cannot encode a kubeconfig")
	}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: release.Namespace, Name: "vc-" + release.Name}}
	_, err = controllerutil.CreateOrUpdate(ctx, k.host.Client(), secret, func() error {
		secret.Labels = map[string]string{"app": "vcluster", "vcluster-name": release.Name}
		secret.OwnerReferences = []metav1.OwnerReference{{APIVersion: "v1", Kind: "Service", Name: service.Name, UID: service.UID}}
		secret.Data = map[string][]byte{"config": kubeconfig, "certificate-authority": s.ca.Cert, "client-certificate": admin.Cert, "client-key": admin.Key, "token": {}}
		return nil
	})
	return errors.Wrap(err, "cannot write the kubeconfig Secret")
}
