package helmrelease

import (
	"encoding/json"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

func TestGoldenMetadata(t *testing.T) {
	want := Metadata{Digest: "0123456789abcdef0123456789abcdef", Imported: true, Managed: []jsontree.Path{{"a", "b.c"}, {"d"}}}
	got, err := ParseMetadata(goldentest.Check(t, "release-annotation.v1.json", want.String()))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("got error %v and (-want +got):\n%s", err, diff)
	}
}

func TestGoldenUnlockedRevision(t *testing.T) {
	secret := releaseSecret([]byte(pendingRelease))
	wantError(t, MarkFailed(t.Context(), secret), "")
	written, err := decompress(t.Context(), secret.Data[releaseKey])
	wantError(t, err, "")
	revision, err := DecodeRevision(t.Context(), releaseSecret([]byte(goldentest.Check(t, "unlocked-revision.v1.json", string(written)))))
	wantError(t, err, "")
	if revision.Number != 2 || revision.Status != StatusFailed {
		t.Errorf("got %+v", revision)
	}
}

// Helm takes over the restored Secret only if it has Helm's own label and annotations.
func TestGoldenRestoredConfigSecret(t *testing.T) {
	secret := releaseSecret([]byte(pendingRelease))
	secret.Namespace = "team"
	config, err := RenderedConfig(t.Context(), secret)
	wantError(t, err, "")
	written, err := json.Marshal(config)
	wantError(t, err, "")
	goldentest.Check(t, "config-secret.v1.json", string(written))
}
