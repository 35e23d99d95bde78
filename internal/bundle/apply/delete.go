package apply

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// Delete deletes an object if its UID and resource version are still those of live.
// It returns the terminating object while finalizers hold it, and nil once it is gone.
func (k *Kind) Delete(ctx context.Context, live *Live) (*Live, error) {
	options, err := json.Marshal(metav1.DeleteOptions{
		TypeMeta:      metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"},
		Preconditions: &metav1.Preconditions{UID: new(types.UID(live.UID)), ResourceVersion: &live.Version},
		// Some kinds, such as Job, would otherwise leave their pods behind.
		PropagationPolicy: new(metav1.DeletePropagationBackground),
	})
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode the options")
	}
	response, err := k.send(ctx, live.ID, k.request(http.MethodDelete, live.ID).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options))
	if errors.Is(err, errGone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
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

// Release removes the bundle's marks from an object and leaves its content. keep adds the keep annotation.
func (k *Kind) Release(ctx context.Context, expected *Live, keep bool) error {
	data, live, err := k.read(ctx, expected)
	if err != nil {
		return err
	}
	metadata, err := decodeMetadata(data)
	if err != nil {
		return err
	}
	owner, owned := k.client.owner, managers(metadata.ManagedFields)
	patch := metadataPatch{Version: live.Version, Labels: map[string]*string{}, Annotations: map[string]*string{}}
	marks := fieldpath.NewSet()
	for key := range metadata.Labels {
		if !strings.HasPrefix(key, labelPrefix) {
			continue
		}
		field := metadataField("labels", key)
		marks.Insert(field)
		if !slices.ContainsFunc(live.Managers, func(m Manager) bool { return m.Name != owner.Manager && owned.applied(m.Name).Has(field) }) {
			patch.Labels[key] = nil
		}
	}
	if live.OwnerMark == owner.Mark {
		patch.Annotations[ownership.AnnotationOwner], patch.Annotations[AnnotationTakenFrom] = nil, nil
	}
	if keep && !live.Keep {
		patch.Annotations[render.AnnotationKeep] = new("true")
	}
	patch.Managers = owned.transferFields(releasedManager, func(name string) bool { return name == owner.Manager }, marks).forPatch()
	_, err = k.patchMetadata(ctx, live.ID, releasedManager, patch)
	return err
}
