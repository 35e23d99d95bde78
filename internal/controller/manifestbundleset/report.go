package manifestbundleset

import (
	"fmt"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// maxNamed is how many clusters a message names.
const maxNamed = 3

// A verdict is what the conditions are to say. Its reason is empty for Ready.
type verdict struct {
	reason  xpv2.ConditionReason
	message string
	// failed means that someone must act.
	failed bool
}

// report sets the status and Ready. It returns an error if Synced is to be false, or the inputs are awaited.
func (e *external) report(plan rollout.Plan, lacking []string, inputErr error) error {
	settings := rolloutOf(e.set.Spec.ForProvider)
	if e.scope.ObserveOnly() && plan.Phase != rollout.Complete {
		// Nothing is recorded, so no clock runs.
		plan.SoakUntil = time.Time{}
	}
	e.set.Status.AtProvider = observationOf(plan)
	e.setMetrics()
	for _, notes := range [][]rollout.Note{plan.Blocking, plan.Skipped} {
		for _, note := range notes[:min(len(notes), maxNamed)] {
			e.scope.Redactor().Allow(note.Cluster)
		}
	}
	v := verdictOf(plan, settings, lacking)
	if inputErr != nil && !v.failed {
		return e.reportInputs(inputErr)
	}
	if inputErr != nil {
		v.message = inputErr.Error() + "; also, " + v.message
	}
	if v.message = fit(v.message + describeSkipped(plan)); v.reason == "" {
		e.scope.ReadyWith(v.message)
		return nil
	}
	if e.scope.NotReady(v.reason, v.message); v.failed {
		return condition.Failf(v.reason, "%s", v.message)
	}
	return nil
}

// reportInputs makes the set not Ready, although an edit of a ConfigMap or Secret leaves its generation as it is.
func (e *external) reportInputs(err error) error {
	severity, reason := condition.SeverityAndReason(err)
	if errors.Is(err, fetch.ErrPending) {
		e.scope.AwaitRequeue()
	}
	if reason == v1alpha1.ReasonFetching || severity != condition.Pending && reason != xpv2.ReasonReconcileError {
		e.scope.NotReady(reason, fit(err.Error()))
	}
	return err
}

func verdictOf(plan rollout.Plan, settings v1alpha1.RolloutPolicy, lacking []string) verdict {
	revision, stage, causes := plan.Record.Revision, plan.Stage, abbreviate.ClausesFunc(plan.Blocking, maxNamed, describeNote)
	switch {
	case len(lacking) > 0:
		return verdict{reason: v1alpha1.ReasonHeldByPolicy, message: "managementPolicies lacks " + strings.Join(lacking, " and ") + "; status.atProvider.plan shows what is left to do"}
	case plan.RemovalHeld:
		return verdict{v1alpha1.ReasonPruneHeld, describeHeldRemoval(plan), true}
	case plan.Phase == rollout.RolledBack:
		return verdict{v1alpha1.ReasonRolledBack, fmt.Sprintf(
			"revision %s has failed and is rolled back to %s; change the bundle or its inputs, or to try it again set the annotation %s to a new value: %s",
			revision, plan.Record.LastGood.Revision, v1alpha1.AnnotationRetry, causes), true}
	case plan.Phase == rollout.Halted:
		return verdict{v1alpha1.ReasonHalted, fmt.Sprintf("revision %s has failed, and no further cluster gets it%s: %s", revision, whyNoRollback(plan, settings), causes), true}
	case plan.Phase == rollout.Paused:
		return verdict{reason: v1alpha1.ReasonPaused, message: fmt.Sprintf("rollout.paused holds revision %s at %d of %d clusters", revision, plan.Updated, plan.Clusters)}
	case plan.Phase == rollout.AwaitingApproval:
		return verdict{reason: v1alpha1.ReasonAwaitingApproval, message: fmt.Sprintf(
			"stage %s waits for its approval; to give that, annotate this set %s: %q", stage, v1alpha1.AnnotationApproveStage, revision+"/"+stage)}
	case plan.Phase == rollout.Soaking:
		return verdict{reason: v1alpha1.ReasonSoaking, message: fmt.Sprintf("stage %s has revision %s, and must stay healthy for its soak", stage, revision)}
	case plan.Phase == rollout.Progressing:
		return verdictOfProgress(plan, causes)
	case plan.Failed > 0:
		return verdict{v1alpha1.ReasonFailed, fmt.Sprintf("%d of %d clusters have failed: %s", plan.Failed, plan.Clusters, causes), true}
	case len(plan.Removing) > 0:
		return verdict{reason: v1alpha1.ReasonPruning, message: "removing the bundles of the clusters that have left: " + abbreviate.ClausesFunc(plan.Removing, maxNamed, describeNote)}
	}
	return verdict{message: fmt.Sprintf("revision %s is on %d of %d clusters", revision, plan.Updated, plan.Clusters)}
}

func verdictOfProgress(plan rollout.Plan, causes string) verdict {
	v := verdict{reason: v1alpha1.ReasonRollingOut, message: "rolling out revision " + plan.Record.Revision}
	if plan.Record.Proven() {
		v.message = "not every cluster is healthy with revision " + plan.Record.Revision
	} else if plan.Stage != "" {
		v.message += " to stage " + plan.Stage
	}
	switch {
	case plan.Clusters == 0:
		return verdict{reason: v1alpha1.ReasonWaitingForCluster, message: "the selector matches no cluster in this namespace"}
	case plan.StageEmptied:
		v.reason = v1alpha1.ReasonWaitingForCluster
		v.message += fmt.Sprintf(", which is empty while clusters are leaving or have left; bring one back, or to skip the stage annotate this set %s: %q",
			v1alpha1.AnnotationApproveStage, plan.Record.Revision+"/"+plan.Stage+rollout.SkipSuffix)
	case plan.NoneIsPresent:
		v.reason, v.message = v1alpha1.ReasonWaitingForCluster, v.message+", for which no cluster is present"
	case plan.OnlyDependencies:
		v.reason = v1alpha1.ReasonWaitingForDependency
	}
	if causes != "" {
		v.message += ": " + causes
	}
	return v
}

func whyNoRollback(plan rollout.Plan, settings v1alpha1.RolloutPolicy) string {
	switch {
	case settings.OnFailure != v1alpha1.FailureRollback:
		return ""
	case plan.Record.LastGood.Revision == "":
		return "; there is no good revision to return to"
	case plan.LastGoodLost:
		return "; it cannot be rolled back, as the snapshot of revision " + plan.Record.LastGood.Revision + " is missing"
	case settings.Paused:
		return "; it is not rolled back while rollout.paused is set"
	}
	return ""
}

func describeHeldRemoval(plan rollout.Plan) string {
	return fmt.Sprintf("%d of %d clusters would lose their bundle, which with recent removals is more than removal.maxPercent: %s; if that is meant, annotate this set %s: %q",
		plan.RemovalsLeft, plan.Record.Removal.Fleet, abbreviate.ListFunc(plan.Removing, maxNamed, func(n rollout.Note) string { return n.Cluster }),
		v1alpha1.AnnotationApprovePrune, plan.Record.Revision)
}

func describeNote(note rollout.Note) string {
	if note.Message == "" {
		return note.Cluster
	}
	return note.Cluster + ": " + abbreviate.Text(note.Message, maxNoteBytes)
}

func skippedStages(plan rollout.Plan) (names []string) {
	for _, s := range shownStages(plan) {
		if s.State == rollout.StageSkipped {
			names = append(names, s.Name)
		}
	}
	return names
}

// describeSkipped names the empty stages, because a mistyped selector looks just like one, and the clusters that are passed over.
func describeSkipped(plan rollout.Plan) (remarks string) {
	if names := skippedStages(plan); len(names) > 0 && plan.Clusters > 0 {
		remarks = "; skipped for having no cluster: stage " + abbreviate.List(names, maxNamed)
	}
	if len(plan.Skipped) > 0 && !plan.NoneIsPresent {
		remarks += "; passed over, as status.atProvider.skipped explains: " + abbreviate.ListFunc(plan.Skipped, maxNamed, func(n rollout.Note) string { return n.Cluster })
	}
	return remarks
}

// recordProgress records an event for each step between a saved record and the one before.
func (e *external) recordProgress(before rollout.Record, plan rollout.Plan) {
	after := plan.Record
	if before.Version != after.Version {
		e.scope.Event("RolloutStarted", "Started to roll out revision "+after.Revision)
		before.Stages = nil
	}
	var skipped []string
	for _, s := range shownStages(plan) {
		_, wasOpen := before.Stages[s.Name]
		switch _, open := after.Stages[s.Name]; {
		case s.State == rollout.StageSkipped:
			skipped = append(skipped, s.Name)
		case open && !wasOpen:
			e.recordSkipped(skipped, after.Revision)
			e.scope.Event("StageStarted", fmt.Sprintf("Started stage %s of revision %s, with %d clusters", s.Name, after.Revision, s.Clusters))
			fallthrough
		default:
			skipped = nil
		}
	}
	if after.Proven() && before.LastGood.Revision != after.Revision {
		e.recordSkipped(skipped, after.Revision)
		e.scope.Event("RolloutComplete", "Revision "+after.Revision+" has passed every stage")
	}
}

func (e *external) recordSkipped(stages []string, revision string) {
	if len(stages) > 0 {
		e.scope.Warn("StageSkipped", fmt.Sprintf("Revision %s has skipped stage %s, which no cluster is in", revision, strings.Join(stages, ", ")))
	}
}
