// Package kustomize builds a kustomization from files in memory.
//
// A build gives the objects of `kustomize build`, in the same order. It reads only the files that
// it is given, opens no connection, runs no program and leaves nothing behind for the next build.
// It has no limit on time or memory, and Isolate changes the whole process, so it belongs in the
// render child.
package kustomize

import (
	"fmt"
	"os"
	"path"
	"sync"

	"github.com/pkg/errors"
	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/krusty"
	"sigs.k8s.io/kustomize/api/provenance"
	"sigs.k8s.io/kustomize/api/resource"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
)

// version is the release of the kustomize command whose output Build gives.
const version = "v5.8.1"

// building serializes builds, because Kustomize keeps its OpenAPI schema in a global variable.
var building sync.Mutex

// Build returns the objects of the kustomization in folder, each as JSON. The kustomization may
// use anything in files. Build fails unless Isolate has been called.
func Build(files archive.Tree, folder string) (objects [][]byte, err error) {
	if !isolated.Load() {
		return nil, errors.New("cannot run Kustomize in a process that has not called Isolate")
	}
	building.Lock()
	defer building.Unlock()
	defer openapi.ResetOpenAPI() // A kustomization can replace the schema, and it takes much memory.
	defer muteStderr()()
	defer func() {
		if cause := recover(); cause != nil {
			objects, err = nil, errors.Errorf("Kustomize crashed, probably on a malformed file: %s", shorten(fmt.Sprint(cause)))
		}
	}()
	return build(newFileSystem(files), path.Clean(folder))
}

func build(files *fileSystem, folder string) ([][]byte, error) {
	if err := checkReferences(files, folder); err != nil {
		return nil, err
	}
	options := krusty.MakeDefaultOptions() // Plugins and Helm are off.
	// As in the command: the kustomization's sortOptions, or else the legacy order.
	options.Reorder = krusty.ReorderOptionUnspecified
	built, err := krusty.MakeKustomizer(options).Run(files, path.Join(mountPoint, folder))
	if err != nil {
		return nil, explain(err)
	}
	resources := built.Resources()
	built.Clear()
	openapi.ResetOpenAPI()

	objects := make([][]byte, len(resources))
	for i, r := range resources {
		if objects[i], err = toJSON(r); err != nil {
			return nil, errors.Errorf("cannot convert %s %q to JSON: %s", r.GetKind(), r.GetName(), shorten(err.Error()))
		}
		resources[i] = nil // Its YAML nodes take many times the size of the JSON.
	}
	return objects, nil
}

func toJSON(r *resource.Resource) ([]byte, error) {
	// For managedByLabel, the library knows no version, and writes one that is not a valid label value.
	if labels := r.GetLabels(); labels[konfig.ManagedbyLabelKey] == unversionedLabel() {
		labels[konfig.ManagedbyLabelKey] = "kustomize-" + version
		if err := r.SetLabels(labels); err != nil {
			return nil, err
		}
	}
	return r.MarshalJSON()
}

var unversionedLabel = sync.OnceValue(func() string { return "kustomize-" + provenance.GetProvenance().Semver() })

// muteStderr drops Kustomize's deprecation warnings. The parent keeps only the start of the
// child's standard error, and looks there for the runtime's crash message, which still gets through.
func muteStderr() (restore func()) {
	stderr := os.Stderr
	os.Stderr = nil // Writes to a nil file fail harmlessly.
	return func() { os.Stderr = stderr }
}
