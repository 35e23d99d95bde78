package manifestbundle

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// Inputs are a bundle's templates and values, with what they refer to read in.
type Inputs struct {
	render.Input

	// Absent names the optional sources that do not exist, and Present those that do.
	Absent, Present []string
}

// ReadInputs reads all that a render needs. Only a source that is optional and known not to exist is left out.
func ReadInputs(ctx context.Context, r inputs.DataReader, spec v1alpha1.ManifestBundleParameters) (Inputs, error) {
	layers, absent, err := inputs.Values(ctx, r, spec.ValuesFrom)
	if err != nil {
		return Inputs{}, err
	}
	in := Inputs{Input: render.Input{Values: layers, Namespace: spec.Namespace, Lists: values.ListMode(spec.ListMerge)}, Absent: absent}
	for _, source := range spec.ValuesFrom {
		if name := inputs.ValuesName(source); source.Optional && name != "" && !slices.Contains(absent, name) {
			in.Present = append(in.Present, name)
		}
	}
	if spec.Values != nil {
		in.Values = append(in.Values, values.Layer{Name: "values", Data: spec.Values.Raw})
	}
	for i, template := range spec.Templates {
		if err := in.addTemplate(ctx, r, i, template); err != nil {
			return Inputs{}, errors.Wrapf(err, "templates[%d]", i)
		}
	}
	return in, nil
}

func (in *Inputs) addTemplate(ctx context.Context, r inputs.DataReader, i int, template v1alpha1.TemplateSource) error {
	add := func(name string, data []byte) {
		in.Sources = append(in.Sources, render.Source{
			Name: name, Data: data, Raw: template.Raw, Keep: template.Keep, Wave: int(template.Wave), Secret: template.SecretRef != nil,
		})
	}
	if template.Inline != nil {
		add(fmt.Sprintf("templates[%d]", i), []byte(*template.Inline))
		return nil
	}
	data, described, err := inputs.Data(ctx, r, template.ConfigMapRef, template.SecretRef)
	name, keys := described, slices.Sorted(maps.Keys(data))
	if key := keyOf(template); key != "" {
		name, keys = described+" key "+key, []string{key}
		if err == nil {
			_, err = inputs.Pick(data, described, key)
		}
	}
	switch {
	case template.Optional && errors.Is(err, inputs.ErrMissing):
		in.Absent = append(in.Absent, name)
		return nil
	case err != nil:
		return err
	case template.Optional:
		in.Present = append(in.Present, name)
	}
	for _, key := range keys {
		add(described+" key "+key, data[key])
	}
	return nil
}

func keyOf(template v1alpha1.TemplateSource) string {
	for _, ref := range []*v1alpha1.KeyReference{template.SecretRef, template.ConfigMapRef} {
		if ref != nil {
			return ref.Key
		}
	}
	return ""
}
