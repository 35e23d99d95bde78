package shoot

import (
	"slices"

	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// maxDescription limits the bytes taken from a message of Gardener's, which can hold a whole Terraform log.
const maxDescription = 1000

// A shootState is the typed form of a live Shoot, with the record from its annotation.
type shootState struct {
	core.Shoot

	record plan.Record
	// secrets are redacted from Gardener's messages.
	secrets *redact.Set
}

func stateOf(live *unstructured.Unstructured, secrets *redact.Set) (*shootState, error) {
	s := &shootState{secrets: secrets}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(live.Object, &s.Shoot); err != nil {
		return nil, errors.Wrap(err, "cannot read Gardener's Shoot")
	}
	record, err := plan.ReadRecord(live)
	s.record = ptr.Deref(record, plan.Record{})
	return s, err
}

// observe copies the Shoot's state into atProvider. It returns nil if the Shoot is ready, and otherwise the reason.
func (s *shootState) observe(atProvider *v1alpha1.ShootObservation) error {
	if atProvider.UID != string(s.UID) {
		atProvider.RolledOut, atProvider.Normalized, atProvider.NeedsApproval = "", "", false
	}
	atProvider.UID, atProvider.Generation, atProvider.TechnicalID = string(s.UID), s.Generation, s.Status.TechnicalID
	atProvider.KubernetesVersion, atProvider.SeedName = s.Spec.Kubernetes.Version, ptr.Deref(s.Spec.SeedName, "")
	atProvider.Hibernated, atProvider.ErrorCodes = s.Status.IsHibernated, s.errorCodes()
	atProvider.LastOperation, atProvider.Health = nil, nil
	if op := s.Status.LastOperation; op != nil {
		atProvider.LastOperation = &v1alpha1.ShootOperation{Type: string(op.Type), State: string(op.State), Progress: op.Progress, Description: s.sanitize(op.Description)}
	}
	for _, c := range s.Status.Conditions {
		if atProvider.Health == nil {
			atProvider.Health = map[string]string{}
		}
		atProvider.Health[string(c.Type)] = string(c.Status)
	}

	// Gardener's status looks the same for a rollout of our change and for a routine
	// reconciliation. To tell them apart, save the revision whenever a rollout finishes.
	switch {
	case s.rolloutFinished():
		atProvider.RolledOut = s.record.Revision()
	case s.lastOperation().State == core.LastOperationStateFailed:
		atProvider.RolledOut = ""
	}
	return s.checkReady(atProvider.RolledOut == s.record.Revision())
}

func (s *shootState) lastOperation() core.LastOperation {
	return ptr.Deref(s.Status.LastOperation, core.LastOperation{})
}

// errorCodes returns the codes of Gardener's last errors, sorted and without duplicates.
func (s *shootState) errorCodes() []string {
	var codes []string
	for _, e := range s.Status.LastErrors {
		for _, code := range e.Codes {
			codes = append(codes, string(code))
		}
	}
	slices.Sort(codes)
	return slices.Compact(codes)
}

// sanitize redacts and truncates a message of Gardener's for the status.
func (s *shootState) sanitize(text string) string {
	return abbreviate.TextWithSuffix(s.secrets.Text(text), maxDescription, "...")
}
