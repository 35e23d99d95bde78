package reconciler

import (
	"cmp"
	"sync/atomic"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/internal/backoff"
)

const (
	minRequeueDelay = 10 * time.Millisecond
	// minPollInterval is the floor of the annotation crossplane.io/poll-interval, unless --poll is lower still.
	minPollInterval = time.Second
)

var retryBackoff = backoff.Exponential{Initial: 500 * time.Millisecond, Max: 30 * time.Second}

// retryCounts holds how often a resource was requeued with backoff, by the reason of its error, if any. Each reason has its own
// backoff, so a request that fails at the end of a long wait, such as a deletion's, is not retried at that wait's slow pace.
type retryCounts map[xpv2.ConditionReason]int

func (c *retryCounts) next(err error) time.Duration {
	var reason xpv2.ConditionReason
	if err != nil {
		_, reason = severityAndReason(err)
	}
	if *c == nil {
		*c = retryCounts{}
	}
	delay := retryBackoff.Delay((*c)[reason])
	(*c)[reason]++
	return delay
}

// Watch events bypass the work queue's backoff, so each resource batches and rate-limits its own.
const (
	eventBatchDelay = 5 * time.Millisecond
	eventsPerSecond = 5
	eventBurst      = 20
	// A reconcile reads all of a resource's inputs. Beyond inputsAtFullRate the rate falls in proportion, down
	// to one in maxEventSlowdown, so that a merge of N clusters that each change once does not cost N times N.
	inputsAtFullRate = 100
	maxEventSlowdown = 15
)

// RequeueWithin makes sure that the next reconcile starts no later than limit from now.
func (s *Scope) RequeueWithin(limit time.Duration) {
	if deadline := time.Now().Add(limit); s.requeueBy.IsZero() || deadline.Before(s.requeueBy) {
		s.requeueBy = deadline
	}
}

// RequeueFunc returns a function that triggers a reconcile. It may be kept, and called from any goroutine.
func (s *Scope) RequeueFunc() func() { return s.state.requeue }

// AwaitRequeue says that the verb's error is a wait that RequeueFunc will end, so it is not retried with backoff.
func (s *Scope) AwaitRequeue() { s.awaitsRequeue = true }

// requeueAfter returns the delay until the next reconcile, and counts the retry if it is one.
// A watch event triggers a reconcile sooner.
func (s *Scope) requeueAfter(poll time.Duration, saveErr error) time.Duration {
	delay := backoff.Coalesce(time.Now(), wait.Jitter(poll/10*9, 0.1))
	failed := s.err != nil || saveErr != nil || !s.observed
	inProgress := s.Deleting() || s.wrote && !s.reportedReady()
	if s.Deleting() && !failed && s.savedAny {
		// The deletion has moved on, so its next step may be quick, however long the last one took.
		delete(s.state.retries, "")
	}
	switch {
	case s.conflicted:
		return minRequeueDelay
	case s.awaitsRequeue && saveErr == nil:
	case failed, inProgress:
		delay = min(delay, s.state.retries.next(cmp.Or(s.err, saveErr)))
	default:
		s.state.retries = nil
	}
	if !s.requeueBy.IsZero() {
		delay = min(delay, time.Until(s.requeueBy))
	}
	return max(delay, minRequeueDelay)
}

// newRequeueFunc returns a function that adds a resource to the work queue without blocking.
// Calls that arrive while an add is scheduled share that add.
func (r *reconciler) newRequeueFunc(name client.ObjectKey, inputCount func() int) func() {
	var scheduled atomic.Bool
	limiter := rate.NewLimiter(eventsPerSecond, eventBurst)
	return func() {
		if scheduled.Swap(true) {
			return
		}
		limiter.SetLimit(eventsPerSecond / min(max(rate.Limit(inputCount())/inputsAtFullRate, 1), maxEventSlowdown))
		time.AfterFunc(eventBatchDelay+limiter.Reserve().Delay(), func() {
			scheduled.Store(false)
			r.queue.Add(reconcile.Request{NamespacedName: name})
		})
	}
}
