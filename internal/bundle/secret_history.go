package bundle

import (
	"cmp"
	"slices"
)

const (
	// maxFormerSecrets is how many rotations back a secret value is still redacted.
	maxFormerSecrets = 4
	// maxRememberedSecretBytes limits the values of one render that outlast it.
	maxRememberedSecretBytes = 256 << 10
)

// A secretHistory holds the secret values of the latest render and of earlier ones, which the cluster's errors may still quote.
type secretHistory struct {
	entry *lruEntry
	// hadSecrets outlasts the values, so that the values which a cluster's errors quote stay masked if these are dropped.
	hadSecrets bool
}

// renders returns the values of each render, oldest first.
func (h *secretHistory) renders() [][]string {
	renders, _ := valueOf[[][]string](h.entry)
	return renders
}

func (h *secretHistory) add(lru *sharedLRU, namespace string, values []string, hasSecrets bool) {
	renders := h.renders()
	h.hadSecrets = h.hadSecrets || hasSecrets
	if len(values) == 0 || len(renders) > 0 && slices.Equal(renders[len(renders)-1], values) {
		return
	}
	renders = append(slices.Clone(renders[max(0, len(renders)-maxFormerSecrets):]), values)
	bytes := 0
	for _, values := range renders {
		bytes += stringBytes(values)
	}
	h.entry.drop()
	h.entry = lru.add(namespace, renders, bytes)
}

// shortestSecrets returns as many values as may be remembered. Passwords and tokens are short, and so come first.
func shortestSecrets(values []string) []string {
	if stringBytes(values) <= maxRememberedSecretBytes {
		return values
	}
	sorted := slices.SortedStableFunc(slices.Values(values), func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	count := 0
	for room := maxRememberedSecretBytes; stringBytes(sorted[count:count+1]) <= room; count++ {
		room -= stringBytes(sorted[count : count+1])
	}
	return append([]string(nil), sorted[:count]...) // A copy, so that the rest can be collected.
}
