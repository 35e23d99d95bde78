package rke2plan

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

var poolsPath = jsontree.Dotted("spec.rkeConfig.machinePools")

// A pool is one that the cluster has, or is to have. Pools are matched by name, never by position.
type pool struct {
	// MachinePool and document have the spec's fields merged in.
	rancher.MachinePool
	document jsontree.Object
	// desired is nil for a pool that the spec does not list.
	desired *desiredPool

	machines machines
	stable   int
	// target is the quantity to end with, and next the one to write now.
	target, next int
	// floor is the fewest machines that the pool may come to have as it is stored now, with an autoscaler.
	floor int
	// isNew means that Rancher does not have the pool, and removed that the spec no longer lists it.
	isNew, removed bool
	// losesUnreadyFirst means that it has machines that are not ready, and that Cluster API will delete those first.
	losesUnreadyFirst    bool
	changesRollingUpdate bool
}

// planPools merges the spec's pools into the cluster, and takes each a step toward its quantity.
func (p *planner) planPools() ([]*pool, error) {
	pools, err := p.matchPools()
	if err != nil {
		return nil, err
	}
	if err := p.checkRoles(pools); err != nil {
		return nil, err
	}
	for _, pool := range pools {
		if pool.removed && !p.policies.Delete {
			p.forbid("Delete", "remove pool "+pool.Name)
			pool.removed, pool.target = false, pool.machines.quantity
		}
	}
	p.planGrowth(pools)
	p.planShrinking(pools)

	var kept []*pool
	var documents []any
	for _, pool := range pools {
		if p.writePool(pool) {
			kept, documents = append(kept, pool), append(documents, pool.document)
		} else {
			delete(p.next.Pools, pool.Name)
		}
	}
	setList(p.document, poolsPath, documents)
	return kept, nil
}

// matchPools returns Rancher's pools in their order, and then the new ones.
func (p *planner) matchPools() ([]*pool, error) {
	var pools []*pool
	documents := objects(jsontree.Get(p.document, poolsPath...))
	for _, live := range p.live.pools() {
		i := slices.IndexFunc(documents, func(document jsontree.Object) bool { return document["name"] == live.Name })
		if i < 0 {
			return nil, poolErrorf("cannot read the pool %q in Rancher", live.Name)
		}
		m := p.live.machines(live)
		record, listedBefore := p.previous.Pools[live.Name]
		found := &pool{MachinePool: live, document: documents[i], machines: m, stable: p.live.Stable[live.Name], target: m.quantity, floor: floorOf(live, m.quantity)}
		if listedBefore {
			found.removed, found.target, p.next.Pools[live.Name] = true, 0, record
		}
		pools = append(pools, found)
	}
	for i := range p.pools {
		desired := &p.pools[i]
		at := slices.IndexFunc(pools, func(other *pool) bool { return other.Name == desired.Name })
		if at < 0 {
			at, pools = len(pools), append(pools, &pool{isNew: true, document: jsontree.Object{"name": desired.Name}})
		}
		if err := p.mergePool(pools[at], desired); err != nil {
			return nil, poolErrorf("pool %s: %w", desired.Name, err)
		}
	}
	return pools, nil
}

func (p *planner) mergePool(pool *pool, desired *desiredPool) (err error) {
	before := pool.MachinePool
	if taken := p.live.Deployments[desired.Name]; taken != nil && taken.BelongsToOtherThan(p.name) {
		return fmt.Errorf("its MachineDeployment would be named %s, like that of a pool of the cluster %s; choose another name", taken.Name, taken.Spec.ClusterName)
	}
	if pool.isNew {
		if desired.config == nil {
			return errors.New("a new pool needs a machineConfig")
		}
		ref := p.newConfigRef(desired.Name, desired.config.kind)
		pool.document["machineConfigRef"] = jsontree.Object{"kind": ref.Kind, "name": ref.Name}
	}
	changed, fields := merge(pool.document, desired.fields, p.previous.Pools[desired.Name].Fields, canonical)
	if pool.MachinePool, err = typedPool(pool.document); err != nil {
		return err
	}
	pool.desired, pool.removed = desired, false
	pool.target = targetOf(pool)
	p.next.Pools[desired.Name] = poolRecord{Fields: fields}
	if pool.isNew {
		return nil
	}
	for _, field := range changed {
		pool.changesRollingUpdate = pool.changesRollingUpdate || strings.HasPrefix(field, "rollingUpdate.")
		p.change(field + " of pool " + desired.Name)
	}
	const cure = "; to replace the machines, give the pool another name"
	// Cluster API would copy a new role or system onto the machines that are running.
	if was, is := rolesOf(before), rolesOf(desired.MachinePool); was != is {
		return fmt.Errorf("its roles cannot change from (%s) to (%s)"+cure, was, is)
	}
	if was, is := cmp.Or(before.MachineOS, "linux"), cmp.Or(pool.MachineOS, "linux"); was != is {
		return fmt.Errorf("its machineOS cannot change from %s to %s"+cure, was, is)
	}
	// Rancher would go on reading the config with the schema of the pool's first driver.
	if desired.config != nil && desired.config.kind != before.Config.Kind {
		return fmt.Errorf("its machine config cannot change from the kind %s to %s"+cure, before.Config.Kind, desired.config.kind)
	}
	return nil
}

