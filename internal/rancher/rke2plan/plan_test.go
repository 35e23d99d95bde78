package rke2plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

func TestMerge(t *testing.T) {
	for name, c := range map[string]struct{ live, previous, desired, want string }{
		"others' keys stay":              {"{etcd: {a: 1}}", "{}", "{etcd: {b: 2}}", "{etcd: {a: 1, b: 2}}"},
		"a removed key takes its parent": {"{etcd: {s3: {a: 1}, b: 1}}", "{etcd: {s3: {a: 1}}}", "{}", "{etcd: {b: 1}}"},
		"a list is one value":            {"{list: [a, b]}", "{}", "{list: [b]}", "{list: [b]}"},
		"a zero is not sent":             {"{}", "{}", "{etcd: {disableSnapshots: false}, networking: {}}", "{}"},
		"a zero is enforced":             {"{etcd: {disableSnapshots: true}}", "{}", "{etcd: {disableSnapshots: false}}", "{}"},
		"a chart's zero is sent":         {"{}", "{}", "{chartValues: {a: {b: false, c: null}}}", "{chartValues: {a: {b: false, c: null}}}"},
		"a registry may be named config": {"{}", "{}", "{mirrors: {config: {}, labels: {}}}", "{mirrors: {config: {}, labels: {}}}"},
		"an empty map clears nothing":    {"{chartValues: {a: {b: 1}}}", "{}", "{chartValues: {a: {}}}", "{chartValues: {a: {b: 1}}}"},
		"nor does its removal":           {"{chartValues: {a: {b: 1}}}", "{chartValues: {a: {}}}", "{}", "{chartValues: {a: {b: 1}}}"},
		"a map becomes a scalar":         {"{chartValues: {a: {b: 1}}}", "{chartValues: {a: {b: 1}}}", "{chartValues: {a: 2}}", "{chartValues: {a: 2}}"},
		"a duration keeps its spelling":  {"{unhealthyNodeTimeout: 5m}", "{}", "{unhealthyNodeTimeout: 5m0s}", "{unhealthyNodeTimeout: 5m}"},
		"keys may hold / and ~":          {"{labels: {a/b~c: x, d: e}}", "{labels: {a/b~c: x}}", "{}", "{labels: {d: e}}"},
	} {
		t.Run(name, func(t *testing.T) {
			_, previous := merge(jsontree.Object{}, object(t, c.previous), nil, canonical)
			live := object(t, c.live)
			changed, _ := merge(live, object(t, c.desired), previous, canonical)
			if diff := cmp.Diff(object(t, c.want), live); diff != "" || (len(changed) > 0) != (c.live != c.want) {
				t.Errorf("Changed %v\n%s", changed, diff)
			}
		})
	}
}

func randomValue(random *rand.Rand, depth int) any {
	switch n := random.IntN(12); {
	case n < 6 && depth > 0:
		keys := []string{"a", "b", "chartValues", "machineGlobalConfig", "kube-apiserver-arg", "mirrors", "ignoreDaemonSets", "config"}
		value := jsontree.Object{}
		for range random.IntN(4) {
			value[keys[random.IntN(len(keys))]] = randomValue(random, depth-1)
		}
		return value
	case n < 7 && depth > 0:
		return []any{randomValue(random, depth-1)}
	}
	scalars := []any{nil, false, true, "", "x", json.Number("0"), json.Number("1"), []any{}}
	return scalars[random.IntN(len(scalars))]
}

// After any series of specs, one write gives what creating the last one would have given, and a second finds nothing to do.
func TestAnEditLeavesNoTraceOfEarlierSpecs(t *testing.T) {
	for seed := range uint64(1500) {
		random, m := rand.New(rand.NewPCG(seed, 0)), newModel(t)
		for range 3 {
			config, _ := randomValue(random, 4).(jsontree.Object)
			spec, _ := json.Marshal(jsontree.Object{"rkeConfig": config})
			d, fresh := desired(t, string(spec)), newModel(t)
			_, err := m.reconcile(d)
			again, errAgain := m.reconcile(d)
			if _, errFresh := fresh.reconcile(d); err != nil || errAgain != nil || errFresh != nil || again.HasWrites() {
				t.Fatalf("Seed %d, %s: %v %v %v, and then changes %v", seed, spec, err, errAgain, errFresh, again.Changes)
			}
			if diff := cmp.Diff(withoutWebhookEdits(fresh.cluster.Document)["spec"], withoutWebhookEdits(m.cluster.Document)["spec"]); diff != "" {
				t.Fatalf("Seed %d, %s (-created +edited):\n%s", seed, spec, diff)
			}
		}
	}
}

func FuzzPlan(f *testing.F) {
	f.Add(toJSON(f, goldenSpec), []byte(`{"metadata":{"name":"prod"},"spec":{"rkeConfig":{"machinePools":[{"name":"all","etcdRole":true}]}}}`))
	f.Add([]byte(`{"rkeConfig":{"etcdSnapshotRestore":{"generation":1,"name":"a","restoreRKEConfig":"all"}}}`), []byte(`{"spec":{"rkeConfig":{}}}`))
	f.Fuzz(func(t *testing.T, parameters, cluster []byte) {
		d, err := New(Input{Owner: testOwner, Namespace: DefaultNamespace, Name: "prod", Parameters: parameters})
		var live Live
		if err != nil || json.Unmarshal(cluster, &live.Cluster) != nil {
			return
		}
		d.Privileged(nil)
		d.IgnoredSettings(&rancher.Release{})
		live.Pools()
		if plan, _ := d.Plan(live, allPolicies); plan.Cluster != nil && jsontree.Get(plan.Cluster, "spec", "rkeConfig") == nil {
			t.Fatal("The cluster would lose its rkeConfig")
		}
	})
}

