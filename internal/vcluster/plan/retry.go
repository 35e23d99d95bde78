package plan

import (
	"time"

	"github.com/providerclusters/provider-clusters/internal/backoff"
)

var retryBackoff = backoff.Exponential{Initial: 2 * time.Second, Max: 2 * time.Minute}

// A RetryState applies backoff to repeated attempts at the same change. The work queue's own backoff
// cannot do that: each attempt writes a Helm revision, whose watch event triggers a reconcile at once.
// The zero value is ready to use.
type RetryState struct {
	// LastError is the error of the last attempt, or nil.
	LastError error

	// key identifies the change that attempts counts.
	key         string
	attempts    int
	lastAttempt time.Time
}

// Delay returns how long the change with this key must wait for its next attempt. A new key never waits.
func (s *RetryState) Delay(key string, now time.Time) time.Duration {
	if key != s.key || s.attempts == 0 {
		return 0
	}
	return max(0, s.lastAttempt.Add(retryBackoff.Delay(s.attempts-1)).Sub(now))
}

// Record counts an attempt. The count starts again for a new key, or after twice the longest delay. A success
// does not reset it, or the provider and another tool could undo each other's changes at full speed.
func (s *RetryState) Record(key string, err error, now time.Time) {
	if key != s.key || now.Sub(s.lastAttempt) > 2*retryBackoff.Max {
		*s = RetryState{key: key}
	}
	s.attempts++
	s.lastAttempt, s.LastError = now, err
}
