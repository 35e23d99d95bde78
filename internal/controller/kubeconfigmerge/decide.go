package kubeconfigmerge

import (
	"fmt"
	"slices"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

const (
	// maxSources keeps the status, which has a row for each source, well within etcd's size limit.
	maxSources = 1000
	// maxRecordBytes keeps the record below the API server's limit of 256 KiB for all annotations.
	maxRecordBytes = 200 << 10

	// noOwner is what nameOwner returns if no source may use a name.
	noOwner = -1
)

// A decision says what to publish for a source.
type decision struct {
	source

	// member is nil if the source is not published.
	member *member
	// fresh means that member was just read from the source. Otherwise it is the one published before.
	fresh bool
	// rejection is a reason other than health not to add or update the source, such as a name clash.
	rejection error
}

// decide returns a decision for each source. A published name that gets no member is removed from the outputs.
func decide(sources []source, published map[string]member, waitForHealthy bool) []decision {
	sources = dropDuplicateSources(sources)
	indexesByName := map[string][]int{}
	for i, s := range sources {
		indexesByName[s.name] = append(indexesByName[s.name], i)
	}
	decisions := make([]decision, len(sources))
	for i, s := range sources {
		d, sameName := decision{source: s}, indexesByName[s.name]
		old, isPublished := published[s.name]
		owner := nameOwner(sources, sameName, old)
		if !isPublished && owner == i {
			old, isPublished = memberBeforeRename(s, published, indexesByName)
		}
		switch {
		case owner != i:
			d.rejection = errNameClash(sources, sameName, i)
			// If no source owns the name, the first of them keeps the published entry until the clash is resolved.
			isPublished = isPublished && owner == noOwner && i == sameName[0]
		case s.config != nil && (!waitForHealthy || s.passesHealthGate(old, isPublished)):
			d.member, d.fresh = &member{s.origin, s.config}, true
		}
		if !d.fresh && isPublished {
			d.member = &old
		}
		decisions[i] = d
	}
	limitNewSources(decisions, published)
	return decisions
}

// memberBeforeRename returns the entry that a source has under a name that no source uses any more.
// A source that is renamed while it is unhealthy thereby keeps its entry.
func memberBeforeRename(s source, published map[string]member, indexesByName map[string][]int) (member, bool) {
	var names []string
	for name, m := range published {
		if m.sameInput(s.origin) && m.config != nil && indexesByName[name] == nil {
			names = append(names, name)
		}
	}
	if len(names) == 0 || s.gone {
		return member{}, false
	}
	previous := published[slices.Min(names)]
	previous.Selector = s.Selector
	return previous, true
}

// passesHealthGate reports whether the kubeconfig that was just read may be published. A new entry must pass
// its probe. So must a changed one, so that a bad credential does not replace a good one. The exception is a
// cluster that is down: it cannot check the new credential, and the old one may expire meanwhile.
func (s source) passesHealthGate(old member, isPublished bool) bool {
	switch {
	case s.err == nil:
		return true
	case !isPublished || s.From != old.From:
		return false
	case old.config == nil || old.config.Fingerprint() == s.config.Fingerprint():
		return true
	}
	severity, reason := condition.SeverityAndReason(s.err)
	if severity == condition.Pending {
		reason = s.lastStatus.Reason
	}
	isDown := reason == v1alpha1.ReasonClusterUnreachable || reason == v1alpha1.ReasonClusterAsleep
	return isDown && sameRoute(s.config.Parts(), old.config.Parts())
}

// sameRoute reports whether both connect to the same place. If not, the change itself may be why the cluster seems down.
func sameRoute(a, b kubeconfig.Parts) bool {
	return a.Server == b.Server && a.ProxyURL == b.ProxyURL && a.TLSServerName == b.TLSServerName
}

// dropDuplicateSources drops a selector's match that the spec also names by ref, and a source with the
// same name, object and settings as an earlier one. Neither counts as a name clash.
func dropDuplicateSources(sources []source) []source {
	type key struct {
		name     string
		from     clusterref.ID
		settings string
	}
	explicit, seen := map[key]bool{}, map[key]bool{}
	for _, s := range sources {
		if s.Selector == "" {
			explicit[key{name: s.name, from: s.From}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		k := key{s.name, s.From, fmt.Sprintf("%q %q %q %t", s.Variant, s.User, s.spec.ContextNamespace, s.spec.AllowExec)}
		isDuplicate := seen[k] || (s.Selector != "" && explicit[key{name: s.name, from: s.From}])
		seen[k] = seen[k] || !isDuplicate
		return isDuplicate
	})
}

// nameOwner returns the index of the source that gets a name, out of those in sameName, or noOwner.
// In a clash the published source keeps the name, so a new source can never redirect a context.
func nameOwner(sources []source, sameName []int, published member) int {
	if len(sameName) == 1 {
		return sameName[0]
	}
	for _, i := range sameName {
		if sources[i].sameInput(published.origin) {
			return i
		}
	}
	return noOwner
}

// errNameClash names the source at index self and one other source of the same name.
func errNameClash(sources []source, sameName []int, self int) error {
	first, second := sameName[0], self
	if self == first {
		second = sameName[1]
	}
	return condition.Failf(v1alpha1.ReasonSourceClash, "%s and %s are both named %q: list one of them with another name",
		sources[first].describe(), sources[second].describe(), sources[self].name)
}

// limitNewSources rejects the new sources that would exceed maxSources or maxRecordBytes.
// Published sources are counted first, and are never rejected.
func limitNewSources(decisions []decision, published map[string]member) {
	var count, size int
	for _, isNew := range []bool{false, true} {
		for i := range decisions {
			d := &decisions[i]
			if _, isPublished := published[d.name]; d.member == nil || isPublished == isNew {
				continue
			}
			entrySize := len(encodeRecord(map[string]origin{d.name: d.member.origin}))
			if isNew && (count >= maxSources || size+entrySize > maxRecordBytes) {
				d.member, d.fresh = nil, false
				d.rejection = condition.Failf(v1alpha1.ReasonCannotMerge, "the merge is full with %d sources: split them over several merges", count)
				continue
			}
			count, size = count+1, size+entrySize
		}
	}
}
