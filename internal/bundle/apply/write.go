package apply

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// Create creates an object with the bundle's owner mark. If the object exists, it fails with ErrChanged and changes nothing.
func (k *Kind) Create(ctx context.Context, o Object) (*Live, error) {
	return k.create(ctx, o, nil)
}

func (k *Kind) create(ctx context.Context, o Object, replaced jsontree.Object) (*Live, error) {
	body, err := o.body(k.client.owner, true, replaced, mustNotExist)
	if err != nil {
		return nil, err
	}
	response, err := k.write(ctx, o.ID, k.minimalResponse(k.applyRequest(o.ID, body, true)))
	if err != nil {
		return nil, err
	}
	return k.cacheResponse(o.ID, response)
}

// Update applies o over live. own sets the owner mark; without it the bundle only shares the object.
func (k *Kind) Update(ctx context.Context, o Object, live *Live, own bool) (*Live, error) {
	owner := k.client.owner
	wasReleased := live.FieldsDigest(owner) == 0 && live.Released
	response, err := k.update(ctx, o, live, own)
	if err != nil {
		return nil, err
	}
	if wasReleased {
		response = k.dropPredecessors(ctx, o, response, func(name string) bool { return name == releasedManager })
	}
	return k.cacheResponse(o.ID, response)
}

func (k *Kind) update(ctx context.Context, o Object, live *Live, own bool) ([]byte, error) {
	var current jsontree.Object
	if len(o.Ignore) > 0 {
		var err error
		if current, live, err = k.readTree(ctx, live); err != nil {
			return nil, err
		}
	}
	body, err := o.body(k.client.owner, own, current, live.precondition())
	if err != nil {
		return nil, err
	}
	if !own && live.sharedWithOthers(k.client.owner) {
		if err := k.checkSharedFields(ctx, o, body); err != nil {
			return nil, err
		}
	}
	return k.write(ctx, o.ID, k.minimalResponse(k.applyRequest(o.ID, body, true)))
}

func (k *Kind) readTree(ctx context.Context, expected *Live) (jsontree.Object, *Live, error) {
	data, live, err := k.read(ctx, expected)
	if err != nil {
		return nil, nil, err
	}
	current, err := decodeObject(data)
	return current, live, err
}

// checkSharedFields fails if applying body would take a field from another bundle.
func (k *Kind) checkSharedFields(ctx context.Context, o Object, body []byte) error {
	_, err := k.write(ctx, o.ID, dryRun(k.minimalResponse(k.applyRequest(o.ID, body, false))))
	conflicts := fieldConflicts(err)
	if i := slices.IndexFunc(conflicts, func(c FieldConflict) bool { return isBundleManager(c.Manager) }); i >= 0 {
		return FieldConflictError{conflicts[i]}
	}
	if len(conflicts) > 0 {
		return nil
	}
	return err
}

// dropPredecessors makes the bundle the only manager of the fields that it shares with the selected managers, so that
// removing a field from the template removes it from the object. It is best effort, and returns the latest response.
func (k *Kind) dropPredecessors(ctx context.Context, o Object, applied []byte, selected func(name string) bool) []byte {
	metadata, err := decodeMetadata(applied)
	if err != nil {
		return applied
	}
	manager := k.client.owner.Manager
	if yielded, changed := managers(metadata.ManagedFields).removeSharedFields(manager, selected); changed {
		if response, err := k.patchMetadata(ctx, o.ID, manager, metadataPatch{Version: metadata.ResourceVersion, Managers: yielded}); err == nil {
			return response
		}
	}
	return applied
}

// TakeOver makes the bundle the owner of live and applies o. Fields that only bundles managed are removed if o lacks them.
// A keep annotation stays, and protects the object from the new owner too.
func (k *Kind) TakeOver(ctx context.Context, o Object, live *Live) (*Live, error) {
	if live.OwnerMark != "" || live.Released || live.sharedWithOthers(k.client.owner) {
		var err error
		if live, err = k.transferOwnership(ctx, live); err != nil {
			return nil, err
		}
	}
	response, err := k.update(ctx, o, live, true)
	if err != nil {
		return nil, err
	}
	return k.cacheResponse(o.ID, k.dropPredecessors(ctx, o, response, isPredecessor))
}

// transferOwnership sets the owner mark and takes over the other bundles' fields in one write, so the former owner sees both at once.
// It removes all bundle labels. The new owner may delete the object only once its own apply has succeeded and set its label.
func (k *Kind) transferOwnership(ctx context.Context, expected *Live) (*Live, error) {
	data, live, err := k.read(ctx, expected)
	if err != nil {
		return nil, err
	}
	metadata, err := decodeMetadata(data)
	if err != nil {
		return nil, err
	}
	owner := k.client.owner
	patch := metadataPatch{Version: live.Version, Labels: map[string]*string{}, Annotations: map[string]*string{ownership.AnnotationOwner: &owner.Mark}}
	unowned := fieldpath.NewSet(metadataField("annotations", render.AnnotationKeep))
	for _, key := range live.Labels {
		patch.Labels[key] = nil
		unowned.Insert(metadataField("labels", key))
	}
	if live.OwnerMark != "" {
		patch.Annotations[AnnotationTakenFrom] = new(strings.TrimPrefix(live.TakenFrom+","+live.OwnerMark, ","))
	}
	selected := func(name string) bool { return isBundleManager(name) || name == releasedManager }
	patch.Managers = managers(metadata.ManagedFields).transferFields(owner.Manager, selected, unowned).forPatch()
	response, err := k.patchMetadata(ctx, live.ID, owner.Manager, patch)
	if err != nil {
		return nil, err
	}
	return decodeLive(k.gvk(), response)
}

// Replace deletes live and creates o, after a dry run has shown that o is valid. Ignored fields keep their value.
// A StatefulSet whose claims would be deleted with it needs allowDataLoss.
func (k *Kind) Replace(ctx context.Context, o Object, expected *Live, allowDataLoss bool) (*Live, error) {
	current, live, err := k.readTree(ctx, expected)
	if err != nil {
		return nil, err
	}
	claims, _ := jsontree.Lookup(current, "spec", "persistentVolumeClaimRetentionPolicy", "whenDeleted")
	if kindOf(o.ID) == statefulSetKind && claims == "Delete" && !allowDataLoss {
		return nil, ErrDeletesClaims
	}
	body, err := o.body(k.client.owner, true, current, precondition{})
	if err != nil {
		return nil, err
	}
	// A create checks for an existing object last, so AlreadyExists means that the replacement is valid.
	_, err = remote.Do(ctx, dryRun(k.client.cluster.Request(http.MethodPost, k.GroupVersionResource, o.ID.Namespace)).
		SetHeader("Content-Type", runtime.ContentTypeJSON).Param("fieldValidation", metav1.FieldValidationStrict).Body(body))
	if err == nil {
		return nil, ErrChanged
	}
	if !apierrors.IsAlreadyExists(err) {
		return nil, errors.Wrap(err, "its replacement is refused")
	}
	if terminating, err := k.Delete(ctx, live); err != nil || terminating != nil {
		return terminating, err
	}
	return k.create(ctx, o, current)
}
