package reconciler

import (
	"context"
	"encoding/json"
	"reflect"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// classifySaveError gives the reason CannotSave to a write of the resource that a retry will not get through.
// It keeps only the error's text, because a 401 or 503 here is not a target cluster's.
func classifySaveError(err error) error {
	text := err.Error()
	switch {
	case apierrors.IsInvalid(err) && strings.Contains(text, "metadata.annotations: Too long"):
		return condition.Failf(v1alpha1.ReasonCannotSave, "the annotations would exceed the API server's limit of 256 KiB; "+
			"remove some, such as kubectl.kubernetes.io/last-applied-configuration, and apply with --server-side")
	// etcd's two refusals reach the client as plain errors, and one of them has a size that changes.
	case apierrors.IsRequestEntityTooLargeError(err), strings.Contains(text, "request is too large"), strings.Contains(text, "message larger than max"):
		return condition.Failf(v1alpha1.ReasonCannotSave, "the resource would be larger than the control plane stores, which is 1.5 MiB by default; "+
			"move inline content to ConfigMaps or Secrets")
	case apierrors.IsInvalid(err), apierrors.IsForbidden(err), apierrors.IsBadRequest(err), strings.Contains(text, "failed calling webhook"):
		return condition.Failf(v1alpha1.ReasonCannotSave, "%s", text)
	}
	return errors.New(text)
}

// reportRefusal shows in the conditions that the control plane has refused the outcome of a reconcile. The rest of
// the status stays as it was last saved: it may be what is too large, or depend on annotations that were not saved.
func (s *Scope) reportRefusal(ctx context.Context, err error) {
	if _, reason := severityAndReason(err); reason != v1alpha1.ReasonCannotSave || s.paused() {
		return
	}
	reflect.ValueOf(statusOf(s.object)).Elem().SetZero()
	if json.Unmarshal(s.saved.status, statusOf(s.object)) != nil {
		return
	}
	if s.err = err; s.reportedNotReady() {
		s.NotReady(v1alpha1.ReasonCannotSave, "")
	}
	_ = s.saveFailure(ctx, s.nextConditions()) // The caller reports the first error.
}

// saveFailure saves conditions that show a failure, and records a warning once, even if they cannot be saved.
func (s *Scope) saveFailure(ctx context.Context, next conditions) error {
	s.setConditions(next.ready, next.synced)
	s.setGauges(next)
	err := s.saveStatus(ctx)
	changed := next.synced.Reason != s.previous.synced.Reason || next.synced.Message != s.previous.synced.Message
	switch {
	case !changed, s.conflicted:
	case err == nil:
		s.recordEvent(event.TypeWarning, string(next.synced.Reason), next.synced.Message)
	default:
		s.Warn(string(next.synced.Reason), next.synced.Message)
	}
	return err
}
