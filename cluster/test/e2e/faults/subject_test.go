package faults

import (
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"time"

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
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

// A kind says how to drive one of the provider's kinds, and how to check the outcome on its backend.
type kind struct {
	name, prefix string
	// prepare gives a new subject its proxy, its credential and its inputs.
	prepare func(*subject)
	// beforeCreate, if set, runs each time before the resource is created.
	beforeCreate func(*subject)
	// cleanUp, if set, removes at the end of the run the resources that prepare has created.
	cleanUp func(*subject)
	// spec returns the fields of the spec at the subject's revision, in flow style.
	spec func(*subject) string
	// whileWaiting, if set, does what the resource asks of its user during an operation. An error fails the run.
	whileWaiting func(*operation, *framework.Object) error
	// checkWrite, if set, must pass for each write that is made for the subject.
	checkWrite func(*subject, *http.Request) error
	// checkReady must pass from the moment that the resource is Ready.
	checkReady func(*subject) error
	// checkReadyCleanup, if set, must pass soon after that.
	checkReadyCleanup func(*subject) error
	// checkDeleted must pass from the moment that the resource is gone.
	checkDeleted func(*subject) error
	// checkDeletedCleanup, if set, must pass soon after that.
	checkDeletedCleanup func(*subject) error
	// mayDelete reports whether the provider may delete the object at a path while the resource is not being deleted.
	mayDelete func(s *subject, path string) bool
	// lateWrite is a write of each change that would leave something behind if it came after the deletion.
	lateWrite write
}

var kinds = []*kind{shootKind, rke1Kind, rke2Kind, vclusterKind, externalKind, accessKind, mergeKind, bundleKind, setKind}

const (
	accessSecret     = "access"
	connectionSecret = "connection"
	// bystander is the name of someone else's object on the backend. The provider must never delete it.
	bystander = "bystander"
)

// A subject is one resource, which is created, changed and deleted over and over. It has its
// own namespace, proxy and credential, so every request can be attributed to it.
type subject struct {
	bed  *testbed
	kind *kind
	// name is also the name of its namespaces on the control plane and on the target cluster.
	name                 string
	number               int
	controlPlane, remote *framework.Cluster
	proxy                *faultproxy.Proxy
	rancher              *standin.Server
	// issue returns a new credential and its key in the access Secret. revoke invalidates the current one.
	issue  func() (key string, value []byte)
	revoke func()
	token  atomic.Pointer[string]

	// shard is the one that the resource is created in.
	shard    string
	next     action
	revision atomic.Int64
	deleting atomic.Bool
	// approved is the latest revision for which the suite has opened a set's gate.
	approved atomic.Int64
	// undoneEdit means that the current revision was replaced for a moment, so its own objects may have been deleted.
	undoneEdit atomic.Bool
	// holdsWrite makes the kind's next lateWrite wait for the deletion.
	holdsWrite atomic.Bool
	// operation is nil while the subject is idle.
	operation atomic.Pointer[operation]
	// identities are the UIDs of the objects that must not be replaced until the resource is deleted.
	identities map[string]string
}

func (bed *testbed) newSubject(k *kind, number int) *subject {
	s := &subject{bed: bed, kind: k, name: fmt.Sprint(k.prefix, "-", number), number: number, shard: homeShard}
	s.controlPlane = framework.Bind(bed.t, bed.Cluster.Cluster, s.name)
	k.prepare(s)
	framework.Check(bed.t, s.renew())
	bed.mu.Lock()
	defer bed.mu.Unlock()
	bed.subjects[s.name] = s
	return s
}

// startProxy starts the subject's proxy. It calls beforeForward on each request that no fault has stopped.
func (s *subject) startProxy(url string, ca []byte, beforeForward func(*http.Request)) {
	var err error
	s.proxy, err = faultproxy.Start(url, ca)
	framework.Check(s.bed.t, err)
	s.bed.t.Cleanup(s.proxy.Close)
	s.proxy.Inject(faultproxy.Match{}, func(reply http.ResponseWriter, r *http.Request, forward http.Handler) {
		s.serve(backend, reply, r, http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
			beforeForward(r)
			forward.ServeHTTP(reply, r)
		}))
	})
}

