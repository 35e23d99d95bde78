package kubeconfigmerge

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// A finder returns a cluster resource, or nil if it is confirmed not to exist.
type finder func(kind, name string) (metav1.Object, error)

// reckonAbsences tells cluster resources that have left from ones that are not back yet after a
// restore. It returns the sources with the latter among them, and what is still published.
func reckonAbsences(merge *v1alpha1.KubeconfigMerge, sources []source, published map[string]member, find finder) ([]source, map[string]member, error) {
	sources, published = withoutDoomedNewcomers(sources, published), maps.Clone(published)
	listed := map[string]bool{}
	for i := range sources {
		s := &sources[i]
		s.last = lastRow(merge.Status.AtProvider.Sources, s.name, s.From)
		if old, ok := published[s.name]; !ok || old.From != s.From {
			continue
		}
		listed[s.name] = true
		switch {
		case !s.absent:
		case knownBefore(merge, *s):
			delete(published, s.name)
		default:
			s.err = errNotBack()
		}
	}
	for _, name := range slices.Sorted(maps.Keys(published)) {
		s, selected := formerMatch(merge, name, published[name].origin)
		if listed[name] || !selected {
			continue
		}
		switch left, err := hasLeft(merge, s, find); {
		case err != nil:
			return nil, nil, err
		case left:
			delete(published, name)
		default:
			sources = append(sources, s)
		}
	}
	slices.SortStableFunc(sources, func(a, b source) int {
		if a.position != b.position {
			return a.position - b.position
		}
		return strings.Compare(a.name, b.name)
	})
	return sources, published, nil
}

// withoutDoomedNewcomers keeps a cluster that is being deleted from entering. One that is published
// stays until it is gone, since its deletion may be blocked for good.
func withoutDoomedNewcomers(sources []source, published map[string]member) []source {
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

// formerMatch returns the source that a published entry was, if its selector is still in the list.
func formerMatch(merge *v1alpha1.KubeconfigMerge, name string, from origin) (source, bool) {
	for i, spec := range merge.Spec.ForProvider.Sources {
		if spec.Selector != nil && selectorDigest(spec.Selector) == from.Selector {
			last := lastRow(merge.Status.AtProvider.Sources, name, from.From)
			return source{origin: from, name: name, position: i, spec: spec, err: errNotBack(), last: last}, true
		}
	}
	return source{}, false
}

// hasLeft judges a resource that its selector no longer matches. If it still has the labels, it
// may only have lost its controller reference, as a restored one does for a while.
func hasLeft(merge *v1alpha1.KubeconfigMerge, s source, find finder) (bool, error) {
	object, err := find(s.object())
	switch {
	case err != nil:
		return false, err
	case object == nil:
		return knownBefore(merge, s), nil
	case !clusterref.Matches(merge, v1alpha1.ClusterSelector{MatchLabels: s.spec.Selector.MatchLabels}, object):
		return true, nil
	}
	return !clusterref.Matches(merge, *s.spec.Selector, object) && knownBefore(merge, s), nil
}

// knownBefore reports whether the absence of a source's resource is news: this very merge, and not
// one that it was restored from, has seen it. A person may vouch for that.
func knownBefore(merge *v1alpha1.KubeconfigMerge, s source) bool {
	forgotten := strings.Fields(strings.ReplaceAll(merge.Annotations[v1alpha1.AnnotationForgetSources], ",", " "))
	return s.last.SeenBy == merge.UID || slices.Contains(forgotten, s.name)
}

func errNotBack() error {
	return condition.Waitf(v1alpha1.ReasonWaitingForCluster,
		"its resource has not been seen since a restore; if it will not come back, name the source in the annotation %s", v1alpha1.AnnotationForgetSources)
}
