package kubeconfigmerge

import (
	"cmp"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// sizeLimits keep a tenth of the Secret free for published credentials to grow. The margin in
// Total covers the current context and the base's entries that are renamed to <name>-base.
var sizeLimits = kubeconfig.Limits{NewEntries: 900 << 10, Total: corev1.MaxSecretSize - 16<<10}

// A mergedKubeconfig is the content of the connection secret, split into the base and the sources' entries.
// The zero value means that nothing was published.
type mergedKubeconfig struct {
	data    []byte
	base    *kubeconfig.File
	entries map[string]kubeconfig.Entry
	origins map[string]origin
}

// parseMerged reads a published kubeconfig and its record. If the record was lost, each context is assumed to come
// from the first source of its name. Anything that an edit has damaged is left out, and so is published again.
func parseMerged(cache *kubeconfig.Cache, data []byte, storedRecord string, sources []source) (mergedKubeconfig, error) {
	stored, err := decodeRecord(storedRecord)
	if err != nil {
		return mergedKubeconfig{}, err
	}
	origins := stored.Sources
	file, err := cache.Parse(data)
	if err != nil {
		return mergedKubeconfig{origins: origins}, nil //nolint:nilerr // A damaged kubeconfig is published again.
	}
	if origins == nil {
		origins = map[string]origin{}
		for _, s := range slices.Backward(sources) {
			if file.HasContext(s.name) {
				origins[s.name] = s.origin
			}
		}
	}
	baseUsers := make(map[string]string, len(origins))
	for name, o := range origins {
		baseUsers[name] = o.User
	}
	m := mergedKubeconfig{data: data, origins: origins}
	m.base, m.entries = file.Split(baseUsers)
	return m, nil
}

// A base is the kubeconfig that sources are added to, or the error from reading it.
type base struct {
	file *kubeconfig.File
	err  error
}

// apply returns the kubeconfig that results from the decisions, and any problems with the base or the
// current context. Its data is nil if there is nothing to publish yet.
// apply sets the rejection of each decision that cannot be merged.
func (m mergedKubeconfig) apply(cache *kubeconfig.Cache, spec v1alpha1.KubeconfigMergeParameters, b base, decisions []decision) (mergedKubeconfig, []error) {
	if m.base == nil {
		if b.err != nil {
			// Wait for the base. Without it, the first kubeconfig would lack contexts and have the wrong current context.
			return mergedKubeconfig{origins: m.origins}, []error{b.err}
		}
		m.base = &kubeconfig.File{}
	}
	if b.err != nil {
		b.file = m.base
	}
	fitted, err := cache.Fit(m.base, b.file, m.slots(decisions), sizeLimits)
	if err != nil {
		return m, []error{condition.Failf(v1alpha1.ReasonCannotMerge, "cannot merge: %w", err)}
	}
	if fitted.BaseError != nil {
		b = base{m.base, condition.Failf(v1alpha1.ReasonCannotMerge, "cannot use the new base: %w", fitted.BaseError)}
	}
	next := m.recordFit(fitted, decisions)
	next.base = b.file
	alreadyPublished, hasContent := m.data != nil, spec.Base != nil || len(next.entries) > 0
	// A merge with no required source is Ready even while it is empty, so its Secret must exist.
	if alreadyPublished || hasContent || !hasRequiredSource(spec) {
		candidates := m.currentContextCandidates(spec.CurrentContext, cache.CurrentContext(), next, decisions)
		next.data = cache.Bytes(fitted.File.WithCurrentContext(candidates...))
	}
	return next, []error{b.err, checkCurrentContext(spec, fitted.File, decisions)}
}

// slots pairs each member's desired entry with its published one.
func (m mergedKubeconfig) slots(decisions []decision) []kubeconfig.Slot {
	var slots []kubeconfig.Slot
	for _, d := range decisions {
		if d.member == nil {
			continue
		}
		var slot kubeconfig.Slot
		if entry, ok := m.entries[d.name]; ok {
			slot.Published = &entry
		}
		// A member that is not fresh still follows the spec: setting user must remove its credential at once.
		if d.member.config != nil && (d.rejection == nil || slot.Published == nil) {
			slot.Desired = &kubeconfig.Entry{Name: d.name, Config: d.member.config, Namespace: d.spec.ContextNamespace, BaseUser: cmp.Or(d.spec.User, d.member.User)}
		}
		slots = append(slots, slot)
	}
	return slots
}

// recordFit returns the entries that Fit merged with their origins, and sets the rejection of the others' decisions.
func (m mergedKubeconfig) recordFit(fitted kubeconfig.Fitted, decisions []decision) mergedKubeconfig {
	next := mergedKubeconfig{entries: map[string]kubeconfig.Entry{}, origins: map[string]origin{}}
	for _, entry := range fitted.Entries {
		next.entries[entry.Name] = entry
	}
	for i := range decisions {
		d := &decisions[i]
		if d.member == nil {
			continue
		}
		from := d.member.origin
		if err := fitted.Rejected[d.name]; err != nil {
			d.rejection, from = condition.Failf(v1alpha1.ReasonCannotMerge, "cannot merge it: %w", err), m.origins[d.name]
		}
		if entry, ok := next.entries[d.name]; ok {
			from.User = entry.BaseUser
			next.origins[d.name] = from
		}
	}
	return next
}
