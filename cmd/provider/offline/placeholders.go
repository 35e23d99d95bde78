package offline

import (
	"context"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// replaceMissingSecrets takes the required Secrets that the files lack out of a bundle, with a note on each.
// It reports whether one of them holds values, whose keys only the templates can tell.
func (s session) replaceMissingSecrets(ctx context.Context, bundle *v1alpha1.ManifestBundle, r *renderedBundle) (lacksValues bool) {
	isMissing := func(name string) bool {
		_, err := reader{s.catalog, bundle.Namespace, new(redact.Set)}.SecretData(ctx, name)
		return errors.Is(err, inputs.ErrMissing)
	}
	spec := &bundle.Spec.ForProvider
	for i, from := range spec.ValuesFrom {
		switch {
		case from.SecretRef == nil || from.Optional || !isMissing(from.SecretRef.Name):
		case from.TargetPath != "":
			spec.ValuesFrom[i] = v1alpha1.ValuesSource{Inline: new(render.Placeholder), TargetPath: from.TargetPath}
			r.notef("Secret %s is not in the files, so %s is a placeholder", from.SecretRef.Name, from.TargetPath)
		default:
			spec.ValuesFrom[i], lacksValues = v1alpha1.ValuesSource{Inline: new("")}, true
			r.notef("Secret %s is not in the files, so each value that a template needs and lacks is a placeholder", from.SecretRef.Name)
		}
	}
	for i, entry := range spec.Templates {
		if entry.SecretRef != nil && !entry.Optional && isMissing(entry.SecretRef.Name) {
			spec.Templates[i] = v1alpha1.TemplateSource{Inline: new("")}
			r.notef("Secret %s is not in the files, so the objects of %s are left out", entry.SecretRef.Name, source.EntryName(i))
		}
		if access := accessOf(entry); access != nil && access.SecretRef != nil && isMissing(access.SecretRef.Name) {
			r.notef("Secret %s is not in the files, so %s is downloaded without a credential", access.SecretRef.Name, source.EntryName(i))
			access.SecretRef = nil
		}
	}
	return lacksValues
}

func accessOf(entry v1alpha1.TemplateSource) *v1alpha1.OriginAccess {
	switch {
	case entry.HTTP != nil:
		return &entry.HTTP.OriginAccess
	case entry.OCI != nil:
		return &entry.OCI.OriginAccess
	case entry.Chart != nil:
		return &entry.Chart.OriginAccess
	}
	return nil
}
