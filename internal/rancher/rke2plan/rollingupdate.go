package rke2plan

import (
	"cmp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/intstr"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// planConfigChange adds the write of an existing machine config, unless it must wait. changed names the values that it alters.
func (p *planner) planConfigChange(pool *pool, pools []*pool, write ConfigWrite, changed []string) error {
	replaces := len(changed) > 0 && !pool.isNew
	if p.live.Cluster != nil && !p.policies.Update {
		if replaces {
			p.forbid("Update", "change "+strings.Join(changed, ", ")+" of pool "+pool.Name)
		}
		return nil
	}
	if replaces {
		if err := cmp.Or(p.checkNotShared(pool, pools), checkRollingUpdate(pool, pools)); err != nil {
			return err
		}
		if obstacle := p.replacementObstacle(pool, pools); obstacle != "" {
			p.postpone("the machines of pool %s are replaced once %s", pool.Name, obstacle)
			return nil
		}
		write.Replacement = p.newReplacement(pool, changed)
	}
	p.plan.Configs = append(p.plan.Configs, write)
	return nil
}

func (p *planner) newReplacement(pool *pool, changed []string) *Replacement {
	const maxFields = 10
	deployment := p.live.deployment(pool.Name)
	if deployment == nil {
		return nil
	}
	r := &Replacement{Template: deployment.Template(), Values: valuesDigest(pool.MachinePool, p.live.Configs[pool.Name]), Fields: changed[:min(len(changed), maxFields)]}
	if earlier, found := p.live.Replacements[pool.Name]; found && earlier.Template == r.Template {
		// The machines are still those of the values before the earlier change.
		r.Values = earlier.Values
	}
	return r
}

func (p *planner) checkNotShared(pool *pool, pools []*pool) error {
	for _, other := range pools {
		if other != pool && other.Config.String() == pool.Config.String() {
			return errors.Errorf("it shares the machine config %s with pool %s, whose machines would be replaced too; give the pool another name", pool.Config, other.Name)
		}
	}
	for _, owner := range p.live.Configs[pool.Name].OwnerReferences {
		if owner.APIVersion == rancher.ProvisioningAPIVersion && owner.Name != p.name {
			return errors.Errorf("its machine config %s belongs to the cluster %s; give the pool another name", pool.Config, owner.Name)
		}
	}
	return nil
}

// replacementObstacle says what the replacement of a pool's machines must wait for, or returns "".
func (p *planner) replacementObstacle(pool *pool, pools []*pool) string {
	// The pool's drain and rolling update must be in effect first.
	pending := !p.live.generated() || pool.machines.missing && pool.machines.quantity > 0
	if p.firstWrite || len(p.plan.Changes) > 0 || pending && p.live.GenerationError() == "" {
		return "Rancher has taken up the other changes"
	}
	// If no machine works, none can be lost, and the change may be what mends them.
	m := pool.machines
	if m.ready == 0 {
		return ""
	}
	if r, endangered := p.endangeredRole(pool, pools); endangered {
		return "enough other " + r.name + " machines are ready, as its rollingUpdate deletes a machine before it makes one"
	}
	if !pool.EtcdRole {
		return ""
	}
	for _, other := range pools {
		_, replacing := p.live.Replacements[other.Name]
		// The pool's own rolling update may be stuck on the very values that are being corrected.
		exempt := other == pool && (m.rolling() || replacing)
		if other.EtcdRole && other.machines.ready > 0 && !exempt && (p.willReplace(other) || other.machines.changing()) {
			return "pool " + other.Name + " has finished its change, as etcd loses one machine at a time"
		}
	}
	// A pool that lacks machines may be what Rancher waits for.
	if m.wait() == "" && p.live.AppliedVersion() != "" && !p.live.applied() {
		return "Rancher has applied the version and the settings, for which it restarts etcd"
	}
	return ""
}

func (p *planner) willReplace(pool *pool) bool {
	return slices.ContainsFunc(p.plan.Configs, func(w ConfigWrite) bool { return w.Pool == pool.Name && w.Replacement != nil })
}

// endangeredRole returns a role that cannot now spare the machines which a pool's rolling update deletes first.
func (p *planner) endangeredRole(replaced *pool, pools []*pool) (role, bool) {
	if _, unavailable := pace(replaced); unavailable == 0 {
		return role{}, false
	}
	for _, r := range roles {
		left := r.sum(pools, func(other *pool) int {
			staying := min(other.stable, other.target)
			if _, unavailable := pace(other); other == replaced || p.willReplace(other) || other.machines.changing() {
				// Machines that are missing already count toward maxUnavailable.
				return min(staying, max(other.target-unavailable, 0))
			}
			return staying
		})
		losesMajority := r.name == etcd.name && left <= (r.sum(pools, existing)-1)/2
		if r.of(replaced.MachinePool) && (left == 0 || losesMajority) {
			return r, true
		}
	}
	return role{}, false
}

// checkRollingUpdate refuses a pace at which a replacement would take several etcd machines at once, or the last machine of a role.
func checkRollingUpdate(checked *pool, pools []*pool) error {
	surge, unavailable := pace(checked)
	if checked.EtcdRole && max(checked.target, checked.machines.quantity) > 1 && surge+unavailable > 1 {
		return errors.New("its rollingUpdate would replace several etcd machines at once; set maxSurge to 1 and maxUnavailable to 0")
	}
	for _, r := range roles {
		left := r.sum(pools, func(p *pool) int {
			_, unavailable := pace(p)
			return max(floorOf(p.MachinePool, p.target)-unavailable, 0)
		})
		if r.of(checked.MachinePool) && checked.target > 0 && unavailable > 0 && left == 0 {
			return errors.Errorf("its rollingUpdate could remove the last %s machine before a new one is ready; set maxSurge to at least 1 and maxUnavailable to 0", r.name)
		}
	}
	return nil
}

// pace resolves a pool's rolling update as Cluster API does.
func pace(p *pool) (surge, unavailable int) {
	size := max(p.target, p.machines.quantity)
	surge, _ = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(p.RollingUpdate.MaxSurge, intstr.FromInt32(1)), size, true)
	unavailable, _ = intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(p.RollingUpdate.MaxUnavailable, intstr.FromInt32(0)), size, false)
	if surge == 0 && unavailable == 0 {
		return 0, 1
	}
	return surge, unavailable
}
