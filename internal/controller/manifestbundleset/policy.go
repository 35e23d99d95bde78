package manifestbundleset

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// These repeat the schema's defaults.
const (
	defaultConcurrentPercent = 25
	defaultRemovalPercent    = 50
	defaultTimeout           = 10 * time.Minute
)

// annotationRollout holds the rollout.Record. It is no part of the status, so that it survives a restore from backup.
const annotationRollout = v1alpha1.Group + "/rollout"

var recordFormat = versioned.Format[rollout.Record]{Version: 1}

// loadRecord recovers a record that is lost or damaged from the bundles.
func loadRecord(set *v1alpha1.ManifestBundleSet, clusters []rollout.Cluster, policy rollout.Policy) (rollout.Record, error) {
	record, err := recordFormat.Decode(set.Annotations[annotationRollout])
	if version, newer := versioned.IsNewer(err); newer {
		return record, errors.Errorf("cannot read version %d of the annotation %s; upgrade the provider", version, annotationRollout)
	}
	if err != nil {
		record = rollout.Recover(clusters, policy.Stages, set.Status.AtProvider.LastGoodRevision)
		record.Retry = set.Annotations[v1alpha1.AnnotationRetry]
		if record.Revision != "" {
			record.Occupied = possiblyOccupied(policy.Stages, set.Status.AtProvider.Stages)
		}
	}
	return record, nil
}

// possiblyOccupied names the stages that may have lost their clusters in mid-rollout. No bundle shows that, so without a status it is all of them.
func possiblyOccupied(stages []rollout.Stage, reported []v1alpha1.StageObservation) (names []string) {
	for _, stage := range stages {
		if len(reported) == 0 || slices.ContainsFunc(reported, func(s v1alpha1.StageObservation) bool {
			return s.Name == stage.Name && (s.Clusters > 0 || s.State == string(rollout.StageActive) || s.State == string(rollout.StageWaiting))
		}) {
			names = append(names, stage.Name)
		}
	}
	return names
}

func rolloutOf(spec v1alpha1.ManifestBundleSetParameters) v1alpha1.RolloutPolicy {
	return ptr.Deref(spec.Rollout, v1alpha1.RolloutPolicy{})
}

func removalOf(spec v1alpha1.ManifestBundleSetParameters) v1alpha1.RemovalPolicy {
	return ptr.Deref(spec.Removal, v1alpha1.RemovalPolicy{})
}

func policyOf(spec v1alpha1.ManifestBundleSetParameters) rollout.Policy {
	settings := rolloutOf(spec)
	concurrent := cmp.Or(amountOf(settings.MaxConcurrent), rollout.Amount{Value: defaultConcurrentPercent, Percent: true})
	policy := rollout.Policy{
		MaxFailures: amountOf(settings.MaxFailures), Rollback: settings.OnFailure == v1alpha1.FailureRollback, Paused: settings.Paused,
		MaxRemovalPercent: int(ptr.Deref(removalOf(spec).MaxPercent, defaultRemovalPercent)),
	}
	for _, s := range settings.Stages {
		policy.Stages = append(policy.Stages, rollout.Stage{
			Name: s.Name, ByLabel: isSelective(s.Clusters), Share: amountOf(s.Share), MaxConcurrent: cmp.Or(amountOf(s.MaxConcurrent), concurrent),
			Soak: ptr.Deref(s.Soak, metav1.Duration{}).Duration, Approval: s.Approval,
		})
	}
	policy.Stages = append(policy.Stages, rollout.Stage{Name: v1alpha1.RestStage, MaxConcurrent: concurrent})
	return policy
}

// isSelective is false for an empty selector, which names no cluster and so must not take one past a later approval.
func isSelective(s *v1alpha1.ClusterSelector) bool {
	return s != nil && (len(s.MatchLabels) > 0 || len(s.MatchExpressions) > 0 || s.MatchControllerRef)
}

// amountOf relies on the schema, which takes no other text than a percentage.
func amountOf(value *intstr.IntOrString) rollout.Amount {
	switch {
	case value == nil:
		return rollout.Amount{}
	case value.Type == intstr.Int:
		return rollout.Amount{Value: int(value.IntVal)}
	}
	percent, _ := strconv.Atoi(strings.TrimSuffix(value.StrVal, "%"))
	return rollout.Amount{Value: percent, Percent: true}
}

// approvedStages returns the stages that an approve-stage annotation names for a revision.
func approvedStages(annotation, revision string) (stages []string) {
	for approval := range strings.SplitSeq(annotation, ",") {
		if stage, found := strings.CutPrefix(strings.TrimSpace(approval), revision+"/"); found {
			stages = append(stages, stage)
		}
	}
	return stages
}

func (e *external) plannerInput(ctx context.Context, f *fleet, revision string, policy rollout.Policy, record rollout.Record) (rollout.Input, error) {
	var leaving []string
	for _, m := range f.members {
		if m.Leaving && !m.Bundle.Removed {
			leaving = append(leaving, m.ID)
		}
	}
	slices.Sort(leaving)
	in := rollout.Input{
		Now: time.Now().UTC().Truncate(time.Millisecond), Revision: revision, Policy: policy, Record: record, Clusters: f.clusters(),
		Approved: approvedStages(e.set.Annotations[v1alpha1.AnnotationApproveStage], revision), Retry: e.set.Annotations[v1alpha1.AnnotationRetry],
		RemovalApproved: e.set.Annotations[v1alpha1.AnnotationApprovePrune] == revision, Generation: e.set.Generation,
		RemovalSettled: e.hasSettled(&e.state.leaving, strings.Join(leaving, ","), removalSettleTime),
	}
	if good := record.LastGood.Revision; good != "" {
		stored, err := e.openRevision(ctx, good)
		in.LastGoodLost = stored == nil || !stored.complete
		return in, err
	}
	return in, nil
}

// dropForbidden takes what the management policies do not allow out of a plan, and returns the policies that it lacks.
func (e *external) dropForbidden(plan *rollout.Plan, f *fleet) (lacking []string) {
	allows := func(action xpv2.ManagementAction) bool {
		if !e.scope.Can(action) && !slices.Contains(lacking, string(action)) {
			lacking = append(lacking, string(action))
		}
		return e.scope.Can(action)
	}
	for _, m := range f.members {
		if _, assigned := plan.Assign[m.ID]; assigned && !allows(m.writeAction()) {
			delete(plan.Assign, m.ID)
		}
	}
	if e.scope.ObserveOnly() {
		for _, change := range plan.Changes {
			allows(xpv2.ManagementAction(change.Action))
		}
	}
	if len(plan.Remove) > 0 && !allows(xpv2.ManagementActionDelete) {
		plan.Remove = nil
	}
	slices.Sort(lacking)
	return lacking
}
