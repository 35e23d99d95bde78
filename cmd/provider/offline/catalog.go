package offline

import (
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"sigs.k8s.io/json"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/values"
)

const (
	configMapKind = "ConfigMap"
	secretKind    = "Secret"
	bundleKind    = "ManifestBundle"
)

// A File holds YAML or JSON documents.
type File struct {
	Name string
	Data []byte
}

// A catalog is the objects in the user's files. It takes the place of the control plane.
type catalog []render.Object

// readCatalog parses the files by rendering them as raw sources, so the same limits apply to them.
func readCatalog(ctx context.Context, renderer *render.Renderer, files []File) (catalog, error) {
	// The files may contain Secrets. An empty secret layer stops the render's errors from quoting them.
	in := render.Input{Values: []values.Layer{{Secret: true}}}
	for _, f := range files {
		in.Sources = append(in.Sources, render.Source{Name: f.Name, Data: f.Data, Raw: true, AllHooks: true})
	}
	result, err := renderer.Render(ctx, in)
	return result.Objects, err
}

// bundles returns the ManifestBundles that selector names, as name or namespace/name. An empty selector matches all.
func (c catalog) bundles(selector string) ([]*v1alpha1.ManifestBundle, error) {
	var bundles []*v1alpha1.ManifestBundle
	for _, o := range c {
		if o.Kind != bundleKind || (selector != "" && selector != o.Name && selector != namespacedName(o.Namespace, o.Name)) {
			continue
		}
		if want := v1alpha1.Group + "/" + v1alpha1.Version; o.APIVersion != want {
			return nil, errors.Errorf("cannot read %s: its apiVersion is not %s", describe(o), want)
		}
		bundle := &v1alpha1.ManifestBundle{}
		if err := decodeStrict(o, bundle); err != nil {
			return nil, err
		}
		if err := validate(bundle.Spec.ForProvider); err != nil {
			return nil, errors.Wrapf(err, "cannot read %s", describe(o))
		}
		bundles = append(bundles, bundle)
	}
	if len(bundles) == 0 {
		return nil, errors.Errorf("cannot find %s in the files", strings.TrimSpace(bundleKind+" "+selector))
	}
	return bundles, nil
}

// decodeStrict decodes an object and rejects unknown fields, as kubectl apply does.
func decodeStrict(o render.Object, into any) error {
	unknown, err := json.UnmarshalStrict(o.JSON, into)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	return errors.Wrapf(err, "cannot read %s", describe(o))
}

func namespacedName(namespace, name string) string {
	return strings.TrimPrefix(namespace+"/"+name, "/")
}

func describe(o render.Object) string {
	return fmt.Sprintf("%s %s (%s)", o.Kind, namespacedName(o.Namespace, o.Name), originOf(o))
}

// originOf is Object.Origin with the comma that released output has. Charts and kustomizations give no line.
func originOf(o render.Object) string {
	if o.Line == 0 {
		return o.Origin()
	}
	return fmt.Sprintf("%s, line %d", o.Source, o.Line)
}
