package manifestbundleset

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const snapshotType corev1.SecretType = v1alpha1.Group + "/snapshot"

// A storedRevision is a snapshot whose first Secret exists.
type storedRevision struct {
	snapshot *bundlespec.Snapshot
	spec     bundlespec.Spec
	// complete means that its other Secrets exist too.
	complete bool
	// bundleDependencies holds, once it is set, the names in dependsOn that are those of bundles and not of sets.
	bundleDependencies []string
	// overrides has a function for each override that matches its clusters, once it is set.
	overrides []func(metav1.Object) bool
}

func (e *external) snapshotName(revision string) string { return e.set.Name + "-" + revision }

// ownerID labels the snapshots and Leases. It is not the ID of the set's mark, under which the reconciler would read every snapshot in search of old connection
// secrets. It leaves out the control plane and the namespace, so that a restore under other names finds the snapshots.
func (e *external) ownerID() string {
	return ownership.Mark{Kind: v1alpha1.ManifestBundleSetKind, Name: e.set.Name}.ID()
}

func (e *external) isOwnMark(stored string) bool {
	mark, _ := ownership.ParseMark(stored)
	return mark.Kind == v1alpha1.ManifestBundleSetKind && mark.Name == e.set.Name
}

// ownedMetadata returns the metadata of something that the set creates. It has no owner reference to the set, because
// a foreground deletion would then remove it whatever the set's policies say.
func (e *external) ownedMetadata(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace: e.set.Namespace, Name: name,
		Labels:      map[string]string{v1alpha1.LabelSet: e.set.Name},
		Annotations: map[string]string{ownership.AnnotationOwner: e.scope.Mark().String()},
	}
}

// openRevision returns nil if a revision has no snapshot.
func (e *external) openRevision(ctx context.Context, revision string) (*storedRevision, error) {
	if stored, opened := e.revisions[revision]; opened || revision == "" {
		return stored, nil
	}
	e.scope.Redactor().Allow(revision, e.snapshotName(revision))
	stored := &storedRevision{}
	var err error
	if stored.snapshot, err = bundlespec.OpenSnapshot(ctx, e.scope.Reader, e.snapshotName(revision)); err == nil {
		stored.spec, err = stored.snapshot.Spec()
	}
	if err == nil {
		stored.complete, err = e.hasAllParts(ctx, revision, stored.snapshot.Parts())
	}
	if errors.Is(err, bundlespec.ErrSnapshotLost) {
		stored, err = nil, nil
	}
	if err != nil {
		return nil, err
	}
	e.revisions[revision] = stored
	return stored, nil
}

// hasAllParts reads only the parts that the cache does not list.
func (e *external) hasAllParts(ctx context.Context, revision string, parts int) (bool, error) {
	listed, err := e.scope.Reader.SecretNamesOwnedBy(ctx, e.ownerID())
	for part := 1; part <= parts && err == nil; part++ {
		if name := bundlespec.PartName(e.snapshotName(revision), part); !slices.Contains(listed, name) {
			_, err = e.scope.Reader.SecretData(ctx, name)
		}
	}
	if errors.Is(err, inputs.ErrMissing) {
		return false, nil
	}
	return err == nil, err
}

// takeSnapshot writes the first Secret last, so that a crash leaves no snapshot that looks whole.
func (e *external) takeSnapshot(ctx context.Context, revision string, content bundlespec.Content, origins *origins) error {
	for i := range content.Downloads {
		if err := origins.addContent(ctx, &content.Downloads[i]); err != nil {
			return err
		}
	}
	parts, err := content.Encode()
	if err != nil {
		return err
	}
	if err := e.scope.Bind(ctx, ownership.Binding{}); err != nil {
		return err
	}
	for part, data := range slices.Backward(parts) {
		if err := e.createPart(ctx, bundlespec.PartName(e.snapshotName(revision), part), data); err != nil {
			return errors.Wrapf(err, "cannot take a snapshot of revision %s", revision)
		}
	}
	delete(e.revisions, revision)
	return nil
}

// createPart replaces a Secret of the set's own that holds anything else.
func (e *external) createPart(ctx context.Context, name string, data map[string][]byte) error {
	e.scope.Redactor().Allow(name)
	secret := &corev1.Secret{ObjectMeta: e.ownedMetadata(name), Type: snapshotType, Immutable: new(true), Data: data}
	secret.Labels[ownership.LabelOwnerID] = e.ownerID()
	err := e.scope.Writer().Create(ctx, secret.DeepCopy())
	if apierrors.IsAlreadyExists(err) {
		var existing corev1.Secret
		switch err = e.scope.Reader.Live().Get(ctx, name, &existing); {
		case err != nil, maps.EqualFunc(existing.Data, data, bytes.Equal):
		case !e.isOwnMark(existing.Annotations[ownership.AnnotationOwner]):
			return condition.Failf(v1alpha1.ReasonNotOwned, "Secret %s exists and is not the set's own; delete or rename it", name)
		default:
			if err = e.scope.Writer().Delete(ctx, &existing, client.Preconditions{UID: &existing.UID}); err == nil {
				err = e.scope.Writer().Create(ctx, secret)
			}
		}
	}
	if err != nil {
		return condition.ControlPlanef(err, "cannot create Secret %s", name)
	}
	return nil
}

// removeUnusedSnapshots deletes the set's Secrets that belong to none of the revisions in use.
func (e *external) removeUnusedSnapshots(ctx context.Context, inUse sets.Set[string]) error {
	names, err := e.scope.Reader.SecretNamesOwnedBy(ctx, e.ownerID())
	if names = e.snapshotsAmong(names, inUse); err != nil || len(names) == 0 {
		return err
	}
	confirmed, err := e.liveRevisions(ctx)
	if err != nil {
		return err
	}
	unused := e.snapshotsAmong(names, confirmed)
	if len(unused) < len(names) {
		e.scope.RequeueWithin(cacheLag)
	}
	return e.deleteSnapshotSecrets(ctx, unused)
}

// snapshotsAmong returns the names that are those of the set's snapshots, except those of some revisions.
func (e *external) snapshotsAmong(names []string, except sets.Set[string]) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		rest, named := strings.CutPrefix(name, e.snapshotName(""))
		revision, suffix, _ := strings.Cut(rest, "-")
		part, _ := strconv.Atoi(suffix)
		return !named || name != bundlespec.PartName(e.snapshotName(revision), part) || len(revision) != bundlespec.RevisionLength || except.Has(revision)
	})
}

func (e *external) deleteSnapshotSecrets(ctx context.Context, names []string) error {
	for _, name := range names {
		var secret corev1.Secret
		err := e.scope.Reader.Live().Get(ctx, name, &secret)
		if err == nil && secret.Type == snapshotType && e.isOwnMark(secret.Annotations[ownership.AnnotationOwner]) {
			err = e.scope.Writer().Delete(ctx, &secret, client.Preconditions{UID: &secret.UID})
		}
		if err != nil && !remote.IsMissing(err, name) {
			return condition.ControlPlanef(err, "cannot delete Secret %s, which holds a snapshot that nothing uses", name)
		}
	}
	return nil
}
