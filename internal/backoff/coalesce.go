package backoff

import "time"

const (
	coalesceStep = 2 * time.Second
	// minCoalesced keeps what a delay loses below a seventh.
	minCoalesced = 15 * time.Second
)

// Coalesce shortens a long delay so that it ends at the same instant as others that are due within the same two seconds.
// Waking an idle process costs more than a poll or a probe does, so a fleet's thousands of timers should share their wake-ups.
func Coalesce(now time.Time, delay time.Duration) time.Duration {
	if delay < minCoalesced {
		return delay
	}
	return now.Add(delay).Truncate(coalesceStep).Sub(now)
}
