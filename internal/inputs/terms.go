package inputs

import (
	"cmp"
	"slices"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	termIndexName = "terms"
	// anyTerm is a term of every object of the provider's kinds.
	anyTerm = "any"
)

// An Indexer returns the terms, beyond its labels, by which a Query finds an object.
type Indexer func(object client.Object) []string

func labelTerm(key, value string) string { return "label " + key + "=" + value }

func indexKey(namespace, term string) string { return namespace + "/" + term }

// An indexedObject is a cached object with its terms.
type indexedObject struct {
	client.Object

	terms []string
}

// index takes what an informer hands out, and returns nil if that is no object.
func (s *Store) index(item any) *indexedObject {
	if unknown, ok := item.(toolscache.DeletedFinalStateUnknown); ok {
		item = unknown.Obj
	}
	object, ok := item.(client.Object)
	if !ok {
		return nil
	}
	var terms []string
	for key, value := range object.GetLabels() {
		terms = append(terms, labelTerm(key, value))
	}
	// Most Secrets and ConfigMaps are unrelated, and have no terms that would cost memory.
	if !isMetadata(object) {
		terms = append(terms, anyTerm)
		for _, indexer := range s.indexers {
			terms = append(terms, indexer(object)...)
		}
	}
	return &indexedObject{object, terms}
}

func (s *Store) indexKeys(item any) ([]string, error) {
	object := s.index(item)
	if object == nil {
		return nil, nil
	}
	keys := make([]string, len(object.terms))
	for i, term := range object.terms {
		keys[i] = indexKey(object.GetNamespace(), term)
	}
	return keys, nil
}

// nameTerm is where the readers of one object are filed. The informer's index does not have it.
func nameTerm(name string) string { return "name " + name }

type termKey struct{ kind, namespace, term string }

// A termTable files each tracked query under one of its required terms, so that an event tries only the queries
// that are filed under the object's terms. The zero value is empty. The Store's lock guards it.
type termTable struct {
	// objects counts the objects that have each term. It lags behind the cache, so it only guides the choice of a term.
	objects map[termKey]int
	queries map[termKey]map[dependency]Query
	filed   map[dependency]termKey
}

// count adds delta to the counts of the terms of an object, which may be nil.
func (t *termTable) count(kind string, object *indexedObject, delta int) {
	if object == nil {
		return
	}
	if t.objects == nil {
		t.objects = map[termKey]int{}
	}
	for _, term := range object.terms {
		key := termKey{kind, object.GetNamespace(), term}
		if t.objects[key] += delta; t.objects[key] <= 0 {
			delete(t.objects, key)
		}
	}
}

// rarest returns the query's required term that has the fewest objects and queries. Queries count too, so that
// those which come before their objects do not all choose a term that they share.
func (t *termTable) rarest(kind, namespace string, query Query) string {
	load := func(term string) int {
		key := termKey{kind, namespace, term}
		return t.objects[key] + len(t.queries[key])
	}
	return slices.MinFunc(query.requiredTerms(), func(a, b string) int { return cmp.Compare(load(a), load(b)) })
}

func (t *termTable) add(dep dependency, query Query) {
	if _, known := t.filed[dep]; known {
		return
	}
	key := termKey{dep.kind, dep.namespace, nameTerm(dep.name)}
	if dep.name == "" {
		key.term = t.rarest(dep.kind, dep.namespace, query)
	}
	if t.filed == nil {
		t.filed, t.queries = map[dependency]termKey{}, map[termKey]map[dependency]Query{}
	}
	if t.queries[key] == nil {
		t.queries[key] = map[dependency]Query{}
	}
	t.filed[dep], t.queries[key][dep] = key, query
}

func (t *termTable) remove(dep dependency) {
	key, known := t.filed[dep]
	if !known {
		return
	}
	delete(t.filed, dep)
	if delete(t.queries[key], dep); len(t.queries[key]) == 0 {
		delete(t.queries, key)
	}
}

// affected returns the dependencies whose result differs between two versions of an object, of which one may be nil.
func (t *termTable) affected(kind string, old, current *indexedObject) []dependency {
	object := cmp.Or(current, old)
	terms := []string{nameTerm(object.GetName())}
	for _, version := range []*indexedObject{old, current} {
		if version != nil {
			terms = append(terms, version.terms...)
		}
	}
	slices.Sort(terms)
	var deps []dependency
	for _, term := range slices.Compact(terms) {
		for dep, query := range t.queries[termKey{kind, object.GetNamespace(), term}] {
			matched, matches := query.matches(old), query.matches(current)
			if matched != matches || matches && dep.view.differs(old.Object, current.Object) {
				deps = append(deps, dep)
			}
		}
	}
	return deps
}
