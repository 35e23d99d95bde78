package bundle

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// unwatchedJobPoll is how often a running Job with a TTL is read if it cannot be watched, so that its end is not missed.
const unwatchedJobPoll = 2 * time.Second

// checkHealth sets the health of the objects that match their render.
func checkHealth(ctx context.Context, objects []*object, recorder Recorder) {
	for _, o := range objects {
		if o.action != inSync || o.live == nil {
			continue
		}
		var recheck time.Duration
		if o.health, recheck = o.kind.Reader.CheckHealth(ctx, o.live); recheck > 0 {
			recorder.RequeueWithin(recheck)
		}
		if o.manifest.mustComplete && !o.health.Completed && o.health.NotReadyReason == "" {
			o.health.NotReadyReason = "the Job has not completed, and someone else has suspended it"
		}
		if o.job.noteApplied(o.live); o.job != nil && o.health.NotReadyReason != "" && !o.health.Failed && o.kind.Reader.Polled(o.ID.Namespace) {
			recorder.RequeueWithin(unwatchedJobPoll)
		}
		o.health = o.job.withLastFailure(o.health)
	}
}

// healthProblem describes an applied object that is not healthy.
func (o *object) healthProblem() *problem {
	if o.health.Failed {
		return newProblem(ReasonFailed, "%s", o.health.NotReadyReason)
	}
	return newProblem(ReasonUnhealthy, "%s", o.health.NotReadyReason)
}

// A Rollout says since when a revision has been on its way to being healthy. It is zero while none is.
type Rollout struct {
	Revision string
	Since    time.Time
}

// checkTimeout sets the result's Rollout, and makes it Failed if that has lasted longer than the spec's timeout.
func (e *Engine) checkTimeout(r *Result) {
	spec, now := e.config.Spec, e.config.Now()
	if spec.Timeout == 0 || spec.Allow.readOnly() || e.pruner.rules.deletingBundle {
		return
	}
	finalizing := r.Reason == ReasonPruning && slices.ContainsFunc(e.pruner.candidates, func(c *pruneCandidate) bool { return c.action == awaitDeletion })
	progressing := r.Reason == ReasonApplying || r.Reason == ReasonUnhealthy || finalizing && spec.TimeoutForPrune
	// A failure does not stop the clock, and nor do watches that fill after a restart.
	interrupted := r.Reason == ReasonConnecting || r.Reason.IsFailure() && r.Healthy < len(e.objects)
	switch last := e.config.Rollout; {
	case !progressing && !interrupted:
		return
	case last.Revision == e.desired.Revision:
		r.Rollout = last
	case r.Reason == ReasonConnecting:
		return
	default:
		// The time is stored in whole seconds. Rounding up keeps the timeout from firing early.
		r.Rollout = Rollout{e.desired.Revision, now.Truncate(time.Second).Add(time.Second)}
	}
	if left := r.Rollout.Since.Add(spec.Timeout).Sub(now); left > 0 {
		e.config.Recorder.RequeueWithin(left)
	} else if progressing {
		e.messages.redactor.Allow(e.desired.Revision)
		r.Reason, r.Message = ReasonFailed, fmt.Sprintf("revision %s is not healthy within the timeout of %s: %s", e.desired.Revision, spec.Timeout, r.Message)
	}
}
