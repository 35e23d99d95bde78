package apply

import (
	"context"
	"encoding/json"
	"net/http"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

// deletionManager is the field manager of the owner reference that SetOwner adds, so that it alone can be removed again.
const deletionManager = "provider-clusters-deletion"

// Delete deletes an object if its UID and resource version are still those of live.
// It returns the terminating object while finalizers hold it, and nil once it is gone.
func (k *Kind) Delete(ctx context.Context, live *Live) (*Live, error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	response, err := k.sendDelete(ctx, live, nil)
	if errors.Is(err, errGone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if live.Aggregating {
		k.deleteRemnant(ctx, live)
	}
	var responded metav1.TypeMeta
	if json.Unmarshal(response, &responded) == nil && responded.Kind == "Status" {
		return nil, nil
	}
	// For some kinds the response is the object, whether or not it still exists.
	remaining, err := k.Get(ctx, live.ID)
	if err != nil || remaining == nil || remaining.UID != live.UID {
		return nil, err
	}
	return remaining, nil
}

// CheckDelete dry-runs Delete.
func (k *Kind) CheckDelete(ctx context.Context, live *Live) error {
	_, err := k.sendDelete(ctx, live, []string{metav1.DryRunAll})
	if errors.Is(err, errGone) {
		return ErrChanged
	}
	return err
}

func (k *Kind) sendDelete(ctx context.Context, live *Live, dryRunStages []string) ([]byte, error) {
	options, err := json.Marshal(metav1.DeleteOptions{
		TypeMeta:      metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions: &metav1.Preconditions{UID: new(types.UID(live.UID)), ResourceVersion: &live.Version},
		// Some kinds, such as Job, would otherwise leave their pods behind.
		PropagationPolicy: new(metav1.DeletePropagationBackground),
		DryRun:            dryRunStages,
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the options")
	}
	request := k.request(http.MethodDelete, live.ID).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options)
	if len(dryRunStages) > 0 {
		// The server reads only the body, but audit logs and proxies go by the parameter.
		request = dryRun(request)
	}
	return k.send(ctx, live.ID, request)
}

// SetOwner makes an object the dependent of owner, whose kind must have the version v1. It reports
// whether the object has no other owner, so that the garbage collector deletes it with that one. A nil owner undoes this.
func (k *Kind) SetOwner(ctx context.Context, live, owner *Live) (soleOwner bool, err error) {
	ctx, end := answer.WithScope(ctx)
	defer end()
	object := metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: live.ID.Namespace, Name: live.ID.Name, UID: types.UID(live.UID)}}
	object.SetGroupVersionKind(k.gvk())
	if owner != nil {
		object.ResourceVersion = live.Version
		apiVersion := schema.GroupVersion{Group: owner.ID.Group, Version: "v1"}.String()
		object.OwnerReferences = []metav1.OwnerReference{{APIVersion: apiVersion, Kind: owner.ID.Kind, Name: owner.ID.Name, UID: types.UID(owner.UID)}}
	}
	body, err := json.Marshal(object)
	if err != nil {
		return false, errors.Wrap(err, "cannot encode the owner reference")
	}
	request := k.request(http.MethodPatch, live.ID).SetHeader("Content-Type", string(types.ApplyYAMLPatchType)).Param("fieldManager", deletionManager).Body(body)
	response, err := k.write(ctx, live.ID, k.minimalResponse(request))
	if err != nil {
		return false, err
	}
	metadata, err := decodeMetadata(response)
	return len(metadata.OwnerReferences) == 1, err
}
