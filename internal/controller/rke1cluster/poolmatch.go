package rke1cluster

import (
	"cmp"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// pool joins what the spec and Rancher say about one node pool.
type pool struct {
	// spec is nil for a pool that is not listed.
	spec *v1alpha1.RKE1NodePool
	// live is nil for a pool that does not exist yet.
	live   *rancher.NodePool
	record poolRecord
	// nodes are in the order in which Rancher keeps them when it scales down.
	nodes []rancher.Node
	// want is the pool in the end. One that is to be removed has no nodes by then.
	want rancher.NodePool
}

func (p pool) name() string {
	if p.spec != nil {
		return p.spec.Name
	}
	return cmp.Or(p.record.Name, p.live.Name)
}

// dropped reports whether the pool was listed once and no longer is.
func (p pool) dropped() bool { return p.spec == nil && p.record.Owner != "" }

// foreign reports whether the pool was never listed. It is left alone.
func (p pool) foreign() bool { return p.spec == nil && p.record.Owner == "" }

func (p pool) leaving() bool { return p.live != nil && p.live.Removing() }

// matchPools pairs the listed pools with the live ones. It returns all of both.
func matchPools(specs []v1alpha1.RKE1NodePool, live []rancher.NodePool, nodes []rancher.Node, owner string) ([]pool, error) {
	pools := make([]pool, len(live), len(live)+len(specs))
	for i := range live {
		record, err := readPoolRecord(live[i], owner)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot use pool %s", live[i].ID)
		}
		pools[i] = pool{live: &live[i], record: record, nodes: nodesOf(live[i].ID, nodes)}
	}
	for i := range specs {
		spec := &specs[i]
		switch at := findPool(spec, pools[:len(live)]); {
		case at < 0 && spec.ID != "":
			return nil, errors.Errorf("pool %s has the id %s, which is not among the cluster's pools; correct it, or remove it to create the pool", spec.Name, spec.ID)
		case at < 0:
			pools = append(pools, pool{spec: spec})
		case pools[at].spec != nil:
			return nil, errors.Errorf("pools %s and %s both stand for Rancher's pool %s; rename one", pools[at].spec.Name, spec.Name, pools[at].live.ID)
		default:
			pools[at].spec = spec
		}
	}
	slices.SortStableFunc(pools, func(a, b pool) int { return cmp.Compare(a.name(), b.name()) })
	return pools, nil
}

// findPool goes by ID, then by the name on record, so that an id may be taken out once it is bound.
func findPool(spec *v1alpha1.RKE1NodePool, live []pool) int {
	if spec.ID != "" {
		return slices.IndexFunc(live, func(p pool) bool { return p.live.ID == spec.ID || p.live.ID == p.live.ClusterID+":"+spec.ID })
	}
	if at := slices.IndexFunc(live, func(p pool) bool { return p.record.Name == spec.Name }); at >= 0 {
		return at
	}
	return slices.IndexFunc(live, func(p pool) bool { return p.live.Name == spec.Name })
}

// nodesOf returns a pool's nodes by hostname, with w2 before w10. The empty ID gives those of no pool.
func nodesOf(poolID string, all []rancher.Node) []rancher.Node {
	nodes := slices.DeleteFunc(slices.Clone(all), func(n rancher.Node) bool { return n.NodePoolID != poolID })
	slices.SortFunc(nodes, func(a, b rancher.Node) int {
		return cmp.Or(cmp.Compare(hostnameStem(a.Hostname), hostnameStem(b.Hostname)), cmp.Compare(len(a.Hostname), len(b.Hostname)), cmp.Compare(a.Hostname, b.Hostname))
	})
	return nodes
}

func count[T any](items []T, matches func(T) bool) int {
	n := 0
	for _, item := range items {
		if matches(item) {
			n++
		}
	}
	return n
}
