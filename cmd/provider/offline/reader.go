package offline

import (
	"context"
	"fmt"
	"maps"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/cmd/provider/manifests"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A reader implements inputs.DataReader over a catalog, for one bundle.
type reader struct {
	catalog   *manifests.Catalog
	namespace string
	secrets   *redact.Set // receives the content of each Secret that is read
}

func (r reader) SecretData(_ context.Context, name string) (map[string][]byte, error) {
	var secret corev1.Secret
	err := r.get(manifests.SecretKind, name, &secret)
	for _, data := range secret.Data {
		r.secrets.AddDocument(data)
	}
	return secret.Data, err
}

func (r reader) ConfigMapData(_ context.Context, name string) (map[string][]byte, error) {
	var configMap corev1.ConfigMap
	err := r.get(manifests.ConfigMapKind, name, &configMap)
	data := map[string][]byte{}
	maps.Copy(data, configMap.BinaryData)
	for key, text := range configMap.Data {
		data[key] = []byte(text)
	}
	return data, err
}

// get decodes the named object from the bundle's namespace. If the object or the bundle has
// no namespace it matches any, since kubectl -n would fill that in.
func (r reader) get(kind, name string, into any) error {
	var matches []render.Object
	hint := ""
	for _, o := range r.catalog.Objects {
		switch {
		case o.APIVersion != "v1" || o.Kind != kind || o.Name != name:
		case o.Namespace == r.namespace:
			return manifests.Decode(o, into)
		case o.Namespace == "" || r.namespace == "":
			matches = append(matches, o)
		default:
			hint = fmt.Sprintf("; %s is not in the bundle's namespace", manifests.Describe(o))
		}
	}
	switch len(matches) {
	case 0:
		return fmt.Errorf("%s %s %w in the files%s", kind, name, inputs.ErrMissing, hint)
	case 1:
		return manifests.Decode(matches[0], into)
	}
	return errors.Errorf("cannot choose between %s and %s; give the bundle a namespace", manifests.Describe(matches[0]), manifests.Describe(matches[1]))
}
