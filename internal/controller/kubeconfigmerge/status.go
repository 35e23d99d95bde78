package kubeconfigmerge

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// maxRowMessage is the limit, in characters, of a source's message in the status.
const maxRowMessage = 400

// An outcome is the result of one reconcile. The status and the Ready condition are derived from it.
type outcome struct {
	mergeUID       types.UID
	waitForHealthy bool
	decisions      []decision
	// published is what the outputs hold after this reconcile's writes.
	published map[string]member
	// argoCDErrors says, by source name, why its Argo CD Secret is missing or out of date.
	argoCDErrors map[string]error
	// problems concern the merge as a whole. Nil ones are ignored.
	problems []error
}

// observation returns status.atProvider, given the previous reconcile's rows. Messages go through redact.
func (o outcome) observation(lastRows []v1alpha1.MergeSourceObservation, redact func(string) string) v1alpha1.KubeconfigMergeObservation {
	status := v1alpha1.KubeconfigMergeObservation{Published: len(o.published)}
	pendingRemoval := maps.Clone(o.published)
	for _, d := range o.decisions {
		row := o.row(d, redact)
		if row.Healthy {
			status.Healthy++
		}
		if row.Published {
			delete(pendingRemoval, d.name)
		}
		if row.Published || len(status.Sources) < maxSources {
			status.Sources = append(status.Sources, row)
		}
	}
	// A source keeps its row until it is removed from the outputs. Without SeenBy it would count as not yet restored.
	for _, name := range slices.Sorted(maps.Keys(pendingRemoval)) {
		from := pendingRemoval[name].From
		status.Sources = append(status.Sources, v1alpha1.MergeSourceObservation{
			Name: name, From: from.String(), Published: true, SeenBy: findRow(lastRows, name, from).SeenBy,
			Reason: v1alpha1.ReasonUpdating, Message: "it has left the merge and is still to be removed",
		})
	}
	return status
}

// findRow returns a source's row in the status, or an empty one.
func findRow(rows []v1alpha1.MergeSourceObservation, name string, from clusterref.ID) v1alpha1.MergeSourceObservation {
	for _, row := range rows {
		if row.Name == name && row.From == from.String() {
			return row
		}
	}
	return v1alpha1.MergeSourceObservation{}
}

func (o outcome) isPublished(d decision) bool {
	_, published := o.published[d.name]
	return published && d.member != nil
}

// row returns a source's row in the status. While a probe is pending, the row keeps its previous health and message.
func (o outcome) row(d decision, redact func(string) string) v1alpha1.MergeSourceObservation {
	row := v1alpha1.MergeSourceObservation{Name: d.name, From: d.From.String(), Published: o.isPublished(d), SeenBy: d.lastStatus.SeenBy}
	if d.found && d.From.IsResource() {
		row.SeenBy = o.mergeUID
	}
	keepsOldEntry := row.Published && !d.fresh
	shown := d.config
	// An entry that uses the base's user was published without a credential, so the source's current one is shown.
	if keepsOldEntry && d.member.config != nil && d.member.User == "" {
		shown = d.member.config
	}
	if shown != nil {
		row.Server = shown.Parts().Server
		if expiry, ok := shown.Expiry(); ok {
			row.CredentialExpiresAt = &metav1.Time{Time: expiry}
		}
	}
	row.Healthy = d.err == nil && !d.config.UsesExec()
	if isPending(d.err) {
		row.Healthy = d.lastStatus.Healthy
	}
	switch problem := cmp.Or(d.rejection, o.argoCDErrors[d.name], d.err); {
	case isPending(problem) && d.lastStatus.Name != "":
		row.Reason, row.Message = d.lastStatus.Reason, d.lastStatus.Message
	case problem != nil:
		_, row.Reason = condition.SeverityAndReason(problem)
		row.Message = fmt.Sprintf("%.*s", maxRowMessage, redact(problem.Error()))
		if keepsOldEntry {
			row.Message += "; the entry that was published before stays"
		}
	case !row.Healthy:
		row.Message = "not probed, since its exec entry is never run"
	}
	return row
}

func severityOf(err error) condition.Severity {
	severity, _ := condition.SeverityAndReason(err)
	return severity
}

func isPending(err error) bool { return severityOf(err) == condition.Pending }
