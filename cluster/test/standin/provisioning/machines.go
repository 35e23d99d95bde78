package provisioning

import (
	"context"
	"maps"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

// A deployment is a MachineDeployment and its machines, oldest first.
type deployment struct {
	generatedObject

	name     string
	pool     poolSpec
	replicas int
	template string
	values   object
	// removed means that Rancher no longer generates it.
	removed  bool
	machines []*machine
	down     int
	// observing delays Cluster API's reaction to a new generation.
	observing delay
}

type machine struct {
	template         string
	values           object
	created, deleted time.Time
	booted, down     bool
}

func (m *machine) deleting() bool { return !m.deleted.IsZero() }
func (m *machine) working() bool  { return m.booted && !m.down && !m.deleting() }

func (d *deployment) count(matches func(*machine) bool) (n int) {
	for _, m := range d.machines {
		if matches(m) {
			n++
		}
	}
	return n
}

func (d *deployment) isCurrent(m *machine) bool { return m.template == d.template && !m.deleting() }

// syncDeployments does what Cluster API would.
func (r *Rancher) syncDeployments(ctx context.Context, c *cluster) error {
	for _, d := range slices.Clone(c.deployments) {
		if c.controls.HoldDeployments || d.stored == nil || !d.observing.elapsed(d.generation, step) {
			continue
		}
		if d.removed && len(d.machines) == 0 {
			c.deployments = slices.DeleteFunc(c.deployments, func(other *deployment) bool { return other == d })
			return r.in(r.deploymentResource()).Delete(ctx, d.name, metav1.DeleteOptions{})
		}
		// The counts come from MachineSets, so at first they are those from before the generation that is reported as observed.
		status := object{}
		if old, ok := d.stored.Object["status"].(object); ok {
			status = maps.Clone(old)
		}
		if d.observing.elapsed(d.generation, 2*step) {
			c.scale(d)
			status = r.countMachines(d)
		}
		status["observedGeneration"] = d.generation
		if err := r.writeStatus(ctx, &d.generatedObject, r.deploymentResource(), status); err != nil {
			return err
		}
	}
	if nodes := c.listNodes(); !slices.Equal(nodes, c.nodes) {
		c.nodes = nodes
		r.SetNodes(c.id, nodes)
	}
	return nil
}

func (c *cluster) listNodes() (nodes []rancher.Node) {
	for _, d := range c.deployments {
		for _, m := range d.machines {
			if m.booted {
				nodes = append(nodes, rancher.Node{Etcd: d.pool.EtcdRole, ControlPlane: d.pool.ControlPlaneRole, Worker: d.pool.WorkerRole, Down: !m.working()})
			}
		}
	}
	if c.controls.Joined {
		nodes = append(nodes, rancher.Node{Etcd: true, ControlPlane: true}, rancher.Node{Worker: true})
	}
	return nodes
}

// countMachines counts those that are being deleted too. In v1beta1 they even count as ready.
func (r *Rancher) countMachines(d *deployment) object {
	upToDate, ready := "upToDateReplicas", (*machine).working
	if r.version != V215 {
		upToDate, ready = "updatedReplicas", func(m *machine) bool { return m.booted && !m.down }
	}
	return object{
		"replicas": int64(len(d.machines)), "readyReplicas": int64(d.count(ready)),
		upToDate: int64(d.count(func(m *machine) bool { return m.template == d.template })),
	}
}

// scale boots, adds and deletes machines. It deletes as many at once as the pool's numbers allow.
func (c *cluster) scale(d *deployment) {
	d.machines = slices.DeleteFunc(d.machines, func(m *machine) bool {
		return m.deleting() && time.Since(m.deleted) > 2*step && !c.controls.HoldDrain
	})
	limit, limited := c.controls.BootLimit[d.pool.Name]
	for _, m := range d.machines {
		booted := d.count(func(m *machine) bool { return m.booted })
		m.booted = m.booted || time.Since(m.created) > 2*step && (!limited || booted < limit)
	}
	// The newest machines go down, and stay so.
	if down := c.controls.Down[d.pool.Name]; down != d.down {
		d.down = down
		for i, m := range d.machines {
			m.down = i >= len(d.machines)-down
		}
	}
	replicas := d.replicas
	if d.removed {
		replicas = 0
	}
	surge, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(d.pool.RollingUpdate.MaxSurge, intstr.FromInt32(1)), replicas, true)
	unavailable, _ := intstr.GetScaledValueFromIntOrPercent(intstr.ValueOrDefault(d.pool.RollingUpdate.MaxUnavailable, intstr.FromInt32(0)), replicas, false)
	if surge == 0 {
		unavailable = max(unavailable, 1)
	}
	for d.count(d.isCurrent) > replicas {
		c.deleteOne(d, d.isCurrent)
	}
	isOutdated := func(m *machine) bool { return m.template != d.template && !m.deleting() }
	for d.count(isOutdated) > 0 && (d.count((*machine).working) > replicas-unavailable || d.count(func(m *machine) bool { return isOutdated(m) && !m.booted }) > 0) {
		c.deleteOne(d, isOutdated)
	}
	ofTemplate := func(m *machine) bool { return m.template == d.template }
	for d.count(ofTemplate) < replicas && len(d.machines) < replicas+surge {
		d.machines = append(d.machines, &machine{template: d.template, values: d.values, created: time.Now()})
	}
}

// deleteOne starts the deletion of a candidate that has no node, or else of the oldest. A node that is down counts as healthy.
func (c *cluster) deleteOne(d *deployment, candidate func(*machine) bool) {
	i := slices.IndexFunc(d.machines, func(m *machine) bool { return candidate(m) && !m.booted })
	if i < 0 {
		i = slices.IndexFunc(d.machines, candidate)
	}
	if !d.machines[i].working() {
		d.machines[i].deleted = time.Now()
		return
	}
	removal := Removal{Pool: d.pool.Name, Drained: d.pool.DrainBeforeDelete}
	removal.Overlapped = d.pool.EtcdRole && c.count(hasEtcd, func(m *machine) bool { return m.deleting() && m.booted }) > 0
	d.machines[i].deleted = time.Now()
	removal.Etcd, removal.ControlPlane, removal.Workers = c.working()
	removal.EtcdMembers = c.count(hasEtcd, func(m *machine) bool { return m.booted && !m.deleting() })
	c.controls.removals = append(c.controls.removals, removal)
}

func hasEtcd(pool poolSpec) bool { return pool.EtcdRole }

func (c *cluster) count(pool func(poolSpec) bool, matches func(*machine) bool) (n int) {
	for _, d := range c.deployments {
		if pool(d.pool) {
			n += d.count(matches)
		}
	}
	return n
}

func (c *cluster) working() (etcd, controlPlane, workers int) {
	joined := c.joined()
	return joined + c.count(hasEtcd, (*machine).working),
		joined + c.count(func(pool poolSpec) bool { return pool.ControlPlaneRole }, (*machine).working),
		joined + c.count(func(pool poolSpec) bool { return pool.WorkerRole }, (*machine).working)
}

func (c *cluster) joined() int {
	if c.controls.Joined {
		return 1
	}
	return 0
}
