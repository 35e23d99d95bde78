package manifestbundleset

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/metrics"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// With these limits the whole status stays under 16 KiB, however large the fleet and whatever its bundles say.
const (
	maxObservationBytes = 9 << 10
	maxConditionBytes   = 2 << 10
	maxNoteBytes        = 600

	maxListedClusters = 10
	maxListedChanges  = 20
)

// observationOf sums a plan up.
func observationOf(plan rollout.Plan) v1alpha1.ManifestBundleSetObservation {
	o := v1alpha1.ManifestBundleSetObservation{
		Revision: plan.Record.Revision, LastGoodRevision: plan.Record.LastGood.Revision, Phase: v1alpha1.RolloutPhase(plan.Phase), Stage: plan.Stage,
		Clusters: plan.Clusters, Updated: plan.Updated, Ready: plan.Ready, Failed: plan.Failed, Absent: plan.Absent, Held: plan.Held,
		Blocking: messagesOf(plan.Blocking), Skipped: messagesOf(plan.Skipped), Plan: &v1alpha1.SetPlan{},
	}
	if !plan.SoakUntil.IsZero() {
		o.SoakUntil = new(metav1.NewTime(plan.SoakUntil))
	}
	for _, s := range shownStages(plan) {
		o.Stages = append(o.Stages, v1alpha1.StageObservation{Name: s.Name, State: string(s.State), Clusters: s.Clusters, Done: s.Done})
	}
	counts := map[rollout.Action]*int{rollout.Create: &o.Plan.Create, rollout.Update: &o.Plan.Update, rollout.Delete: &o.Plan.Delete}
	for i, c := range plan.Changes {
		if *counts[c.Action]++; i < maxListedChanges {
			o.Plan.Changes = append(o.Plan.Changes, v1alpha1.PlannedClusterChange{Action: string(c.Action), Cluster: c.Cluster, Stage: c.Stage})
		}
	}
	for shortened := true; shortened && encodedSize(o) > maxObservationBytes; {
		shortened = dropAnEntry(&o)
	}
	return o
}

// shownStages leaves out the stage rest if it is empty, as nobody has asked for it.
func shownStages(plan rollout.Plan) []rollout.StageSummary {
	return slices.DeleteFunc(slices.Clone(plan.Stages), func(s rollout.StageSummary) bool { return s.Name == v1alpha1.RestStage && s.Clusters == 0 })
}

func messagesOf(notes []rollout.Note) (messages []v1alpha1.ClusterMessage) {
	for _, note := range notes[:min(len(notes), maxListedClusters)] {
		messages = append(messages, v1alpha1.ClusterMessage{Cluster: note.Cluster, Revision: note.Revision, Message: abbreviate.Text(note.Message, maxNoteBytes)})
	}
	return messages
}

// dropAnEntry shortens the longest list, and reports whether there was any.
func dropAnEntry(o *v1alpha1.ManifestBundleSetObservation) bool {
	switch longest := max(len(o.Plan.Changes), len(o.Skipped), len(o.Blocking)); longest {
	case 0:
		return false
	case len(o.Plan.Changes):
		o.Plan.Changes = o.Plan.Changes[:longest-1]
	case len(o.Skipped):
		o.Skipped = o.Skipped[:longest-1]
	default:
		o.Blocking = o.Blocking[:longest-1]
	}
	return true
}

func encodedSize(value any) int {
	encoded, _ := json.Marshal(value) //nolint:errchkjson // It holds only text and numbers.
	return len(encoded)
}

// fit shortens the message of a condition by its size in JSON, where one character may take six bytes.
func fit(message string) string {
	for limit := maxConditionBytes; encodedSize(message) > maxConditionBytes; limit = limit * 3 / 4 {
		message = abbreviate.Text(message, limit)
	}
	return message
}

func (e *external) setMetrics() {
	o := e.set.Status.AtProvider
	metrics.SetRolloutState(v1alpha1.ManifestBundleSetKind, e.set.Namespace, e.set.Name, metrics.RolloutState{
		Phase:    string(o.Phase),
		Clusters: map[string]int{"selected": o.Clusters, "updated": o.Updated, "ready": o.Ready, "failed": o.Failed, "absent": o.Absent, "held": o.Held},
	})
}
