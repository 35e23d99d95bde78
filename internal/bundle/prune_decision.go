package bundle

import (
	"cmp"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// A pruneAction is what happens to an object that is in the inventory and not in the render.
type pruneAction int

const (
	// dropEntry only removes the inventory entry, because the object is gone or is not the bundle's.
	dropEntry pruneAction = iota
	// retainObject leaves the object on the cluster and in the inventory.
	retainObject
	// releaseObject leaves the object on the cluster, and removes the bundle's marks from it.
	releaseObject
	deleteObject
	// awaitDeletion waits for the finalizers of an object that is already deleted.
	awaitDeletion
)

const whyPruneDisabled = "prune is not enabled"

// A pruneCandidate is an object that is in the inventory and not in the render. One goroutine uses it at a time.
type pruneCandidate struct {
	id    inventory.ID
	entry inventory.Entry
	// kind and live are set by resolvePrunes. live is nil if the object does not exist.
	kind *Kind
	live *apply.Live
	// foreign is the data of other people in a Namespace or CRD.
	foreign []apply.Foreign

	action pruneAction
	// why says why the object is released or retained instead of deleted.
	why string
	// receiver is the bundle that a release hands the object to, if any.
	receiver *waitlistEntry
	problem  *problem
	// deleted and released say what this reconcile has done to the object.
	deleted, released bool
	// removalErr is set if problem is a failed request to remove the object.
	removalErr error
	// unconfirmed means that the bundle gave up its access before it saw the object go.
	unconfirmed bool
}

// pending reports whether the object keeps the prune from being finished.
func (c *pruneCandidate) pending() bool { return c.action != dropEntry && c.action != retainObject }

// due reports whether the object is to be deleted or released now.
func (c *pruneCandidate) due() bool {
	return c.problem == nil && (c.action == deleteObject || c.action == releaseObject)
}

// pruneRules decide what happens to each candidate. They send no request.
type pruneRules struct {
	spec           Spec
	owner          apply.Owner
	rendered       []*object
	deletingBundle bool
	messages       *messages
	waitlist       *Waitlist
	inventory      *StoredInventory
	// giver is this bundle as the waitlist knows it.
	giver *waitlistEntry
}

// decide sets a candidate's action from the live object. No object is deleted unless it says so.
func (r pruneRules) decide(c *pruneCandidate) {
	live := c.live
	if live == nil {
		c.action = dropEntry
		return
	}
	// The owner mark alone is no proof: it may have been copied, or set by a takeover whose apply failed.
	// The object must also have the UID that we saved as ours, or a bundle label. A copied label does not count, as its value is specific to one object.
	marked := live.OwnerMark == r.owner.Mark
	sameUID := c.entry.Owned && live.UIDDigest() == c.entry.UIDDigest
	fromHelm := live.HelmRelease != "" && r.inventory.wasTakenFromHelm(live, r.spec.Allow.readOnly())
	owned := marked && (sameUID || len(live.Labels) > 0) || fromHelm
	// A shared object has no owner, and has our fields or, if its managedFields were cleared, our label.
	shared := live.OwnerMark == "" && (live.FieldsDigest(r.owner) != 0 || live.Labelled(r.owner) && len(live.Managers) == 0)
	switch {
	case owned && live.Terminating:
		c.action = awaitDeletion
	case (marked || shared || fromHelm) && !live.Terminating:
		r.deleteOrRelease(c, owned, c.entry.Keep || live.Keep)
		r.handOver(c)
	default:
		c.action = dropEntry
	}
}

// handOver releases an object that the bundle would delete or retain, if another bundle wants it.
func (r pruneRules) handOver(c *pruneCandidate) {
	if c.receiver = nil; c.action == releaseObject {
		return
	}
	if c.receiver = r.receiverOf(c); c.receiver != nil {
		c.action, c.why = releaseObject, "it moves to "+ownership.Describe(c.receiver.owner.Mark)
	}
}

func (r pruneRules) receiverOf(c *pruneCandidate) *waitlistEntry {
	return r.waitlist.receiver(r.giver, c.id, cmp.Or(c.live.UIDDigest(), c.entry.UIDDigest), r.deletingBundle)
}

// predict sets a candidate's action from its inventory entry alone, for the plan of a prune that has not started.
func (r pruneRules) predict(c *pruneCandidate) {
	neverSeen := c.entry.UIDDigest == 0
	r.deleteOrRelease(c, c.entry.Owned || neverSeen, c.entry.Keep)
}

func (r pruneRules) deleteOrRelease(c *pruneCandidate, owned, keep bool) {
	switch {
	case !owned:
		c.action, c.why = releaseObject, "it was there before this bundle"
	case keep:
		c.action, c.why = releaseObject, "it is marked keep"
	case apply.IsSystemNamespace(c.id):
		c.action, c.why = releaseObject, "the cluster needs it"
	case c.entry.HookOf != "" && (apply.IsCascading(c.id) || apply.IsStorage(c.id) || apply.IsSecret(c.id)):
		c.action, c.why = releaseObject, "it is a hook that may hold data, which Helm leaves too"
	case r.deletingBundle:
		c.action, c.why = deleteObject, ""
	default:
		c.action, c.why = r.protect(c.id)
	}
}

// protect returns deleteObject, unless the spec disables pruning or the rendered objects still need this Namespace or CRD.
func (r pruneRules) protect(id inventory.ID) (action pruneAction, why string) {
	switch {
	case r.spec.Prune.Disabled:
		return retainObject, whyPruneDisabled
	case !apply.IsCascading(id):
		return deleteObject, ""
	case apply.IsNamespace(id) && r.spec.CreateNamespace && id.Name == r.spec.Namespace:
		return releaseObject, "createNamespace asks for it"
	}
	for _, o := range r.rendered {
		inNamespace := apply.IsNamespace(id) && o.ID.Namespace == id.Name
		definedByCRD := apply.IsCRD(id) && o.kind.GroupResource().String() == id.Name
		if inNamespace || definedByCRD {
			return retainObject, "it holds " + r.messages.name(o.ID) + ", which is still in the render"
		}
	}
	return deleteObject, ""
}

// enforcePermissions stops an action that the spec does not allow. A release is an update, as it removes marks.
func (r pruneRules) enforcePermissions(c *pruneCandidate) {
	switch {
	case c.problem != nil:
	case c.action == deleteObject && !r.spec.Allow.Delete:
		c.problem = r.spec.Allow.lacks("Delete")
	case c.action == releaseObject && !r.spec.Allow.Update && r.deletingBundle:
		c.action = dropEntry
	case c.action == releaseObject && !r.spec.Allow.Update:
		c.action = retainObject
	}
}

// compareRemovalOrder reverses the order of applying. Namespaces come after every wave, because deleting one deletes its contents.
func compareRemovalOrder(a, b *pruneCandidate) int {
	return cmp.Or(
		falseFirst(apply.IsNamespace(a.id), apply.IsNamespace(b.id)),
		cmp.Compare(b.entry.Wave, a.entry.Wave),
		cmp.Compare(apply.DeletionRank(a.id), apply.DeletionRank(b.id)),
		falseFirst(b.isAggregatingRole(), a.isAggregatingRole()),
	)
}

// isAggregatingRole selects the ClusterRoles that go before the others. Deleting one of
// their parts makes Kubernetes apply their rules again, which recreates a role that has just been deleted.
func (c *pruneCandidate) isAggregatingRole() bool { return c.live != nil && c.live.Aggregating }

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
