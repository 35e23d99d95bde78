package manifestbundleset

import (
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

const (
	parallelWrites = 8
	// writeTime ends a reconcile with very many writes early, so that it reports and sees failures in between.
	writeTime = 2 * time.Second
	// retryOfRefusal is how soon a bundle that the control plane has refused is written again.
	retryOfRefusal = 10 * time.Second
)

// A write brings one bundle to a desired state.
type write struct {
	member *member
	record bundlespec.Member
	stored *storedRevision
	spec   v1alpha1.ManifestBundleSpec
	// needed is false if only its owner is left to delete.
	needed bool

	// result is the bundle as the API server has it afterwards. It may be set together with err.
	result *v1alpha1.ManifestBundle
	err    error
}

// writeBundles carries a plan out, and repairs the bundles that are outdated. One that is refused fails its cluster alone.
func (e *external) writeBundles(ctx context.Context, f *fleet, plan rollout.Plan) error {
	var writes []*write
	removals, renamed := sets.New(plan.Remove...), sets.New(plan.Renamed...)
	for _, m := range f.members {
		m.renamed = renamed.Has(m.ID)
		w, err := e.writeFor(ctx, m, plan.Assign, removals.Has(m.ID))
		if err != nil {
			return err
		}
		if w != nil {
			writes = append(writes, w)
		} else if m.Refusal != nil {
			// The write that was refused is no longer needed.
			delete(e.state.refusals, m.id)
			e.scope.RequeueWithin(0)
		}
	}
	deadline := time.Now().Add(writeTime)
	skipped, _ := parallel.ForEach(writes, parallelWrites, func() bool { return time.Now().Before(deadline) }, func(w *write) error {
		w.err = e.send(ctx, w)
		return nil
	})
	if len(skipped) > 0 {
		e.scope.RequeueWithin(0)
	}
	var first error
	for _, w := range writes[:len(writes)-len(skipped)] {
		if err := e.noteResult(w); first == nil {
			first = err
		}
	}
	return first
}

// writeFor returns nil if a member needs no write.
func (e *external) writeFor(ctx context.Context, m *member, assignments map[string]rollout.Assignment, remove bool) (*write, error) {
	assignment, assigned := assignments[m.ID]
	if _, released := e.state.released[m.id]; released {
		remove = false
	}
	if !assigned && !m.outdated && !remove {
		return nil, nil //nolint:nilnil // See above.
	}
	if !assigned {
		assignment = m.record.Assignment
	}
	stored, err := e.openWithDependencies(ctx, assignment.Revision)
	if err != nil || assigned && stored == nil {
		// The snapshot has just gone. The set is woken for that, and plans again.
		return nil, err
	}
	w := &write{member: m, stored: stored, record: e.desiredRecord(m, assignment, stored)}
	if remove {
		w.record.Removed, w.record.KeepObjects = true, w.record.KeepObjects || m.mustKeepObjects()
	}
	w.needed = assigned || m.outdated || w.record.Encode() != m.record.Encode()
	w.spec, err = e.desiredSpec(ctx, m, w.record, stored)
	return w, err
}

// mustKeepObjects reports whether the cluster's resource is gone, and may be about to be restored; has a successor; is held;
// or is being deleted in a way that says to leave the cluster as it is.
func (m *member) mustKeepObjects() bool {
	if m.resource == nil {
		return !m.record.Removed
	}
	return m.renamed || bundlespec.IsHeld(m.resource) || meta.WasDeleted(m.resource) && bundlespec.LacksDeletePolicy(m.resource)
}

// send runs beside other calls of itself.
func (e *external) send(ctx context.Context, w *write) (err error) {
	current := w.member.bundle
	switch {
	case current == nil:
		return e.create(ctx, w)
	case w.needed:
		if err = e.patch(ctx, w); err != nil {
			return err
		}
		current = w.result
	}
	if w.record.Removed {
		return e.deleteBundle(ctx, current)
	}
	return nil
}

// noteResult keeps what a write has shown. It returns the error of one that says nothing about its cluster.
func (e *external) noteResult(w *write) error {
	m := w.member
	if w.result != nil {
		put(&e.state.written, m.id, writtenBundle{w.result, time.Now()})
	}
	switch {
	case w.err == nil:
		if delete(e.state.refusals, m.id); w.result != nil {
			// If admission changes the spec, it is not written again and again.
			put(&e.state.verified, m.id, e.verificationOf(w.result, w.record.Encode(), w.stored))
		}
		if w.record.Removed {
			put(&e.state.released, m.id, release{m.bundle.UID, time.Now()})
			e.scope.RequeueWithin(cacheLag)
		}
	case errors.Is(w.err, errChanged):
		e.scope.RequeueWithin(time.Second)
	case !w.record.Removed && isRefusal(w.err):
		refusal := &rollout.Refusal{Revision: w.record.Revision, Message: e.scope.Redactor().Text("cannot write its bundle: " + w.err.Error())}
		if put(&e.state.refusals, m.id, refusal); m.Refusal == nil || m.Refusal.Revision != refusal.Revision {
			e.scope.RequeueWithin(0)
		}
		e.scope.RequeueWithin(retryOfRefusal)
	default:
		return condition.ControlPlanef(w.err, "cannot write the bundle of %s", m.id)
	}
	return nil
}

func isRefusal(err error) bool {
	return errors.As(err, new(notOwnedError)) || apierrors.IsInvalid(err) || apierrors.IsForbidden(err) || apierrors.IsBadRequest(err) || apierrors.IsRequestEntityTooLargeError(err)
}
