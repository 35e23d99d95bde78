package garden

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	progressStep   = 40
	settlingReason = "Settling"
)

// reconcile makes at most one change to the Shoot. That write triggers the next reconcile.
func (s *Simulation) reconcile(ctx context.Context) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if wait := s.gardenlet.garden.options.ProgressInterval - time.Since(s.reported); wait > 0 {
		s.gardenlet.queue.AddAfter(s.key, wait)
		return nil
	}
	shoot := &gardener.Shoot{}
	if err := s.gardenlet.client.Get(ctx, s.key, shoot); err != nil {
		return client.IgnoreNotFound(err)
	}
	op, deleting := shoot.Status.LastOperation, shoot.DeletionTimestamp != nil
	hasFinalizer := slices.Contains(shoot.Finalizers, gardener.GardenerName)
	switch {
	case s.script.ignore, deleting && !hasFinalizer:
		return nil
	case !hasFinalizer:
		return s.setFinalizers(ctx, shoot, append(slices.Clone(shoot.Finalizers), gardener.GardenerName))
	case shoot.Spec.SeedName == nil && !deleting:
		shoot.Spec.SeedName = &shoot.Spec.Provider.Type
		return errors.Wrap(s.gardenlet.client.SubResource("binding").Update(ctx, shoot, client.FieldOwner("gardener-scheduler")), "cannot schedule")
	case s.needsNewOperation(shoot):
		return s.begin(ctx, shoot)
	case op.State == gardener.LastOperationStateFailed:
		return nil
	case op.State != gardener.LastOperationStateSucceeded:
		return s.advance(ctx, shoot)
	case deleting:
		return s.setFinalizers(ctx, shoot, slices.DeleteFunc(slices.Clone(shoot.Finalizers), func(f string) bool { return f == gardener.GardenerName }))
	default:
		return s.reportHealthy(ctx, shoot)
	}
}

func (s *Simulation) needsNewOperation(shoot *gardener.Shoot) bool {
	op := shoot.Status.LastOperation
	return op == nil || shoot.Generation != shoot.Status.ObservedGeneration ||
		(shoot.DeletionTimestamp != nil && op.Type != gardener.LastOperationTypeDelete) ||
		(shoot.DeletionTimestamp == nil && s.script.routine && op.State == gardener.LastOperationStateSucceeded)
}

func (s *Simulation) setFinalizers(ctx context.Context, shoot *gardener.Shoot, finalizers []string) error {
	patch := client.MergeFromWithOptions(shoot.DeepCopy(), client.MergeFromWithOptimisticLock{})
	shoot.Finalizers = finalizers
	return errors.Wrap(s.gardenlet.client.Patch(ctx, shoot, patch), "cannot change the finalizers")
}

// begin reports a new create, reconcile or delete operation at 0 %.
func (s *Simulation) begin(ctx context.Context, shoot *gardener.Shoot) error {
	kind, last := gardener.LastOperationTypeReconcile, shoot.Status.LastOperation
	switch {
	case shoot.DeletionTimestamp != nil:
		kind = gardener.LastOperationTypeDelete
	case last == nil, last.Type == gardener.LastOperationTypeCreate && last.State != gardener.LastOperationStateSucceeded:
		kind = gardener.LastOperationTypeCreate
	}
	status := &shoot.Status
	status.ObservedGeneration, status.UID, status.SeedName = shoot.Generation, shoot.UID, shoot.Spec.SeedName
	status.TechnicalID = fmt.Sprintf("shoot--%s--%s", strings.TrimPrefix(shoot.Namespace, "garden-"), shoot.Name)
	status.Gardener = gardener.Gardener{ID: "stand-in", Name: "gardenlet-stand-in", Version: "v1.155.2"}
	status.LastOperation = &gardener.LastOperation{Type: kind}
	err := s.report(ctx, shoot, gardener.LastOperationStateProcessing, 0, "The simulated operation has started.")
	if err == nil {
		s.script.routine = false
	}
	return err
}

// advance reports the operation's next progress, the failure that the test asked for, or its success.
func (s *Simulation) advance(ctx context.Context, shoot *gardener.Shoot) error {
	op := shoot.Status.LastOperation
	if f := s.script.failure; f != nil {
		if op.State == f.state && op.Description == f.description {
			return nil
		}
		shoot.Status.LastErrors = []gardener.LastError{{Description: f.description, Codes: f.codes, LastUpdateTime: new(metav1.Now())}}
		return s.report(ctx, shoot, f.state, op.Progress, f.description)
	}
	if next := op.Progress + progressStep; next < 100 {
		return s.report(ctx, shoot, gardener.LastOperationStateProcessing, next, "The simulated operation is under way.")
	}
	if s.script.hold {
		return nil
	}
	finish := s.applyCluster
	if op.Type == gardener.LastOperationTypeDelete {
		finish = s.deleteCluster
	}
	if err := finish(ctx, shoot); err != nil {
		return err
	}
	shoot.Status.LastErrors = nil
	setConditions(shoot, gardener.ConditionProgressing, settlingReason)
	return s.report(ctx, shoot, gardener.LastOperationStateSucceeded, 100, "The simulated operation has succeeded.")
}

// reportHealthy simulates the health check that follows every successful operation.
func (s *Simulation) reportHealthy(ctx context.Context, shoot *gardener.Shoot) error {
	if !slices.ContainsFunc(shoot.Status.Conditions, func(c gardener.Condition) bool { return c.Reason == settlingReason }) {
		return nil
	}
	setConditions(shoot, gardener.ConditionTrue, "Simulated")
	return errors.Wrap(s.gardenlet.client.Status().Update(ctx, shoot), "cannot report health")
}

func (s *Simulation) report(ctx context.Context, shoot *gardener.Shoot, state gardener.LastOperationState, progress int32, description string) error {
	op := shoot.Status.LastOperation
	op.State, op.Progress, op.Description, op.LastUpdateTime = state, progress, description, metav1.Now()
	s.reported = time.Now()
	return errors.Wrap(s.gardenlet.client.Status().Update(ctx, shoot), "cannot report progress")
}

func setConditions(shoot *gardener.Shoot, status gardener.ConditionStatus, reason string) {
	types := []gardener.ConditionType{
		gardener.ShootAPIServerAvailable, gardener.ShootControlPlaneHealthy,
		gardener.ShootObservabilityComponentsHealthy, gardener.ShootSystemComponentsHealthy,
	}
	if len(shoot.Spec.Provider.Workers) > 0 {
		types = append(types, gardener.ShootEveryNodeReady)
	}
	shoot.Status.Conditions = nil
	for _, t := range types {
		shoot.Status.Conditions = append(shoot.Status.Conditions, gardener.Condition{
			Type: t, Status: status, Reason: reason, Message: "Reported by the gardenlet stand-in.",
			LastTransitionTime: metav1.Now(), LastUpdateTime: metav1.Now(),
		})
	}
}
