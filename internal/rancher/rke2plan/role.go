package rke2plan

import (
	"slices"
	"strings"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// A role is one of the three of which Rancher needs a machine. Without one it stops reconciling the cluster.
type role struct {
	name string
	of   func(rancher.MachinePool) bool
}

var (
	etcd         = role{"etcd", func(p rancher.MachinePool) bool { return p.EtcdRole }}
	controlPlane = role{"control-plane", func(p rancher.MachinePool) bool { return p.ControlPlaneRole }}
	worker       = role{"worker", func(p rancher.MachinePool) bool { return p.WorkerRole }}
	roles        = []role{etcd, controlPlane, worker}
)

func rolesOf(pool rancher.MachinePool) string {
	var names []string
	for _, r := range roles {
		if r.of(pool) {
			names = append(names, r.name)
		}
	}
	return strings.Join(names, ", ")
}

// sum adds up a count over the pools that have the role.
func (r role) sum(pools []*pool, count func(*pool) int) (total int) {
	for _, p := range pools {
		if r.of(p.MachinePool) {
			total += count(p)
		}
	}
	return total
}

// IsCustom reports whether some role has no pool, so that its machines must join by the node command.
func (l Live) IsCustom() bool {
	return slices.ContainsFunc(roles, func(r role) bool { return !slices.ContainsFunc(l.pools(), r.of) })
}

// hasJoinedWorker reports whether a custom cluster has more ready workers than its pools account for.
func (l Live) hasJoinedWorker() bool {
	joined := 0
	for _, node := range l.Nodes {
		if node.Worker && node.Conditions.IsTrue("Ready") && !node.Removing() {
			joined++
		}
	}
	for _, pool := range l.pools() {
		if m := l.machines(pool); pool.WorkerRole {
			joined -= max(m.existing, m.quantity)
		}
	}
	return joined > 0 && !slices.ContainsFunc(l.pools(), etcd.of)
}

// NeedsNodes reports whether a plan may depend on Live.Nodes.
func (l Live) NeedsNodes() bool {
	return l.HasAPIServer() && slices.ContainsFunc(l.pools(), func(pool rancher.MachinePool) bool {
		m := l.machines(pool)
		return m.ready < m.quantity || l.IsCustom()
	})
}
