package main

import (
	"testing"

	"k8s.io/apimachinery/pkg/labels"
)

// Replicas of two releases must agree on the lease during an upgrade, however the selector is spelt.
func TestLeaseName(t *testing.T) {
	const base = "crossplane-leader-election-provider-clusters"
	for selector, want := range map[string]string{
		"":                 base,
		"shard=a,tier=b":   base + "-07a428b0b4",
		"tier==b, shard=a": base + "-07a428b0b4",
		"!shard":           base + "-dd0588b848",
	} {
		shard, err := labels.Parse(selector)
		if err != nil {
			t.Fatal(err)
		}
		if got := leaseName(shard); got != want {
			t.Errorf("%q has the lease %s, want %s", selector, got, want)
		}
	}
}
