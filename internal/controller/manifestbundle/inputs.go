package manifestbundle

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/patch"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// ReadInputs reads the values and templates that a bundle names, and adds its patches. It downloads nothing.
func ReadInputs(ctx context.Context, r inputs.DataReader, resource *v1alpha1.ManifestBundle) (source.Inputs, error) {
	spec, templates, data := resource.Spec.ForProvider, templatesOf(resource), r
	if spec.Snapshot != nil {
		var err error
		if data, err = openSnapshot(ctx, r, spec.Snapshot.Name, templates); err != nil {
			return source.Inputs{}, err
		}
	}
	layers, absent, err := inputs.Values(ctx, data, spec.ValuesFrom)
	if err != nil {
		return source.Inputs{}, err
	}
	in := source.Inputs{
		Input:    render.Input{Values: layers, Namespace: spec.Namespace, Lists: values.ListMode(spec.ListMerge), Patches: patchesOf(spec)},
		Optional: source.Optional{Absent: absent},
	}
	for _, from := range spec.ValuesFrom {
		if name := inputs.ValuesName(from); from.Optional && name != "" && !slices.Contains(absent, name) {
			in.Present = append(in.Present, name)
		}
	}
	if spec.Values != nil {
		in.Values = append(in.Values, values.Layer{Name: "values", Data: spec.Values.Raw, Converted: true})
	}
	if err := in.AddTemplates(ctx, templateReader{data, r}, templates); err != nil {
		return source.Inputs{}, err
	}
	return in, nil
}

// openSnapshot returns the reader of a set's bundle, and puts the inline texts that the snapshot holds into templates.
func openSnapshot(ctx context.Context, r inputs.DataReader, name string, templates []source.Template) (inputs.DataReader, error) {
	snapshot, err := bundlespec.OpenSnapshot(ctx, r, name)
	for i := 0; err == nil && i < len(templates); i++ {
		if templates[i].Inline != nil {
			var text *string
			text, err = snapshot.Inline(ctx, i)
			templates[i].Inline = cmp.Or(text, templates[i].Inline)
		}
	}
	return snapshot, err
}

// readInputs is ReadInputs for this bundle. Inputs above a limit make it not Ready, as a failed render does.
func (e *external) readInputs(ctx context.Context) (source.Inputs, error) {
	in, err := ReadInputs(ctx, e.scope.Reader, e.resource)
	switch {
	case errors.Is(err, source.ErrTooLarge):
		err = e.classify(bundle.Error{Reason: bundle.ReasonRenderFailed, Err: err})
	case errors.Is(err, bundlespec.ErrSnapshotLost):
		err = unavailableError{err}
	case errors.Is(err, inputs.ErrBusy):
		e.cache.NoteInputsQueued()
	case errors.Is(err, inputs.ErrReadLimit):
		e.scope.NotReady(v1alpha1.ReasonLimitExceeded, err.Error())
	}
	return in, err
}

func templatesOf(resource *v1alpha1.ManifestBundle) []source.Template {
	templates := make([]source.Template, len(resource.Spec.ForProvider.Templates))
	for i, t := range resource.Spec.ForProvider.Templates {
		settings := render.Source{Raw: t.Raw, Keep: t.Keep, Recreate: t.Recreate, Wave: int(t.Wave), Kustomize: t.Kustomize, Path: t.Path}
		if t.Helm != nil || t.Chart != nil {
			helm := ptr.Deref(t.Helm, v1alpha1.HelmOptions{})
			settings.Chart = &render.ChartOptions{
				ReleaseName: cmp.Or(helm.ReleaseName, resource.Name), Values: ptr.Deref(helm.Values, ""), HasValues: helm.Values != nil, SkipSchema: helm.SkipSchema,
			}
		}
		templates[i] = source.Template{Inline: t.Inline, Remote: bundlespec.IsRemote(t), Settings: settings}
		if ref := cmp.Or(t.SecretRef, t.ConfigMapRef); ref != nil {
			templates[i].Ref = source.Ref{Secret: t.SecretRef != nil, Name: ref.Name, Key: ref.Key, Optional: t.Optional}
		}
	}
	return templates
}

func patchesOf(spec v1alpha1.ManifestBundleParameters) []render.Patch {
	var patches []render.Patch
	for i, p := range spec.Patches {
		patches = append(patches, render.Patch{Name: fmt.Sprintf("patches[%d]", i), Data: []byte(p.Patch)})
		if t := p.Target; t != nil {
			patches[i].Target = &patch.Target{Group: t.Group, Kind: t.Kind, Namespace: t.Namespace, Name: t.Name, LabelSelector: t.LabelSelector}
		}
	}
	return patches
}

// templateReader is a source.Reader for the bundle's namespace.
type templateReader struct {
	// reader reads through budgeted, or is the same.
	reader, budgeted inputs.DataReader
}

// Reserve does nothing for a reader of files, which has no budget.
func (r templateReader) Reserve(ctx context.Context, bytes int) error {
	if budgeted, ok := r.budgeted.(interface {
		Reserve(ctx context.Context, bytes int) error
	}); ok {
		return budgeted.Reserve(ctx, bytes)
	}
	return nil
}

func (r templateReader) Read(ctx context.Context, ref source.Ref) (map[string][]byte, bool, error) {
	var configMap, secret *v1alpha1.KeyReference
	switch named := (&v1alpha1.KeyReference{Name: ref.Name}); {
	case ref.Secret:
		secret = named
	case ref != source.Ref{}:
		configMap = named
	}
	data, described, err := inputs.Data(ctx, r.reader, configMap, secret)
	if err == nil && ref.Key != "" {
		var value []byte
		value, err = inputs.LookupKey(data, described, ref.Key)
		data = map[string][]byte{ref.Key: value}
	}
	if ref.Optional && errors.Is(err, inputs.ErrMissing) {
		return nil, false, nil
	}
	return data, err == nil, err
}
