package reconciler

import (
	"context"
	"slices"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const maxMessageBytes = 4096

// judge is condition.Of, which also knows the errors of connections.
func judge(err error) (condition.Severity, xpv2.ConditionReason) {
	severity, reason := condition.Of(err)
	switch {
	case reason != xpv2.ReasonReconcileError:
	case errors.Is(err, remote.ErrConnecting):
		return condition.Pending, v1alpha1.ReasonConnecting
	case remote.IsRefused(err):
		return condition.Failed, v1alpha1.ReasonCredentialRefused
	case remote.IsUnreachable(err):
		return condition.Waiting, v1alpha1.ReasonClusterUnreachable
	}
	return severity, reason
}

// printable redacts a message and then bounds it.
func (p *Scope) printable(message string) string {
	if message == "" {
		return ""
	}
	if message = p.hidden.Text(message); len(message) > maxMessageBytes {
		message = message[:maxMessageBytes] + "…"
	}
	return strings.ToValidUTF8(message, "")
}

// conclude sets the conditions from the pass's outcome, and saves what has changed.
func (p *Scope) conclude(ctx context.Context) error {
	p.concluded = true
	if p.stale || p.released() || errors.Is(ctx.Err(), context.Canceled) {
		return nil
	}
	ready, synced := p.before.ready, p.stamp(xpv2.TypeSynced, xpv2.ReconcilePaused(), p.before.synced)
	if !p.paused() {
		ready, synced = p.outcome()
		p.acknowledge()
	}
	p.setConditions(ready, synced)
	if ready.Reason != p.before.ready.Reason {
		p.resident.retries = 0
	}
	if severity, _ := judge(p.err); !p.stranded && !p.paused() && severity != condition.Pending {
		p.Annotate(annotationUnreachableSince, "")
	}
	if err := p.SaveMetadata(ctx); err != nil {
		return err
	}
	if err := p.saveStatus(ctx); err != nil {
		return err
	}
	p.announce(ready, synced)
	return nil
}

// clearFailure makes sure that a ReconcileError found at the end of the pass is this pass's own.
func (p *Scope) clearFailure() {
	if p.before.synced.Reason == xpv2.ReasonReconcileError {
		p.setConditions(xpv2.ReconcileSuccess())
	}
}

// outcome returns the conditions that the pass has earned.
func (p *Scope) outcome() (ready, synced xpv2.Condition) {
	err := p.err
	if own := p.object.GetCondition(xpv2.TypeSynced); err == nil && own.Reason == xpv2.ReasonReconcileError {
		err = errors.New(own.Message) // The managed reconciler itself has failed.
		p.err = err
	}
	current := p.before.ready.ObservedGeneration == p.object.GetGeneration()
	if severity, _ := judge(err); current && (severity == condition.Pending && p.ready == nil || err == nil && !p.observed && !p.Deleting()) {
		return p.before.ready, p.before.synced
	}
	ready, synced = p.readiness(err, current), xpv2.ReconcileSuccess()
	if severity, reason := judge(err); err != nil && severity == condition.Failed {
		synced = xpv2.Condition{Status: corev1.ConditionFalse, Reason: reason, Message: err.Error()}
	}
	if p.Deleting() {
		ready = xpv2.Deleting().WithMessage(p.deletionMessage(ready, err))
	}
	return p.stamp(xpv2.TypeReady, ready, p.before.ready), p.stamp(xpv2.TypeSynced, synced, p.before.synced)
}

func (p *Scope) readiness(err error, current bool) xpv2.Condition {
	severity, reason := judge(err)
	explained := p.ready != nil && !p.isReady() && p.ready.Message != ""
	switch {
	case err == nil && p.ready != nil, severity == condition.Failed && explained:
		return *p.ready
	case err == nil:
		return xpv2.Unavailable()
	case severity != condition.Waiting && current && p.before.ready.Status == corev1.ConditionTrue && (p.ready == nil || p.isReady()) && !p.Deleting():
		// What was in effect still is, for all we know.
		return p.before.ready
	}
	return xpv2.Condition{Status: corev1.ConditionFalse, Reason: reason, Message: err.Error()}
}

func (p *Scope) deletionMessage(ready xpv2.Condition, err error) string {
	others := slices.DeleteFunc(slices.Clone(meta.NonGCFinalizers(p.object)), func(name string) bool { return name == managed.FinalizerName })
	switch {
	case err != nil:
		return err.Error()
	case len(others) > 0:
		return "waiting for other finalizers to be removed: " + strings.Join(others, ", ")
	}
	return ready.Message
}

// stamp completes a condition, and keeps its transition time while its status stands.
func (p *Scope) stamp(kind xpv2.ConditionType, c, before xpv2.Condition) xpv2.Condition {
	c.Type, c.ObservedGeneration, c.LastTransitionTime = kind, p.object.GetGeneration(), before.LastTransitionTime
	if c.Message != before.Message {
		c.Message = p.printable(c.Message)
	}
	if c.Status != before.Status || c.LastTransitionTime.IsZero() {
		c.LastTransitionTime = metav1.Now()
	}
	return c
}

// setConditions replaces conditions outright: SetConditions would keep a time or generation of the managed reconciler's.
func (p *Scope) setConditions(conditions ...xpv2.Condition) {
	for _, c := range conditions {
		if c.Reason != "" {
			p.object.SetConditions(xpv2.Condition{Type: c.Type}, c)
		}
	}
}

func (p *Scope) acknowledge() {
	status, ok := statusOf(p.object).(interface {
		SetObservedGeneration(generation int64)
		SetLastHandledReconcileAt(token string)
	})
	if !ok {
		return
	}
	status.SetObservedGeneration(p.object.GetGeneration())
	if token, requested := meta.GetReconcileRequest(p.object); requested {
		status.SetLastHandledReconcileAt(token)
	}
}

// announce reports a new failure, or else a new reason for being ready or not.
func (p *Scope) announce(ready, synced xpv2.Condition) {
	failed := synced.Status == corev1.ConditionFalse && !p.paused()
	switch {
	case failed && (synced.Reason != p.before.synced.Reason || synced.Message != p.before.synced.Message):
		p.record(event.TypeWarning, string(synced.Reason), synced.Message)
	case !failed && ready.Reason != p.before.ready.Reason:
		message := "Ready is " + string(ready.Status)
		if ready.Message != "" {
			message += ": " + ready.Message
		}
		p.record(event.TypeNormal, string(ready.Reason), message)
	}
}
