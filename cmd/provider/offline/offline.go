package offline

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundle"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// Options say what to render and how to print it.
type Options struct {
	// Bundle is a name, or namespace/name. Default: all.
	Bundle      string
	Format      Format
	ShowSecrets bool
}

// Output is what to print.
type Output struct {
	Objects []byte
	// Notes are for the person, apart from the objects.
	Notes []string
}

type rendered struct {
	render.Result

	name, namespace string
	fields          []map[string]any // of each object
	notes           []string
}

// Render renders the bundles in files.
func Render(ctx context.Context, files []File, o Options) (Output, error) {
	renderer := render.NewRenderer()
	objects, err := readCatalog(ctx, renderer, files)
	if err != nil {
		return Output{}, err
	}
	bundles, err := objects.bundles(o.Bundle)
	if err != nil {
		return Output{}, err
	}
	var out Output
	results := make([]rendered, len(bundles))
	for i, bundle := range bundles {
		name := bundleKind + " " + pathOf(bundle.Namespace, bundle.Name)
		if results[i], err = o.render(ctx, renderer, objects, bundle); err != nil {
			return Output{}, errors.Wrap(err, name)
		}
		for _, note := range results[i].notes {
			out.Notes = append(out.Notes, name+": "+note)
		}
	}
	out.Objects, err = o.Format.print(results)
	return out, err
}

func (o Options) render(ctx context.Context, renderer *render.Renderer, objects catalog, bundle *v1alpha1.ManifestBundle) (rendered, error) {
	hidden := new(redact.Set)
	in, err := manifestbundle.ReadInputs(ctx, reader{objects, bundle.Namespace, hidden}, bundle.Spec.ForProvider)
	if err != nil {
		return rendered{}, err
	}
	r := rendered{name: pathOf(bundle.Namespace, bundle.Name), namespace: in.Namespace}
	if r.Result, err = renderer.Render(ctx, in.Input); err != nil {
		return rendered{}, err
	}
	for _, source := range in.Absent {
		r.notes = append(r.notes, fmt.Sprintf("the optional %s is not in the files, and is left out", source))
	}
	if o.Format == Names {
		return r, nil
	}
	hidden.Add(r.Secrets...)
	m := masker{hidden: hidden}
	for _, object := range r.Objects {
		fields, err := fieldsOf(object)
		if err != nil {
			return rendered{}, err
		}
		if !o.ShowSecrets {
			m.object(object, fields)
		}
		r.fields = append(r.fields, fields)
	}
	if m.masked {
		r.notes = append(r.notes, "secret values are "+redact.Mask+", so do not apply this output; --show-secrets prints them")
	}
	return r, nil
}

func fieldsOf(o render.Object) (map[string]any, error) {
	var fields map[string]any
	decoder := json.NewDecoder(bytes.NewReader(o.JSON))
	decoder.UseNumber()
	err := decoder.Decode(&fields)
	return fields, errors.Wrapf(err, "cannot decode %s", describe(o))
}
