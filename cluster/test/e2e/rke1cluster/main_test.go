// Package rke1cluster tests RKE1Cluster with the real provider and API servers, against the stand-in Rancher.
package rke1cluster

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const (
	kind         = "RKE1Cluster"
	name         = "prod"
	secret       = "prod-connection"
	configKey    = "rancherKubernetesEngineConfig"
	externalName = "crossplane.io/external-name"
	adopt        = "clusters.m.crossplane.io/adopt"

	control  = `{name: control, nodeTemplateName: medium, etcd: true, controlPlane: true, quantity: 1}`
	workers  = `{name: work, nodeTemplateName: medium, worker: true, quantity: 2, drainBeforeDelete: true}`
	twoPools = `nodePools: [` + control + `, ` + workers + `]`
)

func TestMain(m *testing.M) { framework.Main(m, framework.Options{Shards: true}) }

// A site is one test's namespace and its own Rancher, which the provider reaches through a fault proxy.
type site struct {
	*framework.Env

	t        *testing.T
	rancher  *standin.Server
	proxy    *faultproxy.Proxy
	user     *standin.User
	template string
	// admin is someone else at work in Rancher.
	admin *rancher.Client
}

func newSite(t *testing.T, role standin.Role, o standin.Options) *site {
	t.Helper()
	return siteIn(t, framework.New(t), role, o)
}

func siteIn(t *testing.T, e *framework.Env, role standin.Role, o standin.Options) *site {
	t.Helper()
	s := &site{Env: e, t: t}
	var err error
	s.rancher, err = standin.Start(o)
	framework.Check(t, err)
	t.Cleanup(s.rancher.Close)
	s.proxy, err = faultproxy.Start(s.rancher.URL, s.rancher.CA)
	framework.Check(t, err)
	t.Cleanup(s.proxy.Close)
	s.admin = s.clientOf(s.rancher.AddUser(standin.Admin).Token)
	s.user = s.rancher.AddUser(role)
	s.template = s.rancher.AddNodeTemplate(s.user, "medium")
	s.useToken(s.user.Token + "\n")
	s.Applyf(`
kind: ProviderConfig
metadata: {name: default}
spec:
  rancher: {url: %q, caBundle: %q, credentials: {secretRef: {name: rancher, key: token}}}
`, s.proxy.URL+"/v3", s.proxy.CA)
	return s
}

func (s *site) clientOf(token string) *rancher.Client {
	s.t.Helper()
	client, err := rancher.New(rancher.Config{URL: s.rancher.URL, Token: token, CABundle: string(s.rancher.CA)})
	framework.Check(s.t, err)
	return client
}

func (s *site) useToken(token string) {
	s.t.Helper()
	s.protect(token)
	s.PutSecret("rancher", "token", []byte(token))
}

func (s *site) protect(token string) {
	_, key, _ := strings.Cut(strings.TrimSpace(token), ":")
	s.Protect(key)
}

// manifest takes the insides of three YAML maps in flow style.
func manifest(annotations, spec, forProvider string) string {
	return fmt.Sprintf(`
kind: RKE1Cluster
metadata: {name: %s, annotations: {%s}}
spec: {providerConfigRef: {kind: ProviderConfig, name: default}, writeConnectionSecretToRef: {name: %s}, forProvider: {%s}, %s}
`, name, annotations, secret, forProvider, spec)
}

// apply sets the whole of forProvider.
func (s *site) apply(forProvider string) {
	s.t.Helper()
	s.Apply(manifest("", "", forProvider))
}

func (s *site) converge(forProvider string) framework.Object {
	s.t.Helper()
	s.apply(forProvider)
	return s.WaitReady(kind, name)
}

// cluster returns Rancher's one cluster.
func (s *site) cluster() standin.Cluster {
	s.t.Helper()
	all := s.rancher.Clusters()
	if len(all) != 1 {
		s.t.Fatalf("Rancher has %d clusters: %+v", len(all), all)
	}
	return all[0]
}

// stored returns a field of the cluster's RKE configuration as text.
func (s *site) stored(path string) string {
	s.t.Helper()
	var value any = s.cluster().Config
	for key := range strings.SplitSeq(path, ".") {
		parent, _ := value.(map[string]any)
		value = parent[key]
	}
	if value == nil {
		return ""
	}
	return fmt.Sprint(value)
}

// edit changes the cluster in Rancher, as someone in its UI would.
func (s *site) edit(fields map[string]any) {
	s.t.Helper()
	fields["name"] = s.cluster().Name
	_, err := s.admin.MergeCluster(s.t.Context(), s.cluster().ID, fields)
	framework.Check(s.t, err)
}

// pools describes the cluster's pools as <name>=<quantity>.
func (s *site) pools() []string {
	s.t.Helper()
	pools, err := s.admin.NodePools(s.t.Context(), s.cluster().ID)
	framework.Check(s.t, err)
	var described []string
	for _, p := range pools {
		described = append(described, fmt.Sprintf("%s=%d", p.Name, p.Quantity))
	}
	return described
}

// requests returns the provider's requests to Rancher.
func (s *site) requests() []standin.Request {
	return slices.DeleteFunc(s.rancher.Requests(), func(r standin.Request) bool { return r.UserID != s.user.ID })
}

func (s *site) writes() []string {
	var writes []string
	for _, r := range s.requests() {
		if r.Method != http.MethodGet {
			writes = append(writes, r.Method+" "+r.Path)
		}
	}
	return writes
}

func (s *site) countWrites(prefix string) int {
	return len(slices.DeleteFunc(s.writes(), func(w string) bool { return !strings.HasPrefix(w, prefix) }))
}

// expectRest makes further passes, which must write nothing.
func (s *site) expectRest() {
	s.t.Helper()
	before := s.writes()
	s.Reconcile(kind, name)
	s.Reconcile(kind, name)
	s.expect("writes to Rancher", before, s.writes())
}

func (s *site) expect(what string, want, got any) {
	s.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		s.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (s *site) waitUntil(what string, done func() bool) {
	s.t.Helper()
	framework.Eventually(s.t, func() error {
		if done() {
			return nil
		}
		return errors.New("still waiting until " + what)
	})
}

func (s *site) token() string {
	s.t.Helper()
	token := string(s.WaitSecret(secret, "token"))
	s.protect(token)
	return token
}

func (s *site) waitOnlyThePublishedToken() {
	s.t.Helper()
	s.waitUntil("only the published token is alive", func() bool {
		live := s.rancher.Tokens()
		return len(live) == 1 && live[0].Name == rancher.TokenName(s.token())
	})
}

func (s *site) deleteAndExpectNothingLeft() {
	s.t.Helper()
	s.Delete(kind, name)
	s.WaitGone(kind, name)
	if clusters, tokens := s.rancher.Clusters(), s.rancher.Tokens(); len(clusters)+len(tokens) > 0 {
		s.t.Fatalf("left behind: %+v %+v", clusters, tokens)
	}
}
