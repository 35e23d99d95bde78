package rke2cluster

import (
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke2plan"
)

const server = "etcdRole: true, controlPlaneRole: true"

func TestEtcdShrinksOneMachineAtATime(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(pools(pool("a", 3, server), pool("b", 2, server), workers))
	f.control(func(c *provisioning.Controls) { c.HoldDrain = true })
	f.apply(pools(pool("a", 1, server), workers))
	f.waitForPools("a=2", "b=2", "work=2")
	f.WaitNotReady(kind, name, "WaitingForNodes", "etcd loses one machine at a time")
	f.expectPoolsToStay("a=2", "b=2", "work=2")
	f.control(func(c *provisioning.Controls) { c.HoldDrain = false })
	f.waitReady()
	f.expect("the pools", []string{"a=1", "work=2"}, f.pools())
	f.expect("the removals", 4, len(f.rancher.MachineRemovals(f.cluster)))
}

func TestARenamedEtcdPoolStaysUntilEverySuccessorIsReady(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(pools(pool("old", 3, server), workers))
	f.control(func(c *provisioning.Controls) { c.BootLimit["new"] = 2 })
	f.apply(pools(pool("new", 3, server), workers))
	f.WaitNotReady(kind, name, "WaitingForNodes", "pool old keeps 3 machines", "pool new has 2 of 3")
	f.expectPoolsToStay("old=3", "work=2", "new=3")
	f.control(func(c *provisioning.Controls) { delete(c.BootLimit, "new") })
	f.waitReady()
	for _, removal := range f.rancher.MachineRemovals(f.cluster) {
		if removal.Etcd < 3 {
			t.Errorf("A removal left fewer than 3 etcd machines: %+v", removal)
		}
	}
}

func TestOneWorkerGoesForEachSuccessor(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(pools(control, pool("old", 3, "workerRole: true, drainBeforeDelete: true")))
	f.control(func(c *provisioning.Controls) { c.BootLimit["new"] = 1 })
	f.apply(pools(control, pool("new", 3, "workerRole: true")))
	f.waitForPools("control=1", "old=2", "new=3")
	f.expectPoolsToStay("control=1", "old=2", "new=3")
	f.control(func(c *provisioning.Controls) { delete(c.BootLimit, "new") })
	f.waitReady()
	removals := f.rancher.MachineRemovals(f.cluster)
	f.expect("the removals", 3, len(removals))
	for _, removal := range removals {
		if removal.Workers < 3 || !removal.Drained {
			t.Errorf("A worker went undrained, or before its successor: %+v", removal)
		}
	}
}

func TestARenameThatGetsNoMachinesCanBeUndone(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.BootLimit["next"] = 0 })
	f.apply(pools(pool("next", 3, server+", workerRole: true")))
	f.waitForPools("control=1", "work=2", "next=3")
	time.Sleep(rke2plan.StableAfter)
	f.expectPoolsToStay("control=1", "work=2", "next=3")
	f.applyAndWait(basic)
	f.expect("the pools and removals", []any{[]string{"control=1", "work=2"}, 0}, []any{f.pools(), len(f.rancher.MachineRemovals(f.cluster))})
}

func TestEtcdDoesNotShrinkDuringAnUpgrade(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(pools(pool("control", 3, server), workers))
	f.control(func(c *provisioning.Controls) { c.HoldPlanner = true })
	f.apply(strings.Replace(pools(pool("control", 2, server), workers), "v1.33.5", "v1.34.1", 1))
	f.WaitNotReady(kind, name, "ClusterNotActive", "until the control plane is ready and has the current settings")
	f.expectPoolsToStay("control=3", "work=2")
	f.control(func(c *provisioning.Controls) { c.HoldPlanner = false })
	f.waitReady()
	f.expect("the pools", []string{"control=2", "work=2"}, f.pools())
}

func TestADeadEtcdMachineCanBeReplaced(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(pools(pool("old", 3, server), workers))
	f.control(func(c *provisioning.Controls) { c.Down["old"] = 1 })
	f.WaitNotReady(kind, name, "", "waiting for probes")
	f.applyAndWait(pools(pool("new", 3, server), workers))
	f.expect("the pools", []string{"work=2", "new=3"}, f.pools())
}

// Cluster API takes a node that does not answer for healthy, and would delete the oldest machine.
func TestAPoolWithADeadNodeDoesNotLoseItsWorkingOnes(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(pools(pool("control", 3, server), workers))
	f.control(func(c *provisioning.Controls) { c.Down["control"], c.Down["work"] = 1, 1 })
	f.WaitNotReady(kind, name, "", "pool control has 2 of 3", "pool work has 1 of 2")
	f.apply(pools(pool("control", 2, server), pool("work", 1, "workerRole: true")))
	f.WaitNotReady(kind, name, "WaitingForNodes", "delete that machine in Rancher")
	time.Sleep(rke2plan.StableAfter)
	f.expectPoolsToStay("control=3", "work=2")
	f.control(func(c *provisioning.Controls) { clear(c.Down) })
	f.waitReady()
	f.expect("the pools", []string{"control=2", "work=1"}, f.pools())
}

