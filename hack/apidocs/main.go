// Command apidocs writes the API reference. It takes the schemas from the CRDs in a folder, and the order
// of the fields and the names of shared structures from the Go types. It fails if the two disagree.
package main

import (
	"log"
	"os"
	"path/filepath"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: apidocs CRD-FOLDER PAGE")
	}
	if err := generate(os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

//nolint:gosec // The folder and the page are the checkout's own.
func generate(folder, page string) error {
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return errors.Wrap(err, "cannot register the API's types")
	}
	files, err := filepath.Glob(filepath.Join(folder, "*.yaml"))
	if err != nil || len(files) == 0 {
		return errors.Errorf("cannot find CRDs in %s", folder)
	}
	var api model
	for _, file := range files {
		var crd extv1.CustomResourceDefinition
		text, err := os.ReadFile(file)
		if err == nil {
			err = yaml.UnmarshalStrict(text, &crd)
		}
		if err != nil {
			return errors.Wrapf(err, "cannot read %s", file)
		}
		if err := api.addKind(&crd, scheme.KnownTypes(v1alpha1.SchemeGroupVersion)[crd.Spec.Names.Kind]); err != nil {
			return errors.Wrapf(err, "cannot describe %s", file)
		}
	}
	return errors.Wrap(os.WriteFile(page, []byte(render(&api)), 0o644), "cannot write the page")
}
