package inputs

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/selection"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// A View is the part of an object that a reader uses. A change to any other part triggers no reconcile.
// A nil View is the whole object. Views are told apart by their address, so make each only once.
type View struct {
	// Of returns the part, which is compared with reflect.DeepEqual.
	Of func(object client.Object) any
}

func (v *View) differs(old, current client.Object) bool {
	return v == nil || old.GetUID() != current.GetUID() || !reflect.DeepEqual(v.Of(old), v.Of(current))
}

// A Query selects objects of one kind in one namespace. The zero value selects them all.
type Query struct {
	// Labels may be nil. The index serves each requirement for one value, and the others filter what it finds.
	Labels labels.Selector
	// Terms must all be among those that the Store's Indexers give for an object.
	Terms []string
}

func labelQuery(label, value string) Query {
	return Query{Labels: labels.SelectorFromValidatedSet(labels.Set{label: value})}
}

func (q Query) requirements() labels.Requirements {
	if q.Labels == nil {
		return nil
	}
	requirements, _ := q.Labels.Requirements()
	return requirements
}

// key is the same only for queries that select the same objects. A selector's String is ambiguous, as its values are not validated.
func (q Query) key() string {
	key := fmt.Appendf(nil, "%q", q.Terms)
	for _, r := range q.requirements() {
		key = fmt.Appendf(key, " %q %s %q", r.Key(), r.Operator(), r.ValuesUnsorted())
	}
	return keyDigest(string(key))
}

// requiredTerms returns the terms that every match has. There is at least one.
func (q Query) requiredTerms() []string {
	terms := slices.Clone(q.Terms)
	for _, r := range q.requirements() {
		if values := r.ValuesUnsorted(); len(values) == 1 && (r.Operator() == selection.Equals || r.Operator() == selection.In) {
			terms = append(terms, labelTerm(r.Key(), values[0]))
		}
	}
	if len(terms) == 0 {
		return []string{anyTerm}
	}
	return terms
}

// matches reports whether the query selects an object, which may be nil.
func (q Query) matches(object *indexedObject) bool {
	return object != nil && (q.Labels == nil || q.Labels.Matches(labels.Set(object.GetLabels()))) &&
		!slices.ContainsFunc(q.Terms, func(term string) bool { return !slices.Contains(object.terms, term) })
}

// Find returns, in no order, the objects of one of the provider's kinds that a query selects in the reader's namespace.
// They are the cache's own, which the caller must not change. A reconcile is triggered when an object starts or
// stops matching, and when the view of a match changes.
func (r *Reader) Find(ctx context.Context, kind string, query Query, view *View) ([]client.Object, error) {
	return r.FindIn(ctx, kind, r.namespace, query, view)
}

// FindIn is Find for any namespace.
func (r *Reader) FindIn(ctx context.Context, kind, namespace string, query Query, view *View) ([]client.Object, error) {
	if err := r.trackQuery(dependency{kind: kind, namespace: namespace, query: query.key(), view: view}, query); err != nil {
		return nil, err
	}
	return r.store.find(ctx, kind, namespace, query)
}

// find takes time in proportion to the objects that have the query's rarest term.
func (s *Store) find(ctx context.Context, kind, namespace string, query Query) ([]client.Object, error) {
	s.mu.Lock()
	watched, term := s.active[kind], s.terms.rarest(kind, namespace, query)
	s.mu.Unlock()
	if watched == nil {
		return nil, nil
	}
	if !watched.informer.HasSynced() {
		// This call waits for the first list. A part of it could show one match where there are two.
		if _, err := s.cache.GetInformer(ctx, watched.example); err != nil {
			return nil, errors.Wrapf(err, "cannot list %ss", kind)
		}
	}
	candidates, err := watched.informer.GetIndexer().ByIndex(termIndexName, indexKey(namespace, term))
	var matches []client.Object
	for _, candidate := range candidates {
		if object := s.index(candidate); query.matches(object) {
			matches = append(matches, object.Object)
		}
	}
	return matches, errors.Wrapf(err, "cannot list %ss", kind)
}

func namesOf(objects []client.Object) []string {
	names := make([]string, len(objects))
	for i, object := range objects {
		names[i] = object.GetName()
	}
	return names
}
