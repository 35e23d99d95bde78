// Package rke2cluster tests RKE2Cluster with the real provider. Rancher's own cluster is a real API server with
// a standard user's real rules. Its controllers, its webhook and /v3 are stand-ins.
package rke2cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const (
	kind        = "RKE2Cluster"
	name        = "prod"
	secret      = "prod-connection"
	clusterKind = "Cluster.provisioning.cattle.io"
	configKind  = "Amazonec2Config"
	adopt       = "clusters.m.crossplane.io/adopt"
	owner       = "clusters.m.crossplane.io/owner"
	stateKey    = "clusters.m.crossplane.io/rke2"

	version = "kubernetesVersion: v1.33.5+rke2r1"
	large   = `machineConfig: {kind: Amazonec2Config, fields: {instanceType: m5.large}}`
	control = `{name: control, quantity: 1, etcdRole: true, controlPlaneRole: true, ` + large + `}`
	workers = `{name: work, quantity: 2, workerRole: true, drainBeforeDelete: true, ` + large + `}`
	// basic is a whole forProvider.
	basic = version + `, machinePools: [` + control + `, ` + workers + `]`
)

func TestMain(m *testing.M) { framework.Main(m, framework.Options{Shards: true}) }

// newest is the Rancher that most tests share. One API server stands behind every cluster that it makes.
var newest = framework.Shared(func(ctx context.Context, s *stack.Stack) (*rancherWithTarget, error) {
	target, err := s.StartCluster(ctx, stack.ClusterOptions{Name: "downstream"})
	if err != nil {
		return nil, err
	}
	r, err := provisioning.Start(ctx, s, provisioning.V215, target.Config())
	return &rancherWithTarget{r, target}, err
})

type rancherWithTarget struct {
	*provisioning.Rancher
	target *stack.Cluster
}

// A fixture is one test's namespace, Rancher user and cluster name. The provider reaches Rancher through a fault proxy.
type fixture struct {
	*framework.Env

	t       *testing.T
	rancher *provisioning.Rancher
	// local is an administrator's view of the clusters' namespace in Rancher.
	local      *framework.Cluster
	proxy      *faultproxy.Proxy
	user       *standin.User
	cluster    string
	credential string
	// config is the resource's providerConfigRef.
	config string
}

func newFixture(t *testing.T, role standin.Role) *fixture {
	t.Helper()
	t.Parallel()
	return newFixtureOn(t, framework.New(t), newest(t).Rancher, role)
}

func newFixtureOn(t *testing.T, e *framework.Env, r *provisioning.Rancher, role standin.Role) *fixture {
	t.Helper()
	f := &fixture{Env: e, t: t, rancher: r, user: r.AddUser(role), cluster: "c" + framework.Random(10), config: "{kind: ProviderConfig, name: default}"}
	f.local = framework.Bind(t, r.Local, provisioning.Namespace)
	var err error
	f.credential, err = r.AddCredential(t.Context(), f.user.ID, "cc-"+f.cluster)
	framework.Check(t, err)
	f.proxy, err = faultproxy.Start(r.URL, r.CA)
	framework.Check(t, err)
	t.Cleanup(f.proxy.Close)
	f.useToken(f.user.Token)
	f.Applyf(`{kind: ProviderConfig, metadata: {name: default}, spec: {rancher: {url: %q, caBundle: %q, credentials: {secretRef: {name: rancher}}}}}`, f.proxy.URL, f.proxy.CA)
	t.Cleanup(func() {
		for _, removal := range r.MachineRemovals(f.cluster) {
			if removal.Unsafe() {
				t.Errorf("A machine was removed that the cluster needed: %+v", removal)
			}
		}
		for _, request := range f.requests() {
			if strings.Contains(request.Query, "dryRun") {
				t.Errorf("The provider sent a dry run, which Rancher refuses: %+v", request)
			}
		}
	})
	return f
}

