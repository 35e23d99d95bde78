package kubeconfigmerge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

const (
	maxRowMessage = 400
	maxListed     = 5
)

// An outcome is how one pass ended.
type outcome struct {
	uid            types.UID
	waitForHealthy bool
	decisions      []decision
	// published is what the outputs hold after this pass's writes.
	published map[string]member
	// unregistered says, by source, why Argo CD does not have it as it should.
	unregistered map[string]error
	// problems are the ones of the merge as a whole. Nil ones are ignored.
	problems []error
}

// observation returns the status that follows last. Messages go through redact.
func (o outcome) observation(last []v1alpha1.MergeSourceObservation, redact func(string) string) v1alpha1.KubeconfigMergeObservation {
	status := v1alpha1.KubeconfigMergeObservation{Published: len(o.published)}
	leaving := maps.Clone(o.published)
	for _, d := range o.decisions {
		row := o.row(d, redact)
		if row.Healthy {
			status.Healthy++
		}
		if row.Published {
			delete(leaving, d.name)
		}
		if row.Published || len(status.Sources) < maxSources {
			status.Sources = append(status.Sources, row)
		}
	}
	// Until it is out, a source keeps its row: without SeenBy it would count as not yet restored.
	for _, name := range slices.Sorted(maps.Keys(leaving)) {
		from := leaving[name].From
		status.Sources = append(status.Sources, v1alpha1.MergeSourceObservation{
			Name: name, From: from, Published: true, SeenBy: lastRow(last, name, from).SeenBy,
			Reason: v1alpha1.ReasonUpdating, Message: "it has left the merge and is still to be removed",
		})
	}
	return status
}

func lastRow(rows []v1alpha1.MergeSourceObservation, name, from string) v1alpha1.MergeSourceObservation {
	for _, row := range rows {
		if row.Name == name && row.From == from {
			return row
		}
	}
	return v1alpha1.MergeSourceObservation{}
}

func (o outcome) isPublished(d decision) bool {
	_, published := o.published[d.name]
	return published && d.member != nil
}

func (o outcome) row(d decision, redact func(string) string) v1alpha1.MergeSourceObservation {
	row := v1alpha1.MergeSourceObservation{Name: d.name, From: d.From, Published: o.isPublished(d), SeenBy: d.last.SeenBy}
	if kind, _ := d.object(); d.found && kind != secretKind {
		row.SeenBy = o.uid
	}
	shown := d.config
	if row.Published && !d.current && d.member.config != nil && d.member.User == "" {
		shown = d.member.config
	}
	if shown != nil {
		row.Server = shown.Parts().Server
		if expiry, ok := shown.Expiry(); ok {
			row.CredentialExpiresAt = &metav1.Time{Time: expiry}
		}
	}
	row.Healthy = d.err == nil && !d.config.UsesExec()
	problem := cmp.Or(d.refusal, o.unregistered[d.name], d.err)
	if isPending(d.err) {
		row.Healthy = d.last.Healthy
	}
	switch {
	case isPending(problem) && d.last.Name != "":
		row.Reason, row.Message = d.last.Reason, d.last.Message
	case problem != nil:
		_, row.Reason = condition.Of(problem)
		row.Message = fmt.Sprintf("%.*s", maxRowMessage, redact(problem.Error()))
		if row.Published && !d.current {
			row.Message += "; the entry that was published before stays"
		}
	case !row.Healthy:
		row.Message = "not probed, since its exec entry is never run"
	}
	return row
}

func isPending(err error) bool {
	severity, _ := condition.Of(err)
	return severity == condition.Pending
}

// verdict returns why the merge is not Ready, or nil.
func (o outcome) verdict() error {
	problems := slices.DeleteFunc(slices.Clone(o.problems), func(err error) bool { return err == nil })
	clashes := map[string]bool{}
	for _, d := range o.decisions {
		err := o.problemOf(d)
		if _, reason := condition.Of(d.refusal); reason == v1alpha1.ReasonSourceClash {
			if !clashes[d.name] {
				problems, clashes[d.name] = append(problems, d.refusal), true
			}
		} else if err != nil {
			problems = append(problems, fmt.Errorf("source %q (%s): %w", d.name, d.From, err))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	severityOf := func(err error) condition.Severity { severity, _ := condition.Of(err); return severity }
	slices.SortStableFunc(problems, func(a, b error) int { return cmp.Compare(severityOf(a), severityOf(b)) })
	var rest strings.Builder
	for _, err := range problems[1:min(len(problems), maxListed)] {
		rest.WriteString("; " + err.Error())
	}
	if more := len(problems) - maxListed; more > 0 {
		fmt.Fprintf(&rest, "; and %d more in status.atProvider.sources", more)
	}
	return fmt.Errorf("%w%s", problems[0], rest.String())
}

// problemOf returns what about a source keeps the merge from being Ready.
func (o outcome) problemOf(d decision) error {
	problem := cmp.Or(d.refusal, o.unregistered[d.name])
	switch {
	case problem != nil:
		return problem
	case d.spec.Optional, d.config != nil && !o.waitForHealthy:
		return nil
	case isPending(d.err) && !o.isPublished(d) && d.last.Name == "":
		// A newcomer is missing from the result, so an earlier Ready no longer holds.
		return condition.Waitf(v1alpha1.ReasonConnecting, "%w", d.err)
	}
	return d.err
}

// describeChange says which sources have joined and left, or nothing if none has.
func describeChange(before, after map[string]origin) string {
	var parts []string
	for _, side := range []struct {
		verb      string
		in, notIn map[string]origin
	}{{"added", after, before}, {"removed", before, after}} {
		names := slices.DeleteFunc(slices.Sorted(maps.Keys(side.in)), func(name string) bool { _, both := side.notIn[name]; return both })
		if len(names) > 0 {
			parts = append(parts, side.verb+" "+listed(names))
		}
	}
	return strings.Join(parts, "; ")
}

func listed(names []string) string {
	if more := len(names) - maxListed; more > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:maxListed], ", "), more)
	}
	return strings.Join(names, ", ")
}
