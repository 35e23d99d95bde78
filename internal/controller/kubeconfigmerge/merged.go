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
// Total covers the current context, and what the base's entries grow by when they move aside.
var sizeLimits = kubeconfig.Limits{Newcomers: 900 << 10, Total: corev1.MaxSecretSize - 16<<10}

// A result is a merged kubeconfig, taken apart. The zero value is one that was never published.
type result struct {
	data    []byte
	base    *kubeconfig.File
	entries map[string]kubeconfig.Entry
	origins map[string]origin
}

// parseResult reads a published Secret. If its record was lost, the sources stand in for it.
// What was damaged by an edit is left out, to be published again.
func parseResult(memo *kubeconfig.Memo, data []byte, storedRecord string, sources []source) (result, error) {
	stored, err := decodeRecord(storedRecord)
	if err != nil {
		return result{}, err
	}
	origins := stored.Sources
	file, err := memo.Parse(data)
	if err != nil {
		return result{origins: origins}, nil //nolint:nilerr // See above.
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
	r := result{data: data, origins: origins}
	r.base, r.entries = file.Split(baseUsers)
	return r, nil
}

// A base is the kubeconfig that sources are added to, or why it cannot be read.
type base struct {
	file *kubeconfig.File
	err  error
}

// next returns the result that follows r, with no data if there is nothing to publish yet, and
// what is wrong with the base or the current context. It notes on a decision why it was refused.
func (r result) next(memo *kubeconfig.Memo, spec v1alpha1.KubeconfigMergeParameters, b base, decisions []decision) (result, []error) {
	if r.base == nil {
		if b.err != nil {
			// Without its base, a first result would have other contexts and another default than was asked for.
			return result{origins: r.origins}, []error{b.err}
		}
		r.base = &kubeconfig.File{}
	}
	if b.err != nil {
		b.file = r.base
	}
	fitted, err := memo.Fit(r.base, b.file, r.slots(decisions), sizeLimits)
	if err != nil {
		return r, []error{condition.Failf(v1alpha1.ReasonCannotMerge, "cannot merge: %w", err)}
	}
	if fitted.BaseError != nil {
		b = base{r.base, condition.Failf(v1alpha1.ReasonCannotMerge, "cannot use the new base: %w", fitted.BaseError)}
	}
	n := r.settle(fitted, decisions)
	// A merge that awaits no source is Ready even while it is empty, and so must have its Secret.
	if n.base = b.file; r.data != nil || spec.Base != nil || len(n.entries) > 0 || !awaitsASource(spec) {
		n.data = memo.Bytes(fitted.File.WithCurrentContext(r.currentContexts(spec.CurrentContext, b.file, fitted.Entries)...))
	}
	return n, []error{b.err, checkCurrentContext(spec, fitted.File, decisions)}
}

func (r result) slots(decisions []decision) []kubeconfig.Slot {
	var slots []kubeconfig.Slot
	for _, d := range decisions {
		if d.member == nil {
			continue
		}
		var slot kubeconfig.Slot
		if entry, ok := r.entries[d.name]; ok {
			slot.Published = &entry
		}
		// An entry that is held still follows the spec: naming a user must take its credential out.
		if d.member.config != nil && (d.refusal == nil || slot.Published == nil) {
			slot.Wanted = &kubeconfig.Entry{Name: d.name, Config: d.member.config, Namespace: d.spec.ContextNamespace, BaseUser: cmp.Or(d.spec.User, d.member.User)}
		}
		slots = append(slots, slot)
	}
	return slots
}

// settle records what Fit let in, and marks the decisions that it refused.
func (r result) settle(fitted kubeconfig.Fitted, decisions []decision) result {
	n := result{entries: map[string]kubeconfig.Entry{}, origins: map[string]origin{}}
	for _, entry := range fitted.Entries {
		n.entries[entry.Name] = entry
	}
	for i := range decisions {
		d := &decisions[i]
		if d.member == nil {
			continue
		}
		from := d.member.origin
		if err := fitted.Refused[d.name]; err != nil {
			d.refusal, from = condition.Failf(v1alpha1.ReasonCannotMerge, "cannot merge it: %w", err), r.origins[d.name]
		}
		if entry, ok := n.entries[d.name]; ok {
			from.User = entry.BaseUser
			n.origins[d.name] = from
		}
	}
	return n
}

// currentContexts returns the candidates for the current context. While the one that was asked for
// is missing, no other takes its place: a command meant for one cluster would reach another.
func (r result) currentContexts(asked string, base *kubeconfig.File, entries []kubeconfig.Entry) []string {
	if asked != "" {
		return []string{asked, r.base.CurrentContext()}
	}
	candidates := []string{base.CurrentContext()}
	if len(entries) > 0 {
		candidates = append(candidates, entries[0].Name)
	}
	return candidates
}

func checkCurrentContext(spec v1alpha1.KubeconfigMergeParameters, merged *kubeconfig.File, decisions []decision) error {
	name := spec.CurrentContext
	if name == "" || merged.HasContext(name) {
		return nil
	}
	listed := slices.ContainsFunc(decisions, func(d decision) bool { return d.name == name })
	if listed || slices.ContainsFunc(spec.Sources, func(s v1alpha1.MergeSource) bool { return s.Selector != nil }) {
		return condition.Waitf(v1alpha1.ReasonWaitingForCluster, "the current context %.100q is not in the result yet", name)
	}
	return condition.Failf(v1alpha1.ReasonUnknownContext, "currentContext %.100q is neither a source nor a context of the base", name)
}
