package inputs

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A LiveReader is a DataReader that asks the API server, once for each object, and tracks nothing.
// Use it just before a step that cannot be undone. What it reads counts against its Reader's budget.
type LiveReader struct {
	reader *Reader
	read   map[dependency]map[string][]byte
}

// Live returns a LiveReader for the reader's namespace.
func (r *Reader) Live() LiveReader { return LiveReader{r, map[dependency]map[string][]byte{}} }

// Get reads an object of the namespace.
func (l LiveReader) Get(ctx context.Context, name string, into client.Object) error {
	return GetLive(ctx, l.reader.store.apiReader, client.ObjectKey{Namespace: l.reader.namespace, Name: name}, into)
}

// VisitMetadata calls visit with the metadata of each object of a kind that has the labels.
func (l LiveReader) VisitMetadata(ctx context.Context, kind schema.GroupVersionKind, labels client.MatchingLabels, visit func(*metav1.PartialObjectMetadata)) error {
	for next := ""; ; {
		var page metav1.PartialObjectMetadataList
		page.SetGroupVersionKind(kind.GroupVersion().WithKind(kind.Kind + "List"))
		if err := l.reader.store.apiReader.List(ctx, &page, client.InNamespace(l.reader.namespace), labels, client.Limit(listPageSize), client.Continue(next)); err != nil {
			return err
		}
		if page.ResourceVersion == "" {
			return errNotAList
		}
		for i := range page.Items {
			visit(&page.Items[i])
		}
		if next = page.Continue; next == "" {
			return nil
		}
	}
}

// Reserve is that of the Reader.
func (l LiveReader) Reserve(ctx context.Context, bytes int) error {
	return l.reader.Reserve(ctx, bytes)
}

// SecretData returns the keys of a Secret.
func (l LiveReader) SecretData(ctx context.Context, name string) (map[string][]byte, error) {
	return l.data(ctx, secretKind, name)
}

// ConfigMapData returns the keys, text and binary, of a ConfigMap.
func (l LiveReader) ConfigMapData(ctx context.Context, name string) (map[string][]byte, error) {
	return l.data(ctx, configMapKind, name)
}

func (l LiveReader) data(ctx context.Context, kind, name string) (map[string][]byte, error) {
	dep := dependency{kind: kind, namespace: l.reader.namespace, name: name}
	if data, ok := l.read[dep]; ok {
		return data, nil
	}
	object, err := l.reader.hold(ctx, dep, func() (client.Object, error) {
		done, err := l.reader.admitFetch(ctx)
		if err != nil {
			return nil, err
		}
		defer done()
		return l.reader.fetch(ctx, dep)
	})
	if err != nil {
		return nil, err
	}
	l.read[dep] = keysOf(object)
	return l.read[dep], nil
}

// keysOf returns the keys of a Secret or ConfigMap that fetch returned.
func keysOf(object client.Object) map[string][]byte {
	if secret, ok := object.(*corev1.Secret); ok {
		return secret.Data
	}
	return object.(*corev1.ConfigMap).BinaryData //nolint:forcetypeassert // fetch returns no other type.
}
