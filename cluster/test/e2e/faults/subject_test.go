package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// A kind says how to drive one of the provider's kinds, and how to judge the outcome on its backend.
type kind struct {
	name, prefix string
	// prepare gives a new subject its proxy, its credential and its inputs.
	prepare func(*subject)
	// beforeCreate, if set, runs at the start of each of the resource's lives.
	beforeCreate func(*subject)
	// spec returns the fields of the spec at the subject's revision, in flow style.
	spec func(*subject) string
	// inEffect must hold from the moment that the resource is Ready.
	inEffect func(*subject) error
	// tidy, if set, must hold soon after that.
	tidy func(*subject) error
	// released must hold from the moment that the resource is gone.
	released func(*subject) error
	// swept, if set, must hold soon after that.
	swept func(*subject) error
	// mayDelete reports whether what is at a path is unwanted, although the resource is not being deleted.
	mayDelete func(s *subject, path string) bool
}

var kinds = []*kind{shootKind, rke1Kind, vclusterKind, externalKind, mergeKind, bundleKind}

const (
	accessSecret     = "access"
	connectionSecret = "connection"
	// bystander names what a subject finds on its backend, and must never delete.
	bystander = "bystander"
)

// A subject is one resource, which is created, changed and deleted over and over. It has a namespace, a proxy and a
// credential of its own, so every request can be put down to it.
type subject struct {
	w    *world
	kind *kind
	// name is also that of its namespaces, on the control plane and on the target.
	name         string
	number       int
	home, remote *framework.Cluster
	proxy        *faultproxy.Proxy
	// issue returns a new credential with its key in the access Secret, and revoke ends the present one.
	issue  func() (key string, value []byte)
	revoke func()
	token  atomic.Pointer[string]

	next     action
	revision atomic.Int64
	deleting atomic.Bool
	// step is nil while it rests.
	step atomic.Pointer[step]
	// identities are the UIDs of what must stay for the whole of this life.
	identities map[string]string
}

func (w *world) newSubject(k *kind, number int) *subject {
	s := &subject{w: w, kind: k, name: fmt.Sprint(k.prefix, "-", number), number: number}
	s.home = framework.Bind(w.t, w.Cluster.Cluster, s.name)
	k.prepare(s)
	framework.Check(w.t, s.renew())
	w.mu.Lock()
	defer w.mu.Unlock()
	w.subjects[s.name] = s
	return s
}

// front starts the subject's proxy. pass has the last word on a request that no fault has stopped.
func (s *subject) front(url string, ca []byte, pass func(*http.Request)) {
	var err error
	s.proxy, err = faultproxy.Start(url, ca)
	framework.Check(s.w.t, err)
	s.w.t.Cleanup(s.proxy.Close)
	s.proxy.Inject(faultproxy.Match{}, func(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
		s.serve(backend, reply, r, http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
			pass(r)
			forward.ServeHTTP(reply, r)
		}))
	})
}

var aliasPath = regexp.MustCompile(`^/alias/\d+`)

// alias is another address of the subject's cluster for each revision.
func (s *subject) alias() string { return fmt.Sprint(s.proxy.URL, "/alias/", s.revision.Load()) }

// frontCluster exchanges the subject's token for the one in kubeconfig, and leaves any other for the server to
// refuse. The server's own tokens cannot be made to expire at a chosen moment.
func (s *subject) frontCluster(c *stack.Cluster, kubeconfig []byte) {
	config, err := clientcmd.Load(kubeconfig)
	framework.Check(s.w.t, err)
	user := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
	accepted := user.Token
	s.front(c.URL(), c.CA().Cert, func(r *http.Request) {
		if token := s.token.Load(); token != nil && bearer(r) == *token {
			r.Header.Set("Authorization", "Bearer "+accepted)
		}
		// Each subject sees only its own Nodes.
		if r.URL.Path = aliasPath.ReplaceAllString(r.URL.Path, ""); r.URL.Path == "/api/v1/nodes" {
			r.URL.RawQuery += "&labelSelector=subject%3D" + s.name
		}
	})
	for _, cluster := range config.Clusters {
		cluster.Server, cluster.CertificateAuthorityData = s.proxy.URL, s.proxy.CA
	}
	s.revoke = func() { s.token.Store(nil) }
	s.issue = func() (string, []byte) {
		user.Token = s.w.canary + framework.Random(8)
		s.token.Store(new(user.Token))
		text, _ := clientcmd.Write(*config) // It was parsed.
		return "kubeconfig", text
	}
}

