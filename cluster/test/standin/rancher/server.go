// Package rancher is a stand-in for Rancher's /v3 API, for tests and the demo. It is never shipped.
//
// It reproduces Rancher's surprising behaviour on purpose. A standard user gets 403 for a cluster that was
// just created or is gone. A plain PUT cannot clear a field, and a replace drops the fields that it omits.
// Responses omit secrets. Unknown fields and filters are ignored. Tokens outlive their clusters.
// A new node is active before it has a machine. A run of RKE clears the triggers that arrive while it lasts.
//
// Its responses must match the recordings of Rancher 2.4.18 in testdata. Machines, the states after
// provisioning and the differences of 2.11 follow Rancher's source. They are simulated: they advance
// with the clock, and nothing runs. Its own errors go to package standinlog.
package rancher

import (
	"cmp"
	"crypto/rand"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/Masterminds/semver/v3"
	"github.com/pkg/errors"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/standinlog"
)

const rancherLog standinlog.StandIn = "Rancher"

// Options select which Rancher is simulated. The zero value is a fast 2.11.
type Options struct {
	// Version is the server's version.
	Version string
	// KubernetesVersions are the versions that it supports, oldest first. The last is the default.
	KubernetesVersions []string
	// Invisible is how long a standard user's rights lag behind a new or removed cluster. Default: 300 ms.
	Invisible time.Duration
	// Step is how long it takes to create or remove a machine, and for a cluster to change state. Default: 200 ms.
	Step time.Duration
	// MaxTokenTTL is the longest lifetime of a token. A longer one is shortened without an error. Default: 90 days.
	MaxTokenTTL time.Duration
	// PageSize is the default limit of a listing. Default: 1000.
	PageSize int
	// Kubernetes is the API server behind /k8s/clusters/<id>, for every cluster.
	Kubernetes *rest.Config
	// Local is the API server of Rancher's own cluster, behind /k8s/clusters/local. See package provisioning.
	Local *rest.Config
	// Now replaces the clock.
	Now func() time.Time
}

// A Request is one call to /v3, or to Rancher's own cluster, that was authenticated. The latter has no Status.
type Request struct {
	Method, Path, Query, UserID string
	Status                      int
}

// A Server listens on loopback. It is safe for concurrent use.
type Server struct {
	// URL is its address, and CA the authority of its certificate, in PEM.
	URL string
	CA  []byte

	options Options
	// minor is the server's minor version, such as 11 for 2.11.
	minor      uint64
	clusterCA  []byte
	http       *httptest.Server
	kubernetes http.Handler
	local      http.Handler
	// newID is replaced to replay recordings.
	newID func(prefix string) string

	mu            sync.Mutex
	tokens        map[string]*token
	clusters      map[string]*cluster
	gone          map[string]*cluster
	pools         map[string]*pool
	nodes         map[string]*node
	templates     map[string]*template
	registrations map[string]*registration
	users         []*User
	backups       []*backup
	requests      []Request
	removals      []Removal
}

// Start returns a running server with no users.
func Start(o Options) (*Server, error) {
	ca := pki.NewCA("stand-in Rancher")
	s := &Server{
		CA: ca.Cert, options: o.withDefaults(), minor: 11, clusterCA: pki.NewCA("stand-in RKE cluster").Cert,
		newID:  func(prefix string) string { return prefix + strings.ToLower(rand.Text()[:5]) },
		tokens: map[string]*token{}, clusters: map[string]*cluster{}, pools: map[string]*pool{}, nodes: map[string]*node{},
		gone: map[string]*cluster{}, templates: map[string]*template{}, registrations: map[string]*registration{},
	}
	if v, err := semver.NewVersion(s.options.Version); err == nil {
		s.minor = v.Minor()
	}
	pair := ca.Server()
	certificate, err := tls.X509KeyPair(pair.Cert, pair.Key)
	if err != nil {
		return nil, errors.Wrap(err, "cannot load the server's certificate")
	}
	if s.kubernetes, err = newKubernetesProxy(o.Kubernetes); err != nil {
		return nil, err
	}
	if s.local, err = newKubernetesProxy(o.Local); err != nil {
		return nil, err
	}
	s.http = httptest.NewUnstartedServer(http.HandlerFunc(s.serve))
	s.http.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS12}
	s.http.Config.ErrorLog = rancherLog.Logger("its server")
	s.http.StartTLS()
	s.URL = s.http.URL
	return s, nil
}

