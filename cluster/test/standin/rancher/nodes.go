package rancher

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
)

var roleNames = []string{"etcd", "controlPlane", "worker"}

type node struct {
	id, clusterID, poolID, templateID string
	hostname, address                 string
	roles                             object
	created, removed                  time.Time
	// booted says that the machine is up. The node registers once RKE has set it up.
	booted bool
	// down says that a registered node does not respond.
	down bool
}

// A Removal is a node that was removed from a cluster that still exists.
type Removal struct {
	Hostname string
	Drained  bool
	// EtcdLeft is the number of etcd nodes that were active afterwards.
	EtcdLeft int
	// Overlapped says that another etcd node was still being removed.
	Overlapped bool
}

// Removals returns the nodes that were removed from pools, oldest first.
func (s *Server) Removals() []Removal {
	defer s.lock()()
	return slices.Clone(s.removals)
}

// Join adds a machine with every role to a cluster, as running its node command would.
func (s *Server) Join(clusterID, hostname string) {
	defer s.lock()()
	s.addNode(&node{clusterID: clusterID, hostname: hostname, roles: object{"etcd": true, "controlPlane": true, "worker": true}})
}

// SetDown makes a node stop responding, or come back.
func (s *Server) SetDown(hostname string, down bool) {
	defer s.lock()()
	for _, n := range s.nodesWhere(func(n *node) bool { return n.hostname == hostname }) {
		n.down = down
	}
}

func (s *Server) addNode(n *node) {
	n.id, n.created = n.clusterID+":"+s.newID("m-"), s.now()
	n.address = fmt.Sprintf("192.0.2.%d", (len(s.nodes)+len(s.removals))%254+1)
	s.nodes[n.id] = n
}

func (s *Server) nodesWhere(matches func(*node) bool) []*node {
	nodes := slices.DeleteFunc(slices.Collect(maps.Values(s.nodes)), func(n *node) bool { return !matches(n) })
	slices.SortFunc(nodes, func(a, b *node) int {
		return cmp.Or(cmp.Compare(stemOf(a.hostname), stemOf(b.hostname)), cmp.Compare(len(a.hostname), len(b.hostname)), cmp.Compare(a.hostname, b.hostname))
	})
	return nodes
}

// countRunning counts a cluster's machines of a role that are up.
func (s *Server) countRunning(clusterID, role string) int {
	return len(s.nodesWhere(func(n *node) bool {
		return n.clusterID == clusterID && n.roles[role] == true && n.booted && n.removed.IsZero()
	}))
}

func (s *Server) machineFailure(n *node) string {
	if t := s.templates[n.templateID]; t != nil && !n.booted && s.stepsSince(n.created) >= 1 {
		return t.failure
	}
	return ""
}

func (s *Server) advanceNodes() {
	for id, n := range s.nodes {
		n.booted = n.booted || s.stepsSince(n.created) >= 2 && s.machineFailure(n) == ""
		if n.poolID != "" && s.pools[n.poolID] == nil && n.removed.IsZero() {
			s.removeNode(n, false)
		}
		if !n.removed.IsZero() && s.stepsSince(n.removed) >= 1 {
			delete(s.nodes, id)
		}
	}
	for _, p := range s.pools {
		s.scale(p)
	}
}

// scale adds or removes a pool's nodes, and removes the last hostname first. A change of
// roles applies to existing nodes. A change of template or prefix does not.
func (s *Server) scale(p *pool) {
	spec := s.schemas().show("nodePool", p.spec)
	quantity, _ := strconv.Atoi(str(spec["quantity"]))
	roles := object{}
	for _, role := range roleNames {
		roles[role] = spec[role]
	}
	nodes := s.nodesWhere(func(n *node) bool { return n.poolID == p.id() && n.removed.IsZero() })
	for i, n := range slices.Backward(nodes) {
		n.roles = roles
		if i >= quantity {
			s.removeNode(n, spec["drainBeforeDelete"] == true && roles["etcd"] != true)
		}
	}
	for range quantity - len(nodes) {
		s.addNode(&node{
			clusterID: p.clusterID, poolID: p.id(), templateID: str(spec["nodeTemplateId"]),
			hostname: s.freeHostname(p.clusterID, str(spec["hostnamePrefix"])), roles: roles,
		})
	}
}

func (s *Server) removeNode(n *node, drained bool) {
	leaving := s.nodesWhere(func(o *node) bool {
		return o.clusterID == n.clusterID && o.roles["etcd"] == true && !o.removed.IsZero()
	})
	n.removed = s.now()
	s.removals = append(s.removals, Removal{n.hostname, drained, s.countRunning(n.clusterID, "etcd"), n.roles["etcd"] == true && len(leaving) > 0})
}

func stemOf(hostname string) string { return strings.TrimRight(hostname, "0123456789") }

// freeHostname counts up from the prefix's trailing digits, or from 1.
func (s *Server) freeHostname(clusterID, prefix string) string {
	stem := stemOf(prefix)
	counter, _ := strconv.Atoi(cmp.Or(prefix[len(stem):], "1"))
	for ; ; counter++ {
		name := fmt.Sprintf("%s%0*d", stem, len(prefix)-len(stem), counter)
		if len(s.nodesWhere(func(n *node) bool { return n.clusterID == clusterID && n.hostname == name })) == 0 {
			return name
		}
	}
}

func (s *Server) showNode(n *node) object {
	shown := object{
		"type": "node", "id": n.id, "name": "", "clusterId": n.clusterID,
		"nodePoolId": n.poolID, "nodeTemplateId": n.templateID, "requestedHostname": n.hostname,
	}
	maps.Copy(shown, n.roles)
	if n.booted {
		shown["ipAddress"] = n.address
	}
	state, transitioning, message := "active", "no", ""
	facts := []string{"Initialized", "True"}
	hasMachine := slices.Concat(facts, []string{"Provisioned", "True", "Saved", "True"})
	switch failure := s.machineFailure(n); {
	case failure != "":
		state, transitioning, message, facts = "saving", "error", failure, append(facts, "Provisioned", "False")
	case !n.booted && s.stepsSince(n.created) < 1:
		// No condition is pending yet, so the node reads as active.
	case !n.booted:
		state, transitioning, message, facts = "provisioning", "yes", "Creating machine...", append(facts, "Provisioned", "Unknown")
	case !s.isApplied(n) && !s.clusters[n.clusterID].imported:
		state, transitioning, message, facts = "registering", "yes", "waiting to register with Kubernetes", slices.Concat(hasMachine, []string{"Registered", "Unknown"})
	case n.down:
		state, transitioning, message, facts = "unavailable", "yes", "Kubelet stopped posting node status.", slices.Concat(hasMachine, []string{"Registered", "True", "Ready", "Unknown"})
	default:
		facts = slices.Concat(hasMachine, []string{"Registered", "True", "Ready", "True"})
	}
	if !n.removed.IsZero() {
		state, transitioning, message = "removing", "yes", ""
	}
	shown["conditions"] = conditions(facts...)
	return withState(shown, state, transitioning, message)
}

func (s *Server) isApplied(n *node) bool {
	entries, _ := s.clusters[n.clusterID].applied["nodes"].([]any)
	return slices.ContainsFunc(entries, func(entry any) bool {
		fields, _ := entry.(object)
		return fields["nodeId"] == n.id
	})
}

func (s *Server) listNodes(c *apiRequest) response {
	var items []object
	for _, n := range s.nodes {
		if s.canSee(c.user, s.clusters[n.clusterID]) {
			items = append(items, s.showNode(n))
		}
	}
	return s.collection(c, "node", items)
}
