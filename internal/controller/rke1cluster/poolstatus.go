package rke1cluster

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// maxListed bounds the items in a message.
const maxListed = 3

func (l layout) observation() []v1alpha1.RKE1NodePoolObservation {
	var seen []v1alpha1.RKE1NodePoolObservation
	for _, p := range l.pools {
		if p.live == nil {
			continue
		}
		seen = append(seen, v1alpha1.RKE1NodePoolObservation{
			Name: p.name(), ID: p.live.ID, Quantity: p.live.Quantity,
			ReadyNodes: count(p.nodes, rancher.Node.Working),
			OutdatedNodes: count(p.nodes, func(n rancher.Node) bool {
				return n.NodeTemplateID != "" && n.NodeTemplateID != p.live.NodeTemplateID
			}),
		})
	}
	return seen
}

// awaited describes each pool whose nodes are not yet as asked. Others' pools count only where we have none.
func (l layout) awaited() []string {
	var waits []string
	managed := slices.ContainsFunc(l.pools, func(p pool) bool { return !p.foreign() })
	for _, p := range l.pools {
		ready := count(p.nodes, func(n rancher.Node) bool { return n.Working() && n.Roles == p.want.Roles })
		switch {
		case p.foreign() && managed:
		case p.dropped() || p.leaving():
			waits = append(waits, fmt.Sprintf("pool %s is being removed (nodes left: %d)", p.name(), len(p.nodes)))
		case ready < p.want.Quantity:
			waits = append(waits, fmt.Sprintf("pool %s has %d of %d nodes active", p.name(), ready, p.want.Quantity))
		case len(p.nodes) > max(p.want.Quantity, 0):
			waits = append(waits, fmt.Sprintf("pool %s is going from %d nodes to %d", p.name(), len(p.nodes), p.want.Quantity))
		}
	}
	return waits
}

// clusterMessage adds the nodes' errors to Rancher's message, which hides them.
func clusterMessage(cluster rancher.Object, nodes []rancher.Node) string {
	var failures []string
	for _, n := range nodes {
		if n.Failing() {
			failures = append(failures, fmt.Sprintf("node %s: %s", n.Hostname, n.Message))
		}
	}
	slices.Sort(failures)
	return sentence(cluster.Message, summary(failures))
}

// summary lists the first few items.
func summary(items []string) string {
	if len(items) <= maxListed {
		return strings.Join(items, "; ")
	}
	return fmt.Sprintf("%s; and %d more", strings.Join(items[:maxListed], "; "), len(items)-maxListed)
}

// sentence joins the parts that are not empty.
func sentence(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), "; ")
}
