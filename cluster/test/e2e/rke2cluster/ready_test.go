package rke2cluster

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

// expectNotReadyThoughRancherSaysSo fails unless the resource stays unready while the cluster's own status is current and Ready.
func (f *fixture) expectNotReadyThoughRancherSaysSo(message string) {
	f.t.Helper()
	f.WaitNotReady(kind, name, "", message)
	f.waitUntil("Rancher's status is current", func() bool { o := f.stored(); return o.Int("status.observedGeneration") == o.GetGeneration() })
	framework.Consistently(f.t, time.Second, func() error {
		if f.Reconcile(kind, name).Ready() {
			return errors.New("the resource is Ready")
		}
		if f.stored().Condition("Ready").Status != "True" {
			return errors.New("Rancher's own status is not stale, so the test shows nothing")
		}
		return nil
	})
}

func TestReadyWaitsForEachOfRanchersControllers(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	setting, labelled := "rkeConfig: {etcd: {snapshotRetention: 9}}, ", pool("work", 2, "workerRole: true, labels: {a: b}")
	for _, c := range []struct {
		spec, message string
		hold          func(*provisioning.Controls) *bool
	}{
		{setting + basic, "yet to take up the last change", func(c *provisioning.Controls) *bool { return &c.HoldGeneration }},
		{basic, "yet to take up the last change", func(c *provisioning.Controls) *bool { return &c.HoldGeneration }},
		{setting + basic, "yet to take up the last change", func(c *provisioning.Controls) *bool { return &c.HoldPlanner }},
		{setting + pools(control, labelled), "yet to take up the last change", func(c *provisioning.Controls) *bool { return &c.HoldGeneration }},
		{setting + pools(control, pool("work", 3, "workerRole: true")), "pool work waits", func(c *provisioning.Controls) *bool { return &c.HoldDeployments }},
	} {
		f.control(func(controls *provisioning.Controls) { *c.hold(controls) = true })
		f.apply(c.spec)
		f.expectNotReadyThoughRancherSaysSo(c.message)
		f.control(func(controls *provisioning.Controls) { *c.hold(controls) = false })
		f.waitReady()
	}
	f.control(func(c *provisioning.Controls) { c.BootLimit["work"] = 3 })
	f.apply(setting + pools(control, pool("work", 4, "workerRole: true")))
	f.expectNotReadyThoughRancherSaysSo("pool work has 3 of 4 machines ready")
}

func TestReadyEndsWhenAMachineFails(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.Down["work"] = 1 })
	f.WaitNotReady(kind, name, "WaitingForNodes", "pool work has 1 of 2 machines ready", "waiting for probes: kubelet")
	f.expect("Rancher's status.ready", "true", f.stored().Str("status.ready"))
	f.control(func(c *provisioning.Controls) { c.Down["work"] = 0 })
	f.waitReady()
}

func (f *fixture) expectMachines(poolName, field string, want any) {
	f.t.Helper()
	for _, values := range f.rancher.State(f.cluster).Machines[poolName] {
		f.expect(field+" of a machine of pool "+poolName, want, values[field])
	}
}

// The change raises no generation, and the provider is killed before it hears that the write has succeeded.
func TestAChangedMachineConfigIsNotReadyUntilItsMachinesAreReplaced(t *testing.T) {
	f := newFixture(t, standin.Standard)
	provider := f.OwnProvider()
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.HoldGeneration = true })
	crash := f.proxy.Inject(faultproxy.Match{Method: http.MethodPut, Path: "/amazonec2configs/", Times: 1}, faultproxy.After(func(*http.Request) { provider.Kill() }))
	f.apply(pools(control, strings.Replace(workers, "m5.large", "m5.xlarge, rootSize: 100, openPort: [80]", 1)))
	framework.WaitHits(t, framework.Timeout, crash, 1)
	f.waitUntil("the config is written", func() bool { return f.machineConfig("work").Str("rootSize") == "100" })
	provider.Restart()
	f.WaitEvent(kind, name, "ReplacingMachines", "pool work", "instanceType, openPort, rootSize")
	f.expectNotReadyThoughRancherSaysSo("pool work waits")
	f.control(func(c *provisioning.Controls) { c.HoldGeneration = false })
	f.waitReady()
	f.expectMachines("work", "instanceType", "m5.xlarge")
	f.expectMachines("control", "instanceType", "m5.large")
	f.expect("the writes", 1, len(f.writes("PUT")))
}

func TestAChangeThatIsUndoneBeforeRancherSeesItIsReady(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.HoldGeneration = true })
	f.apply(pools(control, strings.Replace(workers, "m5.large", "m5.xlarge", 1)))
	f.WaitEvent(kind, name, "ReplacingMachines")
	f.applyAndWait(basic)
	f.control(func(c *provisioning.Controls) { c.HoldGeneration = false })
	time.Sleep(2 * time.Second)
	f.expect("the removals", 0, len(f.rancher.MachineRemovals(f.cluster)))
}

func TestEditsThatChangeNoValueReplaceNothing(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	// The driver's defaults, spelt out and then left out again.
	f.applyAndWait(pools(control, strings.Replace(workers, "m5.large", `m5.large, rootSize: 16, monitoring: false, ami: ""`, 1)))
	f.applyAndWait(basic)
	// A field that the driver has gained since the pool was made.
	o := f.applyAndWait(pools(control, strings.Replace(workers, "m5.large", "m5.large, volumeType: gp3", 1)))
	framework.Check(t, framework.Contains(o.Condition("Ready").Message, "Rancher ignores volumeType of pool work"))
	f.expectNoEvent("ReplacingMachines")
	f.expect("the removals", 0, len(f.rancher.MachineRemovals(f.cluster)))
}
