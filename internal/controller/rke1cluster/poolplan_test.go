package rke1cluster

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// world is a cluster whose pools take each step at once, and whose nodes follow on settle.
type world struct {
	t     *testing.T
	pools []rancher.NodePool
	nodes []rancher.Node
}

func newWorld(t *testing.T, specs string) *world {
	t.Helper()
	w := &world{t: t}
	w.converge(specs)
	return w
}

func (w *world) layout(text string) (layout, error) {
	w.t.Helper()
	var specs []v1alpha1.RKE1NodePool
	if err := yaml.UnmarshalStrict([]byte(text), &specs); err != nil {
		w.t.Fatal(err)
	}
	pools, err := matchPools(specs, slices.Clone(w.pools), w.nodes, "us")
	if err != nil {
		return layout{}, err
	}
	l := layout{cluster: rancher.Object{ID: "c", Name: "prod"}, pools: pools, joined: nodesOf("", w.nodes)}
	templates := map[string]string{}
	for _, spec := range specs {
		if spec.ID == "" && spec.Name != "bare" {
			templates[spec.Name] = "nt"
		}
	}
	l.aim(templates, "us")
	return l, l.check()
}

// step takes the steps that are safe now, and describes them.
func (w *world) step(specs string) []string {
	w.t.Helper()
	l, err := w.layout(specs)
	if err != nil {
		w.t.Fatal(err)
	}
	steps, _ := l.steps()
	var taken []string
	for _, s := range steps {
		s.pool.ID, s.pool.ClusterID = "c:"+s.pool.Name, "c"
		w.pools = slices.DeleteFunc(w.pools, func(p rancher.NodePool) bool { return p.ID == s.pool.ID })
		if s.verb != deletePool {
			w.pools = append(w.pools, s.pool)
		}
		taken = append(taken, fmt.Sprintf("%s %s=%d", s.verb, s.name, s.pool.Quantity))
	}
	return taken
}

func (w *world) settle() {
	w.nodes = nodesOf("", w.nodes)
	for _, p := range w.pools {
		for i := range p.Quantity {
			w.nodes = append(w.nodes, rancher.Node{
				Object: rancher.Object{State: "active"}, Roles: p.Roles, NodePoolID: p.ID, Hostname: fmt.Sprint(p.HostnamePrefix, i+1),
			})
		}
	}
}

// converge returns the steps of each pass until there are none.
func (w *world) converge(specs string) []string {
	w.t.Helper()
	var passes []string
	for taken := w.step(specs); len(taken) > 0; taken = w.step(specs) {
		if passes = append(passes, strings.Join(taken, ", ")); len(passes) > 30 {
			w.t.Fatalf("no end to %q", passes)
		}
		w.settle()
	}
	return passes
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
		if diff := cmp.Diff(tc.want, newWorld(t, both).converge(tc.specs)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", name, diff)
		}
	}
}

func TestNothingShrinksUntilNodesFollow(t *testing.T) {
	for _, specs := range []string{
		`[{name: next, etcd: true, controlPlane: true},` + workers + `]`,
		`[{name: cp, etcd: true, controlPlane: true, quantity: 1},` + workers + `]`,
		`[` + control + `]`,
	} {
		w := newWorld(t, both)
		if first, second := w.step(specs), w.step(specs); len(first) != 1 || second != nil {
			t.Errorf("%s: took %q and then %q", specs, first, second)
		}
	}
}

func TestTheOnlyWorkingEtcdNodeIsKept(t *testing.T) {
	w := newWorld(t, both)
	w.nodes[0].State, w.nodes[1].State = "unavailable", "unavailable"
	if taken := w.step(`[{name: cp, etcd: true, controlPlane: true, quantity: 2},` + workers + `]`); taken != nil {
		t.Errorf("took %q", taken)
	}
}

func TestUnavailableEtcdNodesOutlastTheirSuccessorsStart(t *testing.T) {
	w := newWorld(t, both)
	for i := range w.nodes {
		w.nodes[i].State = "unavailable"
	}
	taken := w.step(`[{name: next, etcd: true, controlPlane: true},` + workers + `]`)
	if diff := cmp.Diff([]string{"create next=1"}, taken); diff != "" {
		t.Error(diff)
	}
}