func (f *fixture) useToken(token string) {
	f.t.Helper()
	f.protect(token)
	f.PutSecret("rancher", "token", []byte(token))
}

// protect makes the test fail if the secret part of a token leaks.
func (f *fixture) protect(token string) {
	_, key, _ := strings.Cut(token, ":")
	f.Protect(key)
}

// manifest returns the RKE2Cluster. Each argument is the content of a YAML flow map, without the braces.
func (f *fixture) manifest(annotations, spec, forProvider string) string {
	return fmt.Sprintf(`
kind: RKE2Cluster
metadata: {name: %s, labels: {tier: app}, annotations: {crossplane.io/external-name: %s, %s}}
spec: {providerConfigRef: %s, writeConnectionSecretToRef: {name: %s}, forProvider: {%s}, %s}
`, name, f.cluster, annotations, f.config, secret, forProvider, spec)
}

func (f *fixture) apply(forProvider string) {
	f.t.Helper()
	f.Apply(f.manifest("", "", forProvider))
}

func (f *fixture) applyAndWait(forProvider string) framework.Object {
	f.t.Helper()
	f.apply(forProvider)
	return f.waitReady()
}

// waitReady also fails if the machines are not yet what Rancher's objects ask for, the moment that the resource says Ready.
func (f *fixture) waitReady() framework.Object {
	f.t.Helper()
	o := f.WaitReady(kind, name)
	state, stored := f.rancher.State(f.cluster), f.stored()
	if state.Changing || state.Version != stored.Str("spec.kubernetesVersion") {
		f.t.Fatalf("The resource is Ready too soon: %+v", state)
	}
	for _, pool := range f.pools() {
		poolName, quantity, _ := strings.Cut(pool, "=")
		f.expect("the working machines of pool "+poolName, quantity, fmt.Sprint(len(state.Machines[poolName])))
	}
	return o
}

func pools(list ...string) string {
	return version + ", machinePools: [" + strings.Join(list, ", ") + "]"
}

func pool(poolName string, quantity int, fields string) string {
	return fmt.Sprintf("{name: %s, quantity: %d, %s, %s}", poolName, quantity, large, fields)
}

func (f *fixture) control(edit func(*provisioning.Controls)) { f.rancher.Control(f.cluster, edit) }

// stored returns the cluster in Rancher.
func (f *fixture) stored() framework.Object {
	f.t.Helper()
	return f.local.Get(clusterKind, f.cluster)
}

func (f *fixture) storedPools() (found []jsontree.Object) {
	f.t.Helper()
	items, _ := f.stored().Field("spec.rkeConfig.machinePools").([]any)
	for _, item := range items {
		found = append(found, item.(jsontree.Object))
	}
	return found
}

func (f *fixture) storedPool(poolName string) jsontree.Object {
	f.t.Helper()
	all := f.storedPools()
	return all[slices.IndexFunc(all, func(p jsontree.Object) bool { return p["name"] == poolName })]
}

// pools describes the cluster's pools as <name>=<quantity>.
func (f *fixture) pools() (described []string) {
	f.t.Helper()
	for _, p := range f.storedPools() {
		described = append(described, fmt.Sprintf("%s=%d", p["name"], p["quantity"]))
	}
	return described
}

func (f *fixture) waitForPools(want ...string) {
	f.t.Helper()
	f.waitUntil(fmt.Sprint("the pools are ", want), func() bool { return slices.Equal(f.pools(), want) })
}

// expectPoolsToStay reconciles a few times, and fails if the pools change.
func (f *fixture) expectPoolsToStay(want ...string) {
	f.t.Helper()
	for range 3 {
		f.Reconcile(kind, name)
		time.Sleep(300 * time.Millisecond)
		f.expect("the pools", want, f.pools())
	}
}

func (f *fixture) machineConfig(poolName string) framework.Object {
	f.t.Helper()
	return f.local.Get(configKind, jsontree.GetAs[string](f.storedPool(poolName), "machineConfigRef", "name"))
}

