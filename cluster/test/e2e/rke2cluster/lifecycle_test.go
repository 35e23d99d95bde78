package rke2cluster

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

func TestLifeCycle(t *testing.T) { bothUsers(t, lifeCycle) }

// 2.13 serves another version of Cluster API. 2.11 also has no list types, and no MachineDeployment for an empty pool.
func TestLifeCycleOnOlderRanchers(t *testing.T) {
	t.Parallel()
	for _, release := range []provisioning.Version{provisioning.V213, provisioning.V211} {
		t.Run(string(release), func(t *testing.T) {
			t.Parallel()
			e := framework.New(t)
			r, err := provisioning.Start(t.Context(), e.Stack, release, nil)
			framework.Check(t, err)
			t.Cleanup(r.Close)
			lifeCycle(newFixtureOn(t, e, r, standin.Standard))
		})
	}
}

func lifeCycle(f *fixture) {
	credential := "cloudCredentialSecretName: " + f.credential + ", "
	o := f.applyAndWait(credential + `labels: {team: a}, rkeConfig: {machineGlobalConfig: {cni: calico}, etcd: {snapshotRetention: 7}}, ` + basic)
	f.expect("the status", []string{f.stored().Str("status.clusterName"), "v1.33.5+rke2r1", "2"},
		[]string{o.Str("status.atProvider.id"), o.Str("status.atProvider.kubernetesVersion"), o.Str("status.atProvider.machinePools.1.readyMachines")})
	f.expect("the owner of a machine config", f.stored().GetAnnotations()[owner], f.machineConfig("work").GetAnnotations()[owner])
	f.expect("the writes of the create", []int{2, 1, 1, 4}, []int{len(f.writes("POST", "amazonec2configs")), len(f.writes("POST", "default/clusters")), len(f.writes("/tokens")), len(f.writes())})
	f.expectNoMoreWrites()

	// Change a setting, remove two, upgrade, and scale, all in one edit.
	spec := credential + `rkeConfig: {machineGlobalConfig: {cni: cilium}}, kubernetesVersion: v1.34.1+rke2r1, machinePools: [` + control + `, `
	o = f.applyAndWait(spec + pool("work", 3, "workerRole: true") + `]`)
	stored := f.stored()
	f.expect("the cluster", []any{"cilium", nil, nil, nil}, []any{
		stored.Field("spec.rkeConfig.machineGlobalConfig.cni"), stored.Field("spec.rkeConfig.etcd"), stored.Field("metadata.labels"), f.storedPool("work")["drainBeforeDelete"],
	})
	f.expect("the version", "v1.34.1+rke2r1", o.Str("status.atProvider.kubernetesVersion"))
	f.expect("the removals", 0, len(f.rancher.MachineRemovals(f.cluster)))

	// Replace the workers by renaming their pool, and keep an empty one.
	f.applyAndWait(spec + pool("next", 2, "workerRole: true") + `, ` + pool("spare", 0, "workerRole: true") + `]`)
	f.expect("the pools", []string{"control=1", "next=2", "spare=0"}, f.pools())
	f.waitUntil("the old pool's machine config is gone", func() bool { return len(f.configNames()) == 3 })
	f.expect("writes to machine configs", []string(nil), f.writes("PUT", "amazonec2configs"))
	f.expectNoMoreWrites()
	f.expectNoEvent("RancherRefused")
	f.deleteAndExpectNothingLeft()
}

func TestK3sWithLongNames(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.cluster += strings.Repeat("x", 43)
	// The MachineDeployments' names are cut, one of them just after a hyphen.
	f.applyAndWait(`kubernetesVersion: v1.33.5+k3s1, machinePools: [` +
		pool("a-long-name-of-a-pool", 1, "etcdRole: true, controlPlaneRole: true") + `, ` + pool("another-long-name", 1, "workerRole: true") + `]`)
	f.deleteAndExpectNothingLeft()
}

