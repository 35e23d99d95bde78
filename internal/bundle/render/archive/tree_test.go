package archive

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestLocate(t *testing.T) {
	flat := treeOf("kustomization.yaml", "", "base/a.yaml", "")
	repo := treeOf("repo-1/.gitignore", "", "repo-1/README", "", "repo-1/deploy/prod/a.yaml", "", "repo-1/deploy/test/a.yaml", "", "repo-1/repo-1/a", "")
	wide := Tree{}
	for i := range 20 {
		wide[fmt.Sprintf("%02d", i)] = nil
	}
	cases := map[string]struct {
		tree                Tree
		path, want, wantErr string
	}{
		"Empty":          {tree: flat, path: "", want: "."},
		"Dot":            {tree: flat, path: ".", want: "."},
		"Folder":         {tree: flat, path: "./base/", want: "base"},
		"File":           {tree: flat, path: "base//a.yaml", want: "base/a.yaml"},
		"OnlyFile":       {tree: treeOf("a.yaml", ""), path: "", want: "."},
		"TwoFolders":     {tree: treeOf("a/x", "", "b/x", ""), path: "", want: "."},
		"TopFolder":      {tree: repo, path: "", want: "repo-1"},
		"InTopFolder":    {tree: repo, path: "deploy/prod", want: "repo-1/deploy/prod"},
		"WithTopFolder":  {tree: repo, path: "repo-1/deploy", want: "repo-1/deploy"},
		"RootWins":       {tree: repo, path: "repo-1", want: "repo-1"},
		"FilesBesideTop": {tree: flat, path: "a.yaml", wantErr: `its root has "base/", "kustomization.yaml"`},
		"PartOfAName":    {tree: repo, path: "dep", wantErr: `cannot find "dep" in the archive; "repo-1" has "README", "deploy/", "repo-1/"`},
		"Mistyped":       {tree: repo, path: "deploy/prd/x", wantErr: `"repo-1/deploy" has "prod/", "test/"`},
		"ManyNames":      {tree: wide, path: "x", wantErr: `"07" and 12 more`},
		"NoFiles":        {tree: Tree{}, path: "", wantErr: "has no files"},
		"Backslash":      {tree: flat, path: `base\a.yaml`, wantErr: "backslash"},
		"Absolute":       {tree: flat, path: "/base", wantErr: "absolute"},
		"DotDot":         {tree: flat, path: "base/../base", wantErr: `".."`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := tc.tree.Locate(tc.path)
			if tc.wantErr != "" {
				checkError(t, tc.wantErr, err)
			} else if err != nil || got != tc.want {
				t.Errorf("got %q, %v; want %q", got, err, tc.want)
			}
		})
	}
}

func TestSub(t *testing.T) {
	tree := treeOf("a/b/c", "", "a/d", "", "ab/e", "")
	for folder, want := range map[string][]string{".": {"a/b/c", "a/d", "ab/e"}, "a": {"b/c", "d"}, "a/b/": {"c"}, "a/d": nil, "x": nil} {
		if diff := cmp.Diff(want, tree.Sub(folder).Paths()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", folder, diff)
		}
	}
}

func TestPack(t *testing.T) {
	for name, tree := range map[string]Tree{
		"Empty": {},
		"Names": treeOf("b", "1", "a/ü", "2", strings.Repeat("x", 1000), "3", "not\xffUTF-8", "4", "empty", ""),
	} {
		t.Run(name, func(t *testing.T) {
			first, err := tree.Pack()
			if second, _ := tree.Pack(); err != nil || !bytes.Equal(first, second) {
				t.Fatalf("Two packs differ, or failed: %v", err)
			}
			got, err := Unpack(first, NewBudget())
			checkTree(t, tree, got, err)
		})
	}
	for _, name := range []string{"../a", "./a", ".", ""} {
		_, err := treeOf(name, "").Pack()
		checkError(t, "cannot pack", err)
	}
}
