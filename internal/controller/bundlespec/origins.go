// Package bundlespec holds what the controllers of bundles and of sets both need: the origins that a spec names,
// and the stored formats through which a set hands a revision to its bundles.
package bundlespec

import (
	"context"
	"fmt"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// FetchCache returns the downloads of the process, which both controllers share. Call it only from a Setup.
func FetchCache(ctx context.Context, env *reconciler.Environment) *fetch.Cache {
	return reconciler.Shared(env, func() *fetch.Cache {
		return fetch.NewCache(ctx, fetch.Options{Dir: env.Options.DownloadDir, AllowLinkLocal: env.Options.AllowLinkLocalSources})
	})
}

// CredentialOf returns the Secret with which an entry of templates is downloaded, or nil.
func CredentialOf(t v1alpha1.TemplateSource) *v1alpha1.SecretName {
	_, access, _ := originOf(t)
	return access.SecretRef
}

func originOf(t v1alpha1.TemplateSource) (origin fetch.Origin, access v1alpha1.OriginAccess, remote bool) {
	switch {
	case t.HTTP != nil:
		origin, access = fetch.Origin{Kind: fetch.HTTP, Address: t.HTTP.URL, SHA256: t.HTTP.SHA256}, t.HTTP.OriginAccess
	case t.OCI != nil:
		origin, access = fetch.Origin{Kind: fetch.OCI, Address: t.OCI.Reference}, t.OCI.OriginAccess
	case t.Chart != nil:
		origin, access = fetch.Origin{Kind: fetch.Chart, Address: t.Chart.Repository, Name: t.Chart.Name, Version: t.Chart.Version}, t.Chart.OriginAccess
	}
	origin.Insecure = access.Insecure
	return origin, access, origin.Kind != ""
}

// IsRemote reports whether an entry of templates is downloaded.
func IsRemote(t v1alpha1.TemplateSource) bool {
	_, _, remote := originOf(t)
	return remote
}

// FetchRequest returns the request for a remote entry of templates, without a pin.
func FetchRequest(ctx context.Context, r inputs.DataReader, t v1alpha1.TemplateSource) (fetch.Request, error) {
	origin, access, _ := originOf(t)
	request := fetch.Request{Origin: origin}
	if t.Refresh != nil {
		request.Refresh = t.Refresh.Duration
	}
	if access.SecretRef == nil {
		return request, nil
	}
	data, err := r.SecretData(ctx, access.SecretRef.Name)
	if err != nil {
		return request, err
	}
	if request.Credential, err = fetch.ParseCredential(data); err != nil {
		return request, condition.Failf(v1alpha1.ReasonFetchFailed, "cannot use Secret %s: %w", access.SecretRef.Name, err)
	}
	return request, nil
}

// DownloadOf returns an artifact as a render takes it.
func DownloadOf(artifact *fetch.Artifact) render.Download {
	return render.Download{Digest: artifact.ContentDigest, Size: artifact.Size, Read: artifact.Read}
}

// Fetch returns the content of an entry of templates, or an error that wraps fetch.ErrPending. It warns of a refresh that fails.
func Fetch(scope *reconciler.Scope, session *fetch.Session, entry int, request fetch.Request) (*fetch.Artifact, error) {
	result, err := session.Get(request)
	if errors.Is(err, fetch.ErrPending) {
		return nil, condition.Pendingf(v1alpha1.ReasonFetching, "%w from %s", err, request.Origin)
	}
	if err != nil {
		return nil, condition.Failf(v1alpha1.ReasonFetchFailed, "%w", err)
	}
	if result.RefreshErr != nil {
		scope.Warn("RefreshFailed", fmt.Sprintf("%s stays as it is: %v", source.EntryName(entry), result.RefreshErr))
	}
	return result.Artifact, nil
}
