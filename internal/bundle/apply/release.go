package apply

import (
	"context"
	"slices"
	"strings"

	"sigs.k8s.io/structured-merge-diff/v6/fieldpath"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// Release removes the bundle's marks from an object and leaves its content. keep adds the keep annotation.
func (k *Kind) Release(ctx context.Context, expected *Live, keep bool) error {
	ctx, end := answer.WithScope(ctx)
	defer end()
	patch, err := k.releasePatch(ctx, expected, releasedManager)
	if err != nil {
		return err
	}
	if keep && !expected.Keep {
		patch.Annotations[render.AnnotationKeep] = new("true")
	}
	_, err = k.patchMetadata(ctx, expected.ID, releasedManager, patch)
	return err
}

// HandOver gives an object the marks of another bundle, and makes that the manager of this bundle's fields.
// It is then as if that bundle had applied it, so its next apply removes what its render lacks.
func (k *Kind) HandOver(ctx context.Context, expected *Live, next Owner) error {
	ctx, end := answer.WithScope(ctx)
	defer end()
	patch, err := k.releasePatch(ctx, expected, next.Manager)
	if err != nil {
		return err
	}
	patch.Annotations[ownership.AnnotationOwner], patch.Labels[next.Label] = &next.Mark, new(labelValue(expected.ID))
	_, err = k.patchMetadata(ctx, expected.ID, next.Manager, patch)
	return err
}

// releasePatch returns the patch that removes the bundle's marks, and gives its other fields to a manager.
func (k *Kind) releasePatch(ctx context.Context, expected *Live, manager string) (metadataPatch, error) {
	data, live, err := k.read(ctx, expected)
	if err != nil {
		return metadataPatch{}, err
	}
	metadata, err := decodeMetadata(data)
	if err != nil {
		return metadataPatch{}, err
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
	patch.Managers = owned.transferFields(manager, func(name string) bool { return name == owner.Manager }, marks).forPatch()
	return patch, nil
}
