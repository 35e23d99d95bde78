// Package offline renders ManifestBundles from files, as the controller would
// from a control plane. It prints every object or none, and no secret value
// unless it is asked to.
package offline

import (
	"context"
	"fmt"
	"maps"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/json"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/redact"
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

// A catalog stands for the control plane: it is the objects in the files.
type catalog []render.Object

func readCatalog(ctx context.Context, renderer *render.Renderer, files []File) (catalog, error) {
	// With a secret among its inputs, a render's errors quote nothing of the files.
	in := render.Input{Values: []values.Layer{{Secret: true}}}
	for _, f := range files {
		in.Sources = append(in.Sources, render.Source{Name: f.Name, Data: f.Data, Raw: true})
	}
	result, err := renderer.Render(ctx, in)
	return result.Objects, err
}

// bundles returns those that selector names, or with no selector all.
func (c catalog) bundles(selector string) ([]*v1alpha1.ManifestBundle, error) {
	var bundles []*v1alpha1.ManifestBundle
	for _, o := range c {
		if o.Kind != bundleKind || (selector != "" && selector != o.Name && selector != pathOf(o.Namespace, o.Name)) {
			continue
		}
		if want := v1alpha1.Group + "/" + v1alpha1.Version; o.APIVersion != want {
			return nil, errors.Errorf("cannot read %s: its apiVersion is not %s", describe(o), want)
		}
		bundle := &v1alpha1.ManifestBundle{}
		if err := decode(o, bundle); err != nil {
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

// decode refuses an unknown field, as kubectl apply does.
func decode(o render.Object, into any) error {
	unknown, err := json.UnmarshalStrict(o.JSON, into)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	return errors.Wrapf(err, "cannot read %s", describe(o))
}

// validate repeats those rules of the CRD that decide what is rendered.
func validate(spec v1alpha1.ManifestBundleParameters) error {
	const oneOf = "%s[%d]: set exactly one of inline, configMapRef and secretRef"
	for i, s := range spec.Templates {
		if !exactlyOne(s.Inline != nil, s.ConfigMapRef != nil, s.SecretRef != nil) {
			return errors.Errorf(oneOf, "templates", i)
		}
	}
	for i, s := range spec.ValuesFrom {
		if !exactlyOne(s.Inline != nil, s.ConfigMapRef != nil, s.SecretRef != nil) {
			return errors.Errorf(oneOf, "valuesFrom", i)
		}
	}
	if mode := spec.ListMerge; mode != "" && mode != v1alpha1.ListMergeReplace && mode != v1alpha1.ListMergeAppend {
		return errors.Errorf("listMerge must be Replace or Append, not %q", mode)
	}
	return nil
}

func exactlyOne(flags ...bool) bool {
	count := 0
	for _, set := range flags {
		if set {
			count++
		}
	}
	return count == 1
}

func pathOf(namespace, name string) string {
	return strings.TrimPrefix(namespace+"/"+name, "/")
}

func describe(o render.Object) string {
	return fmt.Sprintf("%s %s (%s, line %d)", o.Kind, pathOf(o.Namespace, o.Name), o.Source, o.Line)
}

// A reader is a inputs.DataReader for one bundle.
type reader struct {
	catalog   catalog
	namespace string
	hidden    *redact.Set
}

func (r reader) SecretData(_ context.Context, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := r.get(secretKind, name, &secret)
	for _, data := range secret.Data {
		r.hidden.AddDocument(data)
	}
	return secret.Data, err
}

func (r reader) ConfigMapData(_ context.Context, name string) (map[string][]byte, error) {
	var configMap corev1.ConfigMap
	err := r.get(configMapKind, name, &configMap)
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, text := range configMap.Data {
		data[key] = []byte(text)
	}
	return data, err
}

// get lets a missing namespace match any, since kubectl -n would fill it in.
func (r reader) get(kind, name string, into any) error {
	var matches []render.Object
	hint := ""
	for _, o := range r.catalog {
		switch {
		case o.APIVersion != "v1" || o.Kind != kind || o.Name != name:
		case o.Namespace == r.namespace:
			return decode(o, into)
		case o.Namespace == "" || r.namespace == "":
			matches = append(matches, o)
		default:
			hint = fmt.Sprintf("; %s is not in the bundle's namespace", describe(o))
		}
	}
	switch len(matches) {
	case 0:
		return fmt.Errorf("%s %s %w in the files%s", kind, name, inputs.ErrMissing, hint)
	case 1:
		return decode(matches[0], into)
	}
	return errors.Errorf("cannot choose between %s and %s; give the bundle a namespace", describe(matches[0]), describe(matches[1]))
}
