package bundle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A differ decides which write each rendered object needs. It only reads and dry-runs,
// and sends no request for an object whose cached state matches its fingerprint.
type differ struct {
	spec      Spec
	owner     apply.Owner
	kinds     KindResolver
	inventory *StoredInventory
	retries   *retryState
	conflicts *conflictTracker
	jobs      *map[string]*jobRun
	budget    *writeBudget
	messages  *messages
	recorder  Recorder
	now       func() time.Time
}

// resolve looks up the kind of each manifest, which settles whether its ID has a namespace.
func (d *differ) resolve(ctx context.Context, desired *Desired) ([]*object, error) {
	storage, objects := make([]object, desired.Objects), make([]*object, desired.Objects)
	seen := make(map[inventory.ID]*manifest, desired.Objects)
	for i, m := range desired.manifests {
		kind, id := d.kinds.Kind(ctx, m.gvk, false), m.id()
		if isConnectionFailure(kind.Err) && !errors.Is(kind.Err, context.DeadlineExceeded) {
			return nil, kind.Err
		}
		// While a kind cannot be resolved, the inventory remembers its scope.
		_, listedClusterScoped := d.inventory.Entries[m.clusterScopedID()]
		if kind.Err == nil && !kind.Namespaced || kind.Err != nil && listedClusterScoped {
			id = m.clusterScopedID()
		}
		if first := seen[id]; first != nil {
			return nil, Error{ReasonRenderFailed, errors.Errorf("%s is defined twice: in %s and in %s", d.messages.name(id), first.location(), m.location())}
		}
		seen[id] = m
		toApply := apply.Object{ID: id, ContentDigest: m.contentDigest, Keep: m.Keep, Ignore: d.spec.ignoredPaths(id)}
		storage[i] = object{Object: toApply, manifest: m, content: &desired.content, digest: toApply.Digest(), kind: kind}
		objects[i] = &storage[i]
	}
	return objects, nil
}

// diff sets each object's action and problem: from the watch cache where that is enough, and else from the server.
func (d *differ) diff(ctx context.Context, objects []*object) {
	for _, o := range objects {
		o.entry, o.listed = d.inventory.Entries[o.ID]
		o.Applied = o.renderWasApplied()
	}
	d.attachJobRuns(objects)
	var undecided []*object
	for _, o := range objects {
		if !d.diffFromCache(ctx, o) {
			undecided = append(undecided, o)
		}
	}
	for _, o := range forEachObject(ctx, undecided, d.budget.mayDiff, func(o *object) { d.diffFromServer(ctx, o) }) {
		if o.action, o.problem = o.likelyAction(), waiting("waiting for the cluster to answer"); o.Applied && d.budget.diffsLeft {
			o.problem = newProblem(ReasonConnecting, "waiting to be compared with its render")
		}
	}
	d.retries.recordDryRuns(objects)
	for _, o := range objects {
		if delay, conflicting := d.conflicts.throttle(o, d.now(), func() string { return d.describeDrift(ctx, o) }); conflicting {
			d.recorder.RequeueWithin(delay)
		}
		if o.problem == nil {
			o.problem = o.missingPermission(d.spec.Allow)
		}
		if o.job != nil && o.job.inBackoff {
			d.recorder.RequeueWithin(o.job.rerunAt.Sub(d.now()))
		}
	}
	checkHealth(ctx, objects, d.recorder)
}

// attachJobRuns gives each Job with a TTL its jobRun, and forgets those of other renders.
func (d *differ) attachJobRuns(objects []*object) {
	completed, runs := sets.New(d.inventory.record.CompletedJobs...), map[string]*jobRun{}
	for _, o := range objects {
		if !o.manifest.jobWithTTL {
			continue
		}
		key := o.jobKey()
		if o.job = (*d.jobs)[key]; o.job == nil {
			o.job = startJobRun(o, key, completed.Has(key))
		}
		runs[key] = o.job
	}
	*d.jobs = runs
}

// diffFromCache decides without a request, and reports whether it could.
func (d *differ) diffFromCache(ctx context.Context, o *object) bool {
	err := o.kind.sync(ctx, o.ID.Namespace)
	if errors.Is(err, remote.ErrNotServed) {
		o.action, o.problem = create, waiting("waiting for the cluster to serve the kind %s in %s", o.ID.Kind, o.manifest.gvk.GroupVersion())
		return true
	}
	if err != nil {
		o.action, o.problem = o.likelyAction(), d.messages.requestProblem(o.ID, err, applyReasons)
		return true
	}
	var watched bool
	o.live, watched = o.kind.Reader.Cached(o.ID)
	last, failedBefore := d.retries.failures[o.ID]
	if failedBefore && last.key == failureKeyOf(o, d.owner) && d.retries.inBackoff(last, d.now()) {
		o.action, o.problem = last.action, last.problem
		return true
	}
	// The cache holds only labelled objects, so a miss proves nothing. A new object is created without a read
	// all the same: the create fails harmlessly if the object exists.
	neverApplied := o.entry.RenderDigest == 0 && o.entry.UIDDigest == 0
	createWithoutRead := neverApplied && (!failedBefore || last.absent) && d.spec.Allow.Create && !d.inventory.record.MetSibling
	if o.live != nil || o.job != nil && o.job.uidDigest == 0 {
		o.job.observe(o.live, o.kind.Reader, d.now())
	}
	if o.live == nil && (!watched || !createWithoutRead && !o.job.mayBeAbsent()) {
		return false
	}
	o.decide(d.owner, d.spec.policyFor(o.live))
	return !d.needsDryRun(o)
}

