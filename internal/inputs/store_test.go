package inputs

import (
	"context"
	"io"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/values"
)

func emptyStore() *Store {
	return &Store{readers: map[dependency]map[*Reader]struct{}{}, trackedBytes: map[string]int{}}
}

func object(namespace, name, version string, labels ...string) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name, ResourceVersion: version}}
	for _, label := range labels {
		metav1.SetMetaDataLabel(&o.ObjectMeta, label, "x")
	}
	return o
}

func TestAChangeRequeuesOnlyItsReaders(t *testing.T) {
	reads := map[string]func(*Reader){
		"byName":       func(r *Reader) { _ = r.track(dependency{kind: secretKind, namespace: "a", name: "one"}) },
		"byLabel":      func(r *Reader) { _, _ = r.SecretsLabelled(t.Context(), "a", "fleet", "x") },
		"byOtherValue": func(r *Reader) { _, _ = r.SecretsLabelled(t.Context(), "a", "fleet", "y") },
		"byKind":       func(r *Reader) { _, _ = r.Find(t.Context(), v1alpha1.ShootKind, Query{}, nil) },
		"config": func(r *Reader) {
			_ = r.Get(t.Context(), v1alpha1.ProviderConfigKind, client.ObjectKey{Namespace: "a", Name: "one"}, nil)
		},
	}
	edited := object("a", "one", "2")
	edited.Generation++
	cases := map[string]struct {
		kind          string
		before, after any
		want          []string
	}{
		"Created":             {secretKind, nil, object("a", "one", "1"), []string{"byName"}},
		"Resynced":            {secretKind, object("a", "one", "1"), object("a", "one", "1"), nil},
		"LabelRemoved":        {secretKind, object("a", "two", "1", "fleet"), object("a", "two", "2"), []string{"byLabel"}},
		"Restored":            {secretKind, object("a", "two", "1", "fleet"), object("a", "two", "1"), []string{"byLabel"}},
		"DeletedUnseen":       {secretKind, toolscache.DeletedFinalStateUnknown{Obj: object("a", "one", "1", "fleet")}, nil, []string{"byLabel", "byName"}},
		"OtherNamespace":      {secretKind, nil, object("b", "one", "1", "fleet"), nil},
		"OtherKind":           {v1alpha1.ShootKind, nil, &v1alpha1.Shoot{ObjectMeta: object("a", "one", "1").ObjectMeta}, []string{"byKind"}},
		"ConfigStatusChanged": {v1alpha1.ProviderConfigKind, object("a", "one", "1"), object("a", "one", "2"), nil},
		"ConfigEdited":        {v1alpha1.ProviderConfigKind, object("a", "one", "1"), edited, []string{"config"}},
	}
	for name, tc := range cases {
		store := emptyStore()
		var requeued []string
		for reader, read := range reads {
			read(store.NewReader("a", func() { requeued = append(requeued, reader) }))
		}
		store.onEvent(tc.kind, tc.before, tc.after)
		slices.Sort(requeued)
		if diff := cmp.Diff(tc.want, slices.Compact(requeued)); diff != "" {
			t.Errorf("%s: -want, +requeued:\n%s", name, diff)
		}
	}
}

func TestContentIsDroppedWithItsLastReader(t *testing.T) {
	store, dep := emptyStore(), dependency{kind: secretKind, namespace: "a", name: "one"}
	first, second := store.NewReader("a", func() {}), store.NewReader("a", func() {})
	if first.track(dep) != nil || second.track(dep) != nil {
		t.Fatal("cannot track")
	}
	store.cacheContent(dep, object("a", "one", "10"))
	store.cacheContent(dep, object("a", "one", "9"))

	first.Begin(&redact.Set{})
	first.ReleaseUnused()
	if cached := store.contents.get(dep); cached == nil || cached.GetResourceVersion() != "10" {
		t.Errorf("With one reader left the store holds %v, want version 10", cached)
	}
	second.Close()
	store.cacheContent(dep, object("a", "one", "11"))
	if len(store.readers) > 0 || store.contents.get(dep) != nil {
		t.Errorf("With no reader left the store holds %v and %v", store.readers, store.contents.get(dep))
	}
}

func TestTheCacheKeepsNoContent(t *testing.T) {
	full := object("a", "one", "1", "app", v1alpha1.Group+"/owner-id")
	full.Annotations = map[string]string{"kubectl.kubernetes.io/last-applied-configuration": `{"data":{}}`}
	got, _ := stripMetadata(full)
	if diff := cmp.Diff(object("a", "one", "1", v1alpha1.Group+"/owner-id"), got); diff != "" {
		t.Errorf("-want, +got:\n%s", diff)
	}
}

// fakeDataReader holds Secrets. Reading any ConfigMap fails.
type fakeDataReader map[string]map[string][]byte

func (s fakeDataReader) SecretData(_ context.Context, name string) (map[string][]byte, error) {
	if data, ok := s[name]; ok {
		return data, nil
	}
	return nil, ErrMissing
}

func (fakeDataReader) ConfigMapData(context.Context, string) (map[string][]byte, error) {
	return nil, io.ErrUnexpectedEOF
}

func TestOnlyAMissingOptionalSourceIsSkipped(t *testing.T) {
	secrets := fakeDataReader{"prod": {"values.yaml": []byte("a: 1")}}
	layers, absent, err := Values(t.Context(), secrets, []v1alpha1.ValuesSource{
		{SecretRef: &v1alpha1.KeyReference{Name: "prod"}},
		{SecretRef: &v1alpha1.KeyReference{Name: "prod", Key: "more"}, Optional: true},
		{SecretRef: &v1alpha1.KeyReference{Name: "dev"}, Optional: true},
		{Inline: new("a: 2")},
	})
	want := []values.Layer{{Name: "Secret prod key values.yaml", Data: []byte("a: 1"), Secret: true}, {Name: "valuesFrom[3]", Data: []byte("a: 2")}}
	if diff := cmp.Diff(want, layers) + cmp.Diff([]string{"Secret prod key more", "Secret dev key values.yaml"}, absent); err != nil || diff != "" {
		t.Errorf("got the error %v and -want, +got:\n%s", err, diff)
	}

	for _, tc := range []struct {
		source v1alpha1.ValuesSource
		want   error
	}{
		{v1alpha1.ValuesSource{SecretRef: &v1alpha1.KeyReference{Name: "dev"}}, ErrMissing},
		{v1alpha1.ValuesSource{ConfigMapRef: &v1alpha1.KeyReference{Name: "base"}, Optional: true}, io.ErrUnexpectedEOF},
	} {
		if _, _, err := Values(t.Context(), secrets, []v1alpha1.ValuesSource{tc.source}); !errors.Is(err, tc.want) {
			t.Errorf("got the error %v, want %v", err, tc.want)
		}
	}
}
