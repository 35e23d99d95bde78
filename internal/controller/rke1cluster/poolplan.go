package rke1cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pkg/errors"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

type role struct {
	name string
	of   func(rancher.Roles) bool
	// vital says that the cluster is lost with the role's last node.
	vital bool
}

var (
	etcdRole = role{"etcd", func(r rancher.Roles) bool { return r.Etcd }, true}
	roles    = []role{
		etcdRole,
		{"control-plane", func(r rancher.Roles) bool { return r.ControlPlane }, true},
		{"worker", func(r rancher.Roles) bool { return r.Worker }, false},
	}
)

// size is how many nodes of the role a pool asks for.
func (r role) size(p *rancher.NodePool) int {
	if p == nil || p.Removing() || !r.of(p.Roles) {
		return 0
	}
	return max(p.Quantity, 0)
}

// serving counts the working nodes of the role.
func (r role) serving(nodes []rancher.Node) int {
	return count(nodes, func(n rancher.Node) bool { return n.Working() && r.of(n.Roles) })
}

// unavailable counts the nodes of the role that have joined and do not answer.
func (r role) unavailable(nodes []rancher.Node) int {
	return count(nodes, func(n rancher.Node) bool { return n.Unavailable() && r.of(n.Roles) })
}

type verb string

const (
	createPool verb = "create"
	updatePool verb = "update"
	// emptyPool scales a dropped pool down, which unlike deleting it lets Rancher drain the nodes.
	emptyPool  verb = "empty"
	deletePool verb = "delete"
)

// poolStep is one write to a pool.
type poolStep struct {
	verb verb
	name string
	pool rancher.NodePool
}

func (s poolStep) String() string { return fmt.Sprintf("%s pool %s", s.verb, s.name) }

// layout is a cluster's machines, as they are and as they should be.
type layout struct {
	cluster rancher.Object
	pools   []pool
	// joined are the nodes of no pool.
	joined []rancher.Node
	// applied are the nodes as RKE last set them up.
	applied []rancher.AppliedNode
}

// aim fills in what each pool should be. templates holds the template ID of each listed pool that names one.
func (l layout) aim(templates map[string]string, owner string) {
	for i, p := range l.pools {
		if p.spec != nil {
			l.pools[i].want = desiredPool(p, templates[p.spec.Name], l.cluster, owner)
			continue
		}
		l.pools[i].want = *p.live
		if p.dropped() {
			l.pools[i].want.Quantity = 0
		}
	}
}

// check refuses pools that Rancher would accept and that cannot work.
func (l layout) check() error {
	for i, p := range l.pools {
		switch {
		case p.spec == nil:
			continue
		case p.want.NodeTemplateID == "":
			return errors.Errorf("pool %s has no node template; set nodeTemplateName or nodeTemplateID", p.name())
		case p.want.Roles == rancher.Roles{} && (p.live == nil || p.live.Roles != p.want.Roles):
			return errors.Errorf("pool %s has no role; set etcd, controlPlane or worker", p.name())
		}
		for j, other := range l.pools {
			if i != j && sharePrefix(p, other) {
				return errors.Errorf("pools %s and %s would share the hostname prefix %q; give each its own hostnamePrefix",
					p.name(), other.name(), hostnameStem(p.want.HostnamePrefix))
			}
		}
	}
	return l.checkVitalRoles()
}

func (l layout) checkVitalRoles() error {
	for _, r := range roles {
		joined := count(l.joined, func(n rancher.Node) bool { return r.of(n.Roles) && !n.Removing() })
		before := slices.ContainsFunc(l.pools, func(p pool) bool { return r.size(p.live) > 0 })
		after := slices.ContainsFunc(l.pools, func(p pool) bool { return r.size(&p.want) > 0 })
		if r.vital && before && !after && joined == 0 {
			return errors.Errorf("refusing to remove the last %s node, which would destroy the cluster; keep a pool with that role and a quantity above 0", r.name)
		}
	}
	return nil
}

// sharePrefix tolerates a pool that is on its way out, and a clash that an import brought along.
func sharePrefix(p, other pool) bool {
	unchanged := func(p pool) bool { return p.live != nil && p.live.HostnamePrefix == p.want.HostnamePrefix }
	return hostnameStem(p.want.HostnamePrefix) == hostnameStem(other.want.HostnamePrefix) &&
		!other.dropped() && !other.leaving() && (!unchanged(p) || !unchanged(other))
}

// hostnameStem drops trailing digits, which Rancher reads as the counter's start.
func hostnameStem(prefix string) string {
	return strings.ToLower(strings.TrimRight(prefix, "0123456789"))
}

