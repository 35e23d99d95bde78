// Package manifests reads the files, folders and standard input that a user gives to a command. It returns a bundle
// or a set only if the API server would accept it, and its errors never quote a file, which may hold a Secret.
package manifests

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"sigs.k8s.io/json"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cmd/provider/admission"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// The kinds that bundles read.
const (
	ConfigMapKind = "ConfigMap"
	SecretKind    = "Secret"
)

// A Catalog is the objects in the user's files.
type Catalog struct {
	Objects []render.Object

	crds map[string]*admission.CRD
}

// Parse reads the files by rendering them as raw sources, so the same limits apply to them.
func Parse(ctx context.Context, renderer *render.Renderer, files []File) (*Catalog, error) {
	// The files may contain Secrets. An empty secret layer stops the render's errors from quoting them.
	in := render.Input{Values: []values.Layer{{Secret: true}}}
	for _, f := range files {
		in.Sources = append(in.Sources, render.Source{Name: f.Name, Data: f.Data, Raw: true, AllHooks: true, ForValidation: true})
	}
	result, err := renderer.Render(ctx, in)
	if err != nil {
		return nil, err
	}
	scheme := runtime.NewScheme()
	if err := v1alpha1.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "cannot list the provider's kinds")
	}
	// A misspelt bundle would otherwise be ignored like any other kind, and seem to change nothing.
	for _, o := range result.Objects {
		if strings.HasPrefix(o.APIVersion, v1alpha1.Group+"/") && !scheme.Recognizes(v1alpha1.SchemeGroupVersion.WithKind(o.Kind)) {
			return nil, errors.Errorf("cannot read %s: %s has no such kind", Describe(o), v1alpha1.Group)
		}
	}
	return &Catalog{Objects: result.Objects, crds: map[string]*admission.CRD{}}, nil
}

// Admit decodes a bundle or a set with its defaults, unless its CRD would refuse it. stored is the JSON of the resource that it replaces, or nil.
func (c *Catalog) Admit(o render.Object, stored []byte, into metav1.Object) (err error) {
	if want := v1alpha1.SchemeGroupVersion.String(); o.APIVersion != want {
		return errors.Errorf("cannot read %s: its apiVersion is not %s", Describe(o), want)
	}
	if c.crds[o.Kind] == nil {
		if c.crds[o.Kind], err = admission.Load(o.Kind); err != nil {
			return err
		}
	}
	if o.JSON, err = c.crds[o.Kind].Admit(o.JSON, stored); err != nil {
		return errors.Wrapf(err, "cannot read %s", Describe(o))
	}
	if err := Decode(o, into); err != nil {
		return err
	}
	metadata := &metav1.ObjectMeta{
		Name: o.Name, GenerateName: into.GetGenerateName(), Namespace: cmp.Or(o.Namespace, metav1.NamespaceDefault),
		Labels: into.GetLabels(), Annotations: into.GetAnnotations(), Finalizers: into.GetFinalizers(), OwnerReferences: into.GetOwnerReferences(),
	}
	return errors.Wrapf(validation.ValidateObjectMeta(metadata, true, validation.NameIsDNSSubdomain, field.NewPath("metadata")).ToAggregate(), "cannot read %s", Describe(o))
}

// Decode decodes an object and rejects unknown fields, as kubectl apply does.
func Decode(o render.Object, into any) error {
	unknown, err := json.UnmarshalStrict(o.JSON, into)
	if err == nil && len(unknown) > 0 {
		err = unknown[0]
	}
	return errors.Wrapf(err, "cannot read %s", Describe(o))
}

// NamespacedName returns namespace/name, or the name alone.
func NamespacedName(namespace, name string) string {
	return strings.TrimPrefix(namespace+"/"+name, "/")
}

// Describe names an object and its place in the files.
func Describe(o render.Object) string {
	return fmt.Sprintf("%s %s (%s)", o.Kind, NamespacedName(o.Namespace, o.Name), Origin(o))
}

// Origin is Object.Origin with the comma that released output has. Charts and kustomizations give no line.
func Origin(o render.Object) string {
	if o.Line == 0 {
		return o.Origin()
	}
	return fmt.Sprintf("%s, line %d", o.Source, o.Line)
}
