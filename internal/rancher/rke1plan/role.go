package rke1plan

import rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"

// A role is one of the three jobs that RKE gives to nodes.
type role struct {
	name string
	// in reports whether a pool's or a node's roles include this one.
	in func(rancher.Roles) bool
	// critical is true if losing the role's last node destroys the cluster.
	critical bool
}

var (
	etcdRole = role{name: "etcd", in: func(r rancher.Roles) bool { return r.Etcd }, critical: true}
	roles    = []role{
		etcdRole,
		{name: "control-plane", in: func(r rancher.Roles) bool { return r.ControlPlane }, critical: true},
		{name: "worker", in: func(r rancher.Roles) bool { return r.Worker }},
	}
)

// quantity returns how many nodes of the role a pool asks for.
func (r role) quantity(p *rancher.NodePool) int {
	if p == nil || p.Removing() || !r.in(p.Roles) {
		return 0
	}
	return max(p.Quantity, 0)
}

// working counts the nodes of the role that are part of the cluster.
func (r role) working(nodes []rancher.Node) int {
	return countNodes(nodes, func(n rancher.Node) bool { return n.Working() && r.in(n.Roles) })
}

// unavailable counts the nodes of the role that have joined the cluster and do not respond.
func (r role) unavailable(nodes []rancher.Node) int {
	return countNodes(nodes, func(n rancher.Node) bool { return n.Unavailable() && r.in(n.Roles) })
}
