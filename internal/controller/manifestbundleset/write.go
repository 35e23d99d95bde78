package manifestbundleset

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/parallel"
	"github.com/providerclusters/provider-clusters/internal/remote"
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
	removals := sets.New(plan.Remove...)
	for _, m := range f.members {
		w, err := e.writeFor(ctx, m, plan.Assign, removals.Has(m.ID))
		if err != nil {
			return err
		}
		if w != nil {
			writes = append(writes, w)
		} else if m.Refusal != nil && (m.Refusal.Revision != plan.Record.Revision || m.record.Revision == m.Refusal.Revision || plan.Phase == rollout.RolledBack) {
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
	w.needed = assigned || m.outdated || w.record.Encode() != m.record.Encode() || bundlespec.LeaseOf(m.bundle) == nil && !m.is(rollout.Deleting)
	w.spec, err = e.desiredSpec(ctx, m, w.record, stored)
	return w, err
}

// mustKeepObjects reports whether the cluster's resource is gone, and may be about to be restored, or is being deleted
// in a way that says to leave the cluster as it is.
func (m *member) mustKeepObjects() bool {
	if m.resource == nil {
		return !m.record.Removed
	}
	policies := sets.New(m.resource.GetManagementPolicies()...)
	return m.Deleted && (m.Held != "" || !policies.HasAny(xpv2.ManagementActionDelete, xpv2.ManagementActionAll))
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
		return e.deleteLease(ctx, current)
	}
	return nil
}

func (e *external) create(ctx context.Context, w *write) error {
	b := &v1alpha1.ManifestBundle{ObjectMeta: e.ownedMetadata(bundleName(e.set.Name, w.member.id)), Spec: *w.spec.DeepCopy()}
	maps.Copy(b.Labels, e.shardLabels(w.member))
	b.Labels[v1alpha1.LabelSetRevision], b.Annotations[v1alpha1.AnnotationSetMember] = w.record.Revision, w.record.Encode()
	owner, err := e.ensureLease(ctx, b.Name)
	if err != nil {
		return err
	}
	b.OwnerReferences = []metav1.OwnerReference{owner}
	if err = e.scope.Writer().Create(ctx, b); err == nil {
		w.result = b
	}
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing := &v1alpha1.ManifestBundle{}
	if err := e.scope.Reader.Live().Get(ctx, b.Name, existing); err != nil {
		return err
	}
	if !e.isOwn(existing) {
		return notOwnedError{v1alpha1.ManifestBundleKind, b.Name}
	}
	w.result = existing
	return errChanged
}

// errChanged means that a bundle is not as the plan took it to be.
var errChanged = errors.New("the bundle has changed")

type notOwnedError struct{ kind, name string }

func (e notOwnedError) Error() string {
	return e.kind + " " + e.name + " exists and is not the set's own; delete or rename it"
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// patch changes the spec and the set's marks in one write, and leaves other labels and annotations alone.
// Its precondition is the generation and not the resource version, which each write of the bundle's status changes.
func (e *external) patch(ctx context.Context, w *write) error {
	b := w.member.bundle
	ops := []operation{{"test", "/metadata/uid", b.UID}, {"test", "/metadata/generation", b.Generation}, {"add", "/spec", w.spec}}
	set := func(field, key string, value *string) {
		// A removal of what is not there would fail the patch.
		path := "/metadata/" + field + "/" + pointerEscaper.Replace(key)
		if ops = append(ops, operation{"add", path, cmp.Or(value, new(""))}); value == nil {
			ops = append(ops, operation{Op: "remove", Path: path})
		}
	}
	if len(b.Labels) == 0 {
		ops = append(ops, operation{"add", "/metadata/labels", map[string]string{v1alpha1.LabelSet: e.set.Name}})
	}
	if len(b.Annotations) == 0 {
		ops = append(ops, operation{"add", "/metadata/annotations", e.ownedMetadata(b.Name).Annotations})
	}
	if shard := e.shardLabels(w.member); w.record.Shard != w.member.record.Shard {
		for _, key := range e.shardKeys {
			if value, labelled := shard[key]; labelled {
				set("labels", key, &value)
			} else {
				set("labels", key, nil)
			}
		}
	}
	set("labels", v1alpha1.LabelSet, &e.set.Name)
	set("labels", v1alpha1.LabelSetRevision, &w.record.Revision)
	set("annotations", v1alpha1.AnnotationSetMember, new(w.record.Encode()))
	if w.record.Removed && bundlespec.LeaseOf(b) == nil && b.DeletionTimestamp == nil {
		// A restore has dropped its owner.
		owner, err := e.ensureLease(ctx, b.Name)
		if err != nil {
			return err
		}
		ops = append(ops, operation{"add", "/metadata/ownerReferences", []metav1.OwnerReference{owner}})
	}
	body, err := json.Marshal(ops)
	if err != nil {
		return errors.Wrap(err, "cannot encode a patch")
	}
	result := &v1alpha1.ManifestBundle{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name}}
	if err = e.scope.Writer().Patch(ctx, result, client.RawPatch(types.JSONPatchType, body)); err == nil {
		w.result = result
	}
	if remote.IsMissing(err, b.Name) || isFailedTest(err) {
		return errChanged
	}
	return err
}

// isFailedTest tells a failed precondition of a JSON patch from an invalid object, for which the server names the fields.
func isFailedTest(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details == nil || len(details.Causes) == 0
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
			put(&e.state.released, m.id, string(m.bundle.UID))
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
