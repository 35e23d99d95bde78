package bundle

import (
	"cmp"
	"context"
	"time"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// A decoded inventory of more than maxUnsharedEntries is held within the limits of Renders between reconciles.
const (
	maxUnsharedEntries = 200
	bytesPerEntry      = 256
)

// A Cache saves one bundle work from one reconcile to the next. The zero value is ready, and losing it does no harm.
// A reconcile calls Attach, Render, then Open if it needs the objects, and EndReconcile in any case.
type Cache struct {
	rendering rendering
	// opened is the result of Open. Like applied it is set only during a reconcile, so that it can be dropped between them.
	opened *Desired
	// applied is the last render whose objects were all applied, unless the writes of another have begun.
	applied *Desired

	// inventory is the decoded form of encodedInventory.
	inventory        inventory.Inventory
	encodedInventory string
	// sharedInventory, unless it is nil, holds inventory in its place.
	sharedInventory *lruEntry
	// unsavedDigests means that inventory has newer content digests than encodedInventory.
	unsavedDigests bool
	digestsSavedAt time.Time

	retries   retryState
	conflicts conflictTracker
	// waitlist is the one that the bundle is on, if any.
	waitlist   *Waitlist
	inbox      inbox
	handedOver unsavedHandOvers
	jobs       map[string]*jobRun
	// notices are those that were last recorded as events.
	notices []render.Notice
	orphans orphanState
	prune   pruneState
	// settling is the latest input, and since when it has been that.
	settling settlingInput
	// backlogWait is set while the backlog holds up a removal.
	backlogWait backlogWait
	// lastSync is when the last Sync or Delete ended. outage means that the cluster has been unreachable since.
	lastSync time.Time
	outage   bool
	// verifyAll means that no fingerprint is to be trusted in the next diff.
	verifyAll bool
}

// VerifyAll makes the next Diff compare every object with its render on the server, and search for orphans.
func (c *Cache) VerifyAll() { c.verifyAll = true }

// Close takes the bundle off the Waitlist and frees its share of Renders. Call it when the bundle is gone or is no longer reconciled.
func (c *Cache) Close() {
	c.waitlist.leave(c)
	c.rendering.close()
	c.sharedInventory.drop()
}

// NoteOutage says that the cluster cannot be reached. It may come back restored from a backup.
func (c *Cache) NoteOutage() { c.outage = true }

// Render returns the summary of an input's render. It renders only if the input has changed since the last success.
// After ErrQueued, wake is called from another goroutine when the bundle can go on. It must not block.
func (c *Cache) Render(ctx context.Context, in render.Input, wake func()) (Summary, error) {
	r, digest := &c.rendering, in.Digest()
	r.wake, r.currentInput = wake, digest
	if digest == r.openedInput {
		r.setBacklogged(false)
	}
	if !r.isLatest(digest) {
		r.working.release()
		r.working = nil
		if _, err := r.render(ctx, in, digest, false); err != nil {
			c.settling = settlingInput{}
			return Summary{}, err
		}
	}
	return r.latest.Summary, nil
}

// Revision is Attach and Render for a caller that needs no objects, so it holds none.
func (c *Cache) Revision(ctx context.Context, renders *Renders, in render.Input, wake func()) (string, error) {
	c.Attach(ctx, renders)
	summary, err := c.Render(ctx, in, wake)
	c.rendering.openedInput = c.rendering.currentInput
	c.rendering.latest.drop()
	c.rendering.secrets.entry.drop()
	return summary.Revision, err
}

// Open returns the objects of the input that Render has just succeeded with. It renders again if what the Engine
// needs has been dropped. It returns ErrQueued while it waits for that, or for the memory that a large bundle needs.
func (c *Cache) Open(ctx context.Context, in render.Input) (*Desired, error) {
	r := &c.rendering
	desired, err := r.open(ctx, in)
	if err != nil {
		return nil, err
	}
	c.opened, c.applied, r.openedInput = desired, desired, r.currentInput
	if r.applied != r.latest {
		// An earlier render cannot be made again. Without all of it, the bundle does as it does after a restart.
		if c.applied = r.applied.desired(); c.applied != nil && !c.applied.complete() {
			c.applied = nil
		}
	}
	return desired, nil
}

// OpenHeld is Open for a reconcile that has no input, as when a source is down. It returns the render that was last
// applied, or else the latest. It returns nil unless one is held in full. Its objects may only be repaired.
func (c *Cache) OpenHeld(redactor *redact.Set) *Desired {
	r := &c.rendering
	held := cmp.Or(r.applied, r.latest).desired()
	if held == nil || !held.complete() || !r.reserve(false) {
		return nil
	}
	redactor.Add(held.secrets...)
	return held
}

// EndReconcile gives back the memory that the reconcile has reserved, and lets all that is large be dropped.
func (c *Cache) EndReconcile() {
	r := &c.rendering
	switch {
	case c.opened == nil:
	case c.applied == c.opened:
		r.setApplied(r.latest)
	case c.applied == nil:
		r.setApplied(nil)
	}
	c.opened, c.applied = nil, nil
	r.endReconcile()
	if entries := len(c.inventory.Entries); entries > maxUnsharedEntries && !c.unsavedDigests && r.renders != nil {
		c.sharedInventory, c.inventory = r.renders.contents.add(r.flow.Namespace, c.inventory, entries*bytesPerEntry), inventory.Inventory{}
	}
}

// reclaimInventory takes the decoded inventory back from Renders. It returns false if that has dropped it.
func (c *Cache) reclaimInventory() (held bool) {
	if c.sharedInventory == nil {
		return true
	}
	c.inventory, held = valueOf[inventory.Inventory](c.sharedInventory)
	c.sharedInventory.drop()
	c.sharedInventory = nil
	return held
}

// AddSecrets gives redactor the secret values of the latest render and of those before it.
// Of a render with very many it has only the shortest until Open has succeeded.
func (c *Cache) AddSecrets(redactor *redact.Set) {
	for _, values := range c.rendering.secrets.renders() {
		redactor.Add(values...)
	}
	if c.opened != nil {
		redactor.Add(c.opened.secrets...)
	}
}
