package manifestbundleset

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// cacheLag is how long the cache may lack a bundle that was written before the API server is asked for it.
const cacheLag = 15 * time.Second

// bundleView is all that a set reads of a bundle, whose spec changes only with its generation.
var bundleView = &inputs.View{Of: func(object client.Object) any {
	b := object.(*v1alpha1.ManifestBundle) //nolint:forcetypeassert // It is used for bundles only.
	return []any{b.Generation, b.Labels[v1alpha1.LabelSetRevision], b.Annotations[v1alpha1.AnnotationSetMember], reportOf(b)}
}}

// These reasons of a bundle say that it cannot get at its cluster, which is no fault of the revision.
var absenceReasons = []xpv2.ConditionReason{
	v1alpha1.ReasonClusterAsleep, v1alpha1.ReasonClusterUnreachable, v1alpha1.ReasonWaitingForCluster,
	v1alpha1.ReasonCredentialRefused, v1alpha1.ReasonInvalidKubeconfig, v1alpha1.ReasonInvalidReference,
}

// These failures of a bundle do not go away by a retry.
var finalReasons = []xpv2.ConditionReason{v1alpha1.ReasonFailed, v1alpha1.ReasonRenderFailed, v1alpha1.ReasonTooLarge, v1alpha1.ReasonDependencyCycle}

// clusterOf returns the cluster of a bundle, if that is one of a set's.
func clusterOf(set string, b *v1alpha1.ManifestBundle) (clusterref.ID, bool) {
	ref := b.Spec.ForProvider.Cluster.Ref
	if ref == nil {
		return clusterref.ID{}, false
	}
	id := clusterref.IDOf(*ref, b.Namespace)
	return id, b.Name == bundlespec.BundleName(set, id)
}

// isOwn accepts a bundle that has lost one of its two marks.
func (e *external) isOwn(b *v1alpha1.ManifestBundle) bool {
	_, named := clusterOf(e.set.Name, b)
	return named && (b.Labels[v1alpha1.LabelSet] == e.set.Name || e.isOwnMark(b.Annotations[ownership.AnnotationOwner]))
}

// bundlesOf returns a set's bundles as the cache has them.
func (e *external) bundlesOf(ctx context.Context, set string) (map[clusterref.ID]*v1alpha1.ManifestBundle, error) {
	query := inputs.Query{Labels: labels.SelectorFromValidatedSet(labels.Set{v1alpha1.LabelSet: set})}
	found, err := e.scope.Reader.Find(ctx, v1alpha1.ManifestBundleKind, query, bundleView)
	if err != nil {
		return nil, condition.ControlPlanef(err, "cannot list the bundles of %s", set)
	}
	bundles := make(map[clusterref.ID]*v1alpha1.ManifestBundle, len(found))
	for _, object := range found {
		b := object.(*v1alpha1.ManifestBundle) //nolint:forcetypeassert // That is the kind that was asked for.
		if id, named := clusterOf(set, b); named {
			bundles[id] = b
		}
	}
	return bundles, nil
}

type writtenBundle struct {
	bundle *v1alpha1.ManifestBundle
	at     time.Time
}

