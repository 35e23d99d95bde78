package quota

import "testing"

func TestLimits(t *testing.T) {
	const large = 2 * LargeBytes
	s := Store[string, int]{Limits: Limits{Namespace: large + 10, LargeInNamespace: large, LargeInAll: 2 * large}}
	var held []*Entry[int]
	for i, step := range []struct {
		why, namespace, key string
		size                int
		fits                bool
	}{
		{"the first value", "a", "one", large, true},
		{"a shared value counts once", "a", "one", large, true},
		{"a namespace's large values", "a", "two", large, false},
		{"a small value beside them", "a", "three", 10, true},
		{"all values of a namespace", "a", "four", 1, false},
		{"another namespace", "b", "one", large, true},
		{"all large values", "c", "one", large, false},
		{"a small value when the large ones are at their limit", "c", "two", 10, true},
	} {
		entry := s.Put(step.namespace, step.key, i, step.size)
		if held = append(held, entry); (entry != nil) != step.fits {
			t.Errorf("%s: got %v, want it to fit: %t", step.why, entry, step.fits)
		}
	}
	held[0].Release()
	if held[0] = s.Get("a", "one"); held[0] == nil || held[0] != held[1] {
		t.Error("a value did not stay with its second holder")
	}
	for _, entry := range held {
		entry.Release()
	}
	if len(s.namespaces) > 0 || s.large > 0 {
		t.Errorf("with no holder left the store has %v and %d large bytes", s.namespaces, s.large)
	}
}
