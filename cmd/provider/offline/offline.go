// Package offline implements provider render: it renders ManifestBundles from files as the
// controller would from a control plane. It returns every object or none, and redacts
// secret values unless Options.ShowSecrets is set.
package offline

import (
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundle"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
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
	// Notes are remarks for the user, to print separately from the objects.
	Notes []string
}

// A renderedBundle is one bundle's render, ready to print.
type renderedBundle struct {
	render.Result

	name, namespace string
	fields          []map[string]any // each of Objects, decoded and, unless secrets are shown, redacted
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
	results := make([]renderedBundle, len(bundles))
	for i, bundle := range bundles {
		name := bundleKind + " " + namespacedName(bundle.Namespace, bundle.Name)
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

func (o Options) render(ctx context.Context, renderer *render.Renderer, objects catalog, bundle *v1alpha1.ManifestBundle) (renderedBundle, error) {
	secrets := new(redact.Set)
	in, err := manifestbundle.ReadInputs(ctx, reader{objects, bundle.Namespace, secrets}, bundle)
	if err != nil {
		return renderedBundle{}, err
	}
	r := renderedBundle{name: namespacedName(bundle.Namespace, bundle.Name), namespace: in.Namespace}
	if r.Result, err = renderer.Render(ctx, in.Input); err != nil {
		return renderedBundle{}, err
	}
	for _, source := range in.Absent {
		r.notes = append(r.notes, fmt.Sprintf("the optional %s is not in the files, and is left out", source))
	}
	for _, notice := range r.Notices {
		r.notes = append(r.notes, notice.Message)
	}
	if o.Format == Names {
		return r, nil
	}
	secrets.Add(r.Secrets...)
	redaction := redactor{secrets: secrets}
	for _, object := range r.Objects {
		fields, err := jsontree.Decode(object.JSON)
		if err != nil {
			return renderedBundle{}, errors.Wrapf(err, "cannot decode %s", describe(object))
		}
		if !o.ShowSecrets {
			redaction.object(object, fields)
		}
		r.fields = append(r.fields, fields)
	}
	if redaction.changed {
		r.notes = append(r.notes, "secret values are "+redact.Mask+", so do not apply this output; --show-secrets prints them")
	}
	return r, nil
}