var aliasPath = regexp.MustCompile(`^/alias/\d+`)

// alias returns an address of the subject's cluster that is different for each revision.
func (s *subject) alias() string { return fmt.Sprint(s.proxy.URL, "/alias/", s.revision.Load()) }

// proxyCluster starts a proxy that replaces the subject's current token with the real one in
// kubeconfig. Any other token passes unchanged, and the server refuses it. This lets a test
// revoke a token at a chosen moment, which the server's own tokens do not allow.
func (s *subject) proxyCluster(c *stack.Cluster, kubeconfig []byte) {
	config, err := clientcmd.Load(kubeconfig)
	framework.Check(s.bed.t, err)
	user := config.AuthInfos[config.Contexts[config.CurrentContext].AuthInfo]
	accepted := user.Token
	s.startProxy(c.URL(), c.CA().Cert, func(r *http.Request) {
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
		user.Token = s.bed.canary + framework.Random(8)
		s.token.Store(new(user.Token))
		text, _ := clientcmd.Write(*config) // It was parsed.
		return "kubeconfig", text
	}
}

func (s *subject) proxyTarget() {
	s.proxyCluster(s.bed.target.Cluster, s.bed.target.TokenKubeconfig(s.bed.target.AdminToken()))
	s.remote = s.bed.target.In(s.name)
}

func bearer(r *http.Request) string {
	return strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
}

// renew puts a new credential in the access Secret. Any goroutine may call it.
func (s *subject) renew() error {
	key, value := s.issue()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.name, Name: accessSecret}, Data: map[string][]byte{key: value}}
	err := s.controlPlane.Client().Update(s.bed.t.Context(), secret)
	if apierrors.IsNotFound(err) {
		err = s.controlPlane.Client().Create(s.bed.t.Context(), secret)
	}
	return err
}

func (s *subject) configure(spec string) {
	s.controlPlane.Applyf("{kind: ProviderConfig, metadata: {name: default}, spec: {%s}}", spec)
}

// apply creates the resource, or replaces its whole spec. After a restore, another field
// manager also owns the list items, so a server-side apply would not remove any.
func (s *subject) apply() framework.Object {
	text := fmt.Sprintf(`{kind: %s, metadata: {name: %s, labels: {%s: %s}}, spec: {providerConfigRef: {kind: ProviderConfig, name: default}, %s}}`,
		s.kind.name, s.name, framework.ShardLabel, s.shard, s.kind.spec(s))
	resource := s.find()
	if resource == nil {
		return s.controlPlane.Apply(text)
	}
	wanted, err := stack.Parse(text)
	framework.Check(s.bed.t, err)
	patch, err := json.Marshal([]map[string]any{{"op": "replace", "path": "/spec", "value": wanted[0].Object["spec"]}})
	framework.Check(s.bed.t, err)
	framework.Check(s.bed.t, s.controlPlane.Client().Patch(s.bed.t.Context(), resource.Unstructured, client.RawPatch(types.JSONPatchType, patch)))
	return *resource
}

// undoneRevisions is added to the revision for an edit that is soon undone.
const undoneRevisions = 1000

// applyUndoneEdit applies another revision, and leaves it to the caller to bring the current one back.
func (s *subject) applyUndoneEdit() {
	s.undoneEdit.Store(true)
	s.revision.Add(undoneRevisions)
	s.apply()
	s.revision.Add(-undoneRevisions)
}

var temporaryName = regexp.MustCompile(`temporary(\d+)`)

