package report

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/bundle"
)

func TestDiffText(t *testing.T) {
	changes := []Change{{Object: Object{Kind: "Namespace", Name: "a"}, Action: bundle.ActionPrune, Held: true, Message: "it\nwaits\x1b[2J", Diff: "@@ -1 +0,0 @@\n-a: b\n"}}
	diff := Diff{Bundles: []Bundle{
		{Namespace: "team", Name: "unchanged", Cluster: "Shoot/a"},
		{Namespace: "team", Set: "addons", Cluster: "Shoot/a", Stage: "canary", Changes: changes},
		{Namespace: "team", Set: "addons", Cluster: "Shoot/b", Membership: Leaves, Changes: changes},
	}}
	want := `ManifestBundleSet team/addons on Shoot/a (stage canary): 1 held
Prune Namespace a (held): it waits [2J
@@ -1 +0,0 @@
-a: b

ManifestBundleSet team/addons on Shoot/b (leaves the set): 1 held
The same changes as on Shoot/a
`
	if diff := cmp.Diff(want, diff.Text(false)); diff != "" {
		t.Error(diff)
	}
	if coloured := diff.Text(true); !strings.Contains(coloured, "\x1b[31m-a: b\x1b[0m\n") {
		t.Errorf("got %q", coloured)
	}
}

func TestTreeText(t *testing.T) {
	tree := Tree{Kind: "ManifestBundle", Namespace: "team", Name: "web", Cluster: "Shoot/a", Revision: "abc", Reason: "Unhealthy", Objects: []ObjectHealth{
		{Object: Object{Kind: "Job", Name: "b"}, Wave: 1, Health: "Missing"},
		{Object: Object{Kind: "Deployment", Name: "a"}, Health: "Unhealthy", Message: "not\nyet"},
	}}
	want := `ManifestBundle team/web on Shoot/a: NotReady (revision abc, Unhealthy)
├── wave 0
│   └── Deployment a  Unhealthy  not yet
└── wave 1
    └── Job b         Missing
`
	if diff := cmp.Diff(want, tree.Text(false)); diff != "" {
		t.Error(diff)
	}
}
