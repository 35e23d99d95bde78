package fetch

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

// A job fetches one pin of a source, or resolves its origin, for as long as it has wants.
type job struct {
	source *source
	pin    Pin
	// These count the job's wants. A want without a Refresh is under zero.
	namespaces counts[string]
	intervals  counts[time.Duration]

	// urgent means that the next attempt is due now.
	urgent bool
	timer  *time.Timer
	// waitingSince is set while the job is due and has no slot, and cancel while it runs.
	waitingSince time.Time
	cancel       context.CancelFunc

	// These are of the attempts since the last success.
	failures          int
	err               error
	failedAt, retryAt time.Time
}

func (j *job) dropped() bool { return len(j.namespaces) == 0 }

// join makes a want wait for the job of a pin. If needed is set, the want cannot wait for the next refresh.
func (c *Cache) join(w *want, pin Pin, needed bool) {
	j := w.source.jobs[pin]
	if j == nil {
		j = &job{source: w.source, pin: pin, namespaces: counts[string]{}, intervals: counts[time.Duration]{}}
		w.source.jobs[pin] = j
	}
	j.namespaces.add(w.session.namespace, 1)
	j.intervals.add(w.refresh, 1)
	w.job, w.err = j, j.err
	// A stream of new bundles must not defeat the backoff.
	if needed && j.cancel == nil && (j.err == nil || time.Since(j.failedAt) > c.env.limits.fresh) {
		j.urgent = true
	}
	c.schedule(j)
}

func (c *Cache) leave(w *want) {
	j := w.job
	if j == nil {
		return
	}
	w.job = nil
	j.namespaces.add(w.session.namespace, -1)
	j.intervals.add(w.refresh, -1)
	if !j.dropped() {
		// The timer may now be early. It checks that when it fires.
		return
	}
	delete(j.source.jobs, j.pin)
	c.waiting = slices.DeleteFunc(c.waiting, func(other *job) bool { return other == j })
	if j.timer != nil {
		j.timer.Stop()
	}
	if j.cancel != nil {
		j.cancel()
	}
}

// delay returns the time until the next attempt.
func (j *job) delay(minRefresh time.Duration) time.Duration {
	var interval time.Duration
	for refresh := range j.intervals {
		if refresh > 0 && (interval == 0 || refresh < interval) {
			interval = refresh
		}
	}
	switch refresh := max(interval, minRefresh); {
	case j.urgent:
		return 0
	case j.err == nil:
		return refresh - time.Since(j.source.resolvedAt)
	case interval > 0:
		return min(time.Until(j.retryAt), refresh-time.Since(j.failedAt))
	}
	return time.Until(j.retryAt)
}

// schedule starts a job, queues it or sets its timer. It may be called at any time.
func (c *Cache) schedule(j *job) {
	if j.timer != nil {
		j.timer.Stop()
	}
	if j.dropped() || j.cancel != nil || c.ctx.Err() != nil {
		return
	}
	if !j.waitingSince.IsZero() {
		// A want that has just joined may bring a namespace with a free slot.
		if c.start(j) {
			c.waiting = slices.DeleteFunc(c.waiting, func(other *job) bool { return other == j })
		}
		return
	}
	if delay := j.delay(c.env.limits.minRefresh); delay > 0 {
		j.timer = time.AfterFunc(delay, func() {
			c.mu.Lock()
			defer c.mu.Unlock()
			c.schedule(j)
		})
		return
	}
	if j.waitingSince = time.Now(); !c.start(j) {
		c.waiting = append(c.waiting, j)
	}
}

// start runs a waiting job, if it can have a slot.
func (c *Cache) start(j *job) bool {
	if j.source.busy {
		return false
	}
	taken, ok := c.slots.take(j.namespaces, hostPort(j.source.fetcher.at.url), j.err != nil)
	if !ok {
		return false
	}
	ctx, cancel := context.WithCancel(c.ctx)
	due := j.waitingSince
	j.source.busy, j.cancel, j.urgent, j.waitingSince = true, cancel, false, time.Time{}
	go func() {
		defer cancel()
		artifact, err := j.source.fetcher.fetch(ctx, j.pin, due)
		for session := range c.finish(j, taken, artifact, err) {
			session.wake()
		}
	}()
	return true
}

// finish records the outcome of an attempt, and returns the sessions for which it is news.
func (c *Cache) finish(j *job, taken slot, artifact *Artifact, err error) (changed map[*Session]struct{}) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.slots.add(taken, -1)
	if j.source.busy, j.cancel = false, nil; c.ctx.Err() != nil {
		return nil
	}
	if !j.dropped() {
		if err == nil {
			err = c.checkQuota(j, artifact)
		}
		c.record(j, artifact, err)
		changed = c.deliver(j, artifact)
	}
	c.waiting = slices.DeleteFunc(c.waiting, c.start)
	c.schedule(j)
	return changed
}

func (c *Cache) record(j *job, artifact *Artifact, err error) {
	now := time.Now()
	if j.err = err; err != nil {
		delay := c.env.limits.retry.Delay(j.failures)
		jitter := rand.N(delay/5 + 1) //nolint:gosec // It only spreads retries.
		j.failures, j.failedAt, j.retryAt = j.failures+1, now, now.Add(delay-jitter)
		return
	}
	if j.failures = 0; j.pin == (Pin{}) {
		j.source.latest, j.source.resolvedAt = artifact.Pin, now
	}
}

// deliver gives an outcome to the job's wants, and an artifact also to the wants of other jobs that have its pin.
func (c *Cache) deliver(j *job, artifact *Artifact) map[*Session]struct{} {
	changed := map[*Session]struct{}{}
	for w := range j.source.wants {
		if w.job == nil {
			continue
		}
		before := w.outcome()
		if w.job == j {
			w.err = j.err
		}
		if j.err == nil && w.pin == artifact.Pin {
			w.pinned = artifact
		}
		if j.err == nil && (w.job == j || w.pin == artifact.Pin && w.artifact == nil) {
			w.artifact = artifact
		}
		if w.artifact != nil && w.refresh == 0 {
			w.err = nil
			c.leave(w)
		}
		if w.outcome() != before {
			changed[w.session] = struct{}{}
		}
	}
	return changed
}

type outcome struct {
	pin Pin
	err string
}

func (w *want) outcome() outcome {
	o := outcome{err: fmt.Sprint(w.err)}
	if w.artifact != nil {
		o.pin = w.artifact.Pin
	}
	return o
}
