package reconciler

import (
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

// pendingChanges holds the resources whose spec or inputs have changed, until their kind has looked at the change. That
// spans every wait: for the rate limit, a running reconcile, a worker and a large resource's turn. The zero value is ready.
type pendingChanges struct {
	mu          sync.Mutex
	byNamespace map[string]map[string]pendingChange
}

// A pendingChange says which of a resource's reconciles will see a change: the next one, the running one, or both.
type pendingChange struct{ next, running bool }

// add records a change. The caller then queues the resource.
func (p *pendingChanges) add(name client.ObjectKey) {
	p.update(name, func(c *pendingChange) { c.next = true })
}

// recorder returns a predicate that records the events which those before it have accepted.
func (p *pendingChanges) recorder() predicate.Predicate {
	return predicate.NewPredicateFuncs(func(object client.Object) bool {
		p.add(client.ObjectKeyFromObject(object))
		return true
	})
}

// start gives the changes so far to a reconcile that is about to load the resource.
func (p *pendingChanges) start(name client.ObjectKey) {
	p.update(name, func(c *pendingChange) { *c = pendingChange{running: c.next} })
}

// finish drops the changes of the running reconcile.
func (p *pendingChanges) finish(name client.ObjectKey) {
	p.update(name, func(c *pendingChange) { c.running = false })
}

func (p *pendingChanges) update(name client.ObjectKey, edit func(*pendingChange)) {
	p.mu.Lock()
	defer p.mu.Unlock()
	changes := p.byNamespace[name.Namespace]
	change := changes[name.Name]
	if edit(&change); change == (pendingChange{}) {
		if delete(changes, name.Name); len(changes) == 0 {
			delete(p.byNamespace, name.Namespace)
		}
		return
	}
	if p.byNamespace == nil {
		p.byNamespace = map[string]map[string]pendingChange{}
	}
	if changes == nil {
		changes = map[string]pendingChange{}
		p.byNamespace[name.Namespace] = changes
	}
	changes[name.Name] = change
}

func (p *pendingChanges) isRunning(name client.ObjectKey) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.byNamespace[name.Namespace][name.Name].running
}

// others returns the other resources of a resource's namespace that have a change pending.
func (p *pendingChanges) others(name client.ObjectKey) (others []client.ObjectKey) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for other := range p.byNamespace[name.Namespace] {
		if other != name.Name {
			others = append(others, client.ObjectKey{Namespace: name.Namespace, Name: other})
		}
	}
	return others
}

// HasChange reports whether this reconcile is the first since the resource's spec or one of its inputs has changed.
func (s *Scope) HasChange() bool { return s.r.pending.isRunning(client.ObjectKeyFromObject(s.object)) }

// AcknowledgeChange takes that change out of PendingFlows, as the end of the reconcile would.
func (s *Scope) AcknowledgeChange() { s.r.pending.finish(client.ObjectKeyFromObject(s.object)) }

// PendingFlows returns the flows of the other resources of this kind and namespace whose change is
// not acknowledged yet. Resources that are being deleted are left out.
func (s *Scope) PendingFlows() (flows []fair.Flow) {
	for _, name := range s.r.pending.others(client.ObjectKeyFromObject(s.object)) {
		if entry, known := s.r.flows.lookUp(name); known && !entry.deleting {
			flows = append(flows, entry.flow)
		}
	}
	return flows
}
