package rke2plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// surplus counts the machines that the pool has yet to give up.
func (p *pool) surplus() int { return max(p.machines.quantity-p.target, 0) }

// lacking counts the machines that the pool is to have, and that cannot yet replace another.
func (p *pool) lacking() int { return max(p.target-p.stable, 0) }

// hasUnready reports whether a smaller quantity would remove a machine that does not work, as Cluster API takes those first.
func (p *pool) hasUnready() bool { return p.machines.ready < p.machines.quantity }

// planShrinking lowers the next quantity of each pool as far as is safe. Rancher deletes machines at once, whatever is left.
func (p *planner) planShrinking(pools []*pool) {
	shrinking := slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool { return p.surplus() == 0 })
	if !p.live.provisioned() {
		for _, pool := range shrinking {
			pool.next = pool.target
		}
		return
	}
	// etcd keeps its majority best if members that do not work go first.
	slices.SortStableFunc(shrinking, func(a, b *pool) int { return cmp.Compare(rank(a), rank(b)) })
	workers, etcdTaken := workerAllowance(pools), false
	for _, pool := range shrinking {
		step, obstacle := pool.surplus(), ""
		if pool.EtcdRole {
			step, obstacle = 1, p.etcdObstacle(pool, pools, etcdTaken)
			etcdTaken = true
		}
		if pool.ControlPlaneRole && !onlyLosesUnready(pool, pools, controlPlane) {
			obstacle = cmp.Or(obstacle, awaitedSuccessors(pools, controlPlane))
		}
		if pool.WorkerRole && obstacle == "" && !onlyLosesUnready(pool, pools, worker) {
			if step = min(step, workers); step == 0 {
				obstacle = awaitedSuccessors(pools, worker)
			}
			workers -= step
		}
		if obstacle != "" {
			p.postpone("pool %s keeps %d machines until %s", pool.Name, pool.machines.quantity, obstacle)
			continue
		}
		pool.next = pool.machines.quantity - step
	}
}

func rank(p *pool) int {
	if p.hasUnready() {
		return 0
	}
	return 1
}

// workerAllowance returns how many workers may go now. One goes for each successor. If the pools that
// lack machines are smaller than what goes, a few of them cannot carry the load, and all stay until the last is there.
func workerAllowance(pools []*pool) int {
	surplus, lacking := worker.sum(pools, (*pool).surplus), worker.sum(pools, (*pool).lacking)
	growing := worker.sum(pools, func(p *pool) int { return min(p.lacking(), 1) * p.target })
	if lacking > 0 && surplus > growing {
		return 0
	}
	return max(surplus-lacking, 0)
}

// onlyLosesUnready reports whether a pool that stays gives up only machines that do not work, and nothing else waits for it.
// That is how a pool comes back from a quantity that it cannot reach.
func onlyLosesUnready(p *pool, pools []*pool, r role) bool {
	return !p.machines.stale && p.machines.ready < p.target && r.sum(pools, (*pool).lacking) == p.lacking()
}

// awaitedSuccessors names the pools of a role that lack machines, or returns "".
func awaitedSuccessors(pools []*pool, r role) string {
	var awaited []string
	for _, p := range pools {
		if r.of(p.MachinePool) && p.lacking() > 0 {
			awaited = append(awaited, fmt.Sprintf("pool %s has %d of %d", p.Name, p.stable, p.target))
		}
	}
	if len(awaited) == 0 {
		return ""
	}
	return fmt.Sprintf("the %s machines that stay have been ready for %s (%s)", r.name, StableAfter, strings.Join(awaited, ", "))
}

// etcdObstacle says what the removal of one of a pool's etcd members must wait for, or returns "".
func (p *planner) etcdObstacle(pool *pool, pools []*pool, taken bool) string {
	if awaited := awaitedSuccessors(pools, etcd); awaited != "" {
		return awaited
	}
	for _, other := range pools {
		// A pool for which Rancher cannot generate a MachineDeployment has no machines.
		neverGenerated := other.machines.missing && p.live.GenerationError() != ""
		if other.EtcdRole && other.machines.changing() && !neverGenerated {
			return "pool " + other.Name + " has finished its last change, as etcd loses one machine at a time"
		}
	}
	switch {
	case taken:
		return "another pool has shrunk, as etcd loses one machine at a time"
	case pool.hasUnready():
		return ""
	case p.live.ControlPlaneWait() != "" || p.changesControlPlane():
		// Rancher restarts the members in turn to apply a change.
		return "the control plane is ready and has the current settings"
	}
	return ""
}

func (p *planner) changesControlPlane() bool {
	return !reflect.DeepEqual(controlPlaneSpec(p.document), controlPlaneSpec(p.live.document()))
}
