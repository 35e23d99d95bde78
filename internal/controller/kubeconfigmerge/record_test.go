package kubeconfigmerge

import (
	"maps"
	"slices"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

func TestStoredFormatsStayReadable(t *testing.T) {
	const stored = `{"v":1,"sources":{"b":{"from":"Shoot/b","selector":"8662ae7f6b24"}}}`
	w := newWorld(bySelector())
	w.add("Shoot/b", "b1")
	w.reconcile()
	if diff := gocmp.Diff([]string{stored, "cluster-team-b-1f210ab0a5ec"}, append([]string{w.record}, slices.Collect(maps.Keys(w.argo))...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if _, err := parseMerged(&w.cache, w.data, `{"v":2,"sources":[]}`, nil); err == nil {
		t.Error("a record from a later release would be overwritten")
	}
}

func TestARecordWithoutAVersionStillProtectsEntriesDuringARestore(t *testing.T) {
	w := newWorld(bySelector())
	w.merge.Spec.ForProvider.ArgoCD = nil
	w.add("Shoot/a", "a1")
	w.reconcile()
	w.record = strings.Replace(w.record, `"v":1,`, "", 1)
	w.restore()
	w.remove("Shoot/a")
	w.reconcile()
	if diff := gocmp.Diff(map[string]string{"a": "a1"}, w.tokens()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestADamagedRecordReadsAsEmpty(t *testing.T) {
	for _, stored := range []string{"", "{", `{"v":"1"}`, `{"v":1,"sources":{"a":{}},"labels":7}`, `{"sources":{"a":{}},"labels":7}`} {
		if got, err := decodeRecord(stored); err != nil || got.Sources != nil {
			t.Errorf("%q gave %v, %v", stored, got, err)
		}
	}
}
