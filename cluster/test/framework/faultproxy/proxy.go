// Package faultproxy puts a TLS proxy in front of a server, to make chosen requests fail. All other requests pass
// unchanged, including watches and upgrades. The proxy has no credential, so clients must send theirs in a header.
package faultproxy

import (
	"crypto/tls"
	"crypto/x509"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
)

// A Proxy listens on loopback. It is safe for concurrent use.
type Proxy struct {
	// URL is its address, and CA the authority of its certificate, in PEM.
	URL string
	CA  []byte

	server   *httptest.Server
	upstream *http.Transport
	forward  http.Handler

	mu    sync.Mutex
	rules []*Rule
	conns map[net.Conn]bool
}

// Start returns a proxy for the server at target, whose certificate targetCA signed.
func Start(target string, targetCA []byte) (*Proxy, error) {
	u, err := url.Parse(target)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the target")
	}
	ca := pki.NewCA("fault-proxy")
	serving := ca.Server()
	cert, err := tls.X509KeyPair(serving.Cert, serving.Key)
	if err != nil {
		return nil, errors.Wrap(err, "cannot load the proxy's certificate")
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(targetCA)
	silent := log.New(io.Discard, "", 0)

	// Upgrades need HTTP/1.1. A transport with a custom TLS config does not switch to HTTP/2.
	p := &Proxy{CA: ca.Cert, conns: map[net.Conn]bool{}, upstream: &http.Transport{
		TLSClientConfig:     &tls.Config{RootCAs: roots, MinVersion: tls.VersionTLS12},
		MaxIdleConnsPerHost: 64,
	}}
	p.forward = &httputil.ReverseProxy{
		Rewrite:       func(r *httputil.ProxyRequest) { r.SetURL(u) },
		Transport:     p.upstream,
		FlushInterval: -1,
		ErrorLog:      silent,
	}
	p.server = httptest.NewUnstartedServer(http.HandlerFunc(p.serve))
	p.server.EnableHTTP2 = true
	p.server.TLS = &tls.Config{Certificates: []tls.Certificate{cert}, NextProtos: []string{"h2", "http/1.1"}, MinVersion: tls.VersionTLS12}
	p.server.Config.ErrorLog, p.server.Config.ConnState = silent, p.track
	p.server.StartTLS()
	p.URL = p.server.URL
	return p, nil
}

// UseHTTP2 makes all requests share one connection to the server, as those of a direct client do. Otherwise each watch and
// each parallel request costs a TLS handshake. Call it before the first request. Upgrades then no longer pass.
func (p *Proxy) UseHTTP2() { p.upstream.ForceAttemptHTTP2 = true }

// Front returns the kubeconfig with all its clusters pointed at the proxy.
func (p *Proxy) Front(kubeconfig []byte) ([]byte, error) {
	config, err := clientcmd.Load(kubeconfig)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the kubeconfig")
	}
	for name, user := range config.AuthInfos {
		if len(user.ClientCertificateData) > 0 {
			return nil, errors.Errorf("cannot pass the client certificate of %s through a proxy: use a token", name)
		}
	}
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = p.URL, p.CA
	}
	return clientcmd.Write(*config)
}

// track records open connections, because http.Server does not close upgraded ones.
func (p *Proxy) track(conn net.Conn, state http.ConnState) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if state == http.StateClosed {
		delete(p.conns, conn)
	} else {
		p.conns[conn] = true
	}
}

// Cut closes every open connection, and with them all watches.
func (p *Proxy) Cut() {
	p.mu.Lock()
	conns := p.conns
	p.conns = map[net.Conn]bool{}
	p.mu.Unlock()
	for conn := range conns {
		_ = conn.Close()
	}
}

// Close stops the proxy without waiting for requests in flight.
func (p *Proxy) Close() {
	_ = p.server.Config.Close()
	p.Cut()
	p.upstream.CloseIdleConnections()
}
