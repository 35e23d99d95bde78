package kubeconfigmerge

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// maxListed is how many names or problems one message shows.
const maxListed = 5

// notReadyError returns why the merge is not Ready, or nil. It wraps the most severe problem,
// which gives the condition its reason, and lists the next few in its message.
func (o outcome) notReadyError() error {
	problems := o.blockingProblems()
	switch len(problems) {
	case 0:
		return nil
	case 1:
		return problems[0]
	}
	slices.SortStableFunc(problems, func(a, b error) int { return cmp.Compare(severityOf(a), severityOf(b)) })
	others := abbreviate.ClausesFunc(problems[1:], maxListed-1, error.Error)
	if len(problems) > maxListed {
		others += " in status.atProvider.sources"
	}
	return fmt.Errorf("%w; %s", problems[0], others)
}

// blockingProblems returns everything that keeps the merge from being Ready. A name clash is listed once.
func (o outcome) blockingProblems() []error {
	problems := slices.DeleteFunc(slices.Clone(o.problems), func(err error) bool { return err == nil })
	listedClashes := map[string]bool{}
	for _, d := range o.decisions {
		if _, reason := condition.SeverityAndReason(d.rejection); reason == v1alpha1.ReasonSourceClash {
			if !listedClashes[d.name] {
				problems, listedClashes[d.name] = append(problems, d.rejection), true
			}
		} else if err := o.blockingProblem(d); err != nil {
			problems = append(problems, fmt.Errorf("source %q (%s): %w", d.name, d.From, err))
		}
	}
	return problems
}

// blockingProblem returns why one source keeps the merge from being Ready, or nil.
func (o outcome) blockingProblem(d decision) error {
	if problem := cmp.Or(d.rejection, o.argoCDErrors[d.name]); problem != nil {
		return problem
	}
	healthIsIgnored := d.config != nil && !o.waitForHealthy
	awaitsFirstProbe := isPending(d.err) && !o.isPublished(d) && d.lastStatus.Name == ""
	switch {
	case d.spec.Optional, healthIsIgnored:
		return nil
	case awaitsFirstProbe:
		// A Pending error would leave Ready true, although this new source is missing from the outputs.
		return condition.Waitf(v1alpha1.ReasonConnecting, "%w", d.err)
	}
	return d.err
}

// readyMessage names the sources that have a problem which does not block Ready.
func readyMessage(rows []v1alpha1.MergeSourceObservation) string {
	var names []string
	for _, row := range rows {
		if row.Reason != "" {
			names = append(names, row.Name)
		}
	}
	if len(names) == 0 {
		return ""
	}
	return fmt.Sprintf("not waiting for %s; see status.atProvider.sources", abbreviate.List(names, maxListed))
}