func TestAPoolComesBackFromAQuantityThatItCannotReach(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.BootLimit["control"], c.BootLimit["work"] = 1, 2 })
	f.apply(pools(pool("control", 3, server), pool("work", 9, "workerRole: true")))
	f.WaitNotReady(kind, name, "", "pool control has 1 of 3", "pool work has 2 of 9")
	f.applyAndWait(basic)
	f.expect("the removals", 0, len(f.rancher.MachineRemovals(f.cluster)))
}

func TestAnotherClustersMachinesAreNoSuccessors(t *testing.T) {
	f := newFixture(t, standin.Admin)
	f.applyAndWait(basic)
	f.local.Applyf(`{apiVersion: cluster.x-k8s.io/v1beta2, kind: MachineDeployment, metadata: {name: %[1]s-eu-work}, spec: {clusterName: %[1]s-eu, replicas: 2}}`, f.cluster)
	f.apply(pools(control, pool("eu-work", 2, "workerRole: true")))
	f.WaitNotSynced(kind, name, "InvalidMachinePools", "a pool of the cluster "+f.cluster+"-eu")
	f.expect("the pools", []string{"control=1", "work=2"}, f.pools())
}

func TestHarmfulEditsAreRefusedWhole(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	before := f.writes()
	withVersion := func(v string) string { return strings.Replace(basic, "v1.33.5+rke2r1", v, 1) }
	for _, c := range []struct{ spec, reason, message string }{
		{pools(workers), "InvalidMachinePools", "the last etcd machine"},
		{pools(pool("control", 0, server), workers), "InvalidMachinePools", "the last etcd machine"},
		{pools(pool("db", 1, "etcdRole: true"), workers), "InvalidMachinePools", "the last control-plane machine"},
		{pools(control), "InvalidMachinePools", "the last worker machine"},
		{version, "InvalidMachinePools", "the last etcd machine"},
		{pools(control, pool("work", 2, "workerRole: true, autoscalingMinSize: 0, autoscalingMaxSize: 3")), "InvalidMachinePools", "an autoscaler could remove the last worker"},
		{pools(pool("control", 1, server+", rollingUpdate: {maxSurge: 0}"), workers), "InvalidMachinePools", "could remove the last etcd machine"},
		{pools(pool("control", 3, server+", rollingUpdate: {maxSurge: 100%}"), workers), "InvalidMachinePools", "several etcd machines at once"},
		{pools(control, pool("work", 2, "workerRole: true, etcdRole: true")), "InvalidMachinePools", "roles cannot change from (worker) to (etcd, worker)"},
		{pools(control, pool("work", 2, `workerRole: true, labels: {rke.cattle.io/etcd-role: "true"}`)), "InvalidMachinePools", "rke.cattle.io/etcd-role"},
		{pools(control, strings.Replace(workers, "Amazonec2", "Azure", 1)), "InvalidMachinePools", "from the kind Amazonec2Config to AzureConfig"},
		{withVersion("v1.32.9+rke2r1"), "InvalidRKEConfig", "no downgrades"},
		{withVersion("v1.33.4+rke2r1"), "InvalidRKEConfig", "no downgrades"},
		{withVersion("v1.35.1+rke2r1"), "InvalidRKEConfig", "must not skip a minor version"},
		{withVersion("v1.34.1+k3s1"), "InvalidRKEConfig", "between RKE2 and K3s"},
		{withVersion("v1.34.99+rke2r1"), "InvalidRKEConfig", "no Kubernetes version v1.34.99+rke2r1"},
	} {
		f.apply("labels: {with: it}, " + c.spec)
		f.WaitNotSynced(kind, name, c.reason, c.message)
	}
	f.expect("the writes", before, f.writes())
	f.applyAndWait(basic)
}

func TestASecondUpgradeWaitsForTheFirst(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.HoldPlanner = true })
	f.apply(strings.Replace(basic, "v1.33.5", "v1.34.1", 1))
	f.local.WaitField(clusterKind, f.cluster, "spec.kubernetesVersion", "v1.34.1+rke2r1")
	f.apply(strings.Replace(basic, "v1.33.5", "v1.35.1", 1))
	f.WaitNotReady(kind, name, "ClusterNotActive", "waits until every machine runs v1.34.1+rke2r1")
	f.expectNoMoreWrites()
	f.control(func(c *provisioning.Controls) { c.HoldPlanner = false })
	f.expect("the version", "v1.35.1+rke2r1", f.waitReady().Str("status.atProvider.kubernetesVersion"))
}

