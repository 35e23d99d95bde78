package bundle

import (
	"time"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/backoff"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// minDelayPerFailure limits the retries of a bundle whose objects all fail to 100 requests a second.
const minDelayPerFailure = 10 * time.Millisecond

var retryBackoff = backoff.Proportional{Divisor: 4, Min: 250 * time.Millisecond, Max: 15 * time.Second}

// failureBackoff is longer if a retry costs a render: its limit grows by a second for every 256 KiB of that.
func failureBackoff(desired *Desired) backoff.Proportional {
	if !desired.renderedAgain {
		return retryBackoff
	}
	return backoff.Proportional{Divisor: 1, Min: time.Second, Max: retryBackoff.Max + time.Duration(desired.jsonBytes>>18)*time.Second}
}

// retryState caches the results of requests. Watches can trigger several reconciles a second,
// and without it each of them would repeat every failed write and every dry run.
type retryState struct {
	key      resetKey
	failures map[inventory.ID]cachedFailure
	dryRuns  map[inventory.ID]dryRunResult
	stalls   *stallTracker
	// ownedByOthers are the rendered objects that someone else owns. They are watched too.
	ownedByOthers []inventory.ID
	// pollingSince is when the bundle began to wait for something that no watch reports.
	pollingSince time.Time
	// ranOutOfTime means that the last reconcile ended before it had attempted every object.
	ranOutOfTime bool
	// namespaceChecked means that the namespace of CreateNamespace was looked for.
	namespaceChecked bool
}

// A resetKey changes when every cached result must be dropped.
type resetKey struct {
	caller   any
	approval string
	cluster  remote.Identity
}

// A cachedFailure is the result of a failed request. It is reused until retryAt, or until its key changes.
type cachedFailure struct {
	key     failureKey
	action  action
	problem *problem
	// absent means that no response showed the object to exist.
	absent         bool
	since, retryAt time.Time
}

// A failureKey holds what a request's result depends on, as far as that is known without a request.
type failureKey struct {
	fingerprint inventory.Fingerprint
	ownerMark   string
	terminating bool
}

// A dryRunResult is valid for as long as the object has the same fingerprint.
type dryRunResult struct {
	apply.Difference

	fingerprint inventory.Fingerprint
	// refusal is set if a preview was refused. That is reused only to save a render.
	refusal *problem
}

func failureKeyOf(o *object, owner apply.Owner) failureKey {
	key := failureKey{fingerprint: inventory.Fingerprint{RenderDigest: o.digest}}
	if live, _ := o.kind.Reader.Cached(o.ID); live != nil {
		key.fingerprint, key.ownerMark, key.terminating = fingerprintOf(o.digest, live, owner), live.OwnerMark, live.Terminating
	}
	return key
}

func (r *retryState) resetIfChanged(key resetKey) {
	if r.key != key || r.stalls == nil {
		*r = retryState{key: key, stalls: &stallTracker{}, ownedByOthers: r.ownedByOthers}
	}
}

// inBackoff reports whether a failure must not be retried yet. After a reconcile that ran out of time, the objects
// that it did not reach go first. Otherwise enough slow failures would use up every reconcile.
func (r *retryState) inBackoff(failure cachedFailure, now time.Time) bool {
	return r.ranOutOfTime || now.Before(failure.retryAt)
}

func (r *retryState) recordDryRuns(objects []*object) {
	r.dryRuns = map[inventory.ID]dryRunResult{}
	for _, o := range objects {
		if o.dryRun != nil {
			r.dryRuns[o.ID] = *o.dryRun
		}
	}
}

// recordFailures replaces the cached failures with this reconcile's. It reports whether
// an object has a problem that is neither cached for a retry nor visible to a watch.
func (r *retryState) recordFailures(objects []*object, owner apply.Owner, ranOutOfTime bool, delays backoff.Proportional, now time.Time) (unwatched bool) {
	failures, fresh, brief := map[inventory.ID]cachedFailure{}, 0, briefProblems{}
	r.ownedByOthers = nil
	for _, o := range objects {
		if o.problem.isOwnerConflict() {
			r.ownedByOthers = append(r.ownedByOthers, o.ID)
		}
		last, failedBefore := r.failures[o.ID]
		switch {
		case o.problem == nil || o.problem.repeatedDrift || o.problem.reason == ReasonHeldByPolicy:
		case o.requested:
			fresh++
			if !failedBefore {
				last.since = now
			}
			failures[o.ID] = cachedFailure{key: failureKeyOf(o, owner), action: o.action, problem: brief.of(o.problem), absent: o.live == nil, since: last.since}
		case failedBefore && last.problem == o.problem:
			failures[o.ID] = last
		case o.live == nil:
			unwatched = true
		}
	}
	for id, failure := range failures {
		if failure.retryAt.IsZero() {
			failure.retryAt = now.Add(max(delays.Delay(now.Sub(failure.since)), time.Duration(fresh)*minDelayPerFailure, failure.problem.retryAfter))
			failures[id] = failure
		}
	}
	r.failures, r.ranOutOfTime = failures, ranOutOfTime
	return unwatched
}

// briefProblems counts the problems of each reason. Status shows only the first few, so the others need not be held in full.
type briefProblems map[Reason]int

func (b briefProblems) of(p *problem) *problem {
	const inFull, briefBytes = 2 * maxPlanChanges, 80
	if b[p.reason]++; b[p.reason] <= inFull || len(p.message) <= briefBytes {
		return p
	}
	brief := *p
	brief.message = abbreviate.Text(p.message, briefBytes)
	return &brief
}

// nextRetry returns when the first cached failure is due, if there is one.
func (r *retryState) nextRetry() (due time.Time, failing bool) {
	for _, failure := range r.failures {
		if !failing || failure.retryAt.Before(due) {
			due, failing = failure.retryAt, true
		}
	}
	return due, failing
}

// pollDelay returns the delay before the next poll. It grows for as long as polling stays true.
func (r *retryState) pollDelay(polling bool, now time.Time) time.Duration {
	if !polling {
		r.pollingSince = time.Time{}
		return 0
	}
	if r.pollingSince.IsZero() {
		r.pollingSince = now
	}
	return retryBackoff.Delay(now.Sub(r.pollingSince))
}
