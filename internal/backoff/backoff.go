// Package backoff computes the delay before a retry. A delay never exceeds its policy's Max,
// however long the failures last. Callers keep the count or the time, and add any jitter.
package backoff

import "time"

// Exponential doubles the delay with each retry, from Initial up to Max.
type Exponential struct {
	Initial, Max time.Duration
}

// Delay returns the delay after so many earlier retries. Zero gives Initial.
func (e Exponential) Delay(retries int) time.Duration {
	// Comparing against the shifted maximum cannot overflow.
	if retries = max(retries, 0); e.Initial > e.Max>>retries {
		return e.Max
	}
	return e.Initial << retries
}

// Proportional waits a fraction of the time that has passed, between Min and Max. It suits
// retries that are also triggered by events, where a count of attempts would grow too fast.
type Proportional struct {
	// Divisor is 4 for a quarter of the time.
	Divisor  int
	Min, Max time.Duration
}

// Delay returns the delay once elapsed has passed since the first attempt.
func (p Proportional) Delay(elapsed time.Duration) time.Duration {
	return min(max(elapsed/time.Duration(p.Divisor), p.Min), p.Max)
}
