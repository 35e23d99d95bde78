package inputs

import (
	"context"
	"io"
	"slices"
	"strconv"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var byServer = &SecretIndex{Label: "fleet", Value: "x", Keys: func(s *corev1.Secret) []string { return []string{string(s.Data["server"])} }}

// A secretServer stands in for the API server and the cache of metadata.
type secretServer struct {
	cache.Cache

	store *Store

	mu      sync.Mutex
	secrets map[string]*corev1.Secret
	version int
	down    bool
	woken   []string
}

func (s *secretServer) Get(_ context.Context, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	secret, isContent := into.(*corev1.Secret)
	switch {
	case isContent && s.down:
		return io.ErrUnexpectedEOF
	case s.secrets[key.Name] == nil:
		return apierrors.NewNotFound(schema.GroupResource{Resource: "secrets"}, key.Name)
	case isContent:
		s.secrets[key.Name].DeepCopyInto(secret)
	default:
		into.SetResourceVersion(s.secrets[key.Name].ResourceVersion)
	}
	return nil
}

// put writes a Secret, or deletes it if server is empty, and returns the readers that this wakes.
func (s *secretServer) put(name, server string, labels ...string) []string {
	var before, after any
	s.mu.Lock()
	if old := s.secrets[name]; old != nil {
		before = &metav1.PartialObjectMetadata{ObjectMeta: old.ObjectMeta}
	}
	s.version++
	if delete(s.secrets, name); server != "" {
		metadata := object("argo", name, strconv.Itoa(s.version), labels...)
		s.secrets[name], after = &corev1.Secret{ObjectMeta: metadata.ObjectMeta, Data: map[string][]byte{"server": []byte(server)}}, metadata
	}
	s.woken = nil
	s.mu.Unlock()
	s.store.onEvent(secretKind, before, after)
	synctest.Wait()
	return slices.Compact(slices.Sorted(slices.Values(s.woken)))
}

func TestASecretWakesOnlyTheReadersOfItsKeys(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &secretServer{store: emptyStore(), secrets: map[string]*corev1.Secret{}}
		s.store.cache, s.store.apiReader, s.store.keyTables = s, s, map[string]map[*SecretIndex]*keyTable{}
		readers := map[string]*Reader{}
		for _, key := range []string{"a", "b"} {
			readers[key] = s.store.NewReader("team", func() { s.woken = append(s.woken, key) })
		}
		check := func(step string, woken, wantWoken []string, wantFound ...string) {
			t.Helper()
			var found []string
			for _, key := range []string{"a", "b"} {
				readers[key].Begin(nil)
				secrets, err := readers[key].SecretsByKey(t.Context(), "argo", byServer, key)
				if err != nil {
					t.Fatal(err)
				}
				readers[key].ReleaseUnused()
				for _, secret := range secrets {
					found = append(found, key+":"+secret.Name)
				}
			}
			if diff := cmp.Diff([][]string{wantWoken, wantFound}, [][]string{woken, found}); diff != "" {
				t.Errorf("%s: -want, +woken and found:\n%s", step, diff)
			}
		}
		check("empty", nil, nil)
		check("another key", s.put("one", "c", "fleet"), nil)
		check("no label", s.put("two", "a"), nil)
		check("gains the key", s.put("one", "a", "fleet"), []string{"a"}, "a:one")
		check("changes otherwise", s.put("one", "a", "fleet"), []string{"a"}, "a:one")
		check("moves", s.put("one", "b", "fleet"), []string{"a", "b"}, "b:one")
		check("gains the label", s.put("two", "a", "fleet"), []string{"a"}, "a:two", "b:one")
		check("loses the label", s.put("two", "a"), []string{"a"}, "b:one")
		check("is deleted", s.put("one", ""), []string{"b"})

		s.down = true
		woken := s.put("one", "a", "fleet")
		if _, err := readers["a"].SecretsByKey(t.Context(), "argo", byServer, "a"); err == nil {
			t.Error("A Secret that cannot be read counts as absent")
		}
		s.down = false
		check("could not be read", woken, []string{"a", "b"}, "a:one")

		readers["a"].Close()
		readers["b"].Close()
		if len(s.store.keyTables)+len(s.store.readers) > 0 {
			t.Errorf("%v and %v outlive their readers", s.store.keyTables, s.store.readers)
		}
	})
}