func (f *fixture) configNames() []string {
	f.t.Helper()
	return slices.DeleteFunc(f.local.Names(configKind), func(config string) bool { return !strings.Contains(config, f.cluster[:11]) })
}

// editPool changes a pool in Rancher, as its UI or an autoscaler would.
func (f *fixture) editPool(poolName, field string, value any) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		o := f.stored()
		for _, item := range o.Field("spec.rkeConfig.machinePools").([]any) {
			if p := item.(jsontree.Object); p["name"] == poolName {
				p[field] = value
			}
		}
		return f.local.Client().Update(f.t.Context(), o.Unstructured)
	})
}

func (f *fixture) requests() []standin.Request {
	return slices.DeleteFunc(f.rancher.Requests(), func(r standin.Request) bool { return r.UserID != f.user.ID })
}

// writes returns the provider's writes to Rancher whose method and path hold every part.
func (f *fixture) writes(parts ...string) (writes []string) {
	for _, r := range f.requests() {
		if write := r.Method + " " + r.Path; r.Method != http.MethodGet && framework.Contains(write, parts...) == nil {
			writes = append(writes, write)
		}
	}
	return writes
}

// expectNoMoreWrites triggers two reconciles, and fails if they write to Rancher or to the resource.
func (f *fixture) expectNoMoreWrites() {
	f.t.Helper()
	before, state := f.writes(), f.Reconcile(kind, name).GetAnnotations()[stateKey]
	f.expect("the resource's state", state, f.Reconcile(kind, name).GetAnnotations()[stateKey])
	f.expect("the writes to Rancher", before, f.writes())
}

func (f *fixture) expectNoEvent(reason string) {
	f.t.Helper()
	if events := f.Events(kind, name); strings.Contains(events, reason) {
		f.t.Fatalf("There is an event %s: %s", reason, events)
	}
}

func (f *fixture) expect(what string, want, got any) {
	f.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		f.t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func (f *fixture) waitUntil(what string, done func() bool) {
	f.t.Helper()
	framework.Eventually(f.t, func() error {
		if done() {
			return nil
		}
		return errors.Errorf("still waiting until %s: %s", what, f.Get(kind, name).Summary())
	})
}

// token waits for the connection secret and returns its token.
func (f *fixture) token() string {
	f.t.Helper()
	token := string(f.WaitSecret(secret, "token"))
	f.protect(token)
	return token
}

// liveTokens names the resource's tokens that Rancher accepts.
func (f *fixture) liveTokens() (names []string) {
	for _, token := range f.rancher.Tokens() {
		if strings.Contains(token.Description, "/"+f.Namespace+"/") {
			names = append(names, token.Name)
		}
	}
	return names
}

func (f *fixture) waitForOnlyThePublishedToken() {
	f.t.Helper()
	f.waitUntil("only the published token is alive", func() bool { return slices.Equal(f.liveTokens(), []string{rancher.TokenName(f.token())}) })
}

func (f *fixture) deleteAndExpectNothingLeft() {
	f.t.Helper()
	f.Delete(kind, name)
	f.expectNothingLeft()
}

func (f *fixture) expectNothingLeft() {
	f.t.Helper()
	f.WaitGone(kind, name)
	if f.local.Exists(clusterKind, f.cluster) || len(f.liveTokens()) > 0 {
		f.t.Fatalf("The cluster or the tokens %v are left", f.liveTokens())
	}
	framework.Eventually(f.t, func() error {
		if left := f.configNames(); len(left) > 0 {
			return errors.Errorf("machine configs are left: %v", left)
		}
		return nil
	})
}

// bothUsers runs a test as an administrator and as a standard user.
func bothUsers(t *testing.T, test func(*fixture)) {
	t.Helper()
	t.Parallel()
	for user, role := range map[string]standin.Role{"administrator": standin.Admin, "standard user": standin.Standard} {
		t.Run(user, func(t *testing.T) { test(newFixture(t, role)) })
	}
}
