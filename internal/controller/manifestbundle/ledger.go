package manifestbundle

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// annotationRecord holds the bundle's inventory.Record.
	annotationRecord = v1alpha1.Group + "/applied"

	maxInventoryBytes = 1 << 20
	// maxResourceBytes is what etcd takes by default, less room for the rest of the status.
	maxResourceBytes = 1400 << 10
)

// A ledger is the bundle's stored knowledge, as this pass changes it.
type ledger struct {
	inventory.Inventory

	record inventory.Record
}

// onRecord returns the cluster that was last written to. The record is saved first, so it knows best.
func (l ledger) onRecord() remote.Identity {
	return remote.Identity(cmp.Or(l.record.Cluster, l.Cluster))
}

// intact reports whether the inventory goes with the record.
func (l ledger) intact() bool {
	return l.Entries != nil && remote.Identity(l.Cluster).Same(l.onRecord())
}

func (l ledger) empty() bool {
	if l.intact() {
		return len(l.Entries) == 0
	}
	return len(l.record.Kinds) == 0
}

// readLedger takes what is damaged for lost. Entries is nil if the inventory is.
func (b *bundle) readLedger() error {
	record, err := inventory.ParseRecord(b.resource.GetAnnotations()[annotationRecord])
	if err := b.tolerate("the annotation "+annotationRecord, err); err != nil {
		return err
	}
	if stored := b.status.Inventory; stored != b.memory.encoded {
		var decoded inventory.Inventory
		if stored != "" {
			decoded, err = inventory.Decode(stored)
			if err := b.tolerate("the inventory", err); err != nil {
				return err
			}
		}
		b.memory.encoded, b.memory.inventory = stored, decoded
	}
	b.ledger = ledger{b.memory.inventory, record}
	b.ledger.Entries = maps.Clone(b.ledger.Entries)
	return nil
}

func (b *bundle) tolerate(what string, err error) error {
	if err != nil && !errors.Is(err, inventory.ErrNewerFormat) {
		b.scope.Warn("Damaged", "Cannot read "+what+", so it is made anew: "+err.Error())
		return nil
	}
	return errors.Wrapf(err, "cannot read %s", what)
}

// tieLedger makes the ledger that of the cluster that answers now.
func (b *bundle) tieLedger(ctx context.Context, now remote.Identity) error {
	l := &b.ledger
	was, intact := l.onRecord(), l.intact()
	switch {
	case was == remote.Identity{}:
		*l = ledger{Inventory: inventory.New(inventory.Cluster(now))}
	case was.Same(now):
		l.Cluster = inventory.Cluster{UID: cmp.Or(now.UID, was.UID), Address: now.Address}
		if !intact {
			return b.rebuild(ctx, nil)
		}
	case was.UID == "" || now.UID == "":
		// Only the address is known to differ, so the objects' own marks decide.
		if l.Cluster = inventory.Cluster(now); !intact {
			return b.rebuild(ctx, nil)
		}
		return b.rebuild(ctx, l.Entries)
	default:
		b.scope.Warn("ClusterReplaced", "Another cluster now answers for "+b.target+". It is filled afresh, and the former one is left as it is")
		*l = ledger{Inventory: inventory.New(inventory.Cluster(now))}
	}
	return nil
}

// rebuild finds the bundle's objects among the kinds on record. Former entries stay, without their
// claim to be applied, since a credential that may not list would not find them again.
func (b *bundle) rebuild(ctx context.Context, former map[inventory.ID]inventory.Entry) error {
	l := &b.ledger
	l.Entries = make(map[inventory.ID]inventory.Entry, len(former))
	for id, entry := range former {
		entry.Stamp, entry.Dirty = inventory.Stamp{Instance: entry.Instance}, false
		l.Entries[id] = entry
	}
	kinds := make([]*apply.Kind, len(l.record.Kinds))
	for i, kind := range l.record.Kinds {
		kinds[i] = b.view.Kind(ctx, schema.GroupVersionKind(kind), true)
	}
	var unlisted []string
	for i, kind := range kinds {
		if errors.Is(kind.Err, remote.ErrNotServed) {
			continue
		}
		if err := syncAll(ctx, kind, l.record.Namespaces); err != nil {
			return awaitRebuild(l.record.Kinds[i].Kind, err)
		}
		held, complete := kind.Held()
		for _, live := range held {
			l.Entries[live.ID] = inventory.Entry{
				Stamp: inventory.Stamp{Instance: live.Instance()}, Version: kind.Version, Wave: live.Wave, Keep: live.Keep, Owned: live.Owner == b.holder.Mark,
			}
		}
		if !complete {
			unlisted = append(unlisted, kind.Kind)
		}
	}
	if len(unlisted) > 0 && former == nil {
		b.scope.Warn("InventoryIncomplete", "The inventory was lost, and the credential may not list "+strings.Join(unlisted, ", ")+
			". Such objects are found again only if they are still in the render")
	}
	return nil
}

func syncAll(ctx context.Context, kind *apply.Kind, namespaces []string) error {
	if kind.Err != nil {
		return kind.Err
	}
	if !kind.Namespaced || len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		if err := kind.Sync(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}

func awaitRebuild(kind string, err error) error {
	const format = "cannot search for this bundle's objects of the kind %s: %w"
	if errors.Is(err, remote.ErrConnecting) {
		return condition.Pendingf(v1alpha1.ReasonConnecting, format, kind, err)
	}
	return condition.Waitf(v1alpha1.ReasonApplying, format, kind, err)
}

// stage puts the ledger in the resource, to be saved with it.
func (b *bundle) stage() {
	if b.scope.ObserveOnly() {
		return
	}
	l, m := &b.ledger, b.memory
	if m.inventory.Entries == nil || m.inventory.Cluster != l.Cluster || !maps.Equal(m.inventory.Entries, l.Entries) {
		m.encoded, m.inventory = l.Encode(), inventory.Inventory{Cluster: l.Cluster, Entries: maps.Clone(l.Entries)}
	}
	b.status.Inventory = m.encoded
	l.record.Cover(l.Inventory)
	b.scope.Annotate(annotationRecord, l.record.String())
}

// commit saves the ledger ahead of the writes that it announces. The record goes first, so that it always covers the inventory.
func (b *bundle) commit(ctx context.Context) error {
	before := b.status.Inventory
	b.stage()
	if err := b.bind(ctx); err != nil {
		b.status.Inventory = before
		return err
	}
	if b.status.Inventory == before {
		return nil
	}
	return b.scope.SaveStatus(ctx)
}

func (b *bundle) bind(ctx context.Context) error {
	return b.scope.Bind(ctx, ownership.Binding{Cluster: b.target})
}

// checkSize refuses an inventory that could come to be too large to save.
func (b *bundle) checkSize() error {
	const surelySmall = 500
	if len(b.ledger.Entries) <= surelySmall {
		return nil
	}
	rest, err := json.Marshal([]any{b.resource.ObjectMeta, b.resource.Spec})
	if err != nil {
		return errors.Wrap(err, "cannot measure the resource")
	}
	needed, room := len(b.ledger.Encode())+b.ledger.Growth(), min(maxInventoryBytes, maxResourceBytes-len(rest))
	if needed <= room {
		return nil
	}
	err = errors.Errorf("the inventory of %d objects needs %d KiB, and the status has room for %d; split the bundle, or move inline templates to a ConfigMap",
		len(b.ledger.Entries), needed>>10, max(room, 0)>>10)
	b.scope.NotReady(v1alpha1.ReasonTooLarge, err.Error())
	return condition.Failf(v1alpha1.ReasonTooLarge, "%w", err)
}
