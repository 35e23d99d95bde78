package rke1plan

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// A fakeCluster stores each pool step at once. Its nodes change only when provisionNodes is called.
type fakeCluster struct {
	t       *testing.T
	pools   []rancher.NodePool
	nodes   []rancher.Node
	applied []rancher.AppliedNode
}

func newFakeCluster(t *testing.T, specs string) *fakeCluster {
	t.Helper()
	c := &fakeCluster{t: t}
	c.converge(specs)
	return c
}

func (c *fakeCluster) planner(text string) (*PoolPlanner, error) {
	c.t.Helper()
	var specs []PoolSpec
	if err := yaml.UnmarshalStrict([]byte(text), &specs); err != nil {
		c.t.Fatal(err)
	}
	// Most tests do not care about the template. The pool named bare has none.
	for i, spec := range specs {
		if spec.ID == "" && spec.Name != "bare" && spec.NodeTemplateName == "" && spec.NodeTemplateID == "" {
			specs[i].NodeTemplateName = "medium"
		}
	}
	return NewPoolPlanner(PoolInput{
		Owner: "us", Cluster: rancher.Object{ID: "c", Name: "prod"},
		Specs: specs, Live: slices.Clone(c.pools), Nodes: c.nodes, AppliedNodes: c.applied,
	})
}

func (c *fakeCluster) plan(specs string) (PoolPlan, error) {
	c.t.Helper()
	planner, err := c.planner(specs)
	if err != nil {
		return PoolPlan{}, err
	}
	templateIDs := map[string]string{}
	for _, lookup := range planner.TemplateLookups() {
		templateIDs[lookup.Pool] = "nt"
	}
	return planner.Plan(templateIDs)
}

func (c *fakeCluster) mustPlan(specs string) PoolPlan {
	c.t.Helper()
	plan, err := c.plan(specs)
	if err != nil {
		c.t.Fatal(err)
	}
	return plan
}

// step applies the steps of one plan, and describes each as "<action> <pool>=<quantity>".
func (c *fakeCluster) step(specs string) []string {
	c.t.Helper()
	var taken []string
	for _, s := range c.mustPlan(specs).Steps {
		s.Pool.ID, s.Pool.ClusterID = "c:"+s.Pool.Name, "c"
		c.pools = slices.DeleteFunc(c.pools, func(p rancher.NodePool) bool { return p.ID == s.Pool.ID })
		if s.Action != DeletePool {
			c.pools = append(c.pools, s.Pool)
		}
		taken = append(taken, fmt.Sprintf("%s %s=%d", s.Action, s.Name, s.Pool.Quantity))
	}
	return taken
}

// provisionNodes gives each pool as many active nodes as it asks for.
func (c *fakeCluster) provisionNodes() {
	c.nodes = nodesOf("", c.nodes)
	for _, p := range c.pools {
		for i := range p.Quantity {
			c.nodes = append(c.nodes, rancher.Node{
				Object: rancher.Object{State: "active"}, Roles: p.Roles, NodePoolID: p.ID, Hostname: fmt.Sprint(p.HostnamePrefix, i+1),
			})
		}
	}
}

// converge plans and applies until nothing is left to do, and returns the steps of each reconcile.
func (c *fakeCluster) converge(specs string) []string {
	c.t.Helper()
	var reconciles []string
	for taken := c.step(specs); len(taken) > 0; taken = c.step(specs) {
		if reconciles = append(reconciles, strings.Join(taken, ", ")); len(reconciles) > 30 {
			c.t.Fatalf("no end to %q", reconciles)
		}
		c.provisionNodes()
	}
	return reconciles
}

const (
	control = `{name: cp, etcd: true, controlPlane: true, quantity: 3}`
	workers = `{name: w, worker: true, quantity: 2}`
	both    = `[` + control + `,` + workers + `]`
)

