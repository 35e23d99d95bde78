package reconciler

import (
	"hash/maphash"
	"maps"
	"time"
)

const (
	// maxWarningsPerReason bounds the warnings that stand at once on a resource. Further ones are not recorded.
	maxWarningsPerReason = 256
	// warningMemory is how long a warning outlasts its last mention on a resource that is not Ready. Events expire as soon.
	warningMemory = time.Hour
)

var warningSeed = maphash.MakeSeed()

// standingWarnings holds the warnings of a resource that have been recorded and have not ended. The zero value is empty.
type standingWarnings struct {
	// pass counts the reconciles.
	pass int
	// byReason is keyed by the reason, and then by a hash of the message.
	byReason map[string]map[uint64]lastMention
}

type lastMention struct {
	pass int
	at   time.Time
}

// raise notes that the running reconcile has found a warning, and reports whether it is to be recorded.
func (w *standingWarnings) raise(reason, message string) bool {
	if w.byReason == nil {
		w.byReason = map[string]map[uint64]lastMention{}
	}
	if w.byReason[reason] == nil {
		w.byReason[reason] = map[uint64]lastMention{}
	}
	messages, key := w.byReason[reason], maphash.String(warningSeed, message)
	_, standing := messages[key]
	if !standing && len(messages) >= maxWarningsPerReason {
		// Those of the previous reconcile stay, as this one may not have got to them yet.
		maps.DeleteFunc(messages, func(_ uint64, last lastMention) bool { return last.pass < w.pass-1 })
		if len(messages) >= maxWarningsPerReason {
			return false
		}
	}
	messages[key] = lastMention{w.pass, time.Now()}
	return !standing
}

// endPass forgets the warnings that have ended, so that they are recorded if they return. Only a complete
// reconcile shows that: one that waits or fails may have stopped before the step that warns.
func (w *standingWarnings) endPass(complete bool) {
	for reason, messages := range w.byReason {
		maps.DeleteFunc(messages, func(_ uint64, last lastMention) bool {
			return last.pass != w.pass && (complete || time.Since(last.at) > warningMemory)
		})
		if len(messages) == 0 {
			delete(w.byReason, reason)
		}
	}
	w.pass++
}
