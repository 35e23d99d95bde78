package kubeconfigmerge

import (
	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
)

// publishedMembers returns, by name, every source that has passed the health gate and not left.
// Either output can stand in for the other, and the status for both, so losing a Secret does not
// shut out a source that is ill. g is nil without Argo CD.
func publishedMembers(r result, g *registry, rows []v1alpha1.MergeSourceObservation) map[string]member {
	members := map[string]member{}
	for _, row := range rows {
		if row.Published {
			members[row.Name] = member{origin: origin{From: row.From}}
		}
	}
	if g != nil {
		for name, registered := range g.ours {
			m := members[name]
			if from, ok := registered.record.Sources[name]; ok {
				m.origin = from
			}
			m.config, _ = argocd.Decode(registered.secret.Data) // Damaged data is as good as none.
			members[name] = m
		}
	}
	for name, from := range r.origins {
		if entry, ok := r.entries[name]; ok {
			members[name] = member{from, entry.Config}
		} else if members[name].config == nil {
			members[name] = member{origin: from}
		}
	}
	return members
}
