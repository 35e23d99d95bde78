package fetch

// These limit the attempts that run at once. There is no limit over everything, since hosts that hang could fill it.
const (
	maxPerNamespaceAndHost = 4
	// A retry leaves half of those free, so that addresses which hang do not hold up others of their host.
	maxForRetry     = 2
	maxPerHost      = 32
	maxPerNamespace = 32
	// A namespace with this many gets more only for hosts that it is not fetching from yet.
	busyNamespace = 8
)

// counts has no keys whose count is zero.
type counts[K comparable] map[K]int

func (c counts[K]) add(key K, n int) {
	if c[key] += n; c[key] == 0 {
		delete(c, key)
	}
}

// A slot is the right to run one attempt.
type slot struct{ namespace, host string }

type slotKey struct {
	slot

	anyNamespace, anyHost bool
}

func (s slot) keys() (both, namespace, host slotKey) {
	return slotKey{slot: s}, slotKey{slot: slot{namespace: s.namespace}, anyHost: true}, slotKey{slot: slot{host: s.host}, anyNamespace: true}
}

type slots counts[slotKey]

// take finds a slot in any of the namespaces, so that a busy one does not delay the others that want the same.
func (s slots) take(namespaces counts[string], host string, retry bool) (slot, bool) {
	for namespace := range namespaces {
		candidate := slot{namespace, host}
		both, inNamespace, onHost := candidate.keys()
		limit := maxPerNamespaceAndHost
		switch {
		case s[inNamespace] >= busyNamespace:
			limit = 1
		case retry:
			limit = maxForRetry
		}
		if s[both] < limit && s[inNamespace] < maxPerNamespace && s[onHost] < maxPerHost {
			s.add(candidate, 1)
			return candidate, true
		}
	}
	return slot{}, false
}

func (s slots) add(taken slot, n int) {
	both, inNamespace, onHost := taken.keys()
	for _, key := range []slotKey{both, inNamespace, onHost} {
		counts[slotKey](s).add(key, n)
	}
}
