package access

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

const overlap = 30 * time.Second

var target = Target{
	Cluster: &rancher.Cluster{Object: rancher.Object{ID: "c-abcde", Name: "prod"}},
	Proxy:   rancher.Proxy{Server: "https://rancher.example.org/k8s/clusters/c-abcde", CA: "Rancher's CA"},
}

// newTokens starts with the named tokens of the owner, after one that belongs to another owner with a longer name.
func newTokens(names ...string) (Tokens, *fakeRancher) {
	api := &fakeRancher{tokens: []rancher.Token{{Object: rancher.Object{ID: "theirs"}, Description: tokenDescription(owner + "-2")}}}
	for _, name := range names {
		api.tokens = append(api.tokens, rancher.Token{Object: rancher.Object{ID: name}, Description: tokenDescription(owner)})
	}
	return Tokens{API: api, Owner: owner, Cache: &TokenCache{}}, api
}

func expectTokens(t *testing.T, api *fakeRancher, names ...string) {
	t.Helper()
	if diff := cmp.Diff(append([]string{"theirs"}, names...), api.tokenNames()); diff != "" {
		t.Errorf("live tokens (-want +got):\n%s", diff)
	}
}

func TestIssueUsesTheGrantedTTL(t *testing.T) {
	for _, granted := range []time.Duration{0, time.Hour} {
		synctest.Test(t, func(t *testing.T) {
			tokens, api := newTokens()
			api.maxTTL = granted
			kubeconfig, _ := target.Kubeconfig("new-1:key")
			want := Credential{TokenName: "new-1", Kubeconfig: kubeconfig, Secrets: []string{"new-1:key", "key"}}
			if granted > 0 {
				want.ExpiresAt = time.Now().Add(granted)
			}
			got, err := tokens.Issue(t.Context(), target, 720*time.Hour, "")
			if diff := cmp.Diff(want, got); diff != "" || err != nil || api.tokens[1].ClusterID != "c-abcde" {
				t.Errorf("error %v, scope %q (-want +got):\n%s", err, api.tokens[1].ClusterID, diff)
			}
		})
	}
}

func TestLostResponsesDoNotPileUpTokens(t *testing.T) {
	tokens, api := newTokens("old")
	api.createErr = errOutage
	for range 3 {
		if _, err := tokens.Issue(t.Context(), target, time.Hour, "old"); !errors.Is(err, errOutage) {
			t.Fatalf("got %v", err)
		}
	}
	expectTokens(t, api, "old", "new-3")
	api.createErr = nil
	if _, err := tokens.Issue(t.Context(), target, time.Hour, "old"); err != nil {
		t.Fatal(err)
	}
	expectTokens(t, api, "old", "new-4")
}

func TestARetriedMintSparesWhatAnotherReplicaHasPublished(t *testing.T) {
	tokens, api := newTokens()
	api.createErr = errOutage
	if _, err := tokens.Issue(t.Context(), target, time.Hour, ""); !errors.Is(err, errOutage) {
		t.Fatalf("got %v", err)
	}
	api.createErr = nil
	for _, replica := range []struct {
		cache     *TokenCache
		published string
	}{{&TokenCache{}, ""}, {tokens.Cache, "new-2"}} {
		tokens.Cache = replica.cache
		if _, err := tokens.Issue(t.Context(), target, time.Hour, replica.published); err != nil {
			t.Fatal(err)
		}
	}
	expectTokens(t, api, "new-2", "new-3")
}

func TestNothingIsMintedIfTokensCannotBeListed(t *testing.T) {
	tokens, api := newTokens()
	api.listErr = errOutage
	if _, err := tokens.Issue(t.Context(), target, time.Hour, ""); !errors.Is(err, errOutage) {
		t.Errorf("got %v", err)
	}
	expectTokens(t, api)
}

