// Package examples_test checks what users copy. It validates every file under examples/ and every YAML
// block of the manual on a real API server, follows the manual's links, and runs the tutorial and the pages' opening examples.
//
// The validating tests share one control plane with a running provider, so they send examples only as dry runs.
package examples_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestMain(m *testing.M) { framework.Main(m, framework.Options{}) }

// patchFiles names the object that each example for kubectl patch is merged into.
var patchFiles = map[string]string{
	"examples/argocd/health.yaml":  "ConfigMap",
	"examples/argocd/polling.yaml": "ConfigMap",
}

func TestServerAcceptsEveryExample(t *testing.T) {
	v := newValidator(t)
	checkout := os.DirFS(v.env.Stack.Root)
	checked := 0
	framework.Check(t, fs.WalkDir(checkout, "examples", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		checked++
		t.Run(path, func(t *testing.T) {
			text, err := fs.ReadFile(checkout, path)
			framework.Check(t, err)
			if kind := patchFiles[path]; kind != "" {
				framework.Check(t, v.fragment(t.Context(), kind, ".", string(text)))
			} else {
				framework.Check(t, v.objects(t.Context(), string(text)))
			}
		})
		return nil
	}))
	if checked == 0 {
		t.Error("No example was found")
	}
}
