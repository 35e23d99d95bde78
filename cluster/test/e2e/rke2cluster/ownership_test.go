package rke2cluster

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

// addForeignCluster makes a cluster as Rancher's UI would, and waits until it runs. The test's user owns it too if shared is true.
func (f *fixture) addForeignCluster(shared bool) {
	f.t.Helper()
	f.local.Applyf(`
{apiVersion: rke-machine-config.cattle.io/v1, kind: Amazonec2Config, metadata: {name: %[1]s-a}, instanceType: m5.large, rootSize: "80", vpcId: vpc-1}
---
{apiVersion: rke-machine-config.cattle.io/v1, kind: Amazonec2Config, metadata: {name: %[1]s-b}, instanceType: m5.large}
---
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata: {name: %[1]s, labels: {theirs: "yes"}}
spec:
  kubernetesVersion: v1.33.5+rke2r1
  rkeConfig:
    chartValues: {rke2-calico: {}}
    machineGlobalConfig: {cni: calico, disable-kube-proxy: false}
    rotateCertificates: {generation: 3}
    machinePools:
    - {name: control, quantity: 1, etcdRole: true, controlPlaneRole: true, unhealthyNodeTimeout: 5m, machineConfigRef: {kind: Amazonec2Config, name: %[1]s-a}}
    - {name: theirs, quantity: 1, workerRole: true, machineConfigRef: {kind: Amazonec2Config, name: %[1]s-b}}
`, f.cluster)
	f.local.WaitField(clusterKind, f.cluster, "status.ready", "true")
	if shared {
		f.rancher.AddOwner(f.cluster, f.user.ID)
		// The rights come a moment later.
		time.Sleep(time.Second)
	}
}

func TestImport(t *testing.T) {
	bothUsers(t, func(f *fixture) {
		f.addForeignCluster(true)
		theirs := `{name: control, etcdRole: true, controlPlaneRole: true, unhealthyNodeTimeout: 300s, machineConfig: {kind: Amazonec2Config, fields: {rootSize: 80, spotPrice: 0.50}}}`
		spec := "rkeConfig: {machineGlobalConfig: {cni: calico}, rotateCertificates: {generation: 1}}, "
		f.apply(spec + pools(theirs))
		f.WaitNotSynced(kind, name, "NotOwned", adopt)
		f.expect("the writes", []string(nil), f.writes())

		generation, operations := f.stored().GetGeneration(), f.rancher.State(f.cluster).Operations
		f.Apply(f.manifest(adopt+`: "true"`, "", spec+pools(theirs)))
		f.waitReady()
		f.expect("the generation and the operations", []int64{generation, int64(operations)}, []int64{f.stored().GetGeneration(), int64(f.rancher.State(f.cluster).Operations)})
		f.expect("writes to machine configs", []string(nil), f.writes("amazonec2configs"))
		f.expectNoMoreWrites()

		// A field that the spec has listed goes, whoever set it first. What it has never listed stays.
		f.applyAndWait(pools(strings.Replace(theirs, "rootSize: 80", "zone: b", 1), workers))
		config, stored := f.machineConfig("control"), f.stored()
		f.expect("the machine config", []string{"16", "b", "vpc-1"}, []string{config.Str("rootSize"), config.Str("zone"), config.Str("vpcId")})
		f.expect("the settings", []any{map[string]any{"disable-kube-proxy": false}, "yes"}, []any{stored.Field("spec.rkeConfig.machineGlobalConfig"), stored.Field("metadata.labels.theirs")})
		f.expect("the pools", []string{"control=1", "theirs=1", "work=2"}, f.pools())
		f.deleteAndExpectNothingLeft()
	})
}