func TestTheOrderOfSteps(t *testing.T) {
	for name, tc := range map[string]struct {
		specs string
		want  []string
	}{
		"at rest":            {both, nil},
		"to zero":            {`[` + control + `, {name: w, worker: true, quantity: 0}]`, []string{"update w=0"}},
		"emptied, then gone": {`[` + control + `]`, []string{"empty w=0", "delete w=0"}},
		"etcd one at a time": {`[{name: cp, etcd: true, controlPlane: true, quantity: 1},` + workers + `]`, []string{"update cp=2", "update cp=1"}},
		"workers replaced":   {`[` + control + `, {name: x, worker: true}]`, []string{"create x=1", "empty w=0", "delete w=0"}},
		"control replaced": {
			`[{name: next, etcd: true, controlPlane: true, quantity: 3},` + workers + `]`,
			[]string{"create next=3", "empty cp=2", "empty cp=1", "empty cp=0", "delete cp=0"},
		},
		"etcd moves from a pool that shrinks": {
			`[{name: cp, controlPlane: true, quantity: 1}, {name: db, etcd: true},` + workers + `]`,
			[]string{"create db=1", "update cp=2", "update cp=1", "update cp=1"},
		},
		"etcd moves": {
			`[{name: cp, controlPlane: true, quantity: 3}, {name: db, etcd: true},` + workers + `]`, []string{"create db=1", "update cp=3"},
		},
	} {
		if diff := cmp.Diff(tc.want, newFakeCluster(t, both).converge(tc.specs)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestTheNextStepWaitsForTheNodes(t *testing.T) {
	for _, specs := range []string{
		`[{name: next, etcd: true, controlPlane: true},` + workers + `]`,
		`[{name: cp, etcd: true, controlPlane: true, quantity: 1},` + workers + `]`,
		`[` + control + `]`,
	} {
		c := newFakeCluster(t, both)
		if first, second := c.step(specs), c.step(specs); len(first) != 1 || second != nil {
			t.Errorf("%s: took %q and then %q", specs, first, second)
		}
	}
}

func TestTheOnlyWorkingEtcdNodeIsKept(t *testing.T) {
	c := newFakeCluster(t, both)
	c.nodes[0].State, c.nodes[1].State = "unavailable", "unavailable"
	if taken := c.step(`[{name: cp, etcd: true, controlPlane: true, quantity: 2},` + workers + `]`); taken != nil {
		t.Errorf("took %q", taken)
	}
}

func TestUnavailableEtcdNodesStayUntilNewOnesAreActive(t *testing.T) {
	c := newFakeCluster(t, both)
	for i := range c.nodes {
		c.nodes[i].State = "unavailable"
	}
	taken := c.step(`[{name: next, etcd: true, controlPlane: true},` + workers + `]`)
	if diff := cmp.Diff([]string{"create next=1"}, taken); diff != "" {
		t.Error(diff)
	}
}

func TestEtcdKeepsItsQuorum(t *testing.T) {
	for down, want := range map[string][]string{"prod-cp-1": nil, "prod-cp-2": nil, "prod-cp-3": {"update cp=2"}} {
		c := newFakeCluster(t, both)
		c.nodes[slices.IndexFunc(c.nodes, func(n rancher.Node) bool { return n.Hostname == down })].State = "unavailable"
		if diff := cmp.Diff(want, c.step(`[{name: cp, etcd: true, controlPlane: true, quantity: 2},`+workers+`]`)); diff != "" {
			t.Errorf("with %s down (-want +got):\n%s", down, diff)
		}
	}
}

func TestANewRoleCountsOnceRKEHasSetItUp(t *testing.T) {
	const promoted = `[{name: w, etcd: true, controlPlane: true, worker: true}]`
	c := newFakeCluster(t, `[{name: cp, etcd: true, controlPlane: true}, {name: w, worker: true}]`)
	c.step(promoted)
	c.provisionNodes()
	for applied, want := range map[string]int{`"worker"`: 0, `"etcd", "worker"`: 0, `"controlplane", "worker"`: 0, `"etcd", "controlplane", "worker"`: 1} {
		var cluster rancher.Cluster
		response := `{"appliedSpec": {"rancherKubernetesEngineConfig": {"nodes": [{"hostnameOverride": "prod-w-1", "role": [` + applied + `]}]}}}`
		if err := json.Unmarshal([]byte(response), &cluster); err != nil {
			t.Fatal(err)
		}
		c.applied = cluster.Applied.Config.Nodes
		if steps := c.mustPlan(promoted).Steps; len(steps) != want {
			t.Errorf("with %s applied, the steps are %v", applied, steps)
		}
	}
}

func TestRefusedPools(t *testing.T) {
	for specs, want := range map[string]string{
		`[]`: "last etcd node",
		`[{name: cp, etcd: true, controlPlane: true, quantity: 0}]`:             "last etcd node",
		`[{name: cp, etcd: true, quantity: 3}]`:                                 "last control-plane node",
		`[` + control + `, {name: x}]`:                                          "pool x has no role",
		`[` + control + `, {name: bare, worker: true}]`:                         "pool bare has no node template",
		`[` + control + `, {name: x, worker: true, hostnamePrefix: Prod-cp-}]`:  "share the hostname prefix",
		`[` + control + `, {name: x, worker: true, hostnamePrefix: prod-cp-5}]`: "share the hostname prefix",
		`[` + control + `, {name: x, id: np-none}]`:                             "not among the cluster's pools",
		`[` + control + `, {name: x, id: "c:cp"}]`:                              "both stand for",
	} {
		if _, err := newFakeCluster(t, both).plan(specs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", specs, err, want)
		}
	}
}

func TestOnlyWhatWasSetIsReset(t *testing.T) {
	theirs := rancher.NodePool{ClusterID: "c", Object: rancher.Object{ID: "c:np-1", Name: "np-1", Labels: map[string]string{"theirs": "1"}}}
	theirs.PoolSettings = rancher.PoolSettings{Roles: rancher.Roles{Worker: true}, HostnamePrefix: "old", NodeTemplateID: "their-nt", Quantity: 4}
	c := &fakeCluster{t: t, pools: []rancher.NodePool{theirs}}
	if taken := c.converge(`[]`); taken != nil {
		t.Fatalf("a pool that was never listed got %q", taken)
	}
	c.converge(`[{name: w, id: np-1, labels: {ours: x}, deleteNotReadyAfterSecs: 60, nodeTaints: [{key: k, effect: NoSchedule}]}]`)
	if got := c.pools[0]; got.Labels["ours"] != "x" || got.DeleteNotReadyAfterSecs != 60 || len(got.NodeTaints) != 1 {
		t.Fatalf("the fields were not set: %+v", got)
	}
	c.converge(`[{name: w, id: np-1}]`)
	c.pools[0].Annotations = nil
	if diff := cmp.Diff(theirs, c.pools[0]); diff != "" {
		t.Error(diff)
	}
}

func TestOnlyNewTemplatesAreLookedUp(t *testing.T) {
	for name, tc := range map[string]struct {
		pool string
		want []TemplateLookup
	}{
		"the name that was resolved before": {`{name: w, nodeTemplateName: medium}`, nil},
		"the ID that the pool has":          {`{name: w, nodeTemplateID: nt}`, nil},
		"no template":                       {`{name: w, id: w}`, nil},
		"another name":                      {`{name: w, nodeTemplateName: large}`, []TemplateLookup{{Pool: "w", Name: "large"}}},
		"another ID":                        {`{name: w, nodeTemplateID: other}`, []TemplateLookup{{Pool: "w", ID: "other"}}},
		"a new pool":                        {`{name: x, nodeTemplateName: medium}`, []TemplateLookup{{Pool: "x", Name: "medium"}}},
	} {
		planner, err := newFakeCluster(t, both).planner(`[` + control + `,` + tc.pool + `]`)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(tc.want, planner.TemplateLookups()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestPoolsThatAreNotReady(t *testing.T) {
	for specs, want := range map[string][]string{
		both:                nil,
		`[` + control + `]`: {"pool w is being removed (nodes left: 2)"},
		`[` + control + `, {name: w, worker: true, quantity: 3}]`: {"pool w has 2 of 3 nodes active"},
		`[` + control + `, {name: w, worker: true, quantity: 1}]`: {"pool w is going from 2 nodes to 1"},
		`[` + control + `, {name: w, controlPlane: true}]`:        {"pool w has 0 of 2 nodes active"},
	} {
		c := newFakeCluster(t, both)
		// An unmanaged pool without its node must not count.
		c.pools = append(c.pools, rancher.NodePool{Object: rancher.Object{ID: "c:theirs", Name: "theirs"}, PoolSettings: rancher.PoolSettings{Quantity: 1}})
		if diff := cmp.Diff(want, c.mustPlan(specs).Status.NotReady); diff != "" {
			t.Errorf("%s (-want +got):\n%s", specs, diff)
		}
	}
}

func TestObservePoolsIgnoresTheSpec(t *testing.T) {
	c := newFakeCluster(t, `[`+workers+`]`)
	c.nodes[0].State, c.nodes[1].NodeTemplateID = "provisioning", "earlier"
	want := PoolsStatus{
		Live:     []PoolStatus{{Name: "w", ID: "c:w", Quantity: 2, ReadyNodes: 1, OutdatedNodes: 1}},
		NotReady: []string{"pool w has 1 of 2 nodes active"},
	}
	if diff := cmp.Diff(want, ObservePools(c.pools, c.nodes, "us")); diff != "" {
		t.Error(diff)
	}
}

func TestLongNamesGiveDistinctPrefixes(t *testing.T) {
	cluster := strings.Repeat("c", 63)
	if a, b := defaultPrefix(cluster, "a"), defaultPrefix(cluster, "b"); a == b || len(a) > maxPrefixLength {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestNoSequenceOfSpecsLosesACriticalRole(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 7)) //nolint:gosec // Seeded on purpose.
	c := newFakeCluster(t, both)
	for range 1000 {
		var pools []string
		for _, name := range []string{"a", "b", "c"}[random.IntN(3):] {
			bits := 1 + random.IntN(7)
			pools = append(pools, fmt.Sprintf("{name: %s, quantity: %d, etcd: %v, controlPlane: %v, worker: %v}", name, random.IntN(4), bits&1 > 0, bits&2 > 0, bits&4 > 0))
		}
		specs := "[" + strings.Join(pools, ",") + "]"
		if _, err := c.plan(specs); err != nil {
			continue
		}
		before := c.nodes
		c.step(specs)
		c.provisionNodes()
		for _, r := range roles[:2] {
			if !slices.ContainsFunc(c.nodes, func(n rancher.Node) bool {
				return r.in(n.Roles) && slices.ContainsFunc(before, func(b rancher.Node) bool { return b.Hostname == n.Hostname && r.in(b.Roles) })
			}) {
				t.Fatalf("%s kept none of the %s nodes", specs, r.name)
			}
		}
	}
}