// diffFromServer decides by reading the object, and by a dry run if that may show that it needs no write.
func (d *differ) diffFromServer(ctx context.Context, o *object) {
	o.requested = true
	defer o.unload()
	var err error
	if o.live == nil {
		err = d.read(ctx, o)
	}
	for attempt := 1; err == nil && d.needsDryRun(o); attempt++ {
		if err = d.dryRun(ctx, o); !errors.Is(err, apply.ErrChanged) || attempt == maxAttempts {
			break
		}
		err = d.read(ctx, o)
	}
	if errors.Is(err, errContentDropped) {
		// A mere verification must not make a bundle that is Ready flap.
		if o.requested, o.missedContent, o.problem = false, true, waiting("%v", err); o.Applied || !d.spec.Allow.Update {
			o.problem.reason = ReasonConnecting
		}
	} else if err != nil {
		d.budget.noteError(err)
		o.problem = d.messages.applyProblem(o, err)
	}
}

// rediff decides again for an object that changed on the cluster just before it was written.
func (d *differ) rediff(ctx context.Context, o *object) error {
	if err := d.read(ctx, o); err != nil || !d.needsDryRun(o) {
		return err
	}
	return d.dryRun(ctx, o)
}

func (d *differ) read(ctx context.Context, o *object) error {
	live, err := o.kind.Reader.Get(ctx, o.ID)
	if err != nil {
		o.action = o.likelyAction()
		return err
	}
	if cached, _ := o.kind.Reader.Cached(o.ID); o.job != nil && live == nil && cached != nil && !o.job.completed() && !o.kind.Reader.Polled(o.ID.Namespace) {
		o.action, o.problem = update, waiting("waiting to learn how the Job ended")
		return nil
	}
	o.live = live
	o.job.observe(live, o.kind.Reader, d.now())
	o.decide(d.owner, d.spec.policyFor(o.live))
	return nil
}

// needsDryRun reports whether a dry run could save a write, or is needed to preview a write that is not allowed.
func (d *differ) needsDryRun(o *object) bool {
	return o.problem == nil && o.live != nil && o.action != inSync && (o.maybeInSync || !d.spec.Allow.Update)
}

// dryRun finds the fields that the object's update would change, and makes it inSync if there are none.
func (d *differ) dryRun(ctx context.Context, o *object) error {
	result, cached := d.retries.dryRuns[o.ID]
	cached = cached && result.fingerprint == o.fingerprint(d.owner)
	if cached && result.refusal != nil && o.dropped() {
		o.dryRun, o.problem = &result, result.refusal
		return nil
	}
	if !cached || result.refusal != nil {
		if err := o.load(); err != nil {
			return err
		}
		difference, err := o.kind.Reader.Compare(ctx, o.Object, o.live, o.own)
		switch {
		case err == nil:
		case errors.Is(err, apply.ErrChanged), remote.IsUnreachable(err), remote.IsRefused(err):
			return err
		case d.spec.Allow.Update:
			// The real write will fail in the same way, and the applier handles that.
			return nil
		default:
			o.problem = d.spec.Allow.lacks("Update")
			o.problem.message += ", and the cluster would refuse it: " + d.messages.applyProblem(o, err).message
			o.dryRun = &dryRunResult{fingerprint: o.fingerprint(d.owner), refusal: o.problem}
			return nil
		}
		// A plan shows only the first paths, and the result is held for as long as the object stays as it is.
		difference.Paths = slices.Clone(difference.Paths[:min(len(difference.Paths), maxPathsPerChange)])
		result = dryRunResult{Difference: difference, fingerprint: o.fingerprint(d.owner)}
	}
	o.dryRun, o.changedPaths = &result, result.Paths
	// Equal values still get an apply, where that is allowed, if it makes the bundle the manager of more fields.
	missingFields := result.MissingFields && (!o.Applied || o.entry.FieldsDigest != o.live.FieldsDigest(d.owner))
	if len(result.Paths) == 0 && o.action != takeOver && (!missingFields || !d.spec.Allow.Update) {
		o.action, o.unverified = inSync, missingFields
	}
	return nil
}

// describeDrift names the conflicting field manager and its field, as far as dry runs can find them.
func (d *differ) describeDrift(ctx context.Context, o *object) string {
	if o.live == nil {
		return "something keeps deleting it"
	}
	defer o.unload()
	if o.load() != nil {
		return "something keeps changing it"
	}
	if conflicts := o.kind.Reader.Conflicts(ctx, o.Object, o.live, o.own); len(conflicts) > 0 {
		return fmt.Sprintf("the field manager %q keeps changing %s", conflicts[0].Manager, conflicts[0].Field)
	}
	if difference, err := o.kind.Reader.Compare(ctx, o.Object, o.live, o.own); err == nil && len(difference.Paths) > 0 {
		return "something keeps removing " + difference.Paths[0]
	}
	return "something keeps changing it"
}