func TestAnImportedPoolsLostMachineConfigIsMadeAgainOnlyForAnEdit(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.addForeignCluster(true)
	apply := func(fields string) {
		f.Apply(f.manifest(adopt+`: "true"`, "", pools("{name: theirs, workerRole: true, machineConfig: {kind: Amazonec2Config, fields: {"+fields+"}}}")))
	}
	apply("zone: a")
	f.waitReady()
	f.local.Delete(configKind, f.cluster+"-b")
	f.WaitNotSynced(kind, name, "InvalidMachinePools", "edit machineConfig to hold every field")
	f.expect("writes to machine configs", []string(nil), f.writes("amazonec2configs"))
	apply("zone: a, instanceType: m5.large")
	f.waitReady()
	f.expect("the removals", 0, len(f.rancher.MachineRemovals(f.cluster)))
}

func TestObservingWritesOnlyAToken(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.addForeignCluster(true)
	f.Apply(f.manifest("", "managementPolicies: [Observe]", ""))
	f.waitReady()
	f.waitForOnlyThePublishedToken()
	f.expect("the writes", []string{"POST /v3/tokens"}, f.writes())
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("what is left", []int{0, 2}, []int{len(f.liveTokens()), len(f.pools())})
}

func TestAClusterThatTheUserCannotSeeIsNotTaken(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.addForeignCluster(false)
	before := f.stored().GetResourceVersion()
	f.apply(basic)
	f.WaitNotSynced(kind, name, "NotOwned", "cannot see", "choose another external name")
	time.Sleep(2 * time.Second)
	if creates := f.writes("POST", "default/clusters"); len(creates) > 4 {
		t.Errorf("The create is retried without backoff: %v", creates)
	}
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("their cluster and machine configs", []any{before, []string{f.cluster + "-a", f.cluster + "-b"}}, []any{f.stored().GetResourceVersion(), f.configNames()})
}

func TestAMirrorIsNeitherWrittenNorDeleted(t *testing.T) {
	f := newFixture(t, standin.Admin)
	f.local.Applyf("{apiVersion: provisioning.cattle.io/v1, kind: Cluster, metadata: {name: %s}, spec: {}}", f.cluster)
	f.Apply(f.manifest(adopt+`: "true"`, "", basic))
	f.WaitNotSynced(kind, name, "NotOwned", "made elsewhere", "ExternalCluster")
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("the writes", []string(nil), f.writes())
}

func TestAClusterThatAnotherOwnerHasTakenStays(t *testing.T) {
	f := newFixture(t, standin.Admin)
	f.applyAndWait(basic)
	f.local.Annotate(clusterKind, f.cluster, owner, "v1:default/RKE2Cluster/other/prod")
	f.WaitNotSynced(kind, name, "NotOwned", "other/prod")
	f.WaitNotReady(kind, name, "NotOwned")
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("what is left", []int{0, 2, 2}, []int{len(f.liveTokens()), len(f.pools()), len(f.configNames())})
}

func TestLostAccessIsNotADeletion(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	before := f.writes()
	f.control(func(c *provisioning.Controls) { c.RevokeRights = true })
	f.waitUntil("the loss shows", func() bool { return f.Reconcile(kind, name).Condition("Synced").Reason == "ClusterNotVisible" })
	f.WaitNotReady(kind, name, "ClusterNotVisible", "403", "restore that access")

	f.Delete(kind, name)
	f.WaitNotReady(kind, name, "Deleting", "403", stateKey)
	f.Reconcile(kind, name)
	f.expect("the writes", before, f.writes())
	f.control(func(c *provisioning.Controls) { c.RevokeRights = false })
	f.expectNothingLeft()
}

func TestADeleteThatFailedDoesNotMakeLostAccessADeletion(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	outage := f.proxy.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "default/clusters"}, faultproxy.Answer(http.StatusServiceUnavailable))
	f.Delete(kind, name)
	framework.WaitHits(t, framework.Timeout, outage, 1)
	f.control(func(c *provisioning.Controls) { c.RevokeRights = true })
	f.WaitNotSynced(kind, name, "ClusterNotVisible", "403")
	outage.Remove()
	f.control(func(c *provisioning.Controls) { c.RevokeRights = false })
	f.expectNothingLeft()
}