func TestAReplacementThatDeletesFirstWaitsForOtherMachines(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.BootLimit["more"] = 0 })
	deletesFirst := strings.Replace(pool("control", 1, server+", rollingUpdate: {maxSurge: 0, maxUnavailable: 1}"), "m5.large", "m6i.large", 1)
	f.apply(pools(deletesFirst, workers, pool("more", 2, server)))
	f.WaitNotReady(kind, name, "", "once enough other etcd machines are ready")
	f.expectNoMoreWrites()
	f.expect("writes to machine configs", []string(nil), f.writes("PUT", "amazonec2configs"))
	f.control(func(c *provisioning.Controls) { clear(c.BootLimit) })
	f.waitReady()
	f.expectMachines("control", "instanceType", "m6i.large")
}

func TestAMachineConfigThatGetsNoMachinesCanBeReverted(t *testing.T) {
	f := newFixture(t, standin.Standard)
	good := pools(pool("control", 3, server+", rollingUpdate: {maxSurge: 0, maxUnavailable: 1}"), workers)
	f.applyAndWait(good)
	f.control(func(c *provisioning.Controls) { c.BootLimit["control"] = 2 })
	f.apply(strings.Replace(good, "m5.large", "typo", 1))
	f.WaitNotReady(kind, name, "", "1 of 3 are up to date, and 2 are ready")
	f.apply(good)
	f.waitUntil("the machine config is reverted", func() bool { return f.machineConfig("control").Str("instanceType") == "m5.large" })
	f.control(func(c *provisioning.Controls) { clear(c.BootLimit) })
	f.waitReady()
	f.expectMachines("control", "instanceType", "m5.large")
}

func TestEtcdIsNotReplacedWhileItShrinksOrIsUpgraded(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(pools(pool("control", 4, server), workers))
	edit := strings.Replace(pools(pool("control", 3, server+", rollingUpdate: {maxSurge: 0}"), workers), "m5.large", "m6i.large", 1)
	time.Sleep(rke2plan.StableAfter)
	f.control(func(c *provisioning.Controls) { c.HoldDrain = true })
	f.apply(edit)
	f.WaitNotReady(kind, name, "", "pool control still has 4 machines", "are replaced once")
	f.control(func(c *provisioning.Controls) { c.HoldPlanner = true })
	// Another pool that waits for machines must not turn the guard off.
	f.control(func(c *provisioning.Controls) { c.BootLimit["work"] = 2 })
	f.apply(strings.NewReplacer("v1.33.5", "v1.34.1", "quantity: 2", "quantity: 3").Replace(edit))
	f.local.WaitField(clusterKind, f.cluster, "spec.kubernetesVersion", "v1.34.1+rke2r1")
	f.control(func(c *provisioning.Controls) { c.HoldDrain = false })
	f.WaitNotReady(kind, name, "", "once Rancher has applied the version")
	f.expect("writes to machine configs", []string(nil), f.writes("PUT", "amazonec2configs"))
	f.control(func(c *provisioning.Controls) { c.HoldPlanner, c.BootLimit["work"] = false, 3 })
	f.waitReady()
	f.expectMachines("control", "instanceType", "m6i.large")
}

func TestACustomClusterKeepsItsCommandWithAPoolAndCanLoseThatPool(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.control(func(c *provisioning.Controls) { c.Joined = true })
	f.applyAndWait(version)
	command := f.WaitSecret(secret, "nodeCommand")
	f.applyAndWait(pools(workers))
	f.control(func(c *provisioning.Controls) { c.BootLimit["work"] = 2 })
	f.apply(pools(pool("work", 9, "workerRole: true")))
	f.WaitNotReady(kind, name, "", "pool work has 2 of 9")
	f.applyAndWait(pools(workers))
	f.expect("the command", command, f.Secret(secret)["nodeCommand"])
	f.applyAndWait(version)
	f.expect("the pools", []string(nil), f.pools())
}

func TestEtcdPoolsAreReplacedOneAfterAnother(t *testing.T) {
	f := newFixture(t, standin.Standard)
	spec := pools(pool("a", 1, server), pool("b", 1, server), pool("c", 1, server), workers)
	f.applyAndWait(spec)
	f.applyAndWait(strings.Replace(spec, "m5.large", "m6i.large", 3))
	// The fixture fails the test if two of the removals overlapped.
	f.expect("the removals", 3, len(f.rancher.MachineRemovals(f.cluster)))
}
