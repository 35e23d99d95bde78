package offline

import (
	"context"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/controller/manifestbundle"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// readInputs gathers what a bundle renders: from the catalog, from the local sources and from its origins.
func (s session) readInputs(ctx context.Context, bundle *v1alpha1.ManifestBundle, r *renderedBundle) (source.Inputs, error) {
	blanked := s.Sources.blank(bundle)
	var lacksValues bool
	if s.PlaceholderSecrets {
		lacksValues = s.replaceMissingSecrets(ctx, blanked, r)
	}
	in, err := manifestbundle.ReadInputs(ctx, reader{s.catalog, bundle.Namespace, &r.secrets}, blanked)
	if err != nil {
		return in, err
	}
	in.Placeholders = lacksValues
	s.Sources.fill(&in, bundle)
	for i, entry := range blanked.Spec.ForProvider.Templates {
		if !bundlespec.IsRemote(entry) {
			continue
		}
		artifact, err := s.download(ctx, bundle.Namespace, entry, &r.secrets)
		if err != nil {
			return in, errors.Wrap(err, source.EntryName(i))
		}
		in.SetDownload(i, bundlespec.DownloadOf(artifact))
		r.notef("downloaded %s: %s", source.EntryName(i), strings.TrimSpace(artifact.Pin.Version+" "+artifact.Pin.Digest))
	}
	return in, nil
}

// download fetches an entry's origin, and adds its credential to secrets.
func (s session) download(ctx context.Context, namespace string, entry v1alpha1.TemplateSource, secrets *redact.Set) (*fetch.Artifact, error) {
	// Only the credential knows what is secret in its Secret. A user name such as admin is all over a chart.
	request, err := bundlespec.FetchRequest(ctx, reader{s.catalog, namespace, new(redact.Set)}, entry)
	if err != nil {
		return nil, err
	}
	secrets.Add(request.Credential.Secrets()...)
	artifact, err := fetch.Fetch(ctx, s.Fetch, request)
	if err != nil {
		var credential redact.Set
		credential.Add(request.Credential.Secrets()...)
		return nil, errors.New(credential.Text(err.Error()))
	}
	return artifact, nil
}
