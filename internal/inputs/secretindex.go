package inputs

import (
	"context"
	"crypto/sha256"
	"maps"
	"slices"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// indexingTimeout limits the reads that bring a SecretIndex up to date outside any reconcile.
const indexingTimeout = time.Minute

// A SecretIndex finds the Secrets that have a label by keys that come from their content. Each version of such
// a Secret is read once for all readers, and only its keys are kept. Make each SecretIndex only once.
type SecretIndex struct {
	// Label must be one that stripMetadata keeps.
	Label, Value string
	Keys         func(secret *corev1.Secret) []string
}

// SecretsByKey returns, sorted by name, the Secrets of a namespace that have one of the keys in an index.
// A reconcile is triggered when one of them changes, and when another gains one of the keys.
func (r *Reader) SecretsByKey(ctx context.Context, namespace string, index *SecretIndex, keys ...string) ([]*corev1.Secret, error) {
	whole := dependency{kind: secretKind, namespace: namespace, index: index}
	err := r.track(whole)
	for i := 0; i < len(keys) && err == nil; i++ {
		err = r.track(whole.withKey(keyDigest(keys[i])))
	}
	if err != nil {
		return nil, err
	}
	table := r.store.keyTableOf(whole)
	if err := table.update(ctx); err != nil {
		return nil, err
	}
	return r.secretsNamed(ctx, namespace, table.lookUp(keys))
}

// keyDigest bounds the memory of a key, which is text from a Secret or a spec.
func keyDigest(key string) string {
	digest := sha256.Sum256([]byte(key))
	return string(digest[:16])
}

func (d dependency) withKey(digest string) dependency {
	d.query = digest
	return d
}

// A keyTable holds the keys of one SecretIndex in one namespace, for as long as a Reader uses it.
type keyTable struct {
	store *Store
	// whole is the dependency of every reader of the table.
	whole dependency
	// updating is held while Secrets are read, so that a lookup waits for the reads that another has begun.
	updating chan struct{}

	// listed belongs to the holder of updating.
	listed bool

	// The Store's lock guards the rest. stale are the Secrets to read again.
	inBackground bool
	stale        sets.Set[string]
	keysByName   map[string][]string
	namesByKey   map[string]sets.Set[string]
}

func (s *Store) keyTableOf(whole dependency) *keyTable {
	s.mu.Lock()
	defer s.mu.Unlock()
	tables := s.keyTables[whole.namespace]
	if tables == nil {
		tables = map[*SecretIndex]*keyTable{}
		s.keyTables[whole.namespace] = tables
	}
	if tables[whole.index] == nil {
		tables[whole.index] = &keyTable{
			store: s, whole: whole, updating: make(chan struct{}, 1),
			stale: sets.New[string](), keysByName: map[string][]string{}, namesByKey: map[string]sets.Set[string]{},
		}
	}
	return tables[whole.index]
}

// dropKeyTable drops the table of which dep is the whole, if there is one. The caller holds the lock.
func (s *Store) dropKeyTable(dep dependency) {
	if dep.index == nil || dep.query != "" {
		return
	}
	if delete(s.keyTables[dep.namespace], dep.index); len(s.keyTables[dep.namespace]) == 0 {
		delete(s.keyTables, dep.namespace)
	}
}

func (t *keyTable) query() Query { return labelQuery(t.whole.index.Label, t.whole.index.Value) }

// onEvent has a changed Secret read in the background, as only its content shows whom it concerns. The caller holds the lock.
func (t *keyTable) onEvent(name string, old, current *indexedObject) {
	if query := t.query(); !query.matches(old) && !query.matches(current) {
		return
	}
	if t.stale.Insert(name); !t.inBackground {
		t.inBackground = true
		go t.updateInBackground()
	}
}

func (t *keyTable) updateInBackground() {
	for more := true; more; {
		ctx, cancel := context.WithTimeout(context.Background(), indexingTimeout)
		err := t.update(ctx)
		cancel()
		t.store.mu.Lock()
		if err != nil {
			// The readers try again themselves, and report the error.
			t.store.requeueReaders(t.whole)
		}
		more = err == nil && len(t.stale) > 0
		t.inBackground = more
		t.store.mu.Unlock()
	}
}

// update reads the Secrets that are stale now. Those that it cannot read stay stale.
func (t *keyTable) update(ctx context.Context) error {
	select {
	case t.updating <- struct{}{}:
		defer func() { <-t.updating }()
	case <-ctx.Done():
		return errors.Wrap(ctx.Err(), "cannot list Secrets")
	}
	if err := t.listOnce(ctx); err != nil {
		return err
	}
	t.store.mu.Lock()
	names := t.stale.UnsortedList()
	t.stale.Clear()
	t.store.mu.Unlock()
	for i, name := range names {
		keys, err := t.readKeys(ctx, name)
		if err != nil {
			t.markStale(names[i:]...)
			return err
		}
		t.setKeys(name, keys)
	}
	return nil
}

// listOnce marks all Secrets with the label as stale.
func (t *keyTable) listOnce(ctx context.Context) error {
	if t.listed {
		return nil
	}
	found, err := t.store.find(ctx, secretKind, t.whole.namespace, t.query())
	t.markStale(namesOf(found)...)
	t.listed = err == nil
	return err
}

func (t *keyTable) markStale(names ...string) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	t.stale.Insert(names...)
}

// readKeys returns the digests of a Secret's keys. One that is gone or has lost the label has none.
func (t *keyTable) readKeys(ctx context.Context, name string) ([]string, error) {
	reader := t.store.NewReader("", func() {})
	defer reader.Close()
	secret, err := reader.Secret(ctx, t.whole.namespace, name)
	if errors.Is(err, ErrMissing) {
		return nil, nil
	}
	if err != nil || secret.Labels[t.whole.index.Label] != t.whole.index.Value {
		return nil, err
	}
	var digests []string
	for _, key := range t.whole.index.Keys(secret) {
		digests = append(digests, keyDigest(key))
	}
	return digests, nil
}

// setKeys requeues the readers of the keys that a Secret has gained or lost.
func (t *keyTable) setKeys(name string, keys []string) {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	for key := range sets.New(keys...).SymmetricDifference(sets.New(t.keysByName[name]...)) {
		if t.namesByKey[key] == nil {
			t.namesByKey[key] = sets.New[string]()
		}
		if slices.Contains(keys, key) {
			t.namesByKey[key].Insert(name)
		} else if len(t.namesByKey[key].Delete(name)) == 0 {
			delete(t.namesByKey, key)
		}
		t.store.requeueReaders(t.whole.withKey(key))
	}
	if t.keysByName[name] = keys; len(keys) == 0 {
		delete(t.keysByName, name)
	}
}

func (t *keyTable) lookUp(keys []string) []string {
	t.store.mu.Lock()
	defer t.store.mu.Unlock()
	names := sets.New[string]()
	for _, key := range keys {
		maps.Copy(names, t.namesByKey[keyDigest(key)])
	}
	return names.UnsortedList()
}
