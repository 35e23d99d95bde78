package kubeconfigmerge

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

var errLabelsUnknown = condition.Waitf(v1alpha1.ReasonWaitingForCluster, "its resource has too many labels to be selected; see its conditions")

// A clusterFinder returns a cluster resource, or nil if the API server confirms that it does not exist.
type clusterFinder func(clusterref.ID) (metav1.Object, error)

// resolveMissingSources decides what happens to each published entry whose cluster resource is missing
// or no longer matches its selector. If the resource was deleted or relabelled, the entry is dropped from
// the returned members. If it may still come back from a backup, the entry stays, with a source
// that reports the wait. The sources are returned in the order of the spec, with lastStatus set.
func resolveMissingSources(merge *v1alpha1.KubeconfigMerge, sources []source, published map[string]member, find clusterFinder) ([]source, map[string]member, error) {
	sources, published = dropDeletingSources(sources, published), maps.Clone(published)
	hasSource, rowsByName := map[string]bool{}, map[string][]v1alpha1.MergeSourceObservation{}
	for _, row := range merge.Status.AtProvider.Sources {
		rowsByName[row.Name] = append(rowsByName[row.Name], row)
	}
	for i := range sources {
		s := &sources[i]
		s.lastStatus = findRow(rowsByName[s.name], s.name, s.From)
		if old, ok := published[s.name]; !ok || old.From != s.From {
			continue
		}
		hasSource[s.name] = true
		switch {
		case !s.gone:
		case missingMeansDeleted(merge, *s):
			delete(published, s.name)
		default:
			s.err = errNotRestored()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(published)) {
		if hasSource[name] {
			continue
		}
		s, hasSelector := previousMatch(merge, name, published[name].origin)
		if !hasSelector {
			continue
		}
		switch left, err := hasLeftSelector(merge, s, find); {
		case errors.Is(err, errLabelsUnknown):
			s.err = err
			sources = append(sources, s)
		case err != nil:
			return nil, nil, err
		case left:
			delete(published, name)
		default:
			sources = append(sources, s)
		}
	}
	slices.SortStableFunc(sources, func(a, b source) int { return cmp.Or(a.index-b.index, strings.Compare(a.name, b.name)) })
	return sources, published, nil
}

// dropDeletingSources keeps a cluster that is being deleted from being added: a selector's match is dropped,
// and a ref gets an error. A cluster that is already published stays until it is gone, as its deletion may never finish.
func dropDeletingSources(sources []source, published map[string]member) []source {
	var kept []source
	for _, s := range sources {
		if s.deleting && published[s.name].From != s.From {
			if s.Selector != "" {
				continue
			}
			s.config, s.err = nil, condition.Waitf(v1alpha1.ReasonWaitingForCluster, "%s is being deleted", s.From)
		}
		kept = append(kept, s)
	}
	return kept
}

// previousMatch rebuilds the source of a published entry that a selector once matched.
// It returns false if the spec has no such selector.
func previousMatch(merge *v1alpha1.KubeconfigMerge, name string, from origin) (source, bool) {
	for i, spec := range merge.Spec.ForProvider.Sources {
		if spec.Selector != nil && selectorDigest(spec.Selector) == from.Selector {
			row := findRow(merge.Status.AtProvider.Sources, name, from.From)
			return source{origin: from, name: name, index: i, spec: spec, err: errNotRestored(), lastStatus: row}, true
		}
	}
	return source{}, false
}

// hasLeftSelector reports whether a resource that its selector did not match was really deleted or changed.
// Other labels always count. A missing resource or controller reference may be due to a restore in progress.
func hasLeftSelector(merge *v1alpha1.KubeconfigMerge, s source, find clusterFinder) (bool, error) {
	object, err := find(s.From)
	switch {
	case err != nil:
		return false, err
	case object == nil:
		return missingMeansDeleted(merge, s), nil
	case inputs.MayLackLabels(object):
		return false, errLabelsUnknown
	case !clusterref.Matches(merge, v1alpha1.ClusterSelector{MatchLabels: s.spec.Selector.MatchLabels, MatchExpressions: s.spec.Selector.MatchExpressions}, object):
		return true, nil
	}
	return !clusterref.Matches(merge, *s.spec.Selector, object) && missingMeansDeleted(merge, s), nil
}

// missingMeansDeleted reports whether a missing resource was deleted, as opposed to not restored yet. That holds if the merge
// has seen the resource under its present UID, which a restore changes, or if the user lists the source in forget-sources.
func missingMeansDeleted(merge *v1alpha1.KubeconfigMerge, s source) bool {
	forgotten := strings.Fields(strings.ReplaceAll(merge.Annotations[v1alpha1.AnnotationForgetSources], ",", " "))
	return s.lastStatus.SeenBy == merge.UID || slices.Contains(forgotten, s.name)
}

func errNotRestored() error {
	return condition.Waitf(v1alpha1.ReasonWaitingForCluster,
		"its resource has not been seen since a restore; if it will not come back, name the source in the annotation %s", v1alpha1.AnnotationForgetSources)
}
