package inputs

import (
	"cmp"
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// DefaultValuesKey is the key that an entry of valuesFrom reads if it names none.
const DefaultValuesKey = "values.yaml"

// A DataReader reads the Secrets and ConfigMaps of one namespace. The error for a missing one wraps ErrMissing.
type DataReader interface {
	SecretData(ctx context.Context, name string) (map[string][]byte, error)
	ConfigMapData(ctx context.Context, name string) (map[string][]byte, error)
}

// Data returns the data of the Secret or the ConfigMap, whichever reference is set, and a description such as "Secret prod".
func Data(ctx context.Context, r DataReader, configMap, secret *v1alpha1.KeyReference) (data map[string][]byte, described string, err error) {
	if secret != nil {
		data, err = r.SecretData(ctx, secret.Name)
		return data, secretKind + " " + secret.Name, err
	}
	if configMap == nil {
		return nil, "", errors.New("set exactly one of inline, configMapRef and secretRef")
	}
	data, err = r.ConfigMapData(ctx, configMap.Name)
	return data, configMapKind + " " + configMap.Name, err
}

// Values reads one layer of values from each source. It skips an optional source that does not exist,
// and lists that layer's name in absent.
func Values(ctx context.Context, r DataReader, sources []v1alpha1.ValuesSource) (layers []values.Layer, absent []string, err error) {
	for i, source := range sources {
		if source.Inline != nil {
			layers = append(layers, values.Layer{Name: fmt.Sprintf("valuesFrom[%d]", i), Data: []byte(*source.Inline), TargetPath: source.TargetPath})
			continue
		}
		dataKey := cmp.Or(cmp.Or(source.SecretRef, source.ConfigMapRef, &v1alpha1.KeyReference{}).Key, DefaultValuesKey)
		data, described, err := Data(ctx, r, source.ConfigMapRef, source.SecretRef)
		layer := values.Layer{Name: ValuesName(source), Secret: source.SecretRef != nil, TargetPath: source.TargetPath}
		if err == nil {
			layer.Data, err = LookupKey(data, described, dataKey)
		}
		switch {
		case err == nil:
			layers = append(layers, layer)
		case source.Optional && errors.Is(err, ErrMissing):
			absent = append(absent, layer.Name)
		default:
			return nil, nil, errors.Wrapf(err, "valuesFrom[%d]", i)
		}
	}
	return layers, absent, nil
}

// ValuesName returns the name of the layer from a Secret or a ConfigMap, such as "Secret prod key values.yaml".
// It is empty for an inline source.
func ValuesName(source v1alpha1.ValuesSource) string {
	kind, ref := secretKind, source.SecretRef
	if ref == nil {
		kind, ref = configMapKind, source.ConfigMapRef
	}
	if ref == nil {
		return ""
	}
	return kind + " " + ref.Name + " key " + cmp.Or(ref.Key, DefaultValuesKey)
}
