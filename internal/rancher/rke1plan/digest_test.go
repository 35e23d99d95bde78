package rke1plan

import "testing"

func TestTheDigestIsComputedOnlyAfterAChange(t *testing.T) {
	digestOf := func(input Input, cache *DigestCache) string {
		input.Digests = cache
		desired, err := New(input)
		if err != nil {
			t.Fatal(err)
		}
		return desired.Digest()
	}
	cache := &DigestCache{}
	for i, input := range []Input{
		{Owner: "a", Config: map[string]any{"sshKeyPath": "one"}, UsesSecret: true},
		{Owner: "a", Config: map[string]any{"sshKeyPath": "two"}, UsesSecret: true},
		{Owner: "b", Config: map[string]any{"sshKeyPath": "two"}, UsesSecret: true},
		{Owner: "b", Config: map[string]any{"sshKeyPath": "two"}},
	} {
		if got, want := digestOf(input, cache), digestOf(input, nil); got != want {
			t.Errorf("Input %d has the digest %s with a cache, and %s without", i, got, want)
		}
		if cache.digest = "cached"; digestOf(input, cache) != "cached" {
			t.Errorf("The digest of input %d was computed again", i)
		}
	}
}