// readBundles returns a member for each of the set's bundles. It shows the set's own writes even if the cache
// does not yet, because a plan that missed one could start more clusters than it may.
func (e *external) readBundles(ctx context.Context) (map[clusterref.ID]*member, error) {
	bundles, err := e.bundlesOf(ctx, e.set.Name)
	if err != nil {
		return nil, err
	}
	for id, written := range e.state.written {
		if cached := bundles[id]; cached != nil && !remote.IsOlder(cached.ResourceVersion, written.bundle.ResourceVersion) {
			delete(e.state.written, id)
			continue
		}
		if time.Since(written.at) > cacheLag {
			written = writtenBundle{&v1alpha1.ManifestBundle{}, time.Now()}
			if err := e.scope.Reader.Live().Get(ctx, bundlespec.BundleName(e.set.Name, id), written.bundle); apierrors.IsNotFound(err) || err == nil && !e.isOwn(written.bundle) {
				delete(e.state.written, id)
				continue
			} else if err != nil {
				return nil, condition.ControlPlanef(err, "cannot read the bundle of %s", id)
			}
			e.state.written[id] = written
		}
		bundles[id] = written.bundle
		e.scope.RequeueWithin(cacheLag)
	}
	maps.DeleteFunc(e.state.verified, func(id clusterref.ID, _ verification) bool { return bundles[id] == nil })
	maps.DeleteFunc(e.state.released, func(id clusterref.ID, r release) bool {
		// A restore of etcd may have brought the owner back, so it is deleted again if the bundle stays.
		return bundles[id] == nil || bundles[id].UID != r.bundle || bundles[id].DeletionTimestamp == nil && time.Since(r.at) >= cacheLag
	})
	members := make(map[clusterref.ID]*member, len(bundles))
	for id, b := range bundles {
		if members[id], err = newMember(id, b); err != nil {
			return nil, err
		}
		if r, released := e.state.released[id]; released && b.DeletionTimestamp == nil {
			members[id].Bundle.State = rollout.Deleting
			e.scope.RequeueWithin(cacheLag - time.Since(r.at))
		}
	}
	return members, nil
}

func newMember(id clusterref.ID, b *v1alpha1.ManifestBundle) (*member, error) {
	m := &member{id: id, bundle: b}
	record, err := bundlespec.LoadMember(b)
	switch _, newer := versioned.IsNewer(err); {
	case newer:
		return nil, fmt.Errorf("%w; upgrade the provider", err)
	case err == nil && record != nil:
		m.record = *record
	default:
		m.record.Revision = b.Labels[v1alpha1.LabelSetRevision]
	}
	r := reportOf(b)
	m.Cluster = rollout.Cluster{
		ID: id.String(), Absent: r.absent, Held: r.held,
		Bundle: &rollout.Bundle{Assignment: m.record.Assignment, State: r.state, Message: r.message, Removed: m.record.Removed},
	}
	return m, nil
}

// A report is what a bundle's conditions say about its current generation.
type report struct {
	state                 rollout.State
	message, absent, held string
}

const unreportedMessage = "its bundle has not reported yet"

func reportOf(b *v1alpha1.ManifestBundle) report {
	ready, synced := b.GetCondition(xpv2.TypeReady), b.GetCondition(xpv2.TypeSynced)
	r := report{state: rollout.Applying, message: describe(ready)}
	if meta.IsPaused(b) {
		r.held = "its bundle " + b.Name + " has the annotation " + meta.AnnotationKeyReconciliationPaused
	}
	// The last word on the cluster stands until there is another, so an edit does not make an absent cluster look present.
	if slices.Contains(absenceReasons, ready.Reason) {
		r.absent = r.message
	}
	switch {
	case meta.WasDeleted(b):
		r.state, r.message = rollout.Deleting, cmp.Or(r.held, ready.Message, "its bundle is being deleted")
		if b.Annotations[inputs.AnnotationUnreachableSince] != "" {
			r.absent = r.message
		}
	case ready.ObservedGeneration != b.Generation, ready.Status == corev1.ConditionUnknown, ready.Reason == v1alpha1.ReasonConnecting, r.absent != "":
		r.state, r.message = rollout.Unreported, unreportedMessage
	case synced.Status == corev1.ConditionFalse && synced.Reason != xpv2.ReasonReconcilePaused:
		r.state, r.message = rollout.Failing, describe(synced)
		if slices.Contains(finalReasons, synced.Reason) {
			r.state = rollout.Failed
		}
	case ready.Status == corev1.ConditionTrue:
		r.state, r.message = rollout.Healthy, ""
	case ready.Reason == v1alpha1.ReasonUnhealthy:
		r.state = rollout.Unhealthy
	case ready.Reason == v1alpha1.ReasonDuplicateCluster:
		r.state = rollout.Duplicate
	}
	return r
}

func describe(c xpv2.Condition) string {
	if c.Message == "" {
		return string(c.Reason)
	}
	return string(c.Reason) + ": " + c.Message
}