func (o Options) withDefaults() Options {
	o.Version = cmp.Or(o.Version, "v2.11.16")
	o.Invisible = cmp.Or(o.Invisible, 300*time.Millisecond)
	o.Step = cmp.Or(o.Step, 200*time.Millisecond)
	o.MaxTokenTTL = cmp.Or(o.MaxTokenTTL, 90*24*time.Hour)
	o.PageSize = cmp.Or(o.PageSize, 1000)
	if len(o.KubernetesVersions) == 0 {
		o.KubernetesVersions = []string{"v1.30.11-rancher1-1", "v1.31.6-rancher1-1", "v1.31.7-rancher1-1", "v1.32.3-rancher1-1"}
	}
	if o.Now == nil {
		o.Now = time.Now
	}
	return o
}

// Close stops the server without waiting for watches that it proxies.
func (s *Server) Close() {
	_ = s.http.Config.Close()
}

// Requests returns the calls so far, oldest first.
func (s *Server) Requests() []Request {
	defer s.lock()()
	return slices.Clone(s.requests)
}

// lock locks the server's state and advances the simulation to the current time.
func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	s.advance()
	return s.mu.Unlock
}

func (s *Server) now() time.Time { return s.options.Now() }

// isRancher24 reports whether the server simulates 2.4, the version of the recordings.
func (s *Server) isRancher24() bool { return s.minor <= 4 }

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	if strings.HasPrefix(r.URL.Path, "/k8s/clusters/local/") && s.options.Local != nil {
		s.serveLocal(w, r)
		return
	}
	if distribution, found := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, "/v1-"), "-release/releases"); found {
		serveReleases(w, distribution)
		return
	}
	if after, found := strings.CutPrefix(r.URL.Path, "/k8s/clusters/"); found {
		id, _, _ := strings.Cut(after, "/")
		s.serveKubernetes(w, r, id)
		return
	}
	status, body := s.handle(parseRequest(r))
	write(w, status, body)
}

// handle encodes the response under the lock, because the response shares maps with the server's state.
// It unlocks after a panic too, so that one bad request does not block all later ones.
func (s *Server) handle(c *apiRequest, failure *response) (status int, body []byte) {
	defer s.lock()()
	result := s.authenticated(c, failure)
	return result.status, result.encode()
}

// authenticated checks the token, and then routes and logs the request. A
// failure to parse it is returned only after that check.
func (s *Server) authenticated(c *apiRequest, failure *response) response {
	scope := ""
	if c.collection == "cluster" {
		scope = c.id
	}
	t, refusal := s.authenticate(c.Request, scope)
	if refusal != nil {
		return *refusal
	}
	c.user = t.user
	if failure == nil {
		failure = new(s.route(c))
	}
	s.requests = append(s.requests, Request{c.Method, c.URL.Path, c.URL.RawQuery, c.user.ID, failure.status})
	return *failure
}

func (s *Server) route(c *apiRequest) response {
	if c.collection == "nodetemplate" && s.minor >= 12 {
		return fail(http.StatusNotFound, "NotFound", "failed to find schema nodetemplates")
	}
	target := c.Method + " " + c.collection
	if c.id != "" {
		target += "/id"
	}
	handle, found := map[string]func(*apiRequest) response{
		"GET setting/id":        s.getSetting,
		"GET rkek8ssystemimage": s.listVersions,

		"GET cluster": s.listClusters, "POST cluster": s.createCluster, "GET cluster/id": s.getCluster,
		"PUT cluster/id": s.updateCluster, "DELETE cluster/id": s.deleteCluster, "POST cluster/id": s.clusterAction,

		"GET nodepool": s.listPools, "POST nodepool": s.createPool, "GET nodepool/id": s.getPool,
		"PUT nodepool/id": s.updatePool, "DELETE nodepool/id": s.deletePool,

		"GET node": s.listNodes, "GET nodetemplate": s.listTemplates, "GET nodetemplate/id": s.getTemplate,
		"DELETE nodetemplate/id": s.deleteTemplate,

		"GET etcdbackup": s.listBackups, "GET globalrolebinding": s.listGlobalRoleBindings,

		"GET token": s.listTokens, "POST token": s.createToken, "GET token/id": s.getToken, "DELETE token/id": s.deleteToken,

		"GET clusterregistrationtoken": s.listRegistrations, "POST clusterregistrationtoken": s.createRegistration,
		"GET clusterregistrationtoken/id": s.getRegistration,
	}[target]
	if !found {
		rancherLog.Report(target, errors.New("it does not implement this request, and answers 404"))
		return fail(http.StatusNotFound, "NotFound", fmt.Sprintf("failed to find schema %s", c.collection))
	}
	return handle(c)
}
