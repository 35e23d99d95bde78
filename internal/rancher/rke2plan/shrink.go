package rke2plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// surplus counts the machines that the pool has yet to give up.
func (p *pool) surplus() int { return max(p.machines.quantity-p.target, 0) }

// lacking counts the machines that the pool is to have, and that cannot yet replace another.
// If the pool may lose working machines, it lacks every one that does not work now.
func (p *pool) lacking() int {
	if p.target > 0 && p.surplus() > 0 && !p.losesUnreadyFirst {
		return max(p.machines.quantity-p.stable, 0)
	}
	return max(p.target-p.stable, 0)
}

func (p *pool) hasUnready() bool { return p.machines.ready < p.machines.quantity }

// noNodeIsDown reports whether every machine of a pool that is not ready has yet to become a node. Cluster API deletes those first.
// It takes a node that no longer answers for healthy, and then deletes the oldest machine, which may be the last that works.
// Rancher does not say which pool a node is of, so this looks at all that have the pool's roles.
func (l Live) noNodeIsDown(pool rancher.MachinePool) bool {
	unaccounted := 0
	for _, node := range l.Nodes {
		if node.Roles != (rancher.Roles{Etcd: pool.EtcdRole, ControlPlane: pool.ControlPlaneRole, Worker: pool.WorkerRole}) {
			continue
		}
		if unaccounted++; !node.Conditions.IsTrue("Ready") {
			return false
		}
	}
	for _, other := range l.pools() {
		if rolesOf(other) == rolesOf(pool) {
			unaccounted -= l.machines(other).ready
		}
	}
	// Unless machines join by hand, a node without a ready machine is one whose failure the list does not show yet.
	return len(l.Nodes) > 0 && (unaccounted == 0 || unaccounted > 0 && l.IsCustom())
}

// planShrinking lowers the next quantity of each pool as far as is safe. Rancher deletes machines at once, whatever is left.
func (p *planner) planShrinking(pools []*pool) {
	shrinking := slices.DeleteFunc(slices.Clone(pools), func(p *pool) bool { return p.surplus() == 0 })
	if !p.live.provisioned() {
		for _, pool := range shrinking {
			pool.next = pool.target
		}
		return
	}
	for _, pool := range shrinking {
		pool.losesUnreadyFirst = pool.hasUnready() && p.live.noNodeIsDown(pool.MachinePool)
	}
	// etcd keeps its majority best if members that do not work go first.
	slices.SortStableFunc(shrinking, func(a, b *pool) int { return cmp.Compare(rank(a), rank(b)) })
	budget := shrinkBudget{workers: workerAllowance(pools)}
	for _, pool := range shrinking {
		step, obstacle := p.shrinkStep(pool, pools, &budget)
		if obstacle == "" {
			pool.next = pool.machines.quantity - step
			continue
		}
		if pool.hasUnready() && !pool.losesUnreadyFirst {
			obstacle += "; if a node with its roles is down for good, delete that machine in Rancher, which would otherwise remove a working one"
		}
		p.postpone("pool %s keeps %d machines until %s", pool.Name, pool.machines.quantity, obstacle)
	}
}

// A shrinkBudget is what the pools that shrink in one write have to share.
type shrinkBudget struct {
	workers int
	// etcdTaken means that an etcd pool has had its turn.
	etcdTaken bool
}

// shrinkStep returns how many of a pool's machines may go now, or what they must wait for.
func (p *planner) shrinkStep(pool *pool, pools []*pool, budget *shrinkBudget) (step int, obstacle string) {
	if step = p.withoutNodes(pool, pools); step > 0 {
		if pool.WorkerRole {
			budget.workers = max(budget.workers-step, 0)
		}
		return step, ""
	}
	step = pool.surplus()
	if pool.EtcdRole {
		step, obstacle = 1, p.etcdObstacle(pool, pools, budget.etcdTaken)
		budget.etcdTaken = true
	}
	if pool.ControlPlaneRole {
		obstacle = cmp.Or(obstacle, awaitedSuccessors(pools, controlPlane))
	}
	if pool.WorkerRole && obstacle == "" {
		if step = min(step, budget.workers); step == 0 {
			return 0, awaitedSuccessors(pools, worker)
		}
		budget.workers -= step
	}
	return step, obstacle
}