func TestADeleteThatWorkedDespiteItsErrorEnds(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	// By the time of the answer, the cluster and the user's rights on it are gone.
	f.proxy.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "default/clusters", Times: 1}, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		forward.ServeHTTP(httptest.NewRecorder(), r)
		time.Sleep(3 * time.Second)
		faultproxy.Answer(http.StatusInternalServerError)(w, r, forward)
	})
	f.deleteAndExpectNothingLeft()
}

func TestAnotherUsersForbiddenDoesNotEndADeletion(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.HoldDrain = true })
	f.Delete(kind, name)
	f.WaitNotReady(kind, name, "Deleting", "waiting for the machines to be deleted")
	f.useToken(f.rancher.AddUser(standin.Standard).Token)
	f.WaitNotSynced(kind, name, "ClusterNotVisible", "may still run", f.user.ID)
	f.useToken(f.user.Token)
	f.control(func(c *provisioning.Controls) { c.HoldDrain = false })
	f.expectNothingLeft()
}

func TestAnswersThatAreNotAboutTheClusterDoNotEndADeletion(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.HoldDrain = true })
	f.Delete(kind, name)
	f.WaitNotReady(kind, name, "Deleting", "waiting for the machines")
	for message, fault := range map[string]faultproxy.Fault{
		"HTML page":      faultproxy.Page(http.StatusNotFound, "text/html", "<html>no route</html>"),
		"does not serve": faultproxy.Page(http.StatusNotFound, "text/plain", "404 page not found\n"),
		"by the proxy":   faultproxy.Page(http.StatusForbidden, "application/json", `{"type":"error","code":"Forbidden","message":"refused by the proxy"}`),
	} {
		rule := f.proxy.Inject(faultproxy.Match{Path: "/k8s/clusters/local/"}, fault)
		f.Reconcile(kind, name)
		f.WaitNotSynced(kind, name, "", message)
		rule.Remove()
	}
	f.control(func(c *provisioning.Controls) { c.HoldDrain = false })
	f.Annotate(kind, name, "example.org/wake", "now")
	f.expectNothingLeft()
}

func TestAClusterThatWasDeletedInRancherIsMadeAgain(t *testing.T) {
	bothUsers(t, func(f *fixture) {
		id := f.applyAndWait(basic).Str("status.atProvider.id")
		f.control(func(c *provisioning.Controls) { c.HoldDrain = true })
		f.local.Delete(clusterKind, f.cluster)
		f.WaitNotReady(kind, name, "ClusterNotActive", "being removed in Rancher")
		f.control(func(c *provisioning.Controls) { c.HoldDrain = false })
		f.WaitEvent(kind, name, "ClusterLost")
		next := f.waitReady().Str("status.atProvider.id")
		if next == id {
			f.t.Fatalf("The cluster still has the ID %s", id)
		}
		framework.Check(f.t, framework.Contains(string(f.Secret(secret)["kubeconfig"]), "/k8s/clusters/"+next))
	})
}

func TestABoundResourceCannotBePointedElsewhere(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	framework.Check(t, framework.Contains(f.TryApply(f.manifest("", "", "namespace: other, "+basic)).Error(), "namespace is immutable"))
	f.Annotate(kind, name, "crossplane.io/external-name", "another")
	f.WaitNotSynced(kind, name, "BoundElsewhere", f.cluster)
	f.expectNoMoreWrites()
}

func TestARestoredResourceFindsItsClusterAndMachineConfigs(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.Apply(f.manifest("", "managementPolicies: [Observe, Create, Update]", basic))
	f.waitReady()
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	before := f.writes("/k8s/")
	f.applyAndWait(basic)
	f.expect("the writes", before, f.writes("/k8s/"))
	f.deleteAndExpectNothingLeft()
}
