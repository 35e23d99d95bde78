package render_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// TestCorpus compares other projects' charts and kustomizations. E2E_CORPUS names a folder that has, for
// each, <name>/chart/ and optionally <name>/values.yaml, or <name>/tree/ and the folder to build in <name>/path.
func TestCorpus(t *testing.T) {
	root := os.Getenv("E2E_CORPUS")
	if root == "" {
		t.Skip("The corpus is other projects' files. Set E2E_CORPUS to a folder that holds it.")
	}
	entries, err := os.ReadDir(root)
	check(t, err)
	if len(entries) == 0 {
		t.Fatalf("%s is empty", root)
	}
	for _, entry := range entries {
		if !entry.IsDir() {
			continue
		}
		t.Run(entry.Name(), func(t *testing.T) {
			item, renderBoth := filepath.Join(root, entry.Name()), renderCorpusChart
			if _, err := os.Stat(filepath.Join(item, "tree")); err == nil {
				renderBoth = renderCorpusTree
			}
			want, got := renderBoth(t, item)
			if diff := cmp.Diff(want, got); diff != "" || len(got) == 0 {
				t.Errorf("-judge +provider:\n%s", diff)
			}
			t.Logf("%d objects and hooks; the judge has %d", len(got), len(want))
		})
	}
}

func renderCorpusTree(t *testing.T, item string) (want, got objects) {
	t.Helper()
	tree, path := filepath.Join(item, "tree"), strings.TrimSpace(read(t, filepath.Join(item, "path")))
	printed, err := judge(t, "kustomize", "build", filepath.Join(tree, path))
	check(t, err)
	return theirs(t, printed), ours(t, mustRender(t, kustomizeBundle(path), localArgs(t, tree)...).stdout)
}

func renderCorpusChart(t *testing.T, item string) (want, got objects) {
	t.Helper()
	chart := filepath.Join(item, "chart")
	values, _ := os.ReadFile(filepath.Join(item, "values.yaml")) // It is optional.
	runHelm := func() objects {
		printed, err := helmTemplate(t, chart, string(values))
		check(t, err)
		return theirs(t, printed)
	}
	want, got = runHelm(), ours(t, mustRender(t, chartBundle("{}", string(values)), localArgs(t, chart)...).stdout)
	masked := 0
	maskUnstable(map[string]any(want), map[string]any(runHelm()), map[string]any(got), &masked)
	t.Logf("%d fields differ between two runs of helm", masked)
	return want, got
}

// maskUnstable replaces in want each string that differs from again's with that of got, which must still be a string. It returns want.
func maskUnstable(want, again, got any, count *int) any {
	switch want := want.(type) {
	case map[string]any:
		again, _ := again.(map[string]any)
		got, _ := got.(map[string]any)
		for key := range want {
			want[key] = maskUnstable(want[key], again[key], got[key], count)
		}
	case []any:
		again, _ := again.([]any)
		got, _ := got.([]any)
		for i := range min(len(want), len(again), len(got)) {
			want[i] = maskUnstable(want[i], again[i], got[i], count)
		}
	case string:
		if text, _ := got.(string); again != want && text != "" {
			*count++
			return text
		}
	}
	return want
}
