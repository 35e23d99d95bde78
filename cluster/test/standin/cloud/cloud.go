// Package cloud is a stand-in for the token services of AWS, Google and Microsoft Entra. No real one can be reached from a test.
//
// It serves their real host names behind a proxy that leads nowhere else, and the agents of a pod's node on a
// port of its own. It checks signatures, scopes and expiry as they do. Everything listens on loopback.
package cloud

import (
	"context"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
)

var hosts = []string{
	"sts.eu-west-1.amazonaws.com", "sts.us-east-2.amazonaws.com", "sts.cn-north-1.amazonaws.com.cn",
	"oauth2.googleapis.com", "iamcredentials.googleapis.com", "login.microsoftonline.com", "login.microsoftonline.us",
}

// A Server is safe for concurrent use.
type Server struct {
	// CA, in PEM, has signed the certificate for all the hosts.
	CA []byte
	// ProxyURL is for HTTPS_PROXY. AgentHost is for GCE_METADATA_HOST, and also serves EKS Pod Identity at PodIdentityPath.
	ProxyURL, AgentHost string
	// IssuerURL is the OIDC issuer of Entra's tokens.
	IssuerURL string

	public, proxy, agents *httptest.Server
	signingKey            *rsa.PrivateKey

	mu         sync.Mutex
	principals map[string]*Principal
	awsKeys    map[string]awsKey
	// googleTokens maps an access token to its grant.
	googleTokens map[string]googleGrant
}

// A Principal is an IAM user or role, a Google service account or an Entra application.
type Principal struct {
	// Name is an ARN, an address or a client ID.
	Name string

	mu       sync.Mutex
	settings Settings
	requests []Request
	// key is a Google service account's.
	key *rsa.PublicKey
}

// Settings say how a Principal is treated.
type Settings struct {
	// Life is the most that a session or token is granted. Default: an hour.
	Life time.Duration
	// Down makes the service answer 503 for it.
	Down bool
	// Secret is an Entra application's client secret.
	Secret string
	// PodToken is the projected token that is exchanged for it, or that the Pod Identity agent asks for.
	PodToken string
	// Trusts names who may assume or impersonate it, and ExternalID what they must send.
	Trusts, ExternalID string
}

// A Request is one attempt to get a session or token of a Principal.
type Request struct {
	Host    string
	Granted bool
	// SessionName and Seconds are those that STS was asked for.
	SessionName string
	Seconds     int
}

// Start returns a running Server.
func Start() (*Server, error) {
	ca := pki.NewCA("stand-in cloud")
	pair := ca.Server(hosts...)
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, err
	}
	s := &Server{CA: ca.Cert, principals: map[string]*Principal{}, awsKeys: map[string]awsKey{}, googleTokens: map[string]googleGrant{}}
	if s.signingKey, err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
		return nil, err
	}
	public, agents := http.NewServeMux(), http.NewServeMux()
	for _, host := range hosts {
		switch {
		case strings.HasPrefix(host, "sts."):
			public.HandleFunc(host+"/{$}", s.serveSTS)
		case strings.HasPrefix(host, "login."):
			public.HandleFunc("POST "+host+"/{tenant}/oauth2/v2.0/token", s.serveEntra)
		}
	}
	public.HandleFunc("POST oauth2.googleapis.com/token", s.serveGoogleToken)
	public.HandleFunc("POST iamcredentials.googleapis.com/v1/projects/-/serviceAccounts/{call}", s.serveImpersonation)
	public.HandleFunc("GET /.well-known/openid-configuration", s.serveDiscovery)
	public.HandleFunc("GET /keys", s.serveKeys)
	agents.HandleFunc("GET /computeMetadata/v1/instance/service-accounts/default/token", s.serveMetadata)
	agents.HandleFunc("GET "+PodIdentityPath, s.servePodIdentity)

	s.public = httptest.NewUnstartedServer(public)
	s.public.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
	s.public.StartTLS()
	s.proxy, s.agents = httptest.NewServer(http.HandlerFunc(s.tunnel)), httptest.NewServer(agents)
	s.ProxyURL, s.AgentHost, s.IssuerURL = s.proxy.URL, s.agents.Listener.Addr().String(), s.public.URL
	return s, nil
}

// Close stops the Server.
func (s *Server) Close() {
	for _, server := range []*httptest.Server{s.public, s.proxy, s.agents} {
		server.CloseClientConnections()
		server.Close()
	}
}

func (s *Server) dial(ctx context.Context, _, _ string) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, "tcp", s.public.Listener.Addr().String())
}

// Transport reaches the Server, whatever host a request names.
func (s *Server) Transport() *http.Transport {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(s.CA)
	return &http.Transport{DialContext: s.dial, TLSClientConfig: &tls.Config{RootCAs: roots}}
}

// tunnel answers every CONNECT with the Server itself. Its certificate then fails for any other host.
func (s *Server) tunnel(w http.ResponseWriter, r *http.Request) {
	if r.Method != http.MethodConnect {
		http.Error(w, "this proxy only tunnels", http.StatusMethodNotAllowed)
		return
	}
	server, err := s.dial(r.Context(), "", "")
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	defer server.Close()
	client, _, err := http.NewResponseController(w).Hijack()
	if err != nil {
		return
	}
	defer client.Close()
	_, _ = io.WriteString(client, "HTTP/1.1 200 OK\r\n\r\n")
	go func() {
		_, _ = io.Copy(server, client)
		_ = server.Close()
	}()
	_, _ = io.Copy(client, server)
}

// Add creates a Principal, such as an IAM role or an Entra application.
func (s *Server) Add(name string, settings Settings) *Principal {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.principals[name] = &Principal{Name: name, settings: settings}
	return s.principals[name]
}

func (s *Server) find(name string) *Principal {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.principals[name]
}

// Change edits the Principal's settings.
func (p *Principal) Change(edit func(*Settings)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	edit(&p.settings)
}

// Requests returns the attempts so far.
func (p *Principal) Requests() []Request {
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]Request{}, p.requests...)
}

// authorize records a request, and returns the life to grant or else the HTTP status to refuse it with. p may be nil.
func (p *Principal) authorize(request Request, refusal int, allowed func(Settings) bool) (time.Duration, int) {
	if p == nil {
		return 0, refusal
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	request.Granted = !p.settings.Down && allowed(p.settings)
	p.requests = append(p.requests, request)
	switch {
	case p.settings.Down:
		return 0, http.StatusServiceUnavailable
	case !request.Granted:
		return 0, refusal
	case p.settings.Life == 0:
		return time.Hour, http.StatusOK
	}
	return p.settings.Life, http.StatusOK
}

type object = map[string]any

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}