// targetOf leaves the quantity to an autoscaler, as long as it is within the pool's bounds.
func targetOf(pool *pool) int {
	minSize, maxSize, autoscaled := pool.Autoscaling()
	target := pool.machines.quantity
	switch wanted := pool.desired.Quantity; {
	case wanted != nil && (pool.isNew || !autoscaled):
		target = int(*wanted)
	case pool.isNew:
		target = 1
	}
	if autoscaled {
		return min(max(target, minSize), maxSize)
	}
	return target
}

func floorOf(pool rancher.MachinePool, quantity int) int {
	if minSize, _, autoscaled := pool.Autoscaling(); autoscaled {
		return min(quantity, minSize)
	}
	return quantity
}

// checkRoles refuses a spec that would leave a role without a machine.
func (p *planner) checkRoles(pools []*pool) error {
	for _, r := range roles {
		now, floorNow := r.sum(pools, func(p *pool) int { return p.machines.quantity }), r.sum(pools, func(p *pool) int { return p.floor })
		target, floor := r.sum(pools, func(p *pool) int { return p.target }), r.sum(pools, func(p *pool) int { return floorOf(p.MachinePool, p.target) })
		creating := p.live.Cluster == nil && len(pools) > 0
		switch {
		case r.name == worker.name && p.live.hasJoinedWorker():
		case creating && target == 0:
			return poolErrorf("no pool has a machine with the %s role, and Rancher builds nothing until each role has one", r.name)
		case now > 0 && target == 0:
			return poolErrorf("the change would remove the last %s machine; keep one, or add a pool with that role in the same edit", r.name)
		case (creating || floorNow > 0) && floor == 0:
			return poolErrorf("an autoscaler could remove the last %s machine; set autoscalingMinSize to at least 1 in a pool with that role", r.name)
		}
	}
	return nil
}

// planGrowth sets each pool's next quantity to what it has, or to its target if that is more.
func (p *planner) planGrowth(pools []*pool) {
	for _, pool := range pools {
		m := pool.machines
		pool.next = max(m.quantity, pool.target)
		// Machines that are being deleted would count as the new ones, and so as successors.
		if pool.next > m.quantity && m.excess() > 0 && !m.rolling() {
			pool.next = m.quantity
			p.postpone("pool %s grows once the machines that are being deleted are gone", pool.Name)
		}
	}
}

// writePool sets a pool's next quantity, and reports whether the cluster is to have the pool.
func (p *planner) writePool(pool *pool) (keep bool) {
	m := pool.machines
	switch {
	case pool.isNew && !p.policies.Create:
		p.forbid("Create", "add pool "+pool.Name)
		return false
	case pool.isNew:
		p.change("the new pool " + pool.Name)
	case pool.removed && m.quantity == 0 && p.mayDrop(pool):
		p.change("the removal of pool " + pool.Name)
		return false
	case pool.next == m.quantity:
		if pool.removed && m.quantity == 0 {
			p.postpone("pool %s is removed once its machines are gone", pool.Name)
		}
		return true
	default:
		p.change(fmt.Sprintf("the quantity of pool %s from %d to %d", pool.Name, m.quantity, pool.next))
	}
	if pool.removed {
		// An autoscaler would add machines again.
		delete(pool.document, "autoscalingMinSize")
		delete(pool.document, "autoscalingMaxSize")
		jsontree.Remove(pool.document, "machineDeploymentAnnotations", rancher.AnnotationMinSize)
		jsontree.Remove(pool.document, "machineDeploymentAnnotations", rancher.AnnotationMaxSize)
	}
	pool.document["quantity"] = pool.next
	return true
}

// mayDrop reports whether a pool that has been scaled to zero can leave the list.
func (p *planner) mayDrop(pool *pool) bool {
	empty := pool.machines.existing == 0 && !pool.machines.stale
	// Rancher empties no pool while it cannot generate them all, and this pool may be the cause.
	stuck := p.live.GenerationError() != "" && !pool.EtcdRole
	return empty || stuck || !p.live.provisioned()
}
