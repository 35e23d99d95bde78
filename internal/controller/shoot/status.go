package shoot

import (
	"fmt"
	"slices"
	"strings"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// maxDescription bounds Gardener's texts, which can hold a whole Terraform log.
const maxDescription = 1000

// A state is a Shoot as Gardener reports it, with our record of it.
type state struct {
	core.Shoot

	record shootspec.Record
	hidden *redact.Set
}

func stateOf(live *unstructured.Unstructured, hidden *redact.Set) (*state, error) {
	s := &state{hidden: hidden}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &s.Shoot); err != nil {
		return nil, errors.Wrap(err, "cannot read Gardener's Shoot")
	}
	record, err := shootspec.ReadRecord(live)
	s.record = ptr.Deref(record, shootspec.Record{})
	return s, err
}

// report copies the Shoot's state into at, and returns why it is not ready, or nil.
func (s *state) report(at *v1alpha1.ShootObservation) error {
	if at.UID != string(s.UID) {
		at.RolledOut, at.Normalized, at.NeedsApproval = "", "", false
	}
	at.UID, at.Generation, at.TechnicalID = string(s.UID), s.Generation, s.Status.TechnicalID
	at.KubernetesVersion, at.SeedName = s.Spec.Kubernetes.Version, ptr.Deref(s.Spec.SeedName, "")
	at.Hibernated, at.ErrorCodes = s.Status.IsHibernated, s.errorCodes()
	at.LastOperation, at.Health = nil, nil
	if op := s.Status.LastOperation; op != nil {
		at.LastOperation = &v1alpha1.ShootOperation{Type: string(op.Type), State: string(op.State), Progress: op.Progress, Description: s.quote(op.Description)}
	}
	for _, c := range s.Status.Conditions {
		if at.Health == nil {
			at.Health = map[string]string{}
		}
		at.Health[string(c.Type)] = string(c.Status)
	}

	// Gardener reports a rollout and a routine reconciliation alike, so the
	// end of each rollout is remembered.
	switch {
	case s.settled():
		at.RolledOut = s.record.Revision()
	case s.operation().State == core.LastOperationStateFailed:
		at.RolledOut = ""
	}
	return s.whyNotReady(at.RolledOut == s.record.Revision())
}

func (s *state) operation() core.LastOperation {
	return ptr.Deref(s.Status.LastOperation, core.LastOperation{})
}

func (s *state) pickedUp() bool { return s.Status.ObservedGeneration >= s.Generation }

func (s *state) settled() bool {
	return s.pickedUp() && s.Status.ObservedGeneration >= s.record.Awaits && s.operation().State == core.LastOperationStateSucceeded
}

func (s *state) wantsSleep() bool {
	return s.Spec.Hibernation != nil && ptr.Deref(s.Spec.Hibernation.Enabled, false)
}

// created reports whether the Shoot's first operation has succeeded.
func (s *state) created() bool {
	op := s.operation()
	return op.Type != "" && (op.Type != core.LastOperationTypeCreate || op.State == core.LastOperationStateSucceeded)
}

func (s *state) whyNotReady(rolledOut bool) error {
	op := s.operation()
	switch {
	case op.State == core.LastOperationStateFailed && s.pickedUp():
		return s.failure()
	case s.DeletionTimestamp != nil:
		return s.waiting(xpv2.ReasonDeleting, "the Shoot is being deleted")
	case !s.created():
		return s.waiting(xpv2.ReasonCreating, "the Shoot is being created")
	case s.wantsSleep() && s.Status.IsHibernated:
		return condition.Waitf(v1alpha1.ReasonHibernated, "the Shoot is hibernated until a schedule or hibernation.enabled: false wakes it")
	case s.wantsSleep():
		return s.waiting(v1alpha1.ReasonHibernated, "the Shoot is being hibernated")
	case s.Status.IsHibernated:
		return s.waiting(v1alpha1.ReasonWakingUp, "the Shoot is waking up from hibernation")
	case op.Type == core.LastOperationTypeMigrate, op.Type == core.LastOperationTypeRestore && op.State != core.LastOperationStateSucceeded:
		return s.waiting(v1alpha1.ReasonMigrating, "the control plane is moving to another seed")
	case !rolledOut && s.Generation < s.record.Awaits:
		return condition.Waitf(v1alpha1.ReasonAwaitingMaintenance, "confineSpecUpdateRollout holds a change back until the maintenance window")
	case !rolledOut:
		return s.waiting(v1alpha1.ReasonUpdating, "the Shoot is being updated")
	}
	return s.whyAPIServerIsDown()
}

func (s *state) failure() error {
	if slices.Contains(s.errorCodes(), string(core.ErrorInfraRateLimitsExceeded)) {
		return condition.Waitf(v1alpha1.ReasonOperationFailed, "%s; Gardener will try again later", s.progress())
	}
	return condition.Failf(v1alpha1.ReasonOperationFailed, "%s; Gardener has given up: fix the cause, then set the annotation %s to a new value",
		s.progress(), v1alpha1.AnnotationRetry)
}

// whyAPIServerIsDown lets Progressing pass: every reconciliation ends with it.
func (s *state) whyAPIServerIsDown() error {
	for _, c := range s.Status.Conditions {
		if c.Type == core.ShootAPIServerAvailable && (c.Status == core.ConditionFalse || c.Status == core.ConditionUnknown) {
			return condition.Waitf(v1alpha1.ReasonAPIServerUnavailable, "%s is %s (%s): %s", c.Type, c.Status, c.Reason, s.quote(c.Message))
		}
	}
	return nil
}

func (s *state) waiting(reason xpv2.ConditionReason, what string) error {
	return condition.Waitf(reason, "%s: %s", what, s.progress())
}

// progress tells how the last operation stands, in Gardener's words.
func (s *state) progress() string {
	op := s.operation()
	if op.Type == "" || !s.pickedUp() && (op.State == core.LastOperationStateSucceeded || op.State == core.LastOperationStateFailed) {
		return "waiting for Gardener to start"
	}
	text := fmt.Sprintf("%s %s (%d%%)", op.Type, op.State, op.Progress)
	if codes := s.errorCodes(); len(codes) > 0 {
		text += " [" + strings.Join(codes, ", ") + "]"
	}
	var words []string
	if op.Description != "" {
		words = append(words, op.Description)
	}
	for _, e := range s.Status.LastErrors {
		if !strings.Contains(op.Description, e.Description) {
			words = append(words, e.Description)
		}
	}
	if len(words) == 0 {
		return text
	}
	return text + ": " + s.quote(strings.Join(words, "; "))
}

func (s *state) errorCodes() []string {
	var codes []string
	for _, e := range s.Status.LastErrors {
		for _, code := range e.Codes {
			codes = append(codes, string(code))
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// quote makes a text of Gardener's fit for the status.
func (s *state) quote(text string) string {
	if text = s.hidden.Text(text); len(text) <= maxDescription {
		return text
	}
	return strings.ToValidUTF8(text[:maxDescription], "") + "..."
}
