package manifestbundle

import (
	"cmp"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// A fate is what becomes of an object that is in the inventory and no longer wanted.
type fate int

const (
	// forget: it has gone, or is not the bundle's.
	forget fate = iota
	// retain: it stays on the cluster and in the inventory.
	retain
	// release: it stays on the cluster without the bundle's marks.
	release
	remove
	// await: it has been deleted, and finalizers hold it.
	await
)

// A leftover is such an object. One goroutine has it at a time.
type leftover struct {
	id    inventory.ID
	entry inventory.Entry
	kind  *apply.Kind
	live  *apply.Live

	fate fate
	// why says why it is not deleted.
	why     string
	problem *problem
	// done is the fate that this pass has carried out.
	done fate
}

// findLeftovers lists, in the order of removal, what is in the inventory and not among the items.
// Their fates are forecasts until they have been inspected.
func (b *bundle) findLeftovers() {
	listed := 0
	for _, it := range b.items {
		if _, ok := b.ledger.Entries[it.ID]; ok {
			listed++
		}
	}
	if listed == len(b.ledger.Entries) {
		return
	}
	wanted := make(map[inventory.ID]bool, len(b.items))
	for _, it := range b.items {
		wanted[it.ID] = true
	}
	for id, entry := range b.ledger.Entries {
		if !wanted[id] {
			l := &leftover{id: id, entry: entry}
			l.choose(entry.Owned || entry.Instance == 0, entry.Keep)
			b.shelter(l)
			b.leftovers = append(b.leftovers, l)
		}
	}
	slices.SortFunc(b.leftovers, func(a, b *leftover) int { return cmp.Or(compareTurns(a, b), a.id.Compare(b.id)) })
}

// compareTurns reverses the order of applying. Namespaces come after every wave, as they take along what is still in them.
func compareTurns(a, b *leftover) int {
	lastly := func(l *leftover) int {
		if apply.IsNamespace(l.id) {
			return 1
		}
		return 0
	}
	return cmp.Or(cmp.Compare(lastly(a), lastly(b)), cmp.Compare(b.entry.Wave, a.entry.Wave), cmp.Compare(apply.RemovalRank(a.id), apply.RemovalRank(b.id)))
}

func (l *leftover) choose(owned, keep bool) {
	switch {
	case !owned:
		l.fate, l.why = release, "it was there before this bundle"
	case keep:
		l.fate, l.why = release, "it is marked keep"
	case apply.IsPermanent(l.id):
		l.fate, l.why = release, "the cluster needs it"
	default:
		l.fate, l.why = remove, ""
	}
}

// judge sets the fate from the live object.
func (l *leftover) judge(holder apply.Holder) {
	live := l.live
	if live == nil {
		l.fate = forget
		return
	}
	// The annotation alone may be a copy, or that of a take-over whose apply never went through.
	marked := live.Owner == holder.Mark
	owned := marked && (l.entry.Owned && live.Instance() == l.entry.Instance || len(live.Labels) > 0)
	shared := live.Owner == "" && (live.Fields(holder) != 0 || live.Labelled(holder) && len(live.Managers) == 0)
	switch {
	case owned && live.Terminating:
		l.fate = await
	case (marked || shared) && !live.Terminating:
		l.choose(owned, l.entry.Keep || live.Keep)
	default:
		l.fate = forget
	}
}

// shelter retains an object that the spec or the render still has a use for.
func (b *bundle) shelter(l *leftover) {
	if l.fate != remove || b.scope.Deleting() {
		return
	}
	if prune := b.spec.Prune; prune != nil && prune.Enabled != nil && !*prune.Enabled {
		l.fate, l.why = retain, whyDisabled
		return
	}
	if !apply.IsContainer(l.id) {
		return
	}
	if apply.IsNamespace(l.id) && b.spec.CreateNamespace && l.id.Name == b.spec.Namespace {
		l.fate, l.why = release, "createNamespace asks for it"
		return
	}
	for _, it := range b.items {
		if apply.IsNamespace(l.id) && it.ID.Namespace == l.id.Name || apply.IsCRD(l.id) && it.kind.GroupResource().String() == l.id.Name {
			l.fate, l.why = retain, "it holds "+b.name(it.ID)+", which is still in the render"
			return
		}
	}
}

const whyDisabled = "prune is not enabled"

// pending reports whether the prune or the deletion is not over while the object is as it is.
func (l *leftover) pending() bool { return l.fate != forget && l.fate != retain }
