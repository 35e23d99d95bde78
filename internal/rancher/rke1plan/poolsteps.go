package rke1plan

import (
	"fmt"
	"slices"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// A PoolAction is a kind of write to a pool. Its value appears in messages.
type PoolAction string

// The actions of a PoolStep.
const (
	CreatePool PoolAction = "create"
	UpdatePool PoolAction = "update"
	// EmptyPool scales down a pool that was removed from the spec. Rancher drains
	// nodes when a pool is scaled down, but not when it is deleted.
	EmptyPool  PoolAction = "empty"
	DeletePool PoolAction = "delete"
)

// A PoolStep is one write to a pool.
type PoolStep struct {
	Action PoolAction
	// Name is the pool's name in the spec, which may differ from its name in Rancher.
	Name string
	// Pool is what to send.
	Pool rancher.NodePool
}

func (s PoolStep) String() string { return fmt.Sprintf("%s pool %s", s.Action, s.Name) }

// steps returns the writes that are safe now, and a message for each one that must wait.
// New nodes come up before old ones go, and only one pool at a time loses etcd or control-plane nodes.
func (pp *PoolPlanner) steps() (steps []PoolStep, deferred []string) {
	criticalPoolShrinks := false
	for _, p := range pp.pools {
		step, needed := nextStep(p)
		if !needed {
			continue
		}
		if until := pp.shrinkBlockedUntil(p, criticalPoolShrinks); until != "" {
			deferred = append(deferred, fmt.Sprintf("pool %s keeps its nodes until %s", p.name(), until))
			continue
		}
		criticalPoolShrinks = criticalPoolShrinks || slices.ContainsFunc(roles, func(r role) bool { return r.critical && p.losesNodes(r) })
		if p.losesNodes(etcdRole) && p.desired.Quantity < p.live.Quantity {
			if !p.desired.Etcd {
				// Scale down before removing the role: machines stay etcd members for a while after they lose it.
				step.Pool = *p.live
			}
			// Rancher destroys surplus machines all at once, so removing two could cost etcd its quorum.
			step.Pool.Quantity = p.live.Quantity - 1
		}
		steps = append(steps, step)
	}
	return steps, deferred
}

// nextStep returns the write that a pool needs, if any, without regard to whether it is safe.
func nextStep(p pool) (step PoolStep, needed bool) {
	step = PoolStep{Action: UpdatePool, Name: p.name(), Pool: p.desired}
	switch {
	case p.unmanaged() || p.deleting():
		return step, false
	case p.live == nil:
		step.Action = CreatePool
	case p.spec != nil:
		return step, !poolUpToDate(*p.live, p.desired)
	case p.live.Quantity > 0:
		step.Action = EmptyPool
	default:
		step.Action = DeletePool
		return step, len(p.nodes) == 0
	}
	return step, true
}

// losesNodes reports whether the pool is to have fewer nodes of a role that its nodes perform now. For a
// critical role, unavailable nodes count too: one may come back, and may hold the only copy of the cluster's data.
func (p pool) losesNodes(r role) bool {
	hasNodes := r.working(p.nodes) > 0 || r.critical && r.unavailable(p.nodes) > 0
	return hasNodes && r.quantity(&p.desired) < r.quantity(p.live)
}

// shrinkBlockedUntil returns what must happen before a pool may lose nodes, or "" if it may now.
func (pp *PoolPlanner) shrinkBlockedUntil(p pool, anotherPoolShrinks bool) string {
	for _, r := range roles {
		if !p.losesNodes(r) {
			continue
		}
		remaining, morePending := pp.remainingNodes(r, p)
		switch {
		case remaining == 0 && (r.critical || morePending):
			return fmt.Sprintf("another %s node is active", r.name)
		case r.critical && morePending:
			return fmt.Sprintf("the new %s nodes are active", r.name)
		case r.critical && (anotherPoolShrinks || pp.removalInProgress(r)):
			return fmt.Sprintf("the last change to the %s nodes is complete", r.name)
		}
	}
	if p.losesNodes(etcdRole) && pp.breaksQuorum(p) {
		return "the unavailable etcd nodes are back or deleted in Rancher, as etcd would lose its quorum"
	}
	return ""
}

// breaksQuorum reports whether a pool's next step removes working etcd nodes and leaves no working majority.
func (pp *PoolPlanner) breaksQuorum(shrinking pool) bool {
	removed := slices.DeleteFunc(slices.Clone(shrinking.nodes), rancher.Node.Removing)
	if shrinking.desired.Quantity < shrinking.live.Quantity {
		removed = removed[min(shrinking.live.Quantity-1, len(removed)):]
	}
	all := slices.Clone(pp.customNodes)
	for _, p := range pp.pools {
		all = append(all, p.nodes...)
	}
	up, down := etcdRole.working(all)-etcdRole.working(removed), etcdRole.unavailable(all)-etcdRole.unavailable(removed)
	return etcdRole.working(removed) > 0 && up <= down
}

// remainingNodes counts the working nodes of a role that the spec keeps. It also reports
// whether a listed pool other than the shrinking one is still waiting for nodes of that role.
func (pp *PoolPlanner) remainingNodes(r role, shrinking pool) (remaining int, morePending bool) {
	remaining = r.working(pp.customNodes)
	for _, p := range pp.pools {
		desired := r.quantity(&p.desired)
		nodes := slices.DeleteFunc(slices.Clone(p.nodes), rancher.Node.Removing)
		working := r.working(pp.withAppliedRoles(nodes[:min(desired, len(nodes))]))
		remaining += working
		morePending = morePending || working < desired && p.spec != nil && p.spec != shrinking.spec
	}
	return remaining, morePending
}

// withAppliedRoles returns a copy of the nodes without the critical roles that RKE has not configured on them yet.
func (pp *PoolPlanner) withAppliedRoles(nodes []rancher.Node) []rancher.Node {
	nodes, applied := slices.Clone(nodes), pp.input.AppliedNodes
	for i, n := range nodes {
		if at := slices.IndexFunc(applied, func(a rancher.AppliedNode) bool { return a.Hostname == n.Hostname }); at >= 0 {
			nodes[i].Etcd = n.Etcd && slices.Contains(applied[at].Roles, "etcd")
			nodes[i].ControlPlane = n.ControlPlane && slices.Contains(applied[at].Roles, "controlplane")
		}
	}
	return nodes
}

// removalInProgress reports whether Rancher may still be removing a node of the role:
// the cluster is updating, or a pool has more such nodes than it asks for.
func (pp *PoolPlanner) removalInProgress(r role) bool {
	return pp.input.Cluster.Updating() || slices.ContainsFunc(pp.pools, func(p pool) bool {
		return countNodes(p.nodes, func(n rancher.Node) bool { return r.in(n.Roles) }) > r.quantity(p.live)
	})
}
