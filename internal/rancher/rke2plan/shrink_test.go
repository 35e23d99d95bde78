package rke2plan

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// poolsSpec takes pools as <roles><number>=<quantity>, with e, c and w for the roles.
func poolsSpec(pools ...string) string {
	var items []string
	for _, pool := range pools {
		name, quantity, _ := strings.Cut(pool, "=")
		items = append(items, fmt.Sprintf("{name: %s, quantity: %s, etcdRole: %t, controlPlaneRole: %t, workerRole: %t, machineConfig: {kind: AConfig}}",
			name, quantity, strings.Contains(name, "e"), strings.Contains(name, "c"), strings.Contains(name, "w")))
	}
	return "{kubernetesVersion: v1.33.5+rke2r1, machinePools: [" + strings.Join(items, ", ") + "]}"
}

func quantities(cluster *rancher.ProvisioningCluster) string {
	var described []string
	for _, pool := range cluster.MachinePools() {
		described = append(described, fmt.Sprintf("%s=%d", pool.Name, *pool.Quantity))
	}
	return strings.Join(described, " ")
}

func TestNextQuantities(t *testing.T) {
	for name, c := range map[string]struct {
		// stored are Rancher's quantities, and ready the counts that differ from them.
		stored, spec, want string
		ready              map[string]int
		// down means that the other machines have nodes, which do not answer.
		down bool
	}{
		"workers scale down at once":                 {stored: "ec=1 w=5", spec: "ec=1 w=2", want: "ec=1 w=2"},
		"a new pool comes before the old one goes":   {stored: "ec=1 w1=3", spec: "ec=1 w2=3", want: "ec=1 w1=3 w2=3"},
		"one worker goes for each successor":         {stored: "ec=1 w1=3 w2=3", spec: "ec=1 w2=3", ready: map[string]int{"w2": 2}, want: "ec=1 w1=1 w2=3"},
		"a few successors do not replace many":       {stored: "ec=1 w1=9 w2=2", spec: "ec=1 w2=2", ready: map[string]int{"w2": 1}, want: "ec=1 w1=9 w2=2"},
		"a pool that gets no machines shrinks":       {stored: "ec=1 w=9", spec: "ec=1 w=5", ready: map[string]int{"w": 3}, want: "ec=1 w=5"},
		"so do two":                                  {stored: "ec=1 w1=6 w2=6", spec: "ec=1 w1=2 w2=2", ready: map[string]int{"w1": 1, "w2": 1}, want: "ec=1 w1=2 w2=2"},
		"a pool with a dead node waits":              {stored: "ec=1 w=2", spec: "ec=1 w=1", ready: map[string]int{"w": 1}, down: true, want: "ec=1 w=2"},
		"so does one of etcd":                        {stored: "ecw=3", spec: "ecw=2", ready: map[string]int{"ecw": 2}, down: true, want: "ecw=3"},
		"a dead member goes with its pool":           {stored: "ecw1=3 ecw2=3", spec: "ecw2=3", ready: map[string]int{"ecw1": 2}, down: true, want: "ecw1=2 ecw2=3"},
		"unless etcd could lose its majority":        {stored: "ecw1=2 ecw2=1", spec: "ecw2=1", ready: map[string]int{"ecw1": 1}, down: true, want: "ecw1=2 ecw2=1"},
		"old workers that are down still wait":       {stored: "ec=1 w1=4 w2=3", spec: "ec=1 w1=1 w2=3", ready: map[string]int{"w1": 0, "w2": 0}, down: true, want: "ec=1 w1=4 w2=3"},
		"the control plane waits for all successors": {stored: "e=1 w=1 c1=2 c2=2", spec: "e=1 w=1 c2=2", ready: map[string]int{"c2": 1}, want: "e=1 w=1 c1=2 c2=2"},
		"and then goes at once":                      {stored: "e=1 w=1 c1=2 c2=2", spec: "e=1 w=1 c2=2", want: "e=1 w=1 c1=0 c2=2"},
		"etcd loses one machine of one pool":         {stored: "cw=1 e1=3 e2=3", spec: "cw=1 e1=1 e2=1", want: "cw=1 e1=2 e2=3"},
		"a machine without a node goes first":        {stored: "cw=1 e1=3 e2=3", spec: "cw=1 e1=1 e2=1", ready: map[string]int{"e2": 2}, want: "cw=1 e1=3 e2=2"},
		"etcd does not shrink during an outage":      {stored: "ecw=3", spec: "ecw=1", ready: map[string]int{"ecw": 0}, want: "ecw=3"},
		"etcd comes back from a failed growth":       {stored: "ecw=3", spec: "ecw=1", ready: map[string]int{"ecw": 1}, want: "ecw=2"},
		"a pool of all roles waits for its workers":  {stored: "ecw=1 ec=1 w=2", spec: "ec=1 w=2", ready: map[string]int{"w": 0}, want: "ecw=1 ec=1 w=2"},
	} {
		t.Run(name, func(t *testing.T) {
			m, d := newModel(t), desired(t, poolsSpec(strings.Fields(c.spec)...))
			m.settle(desired(t, poolsSpec(strings.Fields(c.stored)...)), rand.New(rand.NewPCG(1, 1)))
			for pool, ready := range c.ready {
				p := m.pools[pool]
				if c.down {
					p.down = p.ready - ready
				}
				p.ready, p.deployment.Status.Ready = ready, ready
			}
			m.now = m.now.Add(StableAfter)
			if _, err := m.reconcile(d); err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(c.want, quantities(m.cluster)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// The model fails the test if a role loses its last machine, or etcd two at once.
func TestRandomEditsAtRandomMomentsAreSafeAndConverge(t *testing.T) {
	removals := 0
	for seed := range uint64(150) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			random, m := rand.New(rand.NewPCG(seed, 0)), newModel(t)
			pools := []string{"ec=3", "w1=2"}
			m.settle(desired(t, poolsSpec(pools...)), random)
			for range 6 {
				var edit []string
				for _, name := range []string{"ec", "w1", "w2", "ecw", "e", "c"} {
					if random.IntN(2) == 0 {
						edit = append(edit, fmt.Sprintf("%s=%d", name, random.IntN(4)))
					}
				}
				d := desired(t, poolsSpec(edit...))
				for range 1 + random.IntN(15) {
					if _, err := m.reconcile(d); err == nil {
						pools = edit
					} else if !errors.As(err, new(PoolError)) {
						t.Fatal(err)
					}
					m.advance(random, 0.4)
				}
			}
			m.settle(desired(t, poolsSpec(pools...)), random)
			if got := strings.Fields(quantities(m.cluster)); !cmp.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(pools))) {
				t.Errorf("The pools are %v, want %v", got, pools)
			}
			removals += m.removals
		})
	}
	if removals < 300 {
		t.Errorf("Only %d machines were removed, so the edits show little", removals)
	}
}

func TestAMachineIsStableOnceItHasBeenReadyWithoutABreak(t *testing.T) {
	m, d := newModel(t), desired(t, poolsSpec("ecw=5"))
	m.settle(d, rand.New(rand.NewPCG(1, 1)))
	m.timers = ReadyTimers{}
	half := StableAfter / 2
	for i, step := range []struct {
		after       time.Duration
		ready, want int
	}{{0, 2, 0}, {half, 4, 0}, {half, 4, 2}, {0, 3, 2}, {0, 5, 2}, {half, 5, 3}, {half, 5, 5}, {0, 1, 1}, {0, 5, 1}} {
		m.now, m.pools["ecw"].deployment.Status.Ready = m.now.Add(step.after), step.ready
		if got := m.live(d).Stable["ecw"]; got != step.want {
			t.Fatalf("Step %d: %d machines are stable, want %d", i, got, step.want)
		}
	}
}
