package kubeconfigmerge

import (
	"cmp"
	"slices"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// currentContextCandidates returns the contexts that may become the current one of next, best first. A current context that
// moves sends a command to the wrong cluster, so the published one stays while it exists, and a requested one has no other fallback.
// remembered is the one that this process last published, for a Secret that was lost.
func (m mergedKubeconfig) currentContextCandidates(requested, remembered string, next mergedKubeconfig, decisions []decision) []string {
	if requested != "" {
		return []string{requested, m.base.CurrentContext()}
	}
	published := cmp.Or(m.base.CurrentContext(), remembered)
	candidates := []string{next.base.CurrentContext(), published}
	if from, ok := m.origins[published]; ok {
		// The source may have been renamed.
		for _, d := range decisions {
			if d.member != nil && d.member.sameInput(from) {
				candidates = append(candidates, d.name)
			}
		}
	}
	for _, d := range decisions {
		// The choice is for good, so it must not depend on which cluster answers its first probe sooner.
		if _, merged := next.entries[d.name]; merged || isPending(d.err) && !d.spec.Optional {
			return append(candidates, d.name)
		}
	}
	return candidates
}

// checkCurrentContext returns an error if spec.currentContext is missing: a wait if a source may yet provide it, else a failure.
func checkCurrentContext(spec v1alpha1.KubeconfigMergeParameters, merged *kubeconfig.File, decisions []decision) error {
	name := spec.CurrentContext
	if name == "" || merged.HasContext(name) {
		return nil
	}
	isSource := slices.ContainsFunc(decisions, func(d decision) bool { return d.name == name })
	hasSelector := slices.ContainsFunc(spec.Sources, func(s v1alpha1.MergeSource) bool { return s.Selector != nil })
	if isSource || hasSelector {
		return condition.Waitf(v1alpha1.ReasonWaitingForCluster, "the current context %.100q is not in the result yet", name)
	}
	return condition.Failf(v1alpha1.ReasonUnknownContext, "currentContext %.100q is neither a source nor a context of the base", name)
}