func TestEtcdKeepsItsQuorum(t *testing.T) {
	for down, want := range map[string][]string{"prod-cp-1": nil, "prod-cp-2": nil, "prod-cp-3": {"update cp=2"}} {
		w := newWorld(t, both)
		w.nodes[slices.IndexFunc(w.nodes, func(n rancher.Node) bool { return n.Hostname == down })].State = "unavailable"
		if diff := cmp.Diff(want, w.step(`[{name: cp, etcd: true, controlPlane: true, quantity: 2},`+workers+`]`)); diff != "" {
			t.Errorf("with %s down (-want +got):\n%s", down, diff)
		}
	}
}

func TestANewRoleCountsOnceRKEHasSetItUp(t *testing.T) {
	const promoted = `[{name: w, etcd: true, controlPlane: true, worker: true}]`
	w := newWorld(t, `[{name: cp, etcd: true, controlPlane: true}, {name: w, worker: true}]`)
	w.step(promoted)
	w.settle()
	for applied, want := range map[string]int{`"worker"`: 0, `"etcd", "worker"`: 0, `"controlplane", "worker"`: 0, `"etcd", "controlplane", "worker"`: 1} {
		var cluster rancher.Cluster
		answer := `{"appliedSpec": {"rancherKubernetesEngineConfig": {"nodes": [{"hostnameOverride": "prod-w-1", "role": [` + applied + `]}]}}}`
		if err := json.Unmarshal([]byte(answer), &cluster); err != nil {
			t.Fatal(err)
		}
		l, err := w.layout(promoted)
		if err != nil {
			t.Fatal(err)
		}
		l.applied = cluster.Applied.Config.Nodes
		if steps, _ := l.steps(); len(steps) != want {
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
		if _, err := newWorld(t, both).layout(specs); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", specs, err, want)
		}
	}
}

func TestOnlyWhatWasSetIsReset(t *testing.T) {
	theirs := rancher.NodePool{ClusterID: "c", Object: rancher.Object{ID: "c:np-1", Name: "np-1", Labels: map[string]string{"theirs": "1"}}}
	theirs.PoolSettings = rancher.PoolSettings{Roles: rancher.Roles{Worker: true}, HostnamePrefix: "old", NodeTemplateID: "their-nt", Quantity: 4}
	w := &world{t: t, pools: []rancher.NodePool{theirs}}
	if taken := w.converge(`[]`); taken != nil {
		t.Fatalf("a pool that was never listed got %q", taken)
	}
	w.converge(`[{name: w, id: np-1, labels: {ours: x}, deleteNotReadyAfterSecs: 60, nodeTaints: [{key: k, effect: NoSchedule}]}]`)
	if got := w.pools[0]; got.Labels["ours"] != "x" || got.DeleteNotReadyAfterSecs != 60 || len(got.NodeTaints) != 1 {
		t.Fatalf("the fields were not set: %+v", got)
	}
	w.converge(`[{name: w, id: np-1}]`)
	w.pools[0].Annotations = nil
	if diff := cmp.Diff(theirs, w.pools[0]); diff != "" {
		t.Error(diff)
	}
}

func TestLongNamesGiveDistinctPrefixes(t *testing.T) {
	cluster := strings.Repeat("c", 63)
	if a, b := defaultPrefix(cluster, "a"), defaultPrefix(cluster, "b"); a == b || len(a) > maxPrefixLength {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestNoSequenceOfSpecsLosesAVitalRole(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 7)) //nolint:gosec // Seeded on purpose.
	w := newWorld(t, both)
	for range 1000 {
		var pools []string
		for _, name := range []string{"a", "b", "c"}[random.IntN(3):] {
			bits := 1 + random.IntN(7)
			pools = append(pools, fmt.Sprintf("{name: %s, quantity: %d, etcd: %v, controlPlane: %v, worker: %v}", name, random.IntN(4), bits&1 > 0, bits&2 > 0, bits&4 > 0))
		}
		specs := "[" + strings.Join(pools, ",") + "]"
		if _, err := w.layout(specs); err != nil {
			continue
		}
		before := w.nodes
		w.step(specs)
		w.settle()
		for _, r := range roles[:2] {
			if !slices.ContainsFunc(w.nodes, func(n rancher.Node) bool {
				return r.of(n.Roles) && slices.ContainsFunc(before, func(b rancher.Node) bool { return b.Hostname == n.Hostname && r.of(b.Roles) })
			}) {
				t.Fatalf("%s kept none of the %s nodes", specs, r.name)
			}
		}
	}
}
