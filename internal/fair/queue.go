package fair

import "container/list"

// A Queue serves namespaces in turn, the clusters of a namespace in turn, and the items of a cluster in the
// order of their arrival. It holds an item once. The zero value is empty. It is not safe for concurrent use.
type Queue[T comparable] struct {
	namespaces ring[string, *ring[string, *ring[T, struct{}]]]
	flows      map[T]Flow
}

// Len returns the number of items.
func (q *Queue[T]) Len() int { return len(q.flows) }

// Flow returns the flow in which an item waits, or false if it is not in the queue.
func (q *Queue[T]) Flow(item T) (Flow, bool) {
	flow, waiting := q.flows[item]
	return flow, waiting
}

// Push adds an item. One that is already waiting in this flow keeps its place, and one in another flow is moved.
func (q *Queue[T]) Push(flow Flow, item T) {
	if current, waiting := q.flows[item]; waiting && current == flow {
		return
	}
	q.Remove(item)
	if q.flows == nil {
		q.flows = map[T]Flow{}
	}
	q.flows[item] = flow
	q.namespaces.ensure(flow.Namespace, &ring[string, *ring[T, struct{}]]{}).ensure(flow.Cluster, &ring[T, struct{}]{}).ensure(item, struct{}{})
}

// Peek returns the item whose turn it is among the flows that admit accepts. It passes over a whole namespace unless admitNamespace accepts it.
func (q *Queue[T]) Peek(admitNamespace func(string) bool, admit func(Flow) bool) (item T, found bool) {
	for namespace, clusters := range q.namespaces.all {
		if !admitNamespace(namespace) {
			continue
		}
		for cluster, items := range clusters.all {
			if admit(Flow{namespace, cluster}) {
				for item := range items.all {
					return item, true
				}
			}
		}
	}
	return item, false
}

// Take removes an item that is about to be served, and sends its namespace and its cluster to the back.
func (q *Queue[T]) Take(item T) {
	if flow, waiting := q.flows[item]; waiting {
		q.namespaces.moveToBack(flow.Namespace).moveToBack(flow.Cluster)
		q.Remove(item)
	}
}

// Remove removes an item that will not be served, so that its flow keeps its turn.
func (q *Queue[T]) Remove(item T) {
	flow, waiting := q.flows[item]
	if !waiting {
		return
	}
	delete(q.flows, item)
	clusters := q.namespaces.get(flow.Namespace)
	if clusters.get(flow.Cluster).remove(item) == 0 && clusters.remove(flow.Cluster) == 0 {
		q.namespaces.remove(flow.Namespace)
	}
}

// A ring is a map that keeps its entries in the order of their turns.
type ring[K comparable, V any] struct {
	order    list.List
	elements map[K]*list.Element
}

type entry[K comparable, V any] struct {
	key   K
	value V
}

func entryOf[K comparable, V any](element *list.Element) entry[K, V] {
	return element.Value.(entry[K, V]) //nolint:forcetypeassert // A ring holds nothing else.
}

func (r *ring[K, V]) get(key K) V { return entryOf[K, V](r.elements[key]).value }

// ensure returns the value of key, which it first adds at the back with the value initial if it is new.
func (r *ring[K, V]) ensure(key K, initial V) V {
	if r.elements == nil {
		r.elements = map[K]*list.Element{}
	}
	if r.elements[key] == nil {
		r.elements[key] = r.order.PushBack(entry[K, V]{key, initial})
	}
	return r.get(key)
}

func (r *ring[K, V]) moveToBack(key K) V {
	r.order.MoveToBack(r.elements[key])
	return r.get(key)
}

// remove returns the number of entries that are left.
func (r *ring[K, V]) remove(key K) int {
	r.order.Remove(r.elements[key])
	delete(r.elements, key)
	return len(r.elements)
}

func (r *ring[K, V]) all(yield func(K, V) bool) {
	for element := r.order.Front(); element != nil; element = element.Next() {
		if e := entryOf[K, V](element); !yield(e.key, e.value) {
			return
		}
	}
}
