package manifestbundleset

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

func setWithRecord(stored string) *v1alpha1.ManifestBundleSet {
	return &v1alpha1.ManifestBundleSet{ObjectMeta: metav1.ObjectMeta{Name: "addons", Annotations: map[string]string{"clusters.m.crossplane.io/rollout": stored}}}
}

func TestTheRecordIsStoredAsReleased(t *testing.T) {
	at := time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	record := rollout.Record{
		Version: rollout.Version{Revision: "bbbbbbbbbbbb", Serial: 2}, LastGood: rollout.Version{Revision: "aaaaaaaaaaaa", Serial: 1},
		Stages:   map[string]rollout.StageRecord{"canary": {Passed: true}, "prod": {HealthySince: at}},
		Halt:     rollout.Halt{Since: at, Clusters: []string{"Shoot/a"}, RolledBack: true, Causes: []rollout.Note{{Cluster: "Shoot/a", Revision: "bbbbbbbbbbbb", Message: "why"}}},
		Occupied: []string{"canary", "prod"}, Waived: []string{"canary"}, Retry: "1", Removal: rollout.RemovalRecord{Fleet: 4, EndedAt: at, Generation: 3},
	}
	decoded, err := loadRecord(setWithRecord(goldentest.Check(t, "rollout.v1.json", recordFormat.Encode(record))), nil, rollout.Policy{})
	if diff := cmp.Diff(record, decoded); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if _, err := loadRecord(setWithRecord(`{"v":2}`), nil, rollout.Policy{}); err == nil || !strings.Contains(err.Error(), "upgrade the provider") {
		t.Errorf("The record of a later release gives %v", err)
	}
}

// The owner marks on the clusters hold the names of the bundles, and the snapshots are found by the ID.
func TestNamesAreAsReleased(t *testing.T) {
	var names []string
	for _, c := range []struct{ set, kind, cluster string }{
		{"addons", "Shoot", "prod"},
		{"addons", "VCluster", "prod"},
		{"a-b", "Shoot", "c"},
		{"a", "Shoot", "b-c"},
		{strings.Repeat("s", 63), "Shoot", strings.Repeat("c", 159) + ".d" + strings.Repeat("e", 90)},
	} {
		name := bundlespec.BundleName(c.set, clusterref.ID{Kind: c.kind, Name: c.cluster})
		if problems := validation.IsDNS1123Subdomain(name + "-generated"); len(problems) > 0 {
			t.Errorf("%s: %v", name, problems)
		}
		if !bundlespec.IsBundleOf(c.set, name) || bundlespec.IsBundleOf(c.set[:1], name) != (len(c.set) == 1) {
			t.Errorf("%s is not known as a bundle of %s alone", name, c.set)
		}
		names = append(names, name)
	}
	e := &external{set: setWithRecord("")}
	goldentest.Check(t, "names.v1.txt", strings.Join(append(names, e.snapshotName("aaaaaaaaaaaa"), e.ownerID()), "\n"))
}
