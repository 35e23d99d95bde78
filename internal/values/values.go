// Package values merges layers of YAML or JSON values, and writes values as YAML. Maps
// merge, null removes a key, and anything else replaces the earlier value. Integers stay
// exact, equal input gives equal output, and no error quotes a secret layer.
package values

import (
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

// A Layer is one file of values.
type Layer struct {
	// Name identifies the layer in errors.
	Name string
	// Data is YAML or JSON. Several documents count as layers of their own.
	Data []byte
	// Secret means that Data comes from a Secret, so errors must not quote it.
	Secret bool
	// TargetPath, if set, makes Data one string at that path, and it is not parsed. See ParsePath.
	TargetPath string
	// Converted means that Data is a field of a resource, which a client has turned from YAML into JSON.
	Converted bool
}

// A ListMode says whether a list replaces the list from an earlier layer, or is appended to it.
type ListMode string

// The list modes. The zero value means Replace.
const (
	Replace ListMode = "Replace"
	Append  ListMode = "Append"
)

// Merge merges the layers in order, so later layers win. The result is never nil.
// It is made of map[string]any, []any, string, bool, int64, float64 and, for
// integers beyond 64 bits, json.Number. It contains nil only inside lists.
func Merge(layers []Layer, lists ListMode) (map[string]any, error) {
	return merge(layers, mergeRules{lists: lists})
}

// MergeForChart is Merge for values that are laid over a chart's defaults. A null has yet to remove a key there, and keys are read as Helm reads them.
func MergeForChart(layers []Layer, lists ListMode) (map[string]any, error) {
	return merge(layers, mergeRules{lists: lists, forChart: true})
}

type mergeRules struct {
	lists    ListMode
	forChart bool
}

func merge(layers []Layer, rules mergeRules) (map[string]any, error) {
	merged := map[string]any{}
	for _, layer := range layers {
		if err := layer.mergeInto(merged, rules); err != nil {
			return nil, errors.Wrapf(err, "cannot read values from %s", layer.Name)
		}
	}
	return merged, nil
}

// parse returns the layer's documents.
func (l Layer) parse() ([]document.Document, error) {
	text, err := textenc.Decode(l.Data)
	if err != nil {
		return nil, err
	}
	documents, err := document.Parse(text)
	if err != nil {
		return nil, err
	}
	origin := document.Typed
	if l.Converted {
		origin = document.Converted
	}
	for _, d := range documents {
		if docErr := d.CheckInvisible(origin); docErr != nil {
			return nil, docErr
		}
	}
	return documents, nil
}

func (l Layer) mergeInto(merged map[string]any, rules mergeRules) error {
	if l.TargetPath != "" {
		return l.setText(merged)
	}
	documents, err := l.parse()
	if docErr := (*document.Error)(nil); l.Secret && errors.As(err, &docErr) {
		docErr.Quote = ""
	}
	if err != nil {
		return err
	}
	for _, d := range documents {
		top, ok := d.Value.(map[string]any)
		if !ok {
			return errors.Errorf("line %d: values must be a map, such as \"replicas: 3\"", d.Line())
		}
		if rules.forChart {
			d.ResolveBooleanKeys()
		}
		overlay(merged, top, rules)
	}
	return nil
}

// overlay merges top into base, in place.
func overlay(base, top map[string]any, rules mergeRules) {
	for key, value := range top {
		switch value := value.(type) {
		case nil:
			if base[key] = nil; !rules.forChart {
				delete(base, key)
			}
		case map[string]any:
			below, ok := base[key].(map[string]any)
			if !ok {
				below = make(map[string]any, len(value))
				base[key] = below
			}
			overlay(below, value, rules)
		case []any:
			if below, ok := base[key].([]any); ok && rules.lists == Append {
				value = append(below, value...)
			}
			base[key] = value
		default:
			base[key] = value
		}
	}
}
