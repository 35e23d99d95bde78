package rke2cluster

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// respelt has a value of each sort that Rancher drops, adds to or spells in another way.
const respelt = version + `, labels: {empty: ""}, annotations: {field.cattle.io/description: Production}, enableNetworkPolicy: false,
  localClusterAuthEndpoint: {enabled: false}, agentEnvVars: [{name: NO_PROXY, value: ""}],
  clusterAgentDeploymentCustomization: {overrideResourceRequirements: {limits: {cpu: "0.5", memory: 1024Mi}, requests: {cpu: 1}}},
  rkeConfig: {
    chartValues: {rke2-calico: {}, rke2-coredns: {replicas: 0, ratio: 1.0, big: 9007199254740993, enabled: false, name: "", unset: null, list: []}},
    machineGlobalConfig: {disable-kube-proxy: false, kube-apiserver-arg: [], kubelet-arg: max-pods=200},
    machineSelectorConfig: [{config: {}}],
    etcd: {disableSnapshots: false, snapshotRetention: 0, snapshotScheduleCron: "0 */5 * * *"},
    registries: {mirrors: {"*": {}, docker.example.org: {endpoint: ["https://mirror.example.org"]}}},
    networking: {},
    upgradeStrategy: {workerConcurrency: "10%", workerDrainOptions: {enabled: true, force: false, ignoreDaemonSets: false, timeout: 0}}},
  machinePools: [
    {name: control, etcdRole: true, controlPlaneRole: true, workerRole: false, paused: false, drainBeforeDelete: false, ` + large + `},
    {name: work, workerRole: true, unhealthyNodeTimeout: 5m, drainBeforeDeleteTimeout: 0s, rollingUpdate: {maxUnavailable: 0, maxSurge: 50%},
     labels: {node-role.kubernetes.io/app: ""}, taints: [{key: app, value: "", effect: NoSchedule}], ` + large + `}]`

func TestRanchersDefaultsAndSpellingsAreNotDrift(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(respelt)
	f.expectNoMoreWrites()
	f.expect("the updates", []string(nil), f.writes("PUT"))
	stored := f.stored()
	f.expect("the zero values that mean something", []any{false, false, map[string]any{}, map[string]any{}}, []any{
		stored.Field("spec.rkeConfig.upgradeStrategy.workerDrainOptions.ignoreDaemonSets"), stored.Field("spec.rkeConfig.chartValues.rke2-coredns.enabled"),
		stored.Field("spec.rkeConfig.chartValues.rke2-calico"), stored.Field("spec.rkeConfig.registries.mirrors", "*"),
	})
	// Taking it all out again leaves nothing of it.
	f.applyAndWait(basic)
	stored = f.stored()
	f.expect("what is left", []any{nil, nil, nil, nil}, []any{
		stored.Field("spec.rkeConfig.chartValues"), stored.Field("spec.rkeConfig.registries"), stored.Field("spec.agentEnvVars"), f.storedPool("work")["taints"],
	})
	f.expectNoMoreWrites()
}

func TestNullsAndChartValuesInAnEditBecomeReady(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait("rkeConfig: {machineGlobalConfig: {cni: calico}}, " + basic)
	f.applyAndWait(`rkeConfig: {machineGlobalConfig: {cni: null}, machineSelectorConfig: [{config: {kubelet-arg: null}}],
  chartValues: {a: {resources: {limits: null}}, b: {global: {}}, c: {global: {cattle: {clusterId: mine, url: x}}}, d: null}}, ` + basic)
	f.expectNoMoreWrites()
}

func TestOnlyTheSpecsFieldsAreRepaired(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait("rkeConfig: {machineGlobalConfig: {cni: calico}, etcd: {disableSnapshots: false}}, " + basic)
	f.local.Patch(clusterKind, f.cluster, "{spec: {rkeConfig: {machineGlobalConfig: {cni: canal, kubelet-arg: [v=2]}, etcd: {disableSnapshots: true, snapshotRetention: 3}}}}")
	f.editPool("work", "quantity", int64(3))
	f.waitForPools("control=1", "work=2")
	f.waitReady()
	stored := f.stored()
	f.expect("the settings", []any{map[string]any{"cni": "calico", "kubelet-arg": []any{"v=2"}}, map[string]any{"snapshotRetention": int64(3)}},
		[]any{stored.Field("spec.rkeConfig.machineGlobalConfig"), stored.Field("spec.rkeConfig.etcd")})
}