func TestAStandardUserOnlyPostsAndAsksByName(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.control(func(c *provisioning.Controls) { c.HoldRights = true })
	f.apply(basic)
	f.WaitNotReady(kind, name, "Creating", "waiting for Rancher to give its user access")
	f.expectNoMoreWrites()
	f.control(func(c *provisioning.Controls) { c.HoldRights = false })
	f.waitReady()
	f.expect("patches", []string(nil), f.writes("PATCH"))
	f.expectNoEvent("Warning")

	// No poll is due, so only the watch can notice this.
	f.editPool("work", "drainBeforeDelete", false)
	f.waitUntil("the pool is repaired", func() bool { return f.storedPool("work")["drainBeforeDelete"] == true })
	lists := slices.DeleteFunc(f.requests(), func(r standin.Request) bool {
		return r.Method != http.MethodGet || !strings.HasPrefix(r.Path, "/k8s/clusters/local/") || strings.Count(r.Path, "/") > 9 || strings.Contains(r.Path, "/secrets/")
	})
	if len(lists) == 0 || slices.ContainsFunc(lists, func(r standin.Request) bool { return !strings.Contains(r.Query, "metadata.name%3D"+f.cluster) }) {
		t.Errorf("Want only watches by name, got %+v", lists)
	}
}

func TestLostRepliesCreateNothingTwice(t *testing.T) {
	bothUsers(t, func(f *fixture) {
		var rules []*faultproxy.Rule
		for _, path := range []string{"/amazonec2configs", "default/clusters", "/tokens"} {
			rules = append(rules, f.proxy.Inject(faultproxy.Match{Method: http.MethodPost, Path: path, Times: 1}, faultproxy.DropReply()))
		}
		f.applyAndWait(basic)
		for _, rule := range rules {
			f.expect("the lost replies", 1, rule.Hits())
		}
		f.expect("the machine configs", 2, len(f.configNames()))
		f.waitForOnlyThePublishedToken()
		f.expectNoEvent("NotOwned")
		f.proxy.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "default/clusters", Times: 1}, faultproxy.DropReply())
		f.deleteAndExpectNothingLeft()
	})
}

func TestADeletionFindsTheClusterOfACreateThatCrashed(t *testing.T) {
	f := newFixture(t, standin.Standard)
	provider := f.OwnProvider()
	f.control(func(c *provisioning.Controls) { c.HoldRights = true })
	crash := f.proxy.Inject(faultproxy.Match{Method: http.MethodPost, Path: "default/clusters", Times: 1}, faultproxy.After(func(*http.Request) { provider.Kill() }))
	f.apply(basic)
	framework.WaitHits(t, framework.Timeout, crash, 1)
	f.Delete(kind, name)
	provider.Restart()
	f.WaitNotReady(kind, name, "Deleting", "may have created the cluster")
	f.control(func(c *provisioning.Controls) { c.HoldRights = false })
	f.expectNothingLeft()
}

func TestOrphaningKeepsTheClusterAndRevokesTheToken(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.Apply(f.manifest("", "managementPolicies: [Observe, Create, Update]", basic))
	f.waitReady()
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("what is left", []int{0, 2, 2}, []int{len(f.liveTokens()), len(f.pools()), len(f.configNames())})
}

func TestPoliciesHoldTheWritesThatTheyLack(t *testing.T) {
	f := newFixture(t, standin.Standard)
	extra := pool("extra", 1, "workerRole: true")
	f.Apply(f.manifest("", "managementPolicies: [Observe, Update, Delete]", basic))
	f.WaitNotReady(kind, name, "HeldByPolicy", "lacks Create")
	f.expect("the writes", []string(nil), f.writes())
	f.applyAndWait(pools(control, workers, extra))
	before := f.writes()
	for policies, spec := range map[string]string{
		"Update, Delete|Create to add pool more":               pools(control, workers, extra, pool("more", 1, "workerRole: true")),
		"Create, Update|Delete to remove pool extra":           basic,
		"Create, Delete|Update to change labels.team":          "labels: {team: a}, " + pools(control, workers, extra),
		"Create|Update to change instanceType of pool control": pools(strings.Replace(control, "m5.large", "m5.xlarge", 1), workers, extra),
	} {
		policies, message, _ := strings.Cut(policies, "|")
		f.Apply(f.manifest("", "managementPolicies: [Observe, "+policies+"]", spec))
		f.WaitNotReady(kind, name, "HeldByPolicy", "lacks "+message)
		f.expectNoMoreWrites()
	}
	f.expect("the writes", before, f.writes())
}
