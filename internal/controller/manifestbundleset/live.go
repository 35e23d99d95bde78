package manifestbundleset

// This file asks the API server before a step that cannot be undone. After a restore of etcd, the cache
// of each kind catches up at its own time, so one may lack what another's resources still need.

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// liveBundles returns the revision of each of the set's bundles, by its name.
func (e *external) liveBundles(ctx context.Context) (map[string]string, error) {
	revisions, kind := map[string]string{}, v1alpha1.SchemeGroupVersion.WithKind(v1alpha1.ManifestBundleKind)
	err := e.scope.Reader.Live().VisitMetadata(ctx, kind, client.MatchingLabels{v1alpha1.LabelSet: e.set.Name}, func(b *metav1.PartialObjectMetadata) {
		if !bundlespec.IsBundleOf(e.set.Name, b.Name) {
			return
		}
		revisions[b.Name] = b.Labels[v1alpha1.LabelSetRevision]
		if record, err := bundlespec.LoadMember(b); err == nil && record != nil {
			revisions[b.Name] = record.Revision
		}
	})
	if err != nil {
		return nil, condition.ControlPlanef(err, "cannot list the set's bundles")
	}
	return revisions, nil
}

// liveRevisions returns the revisions that the set's record and its bundles name.
func (e *external) liveRevisions(ctx context.Context) (sets.Set[string], error) {
	set := &metav1.PartialObjectMetadata{}
	set.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(v1alpha1.ManifestBundleSetKind))
	if err := e.scope.Reader.Live().Get(ctx, e.set.Name, set); err != nil {
		return nil, condition.ControlPlanef(err, "cannot read the set")
	}
	// A record that is missing or damaged names no revision.
	record, _ := recordFormat.Decode(set.Annotations[annotationRollout])
	revisions := sets.New(record.Revision, record.LastGood.Revision)
	bundles, err := e.liveBundles(ctx)
	for _, revision := range bundles {
		revisions.Insert(revision)
	}
	return revisions, err
}

// liveSnapshotSecrets returns the names of the Secrets that have the label of the set's snapshots.
func (e *external) liveSnapshotSecrets(ctx context.Context) (names []string, err error) {
	own := client.MatchingLabels{ownership.LabelOwnerID: e.ownerID()}
	err = e.scope.Reader.Live().VisitMetadata(ctx, corev1.SchemeGroupVersion.WithKind("Secret"), own, func(secret *metav1.PartialObjectMetadata) {
		names = append(names, secret.Name)
	})
	if err != nil {
		return nil, condition.ControlPlanef(err, "cannot list the set's snapshots")
	}
	return names, nil
}