// steps returns the writes that are safe now, and why any others must wait.
// Growth comes first, and at most one pool loses etcd or control-plane nodes at a time.
func (l layout) steps() (steps []poolStep, held []string) {
	shrinking := false
	for _, p := range l.pools {
		step, needed := nextStep(p)
		if !needed {
			continue
		}
		if why := l.holds(p, shrinking); why != "" {
			held = append(held, fmt.Sprintf("pool %s keeps its nodes until %s", p.name(), why))
			continue
		}
		shrinking = shrinking || slices.ContainsFunc(roles, func(r role) bool { return r.vital && loses(r, p) })
		if loses(etcdRole, p) && p.want.Quantity < p.live.Quantity {
			if !p.want.Etcd {
				// The role goes last: the machines stay etcd members for a while after it is taken away.
				step.pool = *p.live
			}
			// Rancher destroys machines at once, so two at a time can cost etcd its quorum.
			step.pool.Quantity = p.live.Quantity - 1
		}
		steps = append(steps, step)
	}
	return steps, held
}

func nextStep(p pool) (poolStep, bool) {
	step := poolStep{verb: updatePool, name: p.name(), pool: p.want}
	switch {
	case p.foreign() || p.leaving():
		return step, false
	case p.live == nil:
		step.verb = createPool
	case p.spec != nil:
		return step, !samePool(*p.live, p.want)
	case p.live.Quantity > 0:
		step.verb = emptyPool
	default:
		step.verb = deletePool
		return step, len(p.nodes) == 0
	}
	return step, true
}

// loses reports whether a pool is to shrink in a role that it serves now. An unavailable
// node of a vital role counts: it may come back, and may hold the only copy of the cluster's data.
func loses(r role, p pool) bool {
	return r.size(&p.want) < r.size(p.live) && (r.serving(p.nodes) > 0 || r.vital && r.unavailable(p.nodes) > 0)
}

// holds says what a pool must wait for before it gives up nodes, or "".
func (l layout) holds(p pool, anotherShrinks bool) string {
	for _, r := range roles {
		if !loses(r, p) {
			continue
		}
		staying, coming := l.successors(r, p)
		switch {
		case staying == 0 && (r.vital || coming):
			return fmt.Sprintf("another %s node is active", r.name)
		case r.vital && coming:
			return fmt.Sprintf("the new %s nodes are active", r.name)
		case r.vital && (anotherShrinks || l.settling(r)):
			return fmt.Sprintf("the last change to the %s nodes is complete", r.name)
		}
	}
	if loses(etcdRole, p) && l.costsQuorum(p) {
		return "the unavailable etcd nodes are back or deleted in Rancher, as etcd would lose its quorum"
	}
	return ""
}

// costsQuorum reports whether a pool's next step takes working etcd nodes away and leaves no working majority.
func (l layout) costsQuorum(shrinking pool) bool {
	going := slices.DeleteFunc(slices.Clone(shrinking.nodes), rancher.Node.Removing)
	if shrinking.want.Quantity < shrinking.live.Quantity {
		going = going[min(shrinking.live.Quantity-1, len(going)):]
	}
	all := slices.Clone(l.joined)
	for _, p := range l.pools {
		all = append(all, p.nodes...)
	}
	up, down := etcdRole.serving(all)-etcdRole.serving(going), etcdRole.unavailable(all)-etcdRole.unavailable(going)
	return etcdRole.serving(going) > 0 && up <= down
}

// successors counts the working nodes of a role that are to stay, and reports
// whether pools other than the shrinking one still wait for more.
func (l layout) successors(r role, shrinking pool) (staying int, coming bool) {
	staying = r.serving(l.joined)
	for _, p := range l.pools {
		wanted := r.size(&p.want)
		kept := slices.DeleteFunc(slices.Clone(p.nodes), rancher.Node.Removing)
		serving := r.serving(l.inEffect(kept[:min(wanted, len(kept))]))
		staying += serving
		coming = coming || serving < wanted && p.spec != nil && p.spec != shrinking.spec
	}
	return staying, coming
}

// inEffect returns the nodes without any vital role that they were given and RKE has yet to set up.
func (l layout) inEffect(nodes []rancher.Node) []rancher.Node {
	nodes = slices.Clone(nodes)
	for i, n := range nodes {
		if at := slices.IndexFunc(l.applied, func(a rancher.AppliedNode) bool { return a.Hostname == n.Hostname }); at >= 0 {
			nodes[i].Etcd = n.Etcd && slices.Contains(l.applied[at].Roles, "etcd")
			nodes[i].ControlPlane = n.ControlPlane && slices.Contains(l.applied[at].Roles, "controlplane")
		}
	}
	return nodes
}

// settling reports whether Rancher has yet to finish removing a node of the role.
func (l layout) settling(r role) bool {
	return l.cluster.Updating() || slices.ContainsFunc(l.pools, func(p pool) bool {
		return count(p.nodes, func(n rancher.Node) bool { return r.of(n.Roles) }) > r.size(p.live)
	})
}