func TestAnAutoscalersQuantityIsNotDrift(t *testing.T) {
	f := newFixture(t, standin.Standard)
	spec := pools(control, pool("auto", 2, "workerRole: true, autoscalingMinSize: 1, autoscalingMaxSize: 5"), `{name: free, workerRole: true, `+large+`}`,
		pool("own", 1, `workerRole: true, machineDeploymentAnnotations: {`+rancher.AnnotationMinSize+`: "1", `+rancher.AnnotationMaxSize+`: "4"}`))
	f.applyAndWait(spec)
	f.editPool("own", "quantity", int64(2))
	f.editPool("auto", "quantity", int64(4))
	f.editPool("free", "quantity", int64(3))
	f.Reconcile(kind, name)
	f.waitReady()
	f.expect("the updates", []string(nil), f.writes("PUT"))
	f.applyAndWait("labels: {team: a}, " + spec)
	f.expect("the pools", []string{"control=1", "auto=4", "free=3", "own=2"}, f.pools())
	f.applyAndWait(strings.Replace(spec, "autoscalingMaxSize: 5", "autoscalingMaxSize: 3", 1))
	f.expect("the pools", []string{"control=1", "auto=3", "free=3", "own=2"}, f.pools())
}

func TestAWriteDoesNotOverwriteOneThatCameBetween(t *testing.T) {
	f := newFixture(t, standin.Standard)
	spec := pools(control, `{name: free, workerRole: true, `+large+`}`)
	f.applyAndWait(spec)
	race := f.proxy.Inject(faultproxy.Match{Method: http.MethodPut, Times: 1}, faultproxy.Before(func(*http.Request) { f.editPool("free", "quantity", int64(3)) }))
	f.applyAndWait("labels: {team: a}, " + spec)
	f.expect("the race and the pools", []any{1, []string{"control=1", "free=3"}}, []any{race.Hits(), f.pools()})
	f.expectNoEvent("RancherRefused")
}

func TestAMachineConfigThatSomeoneChangedIsReportedAndLeft(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.local.Patch(configKind, f.machineConfig("work").GetName(), "{instanceType: m5.metal}")
	f.waitUntil("the machines are replaced", func() bool { return len(f.rancher.MachineRemovals(f.cluster)) == 2 })
	o := f.applyAndWait("labels: {team: a}, " + basic)
	framework.Check(t, framework.Contains(o.Condition("Ready").Message, "someone has changed instanceType of pool work"))
	f.expect("writes to machine configs", []string(nil), f.writes("PUT", "amazonec2configs"))

	f.applyAndWait(pools(control, strings.Replace(workers, "m5.large", "m5.large, zone: b", 1)))
	f.expectMachines("work", "instanceType", "m5.large")
}

func TestADeletedMachineConfigIsMadeAgainWithoutReplacingMachines(t *testing.T) {
	bothUsers(t, func(f *fixture) {
		f.applyAndWait(basic)
		config := f.machineConfig("work").GetName()
		f.local.Delete(configKind, config)
		f.Reconcile(kind, name)
		f.local.WaitExists(configKind, config)
		f.Reconcile(kind, name)
		f.waitReady()
		f.expect("the removals", 0, len(f.rancher.MachineRemovals(f.cluster)))
	})
}

func TestAValueThatRancherKeepsPuttingBackIsNotSentForEver(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait("rkeConfig: {machineGlobalConfig: {cni: calico}}, " + basic)
	// This does what a webhook that we do not know of would.
	f.proxy.Inject(faultproxy.Match{Method: http.MethodPut}, faultproxy.Before(func(r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(bytes.ReplaceAll(body, []byte("cilium"), []byte("calico"))))
	}))
	f.apply("rkeConfig: {machineGlobalConfig: {cni: cilium}}, " + basic)
	f.WaitNotSynced(kind, name, "RancherRefused", "rkeConfig.machineGlobalConfig.cni", "keeps its own value")
	f.expectNoMoreWrites()
}

