package kubeconfigmerge

import (
	"fmt"
	"slices"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

const (
	// maxSources keeps the status, which has a row for each, well within what etcd stores.
	maxSources = 1000
	// maxRecordBytes leaves room below the API server's 256 KiB for all annotations.
	maxRecordBytes = 200 << 10
)

// A source is what one pass has read about one cluster.
type source struct {
	origin

	name string
	// position is that of spec in the list of sources.
	position int
	spec     v1alpha1.MergeSource
	// found says that the resource or Secret exists; only then are its labels known.
	found  bool
	labels map[string]string
	// absent says that the cluster resource that a ref names is confirmed not to exist.
	absent bool
	// deleting says that the cluster resource is on its way out.
	deleting bool
	// config is nil when the source cannot be read.
	config *kubeconfig.Config
	// err says why it cannot be read, or else what its probe found.
	err error
	// last is the source's row in the status, from the pass before.
	last v1alpha1.MergeSourceObservation
}

func (s source) describe() string {
	text := fmt.Sprintf("sources[%d] (%s", s.position, s.From)
	if s.spec.Context != "" {
		text += fmt.Sprintf(", context %.100q", s.spec.Context)
	}
	return text + ")"
}

// A member is a source as it is, or is to be, published.
type member struct {
	origin

	// config is nil when only the record of the entry has survived.
	config *kubeconfig.Config
}

// A decision is what becomes of a source.
type decision struct {
	source

	// member is nil for a source that stays out.
	member *member
	// current says that member is what was just read, and not what was published before.
	current bool
	// refusal is why the source is kept out or held, whatever its health.
	refusal error
}

// decide says what to publish for each source. A published name that no decision gives a member leaves.
func decide(sources []source, published map[string]member, waitForHealthy bool) []decision {
	sources = withoutRepeats(sources)
	rivals := map[string][]int{}
	for i, s := range sources {
		rivals[s.name] = append(rivals[s.name], i)
	}
	decisions := make([]decision, len(sources))
	for i, s := range sources {
		d := decision{source: s}
		old, isPublished := published[s.name]
		holder := holderOf(sources, rivals[s.name], old)
		if !isPublished && holder == i {
			old, isPublished = underFormerName(s, published, rivals)
		}
		switch {
		case holder != i:
			d.refusal = clash(sources, rivals[s.name], i)
			// With no clear holder, what is published stays until the clash is settled.
			isPublished = isPublished && holder < 0 && i == rivals[s.name][0]
		case s.config != nil && (!waitForHealthy || s.admissible(old, isPublished)):
			d.member, d.current = &member{s.origin, s.config}, true
		}
		if !d.current && isPublished {
			d.member = &old
		}
		decisions[i] = d
	}
	limitNewcomers(decisions, published)
	return decisions
}

// underFormerName returns the entry of a source that has just been renamed, which must not lose it for being ill.
func underFormerName(s source, published map[string]member, wanted map[string][]int) (member, bool) {
	var names []string
	for name, m := range published {
		if m.sameInput(s.origin) && m.config != nil && wanted[name] == nil {
			names = append(names, name)
		}
	}
	if len(names) == 0 || s.absent {
		return member{}, false
	}
	former := published[slices.Min(names)]
	former.Selector = s.Selector
	return former, true
}

// admissible is the health gate. A first entry must pass its probe. So must a change to a published
// one, lest a bad credential replace a good one, unless the cluster is in no state to judge it.
func (s source) admissible(old member, isPublished bool) bool {
	switch {
	case s.err == nil:
		return true
	case !isPublished || s.From != old.From:
		return false
	case old.config == nil || old.config.Fingerprint() == s.config.Fingerprint():
		return true
	}
	severity, reason := condition.Of(s.err)
	if severity == condition.Pending {
		reason = s.last.Reason
	}
	down := reason == v1alpha1.ReasonClusterUnreachable || reason == v1alpha1.ReasonClusterAsleep
	return down && sameRoute(s.config.Parts(), old.config.Parts())
}

// sameRoute reports whether both are dialled alike. If not, the change itself may be why nothing answers.
func sameRoute(a, b kubeconfig.Parts) bool {
	return a.Server == b.Server && a.ProxyURL == b.ProxyURL && a.TLSServerName == b.TLSServerName
}

// withoutRepeats drops a selector's match that the list also names by ref, and a source that says
// just what an earlier one does. Neither is a clash.
func withoutRepeats(sources []source) []source {
	type identity struct{ name, from, settings string }
	named, seen := map[identity]bool{}, map[identity]bool{}
	for _, s := range sources {
		if s.Selector == "" {
			named[identity{name: s.name, from: s.From}] = true
		}
	}
	return slices.DeleteFunc(slices.Clone(sources), func(s source) bool {
		id := identity{s.name, s.From, fmt.Sprintf("%q %q %q %t", s.Variant, s.User, s.spec.ContextNamespace, s.spec.AllowExec)}
		repeated := seen[id] || (s.Selector != "" && named[identity{name: s.name, from: s.From}])
		seen[id] = seen[id] || !repeated
		return repeated
	})
}

// holderOf returns which of the sources that want one name has it, or -1 if none does. In a clash
// that is the one already published, so that a newcomer can never redirect a context.
func holderOf(sources []source, rivals []int, old member) int {
	if len(rivals) == 1 {
		return rivals[0]
	}
	for _, i := range rivals {
		if sources[i].sameInput(old.origin) {
			return i
		}
	}
	return -1
}

func clash(sources []source, rivals []int, self int) error {
	first, second := rivals[0], self
	if self == first {
		second = rivals[1]
	}
	return condition.Failf(v1alpha1.ReasonSourceClash, "%s and %s are both named %q: list one of them with another name",
		sources[first].describe(), sources[second].describe(), sources[self].name)
}

func limitNewcomers(decisions []decision, published map[string]member) {
	var count, size int
	for _, newcomers := range []bool{false, true} {
		for i := range decisions {
			d := &decisions[i]
			if _, isPublished := published[d.name]; d.member == nil || isPublished == newcomers {
				continue
			}
			entry := len(encodeRecord(map[string]origin{d.name: d.member.origin}))
			if newcomers && (count >= maxSources || size+entry > maxRecordBytes) {
				d.member, d.current = nil, false
				d.refusal = condition.Failf(v1alpha1.ReasonCannotMerge, "the merge is full with %d sources: split them over several merges", count)
				continue
			}
			count, size = count+1, size+entry
		}
	}
}
