package vcluster

import "time"

const (
	firstRetry   = 2 * time.Second
	slowestRetry = 2 * time.Minute
)

// A pace spaces out attempts at one and the same change. Each attempt writes a
// Helm revision, whose watch event wakes the resource at once, so the work
// queue's own back-off never applies.
type pace struct {
	change   string
	attempts int
	last     time.Time
	// failure is how the last attempt ended.
	failure error
}

// wait returns how long the change must wait for its next attempt.
func (p *pace) wait(change string, now time.Time) time.Duration {
	if change != p.change || p.attempts == 0 {
		return 0
	}
	delay := min(firstRetry<<min(p.attempts-1, 10), slowestRetry)
	return max(0, p.last.Add(delay).Sub(now))
}

func (p *pace) record(change string, failure error, now time.Time) {
	// Success does not reset the count, or a fight with another tool would run at full speed.
	if change != p.change || now.Sub(p.last) > 2*slowestRetry {
		*p = pace{change: change}
	}
	p.attempts++
	p.last, p.failure = now, failure
}
