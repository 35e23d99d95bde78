package rke1plan

import (
	"fmt"
	"slices"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// PoolsStatus describes the pools of a cluster.
type PoolsStatus struct {
	// Live has an entry for each pool that exists in Rancher.
	Live []PoolStatus
	// NotReady has a message for each pool that has too few or too many nodes.
	NotReady []string
}

// PoolStatus describes one live pool.
type PoolStatus struct {
	// Name is the pool's name in the spec, or else in Rancher.
	Name, ID             string
	Quantity, ReadyNodes int
	// OutdatedNodes were made from another template than the one that the pool has now.
	OutdatedNodes int
}

// ObservePools compares each live pool's nodes with the pool's own settings, for when there is no usable spec.
func ObservePools(live []rancher.NodePool, nodes []rancher.Node, owner string) PoolsStatus {
	pools := make([]pool, len(live))
	for i := range live {
		// Only the name is taken from the record. With its owner, the pool would count as removed from the spec.
		record, _ := readPoolRecord(live[i], owner)
		pools[i] = pool{live: &live[i], desired: live[i], record: poolRecord{Name: record.Name}, nodes: nodesOf(live[i].ID, nodes)}
	}
	return statusOf(pools)
}

func statusOf(pools []pool) PoolsStatus {
	var status PoolsStatus
	anyManaged := slices.ContainsFunc(pools, func(p pool) bool { return !p.unmanaged() })
	for _, p := range pools {
		if p.live != nil {
			status.Live = append(status.Live, p.status())
		}
		// Unmanaged pools affect readiness only if the cluster has no others.
		if message := p.notReadyMessage(); message != "" && (!p.unmanaged() || !anyManaged) {
			status.NotReady = append(status.NotReady, message)
		}
	}
	return status
}

func (p pool) status() PoolStatus {
	return PoolStatus{
		Name: p.name(), ID: p.live.ID, Quantity: p.live.Quantity,
		ReadyNodes: countNodes(p.nodes, rancher.Node.Working),
		OutdatedNodes: countNodes(p.nodes, func(n rancher.Node) bool {
			return n.NodeTemplateID != "" && n.NodeTemplateID != p.live.NodeTemplateID
		}),
	}
}

// notReadyMessage returns "" if the pool has exactly the desired nodes, working and with the desired roles.
func (p pool) notReadyMessage() string {
	ready := countNodes(p.nodes, func(n rancher.Node) bool { return n.Working() && n.Roles == p.desired.Roles })
	switch {
	case p.removedFromSpec() || p.deleting():
		return fmt.Sprintf("pool %s is being removed (nodes left: %d)", p.name(), len(p.nodes))
	case ready < p.desired.Quantity:
		return fmt.Sprintf("pool %s has %d of %d nodes active", p.name(), ready, p.desired.Quantity)
	case len(p.nodes) > max(p.desired.Quantity, 0):
		return fmt.Sprintf("pool %s is going from %d nodes to %d", p.name(), len(p.nodes), p.desired.Quantity)
	}
	return ""
}
