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

// Delete deletes an object if it is still exactly live. It returns what is left while finalizers hold it, or else nil.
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
	answer, err := k.send(ctx, live.ID, k.request(http.MethodDelete, live.ID).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(options))
	if errors.Is(err, errGone) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	var answered metav1.TypeMeta
	if json.Unmarshal(answer, &answered) == nil && answered.Kind == "Status" {
		return nil, nil
	}
	// Some kinds answer with the object whether it has gone or not.
	left, err := k.Get(ctx, live.ID)
	if err != nil || left == nil || left.UID != live.UID {
		return nil, err
	}
	return left, nil
}

// Release takes the bundle's marks off an object and leaves its fields. With keep it is annotated so.
func (k *Kind) Release(ctx context.Context, judged *Live, keep bool) error {
	data, live, err := k.read(ctx, judged)
	if err != nil {
		return err
	}
	metadata, err := decodeMetadata(data)
	if err != nil {
		return err
	}
	holder, held := k.view.holder, managers(metadata.ManagedFields)
	patch := metadataPatch{Version: live.Version, Labels: map[string]*string{}, Annotations: map[string]*string{}}
	marks := fieldpath.NewSet()
	for key := range metadata.Labels {
		if !strings.HasPrefix(key, labelPrefix) {
			continue
		}
		field := metadataField("labels", key)
		marks.Insert(field)
		if !slices.ContainsFunc(live.Managers, func(m Manager) bool { return m.Name != holder.Manager && held.applied(m.Name).Has(field) }) {
			patch.Labels[key] = nil
		}
	}
	if live.Owner == holder.Mark {
		patch.Annotations[ownership.AnnotationOwner], patch.Annotations[AnnotationTakenFrom] = nil, nil
	}
	if keep && !live.Keep {
		patch.Annotations[render.AnnotationKeep] = new("true")
	}
	patch.Managers = held.merge(releasedManager, func(name string) bool { return name == holder.Manager }, marks).stored()
	_, err = k.patchMetadata(ctx, live.ID, releasedManager, patch)
	return err
}