func (s *subject) frontTarget() {
	s.frontCluster(s.w.target.Cluster, s.w.target.TokenKubeconfig(s.w.target.AdminToken()))
	s.remote = s.w.target.In(s.name)
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// renew puts a new credential in the access Secret. Any goroutine may call it.
func (s *subject) renew() error {
	key, value := s.issue()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: accessSecret}, Data: map[string][]byte{key: value}}
	err := s.home.Client().Update(s.w.t.Context(), secret)
	if apierrors.IsNotFound(err) {
		err = s.home.Client().Create(s.w.t.Context(), secret)
	}
	return err
}

func (s *subject) configure(spec string) {
	s.home.Applyf("{kind: ProviderConfig, metadata: {name: default}, spec: {%s}}", spec)
}

// apply replaces the whole spec of an existing resource. After a restore another field manager
// holds its list items too, so a server-side apply would take none of them out.
func (s *subject) apply() framework.Object {
	text := fmt.Sprintf(`{kind: %s, metadata: {name: %s, labels: {%s: %s}}, spec: {providerConfigRef: {kind: ProviderConfig, name: default}, %s}}`,
		s.kind.name, s.name, framework.ShardLabel, homeShard, s.kind.spec(s))
	resource := s.find()
	if resource == nil {
		return s.home.Apply(text)
	}
	wanted, err := stack.Parse(text)
	framework.Check(s.w.t, err)
	patch, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/spec", "value": wanted[0].Object["spec"]}})
	framework.Check(s.w.t, err)
	framework.Check(s.w.t, s.home.Client().Patch(s.w.t.Context(), resource.Unstructured, client.RawPatch(types.JSONPatchType, patch)))
	return *resource
}

func (s *subject) moveTo(shard string) {
	s.home.Patch(s.kind.name, s.name, fmt.Sprintf("metadata: {labels: {%s: %s}}", framework.ShardLabel, shard))
}

// serve sees every request that is made for the subject.
func (s *subject) serve(to side, reply http.ResponseWriter, r *http.Request, forward http.Handler) {
	if r.Method == http.MethodDelete && !r.URL.Query().Has("dryRun") {
		unwanted := s.deleting.Load() || s.kind.mayDelete(s, r.URL.Path)
		if !unwanted || strings.HasSuffix(r.URL.Path, "/"+bystander) {
			s.w.t.Errorf("%s: the provider deletes what is wanted: %s", s.name, r.URL.Path)
		}
	}
	if st := s.step.Load(); st != nil && !r.URL.Query().Has("watch") && r.Header.Get("Upgrade") == "" {
		st.serve(to, reply, r, forward)
		return
	}
	forward.ServeHTTP(reply, r)
}

// same returns an error if something has been replaced since this life first saw it.
func (s *subject) same(what, identity string) error {
	if first, seen := s.identities[what]; seen && first != identity {
		return errors.Errorf("%s was deleted and made again: it was %s, and is %s", what, first, identity)
	}
	s.identities[what] = identity
	return nil
}

// holds checks an object's identity, and fields that are given as pairs of a path and a value.
func (s *subject) holds(c *framework.Cluster, kind, name string, fields ...any) error {
	o, err := c.Find(kind, name)
	if err != nil {
		return err
	}
	for pair := range slices.Chunk(fields, 2) {
		if got, want := o.Str(pair[0].(string)), fmt.Sprint(pair[1]); got != want {
			return errors.Errorf("%s %s has %s %q, want %q", kind, name, pair[0], got, want)
		}
	}
	return s.same(kind+" "+name, string(o.GetUID()))
}

// credential returns the connection secret, which must hold a kubeconfig.
func (s *subject) credential() (map[string][]byte, error) {
	var secret corev1.Secret
	if err := s.home.Client().Get(s.w.t.Context(), client.ObjectKey{Namespace: s.name, Name: connectionSecret}, &secret); err != nil {
		return nil, err
	}
	s.w.protectCredential(secret.Data)
	return secret.Data, framework.Contains(string(secret.Data["kubeconfig"]), "server")
}

func (s *subject) published() error {
	_, err := s.credential()
	return err
}

// inventory returns "<kind>/<name>" for a namespace's objects, apart from those that Kubernetes puts in each.
func inventory(c *framework.Cluster, kinds ...string) []string {
	var found []string
	for _, kind := range kinds {
		for _, name := range c.Names(kind) {
			if id := kind + "/" + name; id != "ConfigMap/kube-root-ca.crt" && id != "ServiceAccount/default" {
				found = append(found, id)
			}
		}
	}
	return found
}

func exactly(got []string, want ...string) error {
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		return errors.Errorf("got %v, want %v", got, want)
	}
	return nil
}

func absent(c *framework.Cluster, kind, name string) error {
	if c.Exists(kind, name) {
		return errors.Errorf("%s %s is left", kind, name)
	}
	return nil
}
