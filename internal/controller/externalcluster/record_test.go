package externalcluster

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func withRecord(stored string) *v1alpha1.ExternalCluster {
	resource := &v1alpha1.ExternalCluster{}
	resource.UID, resource.Annotations = "resource-uid", map[string]string{annotationCluster: stored}
	return resource
}

func TestAnUnreadableRecordMatchesNoCluster(t *testing.T) {
	found := remote.Identity{UID: "u", Address: "https://lab.example"}
	for _, stored := range []string{"", "{", `{"v":1,"uid":"u","nodesGoneAt":7}`} {
		saved, err := loadRecord(withRecord(stored))
		if err != nil {
			t.Fatalf("%q: %v", stored, err)
		}
		// errReplaced would abandon the Nodes at once, and nil would delete them.
		err = checkIdentity(saved.Identity, found)
		if _, reason := condition.SeverityAndReason(err); reason != v1alpha1.ReasonBoundElsewhere || errors.Is(err, errReplaced) {
			t.Errorf("%q: got %v, want the deletion to wait with BoundElsewhere", stored, err)
		}
	}
}

func TestARecordThatWasRestoredWithoutItsVersionIsRead(t *testing.T) {
	if got, err := loadRecord(withRecord(`{"uid":"u"}`)); err != nil || got.UID != "u" {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestARecordFromALaterReleaseIsAnError(t *testing.T) {
	const want = "cannot read version 2 of the annotation clusters.m.crossplane.io/cluster; upgrade the provider"
	if _, err := loadRecord(withRecord(`{"v":2,"uid":[]}`)); err == nil || err.Error() != want {
		t.Errorf("got %v, want %q", err, want)
	}
}

func TestACopyOfAResourceDoesNotInheritItsGracePeriod(t *testing.T) {
	got, err := loadRecord(withRecord(`{"v":1,"uid":"u","nodesGoneAt":"2026-03-04T05:06:07Z","deletedBy":"another-uid"}`))
	if diff := cmp.Diff(record{Identity: remote.Identity{UID: "u"}}, got); err != nil || diff != "" {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}
