package rke2plan

import (
	"fmt"
	"time"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// StableAfter is how long a machine must have been ready before it may replace another.
const StableAfter = 10 * time.Second

// machines counts those of one pool.
type machines struct {
	// quantity is what the cluster asks for now.
	quantity                  int
	existing, ready, upToDate int
	// stale means that the counts may be from before the last change to the pool or its machine config.
	stale bool
	// missing means that Rancher shows no MachineDeployment.
	missing bool
}

func (l Live) machines(pool rancher.MachinePool) machines {
	deployment := l.deployment(pool.Name)
	m := machines{quantity: 1, missing: deployment == nil}
	switch {
	case pool.Quantity != nil:
		m.quantity = int(*pool.Quantity)
	case deployment != nil:
		m.quantity = deployment.Spec.Replicas
	}
	if deployment == nil {
		// Rancher 2.11 removes the MachineDeployment of an empty pool.
		m.stale = m.quantity > 0
		return m
	}
	_, replacing := l.Replacements[pool.Name]
	m.existing, m.ready, m.upToDate = deployment.Status.Replicas, deployment.Status.Ready, deployment.UpToDate()
	m.stale = replacing || deployment.Spec.Replicas != m.quantity || deployment.Status.ObservedGeneration < deployment.Generation
	if deployment.DeletionTimestamp != nil {
		m.stale, m.ready = true, 0
	}
	return m
}

// excess counts the machines that are being deleted, or that a rolling update has added.
func (m machines) excess() int { return max(m.existing-m.quantity, 0) }

// working counts the machines that are ready and will stay. One that is being deleted may still count as ready.
func (m machines) working() int { return max(m.ready-m.excess(), 0) }

func (m machines) rolling() bool { return m.upToDate < m.existing }

// changing reports whether a machine may be on its way out.
func (m machines) changing() bool { return m.stale || m.excess() > 0 || m.rolling() }

// wait says how the pool differs from what it should be, or returns "".
func (m machines) wait() string {
	switch {
	case m.stale:
		return "waits for Rancher to take up the last change"
	case m.rolling():
		return fmt.Sprintf("is replacing its machines: %d of %d are up to date, and %d are ready", m.upToDate, m.existing, m.ready)
	case m.excess() > 0:
		return fmt.Sprintf("still has %d machines, and is to have %d", m.existing, m.quantity)
	case m.ready < m.quantity:
		return fmt.Sprintf("has %d of %d machines ready", m.ready, m.quantity)
	}
	return ""
}

// ReadyTimers measures for how long each pool has had each number of working machines.
// The zero value is ready to use. Losing it only delays the removal of machines.
type ReadyTimers struct{ steps map[string][]readyStep }

// A readyStep says that a pool has had at least count working machines since a time. Later steps have higher counts.
type readyStep struct {
	count int
	since time.Time
}

// Observe returns, by pool, how many machines have been working for StableAfter. Call it with every read of the cluster.
func (t *ReadyTimers) Observe(live Live, now time.Time) map[string]int {
	previous, stable := t.steps, map[string]int{}
	t.steps = map[string][]readyStep{}
	for _, pool := range live.pools() {
		working, reached := live.machines(pool).working(), 0
		var steps []readyStep
		for _, step := range append(previous[pool.Name], readyStep{working, now}) {
			if step.count = min(step.count, working); step.count <= reached {
				continue
			}
			reached = step.count
			if now.Sub(step.since) >= StableAfter {
				stable[pool.Name], steps = step.count, nil
			}
			steps = append(steps, step)
		}
		t.steps[pool.Name] = steps
	}
	return stable
}
