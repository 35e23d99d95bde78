// Package examples_test validates every file under examples/ on a real API server.
package examples_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestMain(m *testing.M) { framework.Main(m, framework.Options{}) }

// Examples in these folders also hold other products' kinds. This test
// skips those objects, because their CRDs are not installed.
var mixedFolders = []string{"argocd", "compositions", "install", "monitoring"}

func TestServerAcceptsEveryExample(t *testing.T) {
	e := framework.Isolated(t)
	examples := os.DirFS(filepath.Join(e.Stack.Root, "examples"))
	checked := 0
	framework.Check(t, fs.WalkDir(examples, ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".yaml" {
			return err
		}
		t.Run(path, func(t *testing.T) {
			text, err := fs.ReadFile(examples, path)
			framework.Check(t, err)
			objects, err := stack.Parse(string(text))
			framework.Check(t, err)
			folder, _, _ := strings.Cut(path, "/")
			for _, o := range objects {
				if slices.Contains(mixedFolders, folder) && isForeign(e, o) {
					continue
				}
				validate(t, e, o)
				checked++
			}
		})
		return nil
	}))
	if checked == 0 {
		t.Error("No example was found")
	}
}

func isForeign(e *framework.Env, o *unstructured.Unstructured) bool {
	_, err := e.Client().IsObjectNamespaced(o)
	return err != nil && o.GroupVersionKind().Group != stack.Group
}

func validate(t *testing.T, e *framework.Env, o *unstructured.Unstructured) {
	t.Helper()
	if o.GetAPIVersion() == "" {
		t.Fatalf("%s %s has no apiVersion", o.GetKind(), o.GetName())
	}
	if o.GetNamespace() != "" {
		framework.Bind(t, e.Cluster.Cluster, o.GetNamespace())
	}
	// Server-side apply refuses unknown fields.
	if err := e.ApplyObject(t.Context(), e.Namespace, o, client.DryRunAll); err != nil {
		t.Error(err)
	}
}
