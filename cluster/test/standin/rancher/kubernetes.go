package rancher

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/rest"
)

const proxySubject = "the proxy to Kubernetes"

const kubeconfigText = `apiVersion: v1
kind: Config
clusters: [{name: %[1]q, cluster: {server: %[2]q, certificate-authority-data: %[3]q}}]
users: [{name: %[1]q, user: {token: %[4]q}}]
contexts: [{name: %[1]q, context: {cluster: %[1]q, user: %[1]q}}]
current-context: %[1]q
`

func newKubernetesProxy(config *rest.Config) (http.Handler, error) {
	if config == nil {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			err := errors.New("this stand-in has no API server behind it")
			rancherLog.Report(proxySubject, err)
			http.Error(w, err.Error(), http.StatusBadGateway)
		}), nil
	}
	target, err := url.Parse(config.Host)
	if err != nil {
		return nil, errors.Wrap(err, "cannot read the API server's address")
	}
	transport, err := rest.TransportFor(config)
	if err != nil {
		return nil, errors.Wrap(err, "cannot build a client for the API server")
	}
	proxy := &httputil.ReverseProxy{
		Transport: transport, FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			r.Out.Header.Del("Authorization")
		},
	}
	rancherLog.InstrumentProxy(proxySubject, proxy)
	return proxy, nil
}

func (s *Server) serveKubernetes(w http.ResponseWriter, r *http.Request, id string) {
	if refusal := s.admit(r, id); refusal != nil {
		write(w, refusal.status, refusal.encode())
		return
	}
	http.StripPrefix("/k8s/clusters/"+id, s.kubernetes).ServeHTTP(w, r)
}

func (s *Server) admit(r *http.Request, id string) *response {
	defer s.lock()()
	t, refusal := s.authenticate(r, id)
	if refusal != nil {
		return refusal
	}
	cl, refusal := s.findCluster(&apiRequest{Request: r, id: id, user: t.user})
	if refusal == nil && cl.applied == nil {
		return &response{http.StatusServiceUnavailable, object{
			"Code": object{"Code": "ClusterUnavailable", "Status": http.StatusServiceUnavailable}, "Message": "cluster not provisioned",
		}}
	}
	return refusal
}

// clusterAction mints a token for each kubeconfig, as Rancher does from 2.6.
// Without the authorised endpoint, that token works on the whole API.
func (s *Server) clusterAction(c *apiRequest) response {
	cl, refusal := s.findCluster(c)
	if refusal != nil {
		return *refusal
	}
	if action := c.URL.Query().Get("action"); action != "generateKubeconfig" {
		return fail(http.StatusUnprocessableEntity, "InvalidAction", "Invalid action: "+action)
	}
	public := Token{Description: "Kubeconfig token"}
	if cl.hasEndpoint() {
		public.ClusterID = cl.id
	}
	t := s.mint(s.newID("kubeconfig-"+c.user.ID), c.user, public, min(30*24*time.Hour, s.options.MaxTokenTTL))
	config := fmt.Sprintf(kubeconfigText, cl.spec["name"], s.URL+"/k8s/clusters/"+cl.id, base64.StdEncoding.EncodeToString(s.CA), t.value())
	return ok(object{"type": "generateKubeConfigOutput", "config": config})
}