// isOutdated reports whether a path names an object of one revision, which the resource has left.
func (s *subject) isOutdated(path string) bool {
	match := temporaryName.FindStringSubmatch(path)
	return match != nil && (s.undoneEdit.Load() || match[1] != fmt.Sprint(s.revision.Load()))
}

// isOfUndoneEdit reports whether a name is that of an object of applyUndoneEdit.
func isOfUndoneEdit(name string) bool {
	match := temporaryName.FindStringSubmatch(name)
	return match != nil && len(match[1]) >= len(fmt.Sprint(undoneRevisions))
}

func (s *subject) moveTo(shard string) {
	s.controlPlane.Patch(s.kind.name, s.name, fmt.Sprintf("metadata: {labels: {%s: %s}}", framework.ShardLabel, shard))
}

// serve handles every request that is made for the subject. It fails the test on a DELETE of something that must stay.
func (s *subject) serve(to side, reply http.ResponseWriter, r *http.Request, forward http.Handler) {
	if r.Method == http.MethodDelete && !r.URL.Query().Has("dryRun") {
		unwanted := s.deleting.Load() || s.kind.mayDelete(s, r.URL.Path)
		if !unwanted || strings.HasSuffix(r.URL.Path, "/"+bystander) {
			s.bed.t.Errorf("%s: the provider deletes something that must stay: %s", s.name, r.URL.Path)
		}
	}
	if isWrite(r) {
		s.bed.lastWrite.Store(&seenWrite{time.Now(), r.Method + " " + r.URL.Path})
		if s.kind.checkWrite != nil {
			if err := s.kind.checkWrite(s, r); err != nil {
				s.bed.t.Errorf("%s: %s %s: %v", s.name, r.Method, r.URL.Path, err)
			}
		}
		if to == backend && s.deleting.Load() && s.bed.deletionsStopped.Load() {
			panic(http.ErrAbortHandler)
		}
		if s.kind.lateWrite.matches(r) && s.holdsWrite.Swap(false) {
			s.holdUntilDeleted(r)
		}
	}
	if op := s.operation.Load(); op != nil && !r.URL.Query().Has("watch") && r.Header.Get("Upgrade") == "" {
		op.serve(to, reply, r, forward)
		return
	}
	forward.ServeHTTP(reply, r)
}

// checkIdentity returns an error if an object has been replaced since the resource was created.
func (s *subject) checkIdentity(what, identity string) error {
	if first, seen := s.identities[what]; seen && first != identity {
		return errors.Errorf("%s was deleted and made again: it was %s, and is %s", what, first, identity)
	}
	s.identities[what] = identity
	return nil
}

// checkObject checks an object's identity, and its fields, which are given as pairs of a path and a value.
func (s *subject) checkObject(c *framework.Cluster, kind, name string, fields ...any) error {
	o, err := c.Find(kind, name)
	if err != nil {
		return err
	}
	for pair := range slices.Chunk(fields, 2) {
		if got, want := o.Str(pair[0].(string)), fmt.Sprint(pair[1]); got != want {
			return errors.Errorf("%s %s has %s %q, want %q", kind, name, pair[0], got, want)
		}
	}
	return s.checkIdentity(kind+" "+name, string(o.GetUID()))
}

// credential returns the connection secret, which must hold a kubeconfig.
func (s *subject) credential() (map[string][]byte, error) {
	var secret corev1.Secret
	if err := s.controlPlane.Client().Get(s.bed.t.Context(), client.ObjectKey{Namespace: s.name, Name: connectionSecret}, &secret); err != nil {
		return nil, err
	}
	s.bed.protectCredential(secret.Data)
	return secret.Data, framework.Contains(string(secret.Data["kubeconfig"]), "server")
}

func (s *subject) published() error {
	_, err := s.credential()
	return err
}

// listObjects returns "<kind>/<name>" for a namespace's objects, except
// those that Kubernetes creates in every namespace.
func listObjects(c *framework.Cluster, kinds ...string) []string {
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
