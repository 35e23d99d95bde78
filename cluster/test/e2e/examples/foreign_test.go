package examples_test

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/crossplane/crossplane-runtime/v2/pkg/xcrd"
	xpv1 "github.com/crossplane/crossplane/apis/v2/apiextensions/v1"
	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// parsedOnly lists the kinds that no dependency has a CRD for. Their objects only have to be
// well-formed YAML with a name. Any other kind that the server does not know fails the test.
var parsedOnly = []schema.GroupVersionKind{
	{Group: "argoproj.io", Version: "v1alpha1", Kind: "Application"},
	{Group: "argoproj.io", Version: "v1alpha1", Kind: "ApplicationSet"},
}

// crdSources says where other products' CRDs are: in which dependency of which of our modules.
var crdSources = []struct{ ourModule, dependency, files string }{
	{"cluster/crossplane", "github.com/crossplane/crossplane/v2", "cluster/crds/*.yaml"},
	// Gardener keeps copies of the Prometheus Operator's CRDs.
	{"cluster/garden", "github.com/gardener/gardener", "example/seed-crds/10-crd-monitoring.coreos.com_p*.yaml"},
}

// foreignCRDs holds the definitions of other products' kinds, and of the example compositions' claims and composites.
var foreignCRDs = framework.Shared(func(ctx context.Context, s *stack.Stack) (map[schema.GroupKind]*unstructured.Unstructured, error) {
	all, err := compositeCRDs(s.Root)
	if err != nil {
		return nil, err
	}
	for _, source := range crdSources {
		dir, err := moduleDir(ctx, filepath.Join(s.Root, source.ourModule), source.dependency)
		if err != nil {
			return nil, err
		}
		crds, err := readObjects(filepath.Join(dir, source.files))
		if err != nil {
			return nil, err
		}
		all = append(all, crds...)
	}
	byKind := map[schema.GroupKind]*unstructured.Unstructured{}
	for _, crd := range all {
		byKind[schema.GroupKind{Group: stack.Object{Unstructured: crd}.Str("spec.group"), Kind: stack.DefinedKind(crd)}] = crd
	}
	return byKind, nil
})

// moduleDir returns the folder with the source of a dependency, at the version that the module in dir requires.
func moduleDir(ctx context.Context, dir, dependency string) (string, error) {
	cmd := exec.CommandContext(ctx, "go", "mod", "download", "-json", dependency)
	cmd.Dir, cmd.Stderr = dir, os.Stderr
	// cluster/crossplane needs a newer Go than the other modules.
	cmd.Env = append(os.Environ(), "GOTOOLCHAIN=auto")
	out, err := cmd.Output()
	var module struct{ Dir string }
	if err == nil {
		err = json.Unmarshal(out, &module)
	}
	return module.Dir, errors.Wrapf(err, "cannot download %s: %s", dependency, out)
}

func readObjects(pattern string) (all []*unstructured.Unstructured, _ error) {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		return nil, errors.Errorf("cannot find %s", pattern)
	}
	for _, file := range files {
		text, err := os.ReadFile(file)
		if err != nil {
			return nil, err
		}
		objects, err := stack.Parse(string(text))
		if err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", file)
		}
		all = append(all, objects...)
	}
	return all, nil
}

// compositeCRDs derives CRDs from the examples' definitions, with Crossplane's own code.
func compositeCRDs(root string) (crds []*unstructured.Unstructured, _ error) {
	definitions, err := readObjects(filepath.Join(root, "examples", "compositions", "*", "definition.yaml"))
	if err != nil {
		return nil, err
	}
	for _, definition := range definitions {
		var xrd xpv1.CompositeResourceDefinition
		stack.Object{Unstructured: definition}.Into(&xrd)
		derive := xcrd.ForCompositeResource
		if xrd.OffersClaim() {
			derive = xcrd.ForCompositeResourceClaim
		}
		crd, err := derive(&xrd)
		if err != nil {
			return nil, errors.Wrapf(err, "cannot derive the CRD of %s", xrd.Name)
		}
		crd.SetGroupVersionKind(extv1.SchemeGroupVersion.WithKind("CustomResourceDefinition"))
		crd.OwnerReferences = nil
		fields, err := runtime.DefaultUnstructuredConverter.ToUnstructured(crd)
		if err != nil {
			return nil, err
		}
		delete(fields, "status")
		crds = append(crds, &unstructured.Unstructured{Object: fields})
	}
	return crds, nil
}
