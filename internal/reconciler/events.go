package reconciler

import (
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
)

const maxMessageBytes = 4096

// Event records a normal event for a change that this reconcile has made.
func (s *Scope) Event(reason, message string) {
	s.recordEvent(event.TypeNormal, reason, s.sanitize(message))
}

// Warn records a warning event when a problem begins. Call it in every reconcile that finds the problem:
// it counts as ended once a reconcile reports Ready without it, and is recorded again if it returns.
func (s *Scope) Warn(reason, message string) {
	if message = s.sanitize(message); s.state.warnings.raise(reason, message) {
		s.recordEvent(event.TypeWarning, reason, message)
	}
}

// logProblem logs a problem when it begins, as Warn does, for one that no event can report.
func (s *Scope) logProblem(message string, err error) {
	if cause := s.sanitize(err.Error()); s.state.warnings.raise(message, cause) {
		s.r.env.Log.Info(message, "kind", s.r.kind.Name, "resource", client.ObjectKeyFromObject(s.object).String(), "error", cause)
	}
}

// expireWarnings ends a reconcile's warnings.
func (s *Scope) expireWarnings() {
	s.state.warnings.endPass(s.observed && s.err == nil && !s.conflicted && s.reportedReady())
}

// recordConditionChange records a warning for a new failure. Without a failure, it records a new reason of Ready.
func (s *Scope) recordConditionChange(next conditions) {
	failed := next.synced.Status == corev1.ConditionFalse && !s.paused()
	syncedChanged := next.synced.Reason != s.previous.synced.Reason || next.synced.Message != s.previous.synced.Message
	switch {
	case failed && syncedChanged:
		s.recordEvent(event.TypeWarning, string(next.synced.Reason), next.synced.Message)
	case !failed && next.ready.Reason != s.previous.ready.Reason && !isSetMember(s.object):
		message := "Ready is " + string(next.ready.Status)
		if next.ready.Message != "" {
			message += ": " + next.ready.Message
		}
		s.recordEvent(event.TypeNormal, string(next.ready.Reason), message)
	}
}

// recordEvent also logs the event, because events expire and a terminating namespace accepts none.
func (s *Scope) recordEvent(eventType event.Type, reason, message string) {
	s.r.events.Event(s.object, event.Event{Type: eventType, Reason: event.Reason(reason), Message: message})
	s.r.env.Log.Info(message, "kind", s.r.kind.Name, "namespace", s.object.GetNamespace(), "name", s.object.GetName(), "type", string(eventType), "reason", reason)
}

// sanitize redacts a message, then truncates it and drops invalid UTF-8. Every condition and event goes through it.
func (s *Scope) sanitize(message string) string {
	return strings.ToValidUTF8(abbreviate.Text(s.redactor.Text(message), maxMessageBytes), "")
}