func TestUpgrades(t *testing.T) {
	const kdm = "fleet-default/prod: KDM release data is empty for "
	for _, c := range []struct{ applied, stored, message, wanted, want string }{
		{"v1.33.5+rke2r1", "v1.33.5+rke2r1", "", "v1.33.5+rke2r2", "written"},
		{"v1.33.5+rke2r1", "v1.33.5+rke2r1", "", "v1.34.0-rc1+rke2r1", "written"},
		{"v1.33.5+rke2r10", "v1.33.5+rke2r10", "", "v1.33.5+rke2r9", "no downgrades"},
		{"v1.33.5+k3s1", "v1.33.5+k3s1", "", "v2.0.0+k3s1", "must not skip"},
		{"v1.33.5+rke2r1", "v1.34.1+rke2r1", "", "v1.33.5+rke2r1", "no downgrades"},
		{"v1.33.5+rke2r1", "v1.34.1+rke2r1", "", "v1.34.2+rke2r1", "written"},
		{"v1.33.5+rke2r1", "v1.34.1+rke2r1", "", "v1.35.1+rke2r1", "waits until"},
		{"v1.33.5+rke2r1", "v1.43.5+rke2r1", kdm + "v1.43.5+rke2r1", "v1.33.5+rke2r1", "written"},
		{"v1.33.5+rke2r1", "v1.43.5+rke2r1", kdm + "v1.43.5+rke2r1", "v1.35.1+rke2r1", "must not skip"},
		{"", "v1.35.1+rke2r1", "", "v1.33.5+k3s1", "written"},
	} {
		m := newModel(t)
		if _, err := m.reconcile(desired(t, "kubernetesVersion: "+c.stored)); err != nil {
			t.Fatal(err)
		}
		d := desired(t, "kubernetesVersion: "+c.wanted)
		live := m.live(d)
		if live.ControlPlane.Status.AppliedSpec = nil; c.applied != "" {
			live.ControlPlane.Status.AppliedSpec = jsontree.Object{"kubernetesVersion": c.applied}
		}
		live.ControlPlane.Status.Conditions = rancher.Conditions{{Type: "Ready", Status: "Unknown", Message: c.message}}
		plan, err := d.Plan(live, allPolicies)
		got := fmt.Sprint(err, plan.Postponed)
		if plan.Version == c.wanted {
			got = "written"
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestASharedMachineConfigIsNotChanged(t *testing.T) {
	m := newModel(t)
	ref := rancher.MachineConfigRef{Kind: "AConfig", Name: "shared"}
	m.configs[ref] = stored[rancher.MachineConfig](t, object(t, "{size: small}"))
	m.cluster = stored[rancher.ProvisioningCluster](t, object(t, `spec: {rkeConfig: {machinePools: [
  {name: a, workerRole: true, machineConfigRef: {kind: AConfig, name: shared}}, {name: b, etcdRole: true, machineConfigRef: {kind: AConfig, name: shared}}]}}`))
	_, err := m.reconcile(desired(t, "machinePools: [{name: a, workerRole: true, machineConfig: {kind: AConfig, fields: {size: large}}}]"))
	if !strings.Contains(fmt.Sprint(err), "shares the machine config AConfig/shared with pool b") {
		t.Errorf("Got %v", err)
	}
}

const goldenSpec = `
kubernetesVersion: v1.33.5+rke2r1
labels: {example.org/team: a}
rkeConfig: {machineGlobalConfig: {cni: calico}, rotateCertificates: {generation: 2}}
machinePools:
- {name: all, etcdRole: true, controlPlaneRole: true, workerRole: true, machineConfig: {kind: Amazonec2Config, fields: {rootSize: 50, zone: a}}}`

// A later release must give a machine config the same name, and find the same digests, or it would replace machines.
func TestStoredFormats(t *testing.T) {
	m, d := newModel(t), desired(t, goldenSpec)
	plan, err := m.reconcile(d)
	if err != nil {
		t.Fatal(err)
	}
	config := m.configs[plan.Configs[0].Ref]
	goldentest.Check(t, "machine-config-name.v1.txt", config.Name)
	goldentest.Check(t, "values-digest.v1.txt", valuesDigest(rancher.MachinePool{}, config))
	m.cluster.Annotations[AnnotationApplied] = goldentest.Check(t, "cluster-record.v1.json", m.cluster.Annotations[AnnotationApplied])
	config.Annotations[AnnotationApplied] = goldentest.Check(t, "config-record.v1.json", config.Annotations[AnnotationApplied])
	if plan, err := m.reconcile(d); err != nil || plan.HasWrites() {
		t.Errorf("The stored records cause changes: %v %v", plan.Changes, err)
	}
	m.cluster.Annotations[AnnotationApplied] = `{"v":2}`
	if _, err := m.reconcile(d); !strings.Contains(fmt.Sprint(err), "from a newer provider") {
		t.Errorf("A later release's record gives %v", err)
	}
}
