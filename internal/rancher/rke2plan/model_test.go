package rke2plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const testOwner = "v1:default/RKE2Cluster/team/prod"

var allPolicies = Policies{Create: true, Update: true, Delete: true}

func toJSON(t testing.TB, text string) []byte {
	t.Helper()
	data, err := yaml.YAMLToJSON([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func object(t testing.TB, text string) jsontree.Object {
	t.Helper()
	decoded, err := jsontree.Decode(toJSON(t, text))
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func desired(t testing.TB, parameters string) *Desired {
	t.Helper()
	d, err := New(Input{Owner: testOwner, Namespace: DefaultNamespace, Name: "prod", Parameters: toJSON(t, parameters)})
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// stored returns a document as a client reads it back.
func stored[T any](t testing.TB, document jsontree.Object) *T {
	t.Helper()
	var typed T
	data, err := json.Marshal(document)
	if err == nil {
		err = json.Unmarshal(data, &typed)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &typed
}

// A model is a Rancher whose controllers each act at random moments, and whose counts lag behind its machines.
type model struct {
	t       testing.TB
	cluster *rancher.ProvisioningCluster
	configs map[rancher.MachineConfigRef]*rancher.MachineConfig
	pools   map[string]*modelPool
	timers  ReadyTimers
	now     time.Time
	// removals counts the working machines that were deleted.
	removals int
}

type modelPool struct {
	rancher.MachinePool
	deployment               rancher.MachineDeployment
	booting, ready, deleting int
	// down counts nodes that do not answer. Only tables set it.
	down int
	// drainsAsReady counts the machines that are being deleted and still count as ready, as in v1beta1.
	drainsAsReady int
}

func newModel(t testing.TB) *model {
	return &model{t: t, configs: map[rancher.MachineConfigRef]*rancher.MachineConfig{}, pools: map[string]*modelPool{}, now: time.Unix(0, 0)}
}

func (m *model) live(d *Desired) Live {
	live := Live{Cluster: m.cluster, Deployments: map[string]*rancher.MachineDeployment{}, Configs: map[string]*rancher.MachineConfig{}}
	for pool, ref := range d.ConfigRefs(m.cluster) {
		live.Configs[pool] = m.configs[ref]
	}
	for name, pool := range m.pools {
		live.Deployments[name] = new(pool.deployment)
		for i := range pool.ready + pool.drainsAsReady + pool.down {
			live.Nodes = append(live.Nodes, rancher.Node{Roles: rancher.Roles{Etcd: pool.EtcdRole, ControlPlane: pool.ControlPlaneRole, Worker: pool.WorkerRole},
				Conditions: rancher.Conditions{{Type: "Ready", Status: map[bool]string{true: "True"}[i >= pool.down]}}})
		}
	}
	if m.cluster != nil {
		spec := controlPlaneSpec(m.cluster.Document)
		live.ControlPlane = &rancher.ControlPlane{Spec: spec}
		live.ControlPlane.Status.AppliedSpec = spec
		live.ControlPlane.Status.Conditions = rancher.Conditions{{Type: "Ready", Status: "True"}, {Type: "Reconciled", Status: "True"}}
	}
	live.Stable = m.timers.Observe(live, m.now)
	return live
}

// reconcile makes a plan's writes.
func (m *model) reconcile(d *Desired) (Plan, error) {
	plan, err := d.Plan(m.live(d), allPolicies)
	for _, write := range plan.Configs {
		m.configs[write.Ref] = stored[rancher.MachineConfig](m.t, write.Document)
	}
	if plan.Cluster != nil {
		m.cluster = stored[rancher.ProvisioningCluster](m.t, plan.Cluster)
	}
	return plan, err
}

// advance takes each step with a probability, and fails the test if a machine goes that the cluster needs.
func (m *model) advance(random *rand.Rand, probability float64) {
	happens := func() bool { return random.Float64() < probability }
	m.now = m.now.Add(time.Duration(random.IntN(8)) * time.Second)
	if happens() {
		m.generate()
	}
	for _, name := range slices.Sorted(maps.Keys(m.pools)) {
		pool := m.pools[name]
		if happens() {
			m.scale(pool)
		}
		if pool.booting > 0 && happens() {
			pool.booting, pool.ready = pool.booting-1, pool.ready+1
		}
		if pool.deleting > 0 && happens() {
			pool.deleting, pool.drainsAsReady = pool.deleting-1, max(pool.drainsAsReady-1, 0)
		}
		if status := &pool.deployment.Status; happens() {
			m.scale(pool)
			status.ObservedGeneration, status.Ready = pool.deployment.Generation, pool.ready+pool.drainsAsReady
			status.Replicas = pool.booting + pool.ready + pool.deleting
			status.Updated = status.Replicas
		}
	}
}

func (m *model) generate() {
	listed := m.cluster.MachinePools()
	for _, pool := range listed {
		if m.pools[pool.Name] == nil {
			m.pools[pool.Name] = &modelPool{MachinePool: pool}
		}
		if deployment := &m.pools[pool.Name].deployment; deployment.Spec.Replicas != int(*pool.Quantity) {
			deployment.Spec.Replicas, deployment.Generation = int(*pool.Quantity), deployment.Generation+1
		}
	}
	for _, name := range slices.Sorted(maps.Keys(m.pools)) {
		if !slices.ContainsFunc(listed, func(p rancher.MachinePool) bool { return p.Name == name }) {
			m.pools[name].deployment.Spec.Replicas = 0
			m.scale(m.pools[name])
			delete(m.pools, name)
		}
	}
}

func (m *model) scale(pool *modelPool) {
	for pool.booting+pool.ready > pool.deployment.Spec.Replicas {
		if pool.booting > 0 {
			pool.booting, pool.deleting = pool.booting-1, pool.deleting+1
			continue
		}
		if pool.EtcdRole && m.count(etcd, func(p *modelPool) int { return p.drainsAsReady }) > 0 {
			m.t.Fatalf("Pool %s loses an etcd machine while another is leaving: %s", pool.Name, m)
		}
		pool.ready, pool.deleting, pool.drainsAsReady, m.removals = pool.ready-1, pool.deleting+1, pool.drainsAsReady+1, m.removals+1
		for _, r := range roles {
			if r.of(pool.MachinePool) && m.count(r, func(p *modelPool) int { return p.ready }) == 0 {
				m.t.Fatalf("Pool %s loses the last %s machine: %s", pool.Name, r.name, m)
			}
		}
	}
	pool.booting += max(pool.deployment.Spec.Replicas-pool.booting-pool.ready-pool.deleting, 0)
}

func (m *model) count(r role, count func(*modelPool) int) (total int) {
	for _, pool := range m.pools {
		if r.of(pool.MachinePool) {
			total += count(pool)
		}
	}
	return total
}

// settle reconciles until the cluster is ready and nothing is left to do.
func (m *model) settle(d *Desired, random *rand.Rand) {
	m.t.Helper()
	var plan Plan
	for range 500 {
		var err error
		if plan, err = m.reconcile(d); err != nil {
			m.t.Fatal(err)
		}
		if _, waits := m.live(d).Pools(); !plan.HasWrites() && len(plan.Postponed)+len(waits) == 0 {
			return
		}
		m.advance(random, 0.7)
	}
	m.t.Fatalf("The cluster does not settle: %v %v %s", plan.Changes, plan.Postponed, m)
}

func (m *model) String() (text string) {
	for _, name := range slices.Sorted(maps.Keys(m.pools)) {
		p := m.pools[name]
		text += fmt.Sprintf("[%s wants %d: %d booting, %d ready, %d deleting] ", name, p.deployment.Spec.Replicas, p.booting, p.ready, p.deleting)
	}
	return text
}