func TestARepairIsCountedAndAnEditIsNot(t *testing.T) {
	f := newFixture(t, standin.Standard)
	repairs := func() float64 {
		return f.Provider.Metric("provider_clusters_drift_repairs_total", `namespace="`+f.Namespace+`"`)
	}
	f.applyAndWait(basic)
	f.applyAndWait("labels: {team: a}, " + basic)
	f.expect("the repairs after an edit", 0.0, repairs())
	f.local.Patch(clusterKind, f.cluster, "{metadata: {labels: {team: b}}}")
	f.Reconcile(kind, name)
	f.local.WaitField(clusterKind, f.cluster, "metadata.labels.team", "a")
	f.waitUntil("the repair is counted", func() bool { return repairs() == 1 })
}

func TestAnotherWriterIsNotFoughtAtFullSpeed(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait("labels: {team: a, tier: a}, " + basic)
	// The backoff shows only once it is longer than a reconcile, which takes more rounds on a busy machine.
	edits := 0
	f.waitUntil("the provider backs off", func() bool {
		f.local.Patch(clusterKind, f.cluster, "{metadata: {labels: {"+[]string{"team", "tier"}[edits%2]+": b}}}")
		edits++
		return edits >= 32 && framework.Contains(f.Events(kind, name), "Contested", "labels.t") == nil
	})
	if updates := len(f.writes("PUT")); updates > 14 {
		t.Errorf("%d updates against %d edits", updates, edits)
	}
	f.local.WaitField(clusterKind, f.cluster, "metadata.labels.team", "a")
	f.local.WaitField(clusterKind, f.cluster, "metadata.labels.tier", "a")
	f.waitReady()
}

func TestAnOperationRunsOnceForEachHigherGeneration(t *testing.T) {
	f := newFixture(t, standin.Standard)
	expectOperations := func(spec string, want int) {
		t.Helper()
		f.applyAndWait(spec + basic)
		f.expect("the operations after "+spec, want, f.rancher.State(f.cluster).Operations)
	}
	expectOperations("rkeConfig: {rotateCertificates: {generation: 1}}, ", 0)
	expectOperations("rkeConfig: {rotateCertificates: {generation: 2}}, ", 1)
	f.local.Patch(clusterKind, f.cluster, "{spec: {rkeConfig: {rotateCertificates: {generation: 7}}}}")
	expectOperations("labels: {a: b}, rkeConfig: {rotateCertificates: {generation: 2}}, ", 2)
	// A revert in Git runs nothing.
	expectOperations("", 2)
	expectOperations("rkeConfig: {rotateCertificates: {generation: 1}}, ", 2)
	expectOperations("rkeConfig: {rotateCertificates: {generation: 8}, etcdSnapshotCreate: {generation: 1}}, ", 4)
}

func TestARestoreOfTheSettingsIsNotUndone(t *testing.T) {
	f := newFixture(t, standin.Standard)
	upgraded := strings.Replace(basic, "v1.33.5", "v1.34.1", 1)
	f.applyAndWait(upgraded)
	// An edit from before the restore, even one that did not write the cluster, does not undo it.
	f.applyAndWait(strings.Replace(upgraded, "m5.large", "m5.large, zone: a", 1))
	f.Annotate(kind, name, "crossplane.io/paused", "true")
	f.WaitNotSynced(kind, name, "ReconcilePaused")
	f.control(func(c *provisioning.Controls) { c.Snapshot = map[string]any{"kubernetesVersion": "v1.33.5+rke2r1"} })
	f.local.Patch(clusterKind, f.cluster, "{spec: {rkeConfig: {etcdSnapshotRestore: {name: before, generation: 1, restoreRKEConfig: kubernetesVersion}}}}")
	f.waitUntil("the restore has run", func() bool { return f.rancher.State(f.cluster).Operations == 1 })
	f.Annotate(kind, name, "crossplane.io/paused", "")
	f.WaitNotSynced(kind, name, "RestoredFromSnapshot", "kubernetesVersion", "set the spec to match")
	f.WaitNotReady(kind, name, "RestoredFromSnapshot")
	f.expect("the updates", []string(nil), f.writes("PUT", "/clusters/"+f.cluster))
	f.applyAndWait(basic)
	f.applyAndWait(upgraded)

	// The spec can ask for the same rollback, which is then no downgrade.
	f.applyAndWait("rkeConfig: {etcdSnapshotRestore: {name: before, generation: 2, restoreRKEConfig: kubernetesVersion}}, " + basic)
	f.expect("the version and the restores", []any{"v1.33.5+rke2r1", 2}, []any{f.rancher.State(f.cluster).Version, f.rancher.State(f.cluster).Operations})
	f.expectNoMoreWrites()
}