func TestPrune(t *testing.T) {
	// A step waits, prunes, and checks the result and the owner's remaining tokens.
	type step struct {
		wait, retryAfter time.Duration
		left             []string
	}
	for name, tc := range map[string]struct {
		existing []string
		// If mint is set, this process first mints new-1 to replace the token named replaces.
		mint                bool
		replaces, published string
		steps               []step
	}{
		"the first token": {
			existing: []string{"stray"}, mint: true, published: "new-1", steps: []step{{0, 0, []string{"new-1"}}},
		},
		"a stray token goes at once, the replaced one after the overlap": {
			existing: []string{"stray", "old"}, mint: true, replaces: "old", published: "new-1",
			steps: []step{{0, overlap, []string{"old", "new-1"}}, {overlap - time.Second, time.Second, []string{"old", "new-1"}}, {time.Second, 0, []string{"new-1"}}},
		},
		"the overlap starts when the token is published": {
			existing: []string{"old"}, mint: true, replaces: "old", published: "new-1", steps: []step{{time.Hour, overlap, []string{"old", "new-1"}}},
		},
		"after a restart, the overlap starts when the token was issued": {
			existing: []string{"stray", "old", "current"}, published: "current",
			steps: []step{{10 * time.Second, 20 * time.Second, []string{"stray", "old", "current"}}, {20 * time.Second, 0, []string{"current"}}},
		},
		"an unknown token is spared until another replica could have published it": {
			existing: []string{"current", "unknown"}, published: "current",
			steps: []step{{time.Hour, publishGrace, []string{"current", "unknown"}}, {publishGrace, 0, []string{"current"}}},
		},
		"a token that lost the race to be published goes after the overlap": {
			existing: []string{"winner"}, mint: true, published: "winner", steps: []step{{0, overlap, []string{"winner", "new-1"}}, {overlap, 0, []string{"winner"}}},
		},
		"nothing is published": {existing: []string{"old"}, steps: []step{{0, 0, nil}}},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				tokens, api := newTokens(tc.existing...)
				if tc.mint {
					if _, err := tokens.Issue(t.Context(), target, time.Hour, tc.replaces); err != nil {
						t.Fatal(err)
					}
				}
				var published Published
				if tc.published != "" {
					published = Published{TokenName: tc.published, IssuedAt: time.Now()}
				}
				for i, step := range tc.steps {
					time.Sleep(step.wait)
					if got, err := tokens.Prune(t.Context(), published, overlap); got != step.retryAfter || err != nil {
						t.Errorf("step %d: got %s, %v, want %s", i, got, err, step.retryAfter)
					}
					expectTokens(t, api, step.left...)
				}
			})
		})
	}
}

func TestPruneRetriesAFailureAndThenListsNoMore(t *testing.T) {
	tokens, api := newTokens("old", "current")
	published := Published{TokenName: "current"}
	tokens.Cache.setRevocable("old")
	api.deleteErr = errOutage
	if _, err := tokens.Prune(t.Context(), published, overlap); !errors.Is(err, errOutage) {
		t.Fatalf("got %v", err)
	}
	api.deleteErr, api.tokenLists = nil, 0
	for range 3 {
		if _, err := tokens.Prune(t.Context(), published, overlap); err != nil {
			t.Fatal(err)
		}
	}
	expectTokens(t, api, "current")
	if api.tokenLists != 1 {
		t.Errorf("the tokens were listed %d times", api.tokenLists)
	}
}

func TestRevokeAllReportsEachTokenAndLeavesOtherOwners(t *testing.T) {
	tokens, api := newTokens("a", "b")
	var reported []string
	tokens.OnRevoked = func(name string) { reported = append(reported, name) }
	if err := tokens.RevokeAll(t.Context()); err != nil || !cmp.Equal([]string{"a", "b"}, reported) {
		t.Errorf("reported %q, %v", reported, err)
	}
	expectTokens(t, api)
}

func TestIsRevoked(t *testing.T) {
	tokens, api := newTokens("usable", "expired", "disabled")
	api.tokens[2].Expired, api.tokens[3].Enabled = true, new(false)
	for name, want := range map[string]bool{"usable": false, "expired": true, "disabled": true, "deleted": true} {
		if got, err := tokens.IsRevoked(t.Context(), name); got != want || err != nil {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}
