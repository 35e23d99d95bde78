package kubeconfigmerge

import (
	"maps"
	"slices"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
)

func TestStoredFormatsStayReadable(t *testing.T) {
	const stored = `{"v":1,"sources":{"b":{"from":"Shoot/b","selector":"8662ae7f6b24"}}}`
	w := newWorld(bySelector())
	w.add("Shoot/b", "b1")
	w.scope()
	if diff := gocmp.Diff([]string{stored, "cluster-team-b-1f210ab0a5ec"}, append([]string{w.record}, slices.Collect(maps.Keys(w.argo))...)); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if _, err := parseResult(&w.memo, w.data, `{"v":2,"sources":[]}`, nil); err == nil {
		t.Error("a record from a later release would be overwritten")
	}
}
