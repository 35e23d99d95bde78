package rke2plan

import (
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
