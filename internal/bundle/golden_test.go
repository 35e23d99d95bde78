package bundle

import (
	"crypto/sha256"
	_ "embed"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

//go:embed testdata/golden/job-key.v1.txt
var goldenJobKey string

// With another key, an upgrade would run every finished Job again.
func TestJobKeyIsAsReleased(t *testing.T) {
	job := &object{Object: apply.Object{ID: inventory.ID{Group: "batch", Kind: "Job", Namespace: "apps", Name: "migrate"}, ContentDigest: sha256.Sum256([]byte("{}"))}}
	if got := job.jobKey(); got != goldenJobKey {
		t.Errorf("got %s, want %s", got, goldenJobKey)
	}
}
