package manifestbundle

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// downloads is the state that a bundle with origins keeps between reconciles.
type downloads struct {
	session *fetch.Session
	// complete are the requests of the last reconcile that got all its content. They stay held while an edit cannot be fetched.
	complete []fetch.Request
}

// Close frees the bundle's downloads.
func (d *downloads) Close() {
	if d.session != nil {
		d.session.Close()
	}
	*d = downloads{}
}

// An unavailableError says why a render cannot be made for now, through no fault of its input. What was applied is still repaired.
type unavailableError struct{ error }

func (e unavailableError) Unwrap() error { return e.error }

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

// pinKey identifies an origin, apart from how it is reached. Bundles store it, so it must not change.
// An entry that follows an origin has another key than one that stays with it.
func pinKey(o fetch.Origin, follows bool) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %t", o.Kind, o.Address, o.SHA256, o.Name, o.Version, follows))
	return fmt.Sprintf("%x", sum[:8])
}

// A fetched is what one reconcile has got of a bundle's origins.
type fetched struct {
	requests []fetch.Request
	pins     []pin
	observed []v1alpha1.SourceObservation
}

// fetch gives the remote entries their content, and records what that is. It asks for all of them, so that they download together.
func (e *external) fetch(ctx context.Context, in *source.Inputs) error {
	state, templates := reconciler.State[downloads](e.scope), e.resource.Spec.ForProvider.Templates
	if !slices.ContainsFunc(templates, IsRemote) {
		state.Close()
	} else if state.session == nil {
		state.session = e.fetches.NewSession(e.resource.Namespace, e.scope.RequeueFunc())
	}
	if state.session != nil {
		defer state.session.ReleaseUnused()
	}
	var (
		got   fetched
		first error
	)
	for i, t := range templates {
		if !IsRemote(t) {
			continue
		}
		if err := e.fetchOne(ctx, state.session, i, in, &got); err != nil && (first == nil || errors.Is(first, fetch.ErrPending) && !errors.Is(err, fetch.ErrPending)) {
			first = errors.Wrap(err, source.EntryName(i))
		}
	}
	if first != nil {
		for _, request := range state.complete {
			_, _ = state.session.Get(request)
		}
		return unavailableError{first}
	}
	state.complete, e.sources.Pins, e.resource.Status.AtProvider.Sources = got.requests, got.pins, got.observed
	e.setSources()
	return nil
}

func (e *external) fetchOne(ctx context.Context, session *fetch.Session, index int, in *source.Inputs, got *fetched) error {
	request, err := FetchRequest(ctx, e.scope.Reader, e.resource.Spec.ForProvider.Templates[index])
	if err != nil {
		return err
	}
	e.scope.Redactor().Add(request.Credential.Secrets()...)
	// An entry that starts or stops following an origin begins with what it has.
	key := pinKey(request.Origin, request.Refresh > 0)
	request.Pin = e.sources.firstPin(key, pinKey(request.Origin, request.Refresh == 0))
	result, err := session.Get(request)
	if errors.Is(err, fetch.ErrPending) {
		return condition.Pendingf(v1alpha1.ReasonFetching, "%w from %s", err, request.Origin)
	}
	if err != nil {
		return condition.Failf(v1alpha1.ReasonFetchFailed, "%w", err)
	}
	if result.RefreshErr != nil {
		e.scope.Warn("RefreshFailed", fmt.Sprintf("%s stays as it is: %v", source.EntryName(index), result.RefreshErr))
	}
	in.SetDownload(index, DownloadOf(result.Artifact))
	request.Pin = result.Artifact.Pin
	got.requests, got.pins = append(got.requests, request), append(got.pins, pin{key, request.Pin.Version, request.Pin.Digest})
	got.observed = append(got.observed, v1alpha1.SourceObservation{Name: source.EntryName(index), Version: request.Pin.Version, Digest: request.Pin.Digest})
	return nil
}