func rank(p *pool) int {
	switch {
	case p.losesNoWorkingMachine():
		return 0
	case p.hasUnready():
		return 1
	}
	return 2
}

// losesNoWorkingMachine reports whether that is certain of the next machine to go.
func (p *pool) losesNoWorkingMachine() bool {
	return p.losesUnreadyFirst || p.machines.ready == 0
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

// withoutNodes counts the machines of a pool's surplus that never became nodes, and so need no successor.
// That is how a pool comes back from a quantity that it cannot reach, and how one goes that stops Rancher from generating any.
func (p *planner) withoutNodes(pool *pool, pools []*pool) int {
	switch m := pool.machines; {
	case p.neverGenerated(pool, pools):
		return pool.surplus()
	// A machine may be a member of etcd before it is a node.
	case pool.losesUnreadyFirst && !pool.EtcdRole && !m.stale && !m.rolling():
		return min(pool.surplus(), m.quantity-m.ready)
	}
	return 0
}

// neverGenerated reports whether a pool has no MachineDeployment because Rancher cannot generate it, and not because the user may read none.
func (p *planner) neverGenerated(checked *pool, pools []*pool) bool {
	return checked.machines.missing && p.live.GenerationError() != "" && slices.ContainsFunc(pools, func(other *pool) bool { return !other.machines.missing })
}

// awaitedSuccessors names the pools of a role that lack machines, or returns "".
func awaitedSuccessors(pools []*pool, r role) string {
	var awaited []string
	for _, p := range pools {
		if r.of(p.MachinePool) && p.lacking() > 0 {
			awaited = append(awaited, fmt.Sprintf("pool %s has %d of %d", p.Name, p.stable, p.stable+p.lacking()))
		}
	}
	if len(awaited) == 0 {
		return ""
	}
	return fmt.Sprintf("the %s machines that may stay have been ready for %s (%s)", r.name, StableAfter, strings.Join(awaited, ", "))
}

// etcdObstacle says what the removal of one of a pool's etcd members must wait for, or returns "".
func (p *planner) etcdObstacle(pool *pool, pools []*pool, taken bool) string {
	if awaited := awaitedSuccessors(pools, etcd); awaited != "" {
		return awaited
	}
	for _, other := range pools {
		if other.EtcdRole && other.machines.changing() && !p.neverGenerated(other, pools) {
			obstacle := "pool " + other.Name + " has finished its last change, as etcd loses one machine at a time"
			if other.machines.rolling() {
				obstacle += "; if its new machines never come, list that pool with a machineConfig that works"
			}
			return obstacle
		}
	}
	members, working := etcd.sum(pools, existing), etcd.sum(pools, ready)
	switch {
	case taken:
		return "another pool has shrunk, as etcd loses one machine at a time"
	case pool.losesNoWorkingMachine():
		return ""
	case working-1 <= (members-1)/2:
		return fmt.Sprintf("etcd can lose a working machine and keep its majority (%d of %d work)", working, members)
	// Rancher restarts the members in turn to apply a change. With a node that is down, the control plane is never ready.
	case p.changesControlPlane() || !p.live.generated() || !p.live.applied() || !pool.hasUnready() && p.live.ControlPlaneWait() != "":
		return "the control plane is ready and has the current settings"
	}
	return ""
}

func existing(p *pool) int { return p.machines.existing }
func ready(p *pool) int    { return p.machines.ready }

func (p *planner) changesControlPlane() bool {
	return !reflect.DeepEqual(controlPlaneSpec(p.document), controlPlaneSpec(p.live.document()))
}
