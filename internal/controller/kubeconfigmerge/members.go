package kubeconfigmerge

import (
	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/argocd"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// A member is a source's entry in the outputs: its credential, and where that came from.
type member struct {
	origin

	// config is nil if the entry is known from a record or the status, but its content was lost.
	config *kubeconfig.Config
}

// publishedMembers returns, by name, every source that was published and has not been removed.
// It combines the merged kubeconfig, Argo CD's Secrets and the status, in that order of preference.
// So if an output is lost, an unhealthy source is not mistaken for a new one and left out.
// argo is nil without Argo CD.
func publishedMembers(merged mergedKubeconfig, argo *registry, rows []v1alpha1.MergeSourceObservation) map[string]member {
	members := map[string]member{}
	for _, row := range rows {
		if row.Published {
			from, _ := clusterref.ParseID(row.From)
			members[row.Name] = member{origin: origin{From: from}}
		}
	}
	if argo != nil {
		for name, registered := range argo.owned {
			m := members[name]
			if from, ok := registered.record.Sources[name]; ok {
				m.origin = from
			}
			m.config, _ = argocd.Decode(registered.secret.Data) // Damaged data counts as lost.
			members[name] = m
		}
	}
	for name, from := range merged.origins {
		if entry, ok := merged.entries[name]; ok {
			members[name] = member{from, entry.Config}
		} else if members[name].config == nil {
			members[name] = member{origin: from}
		}
	}
	return members
}
