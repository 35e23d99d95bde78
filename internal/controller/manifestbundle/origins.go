package manifestbundle

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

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
	// rendered are the requests of the last render that succeeded. They stay held while later content cannot be fetched or rendered.
	rendered []fetch.Request
	// failing means that the last content did not render.
	failing bool
}

// retryOfContent is how often an origin that has never rendered is asked again. It may have served an error page.
const retryOfContent = 5 * time.Minute

// OutlastsRestore implements reconciler.Lasting. The source may be down, and each download is asked for by its pin.
func (*downloads) OutlastsRestore() {}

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
	// unrecorded means that some content is not the recorded one, and moved names an entry whose origin has left that.
	unrecorded bool
	moved      string
}

// fetch gives the remote entries their content. It asks for all of them, so that they download together.
func (e *external) fetch(ctx context.Context, in *source.Inputs) error {
	state, templates := reconciler.State[downloads](e.scope), e.resource.Spec.ForProvider.Templates
	if state.session == nil && slices.ContainsFunc(templates, IsRemote) {
		state.session = e.fetches.NewSession(e.resource.Namespace, e.scope.RequeueFunc())
	}
	var first error
	e.fetched = &fetched{}
	for i, t := range templates {
		if !IsRemote(t) {
			continue
		}
		if err := e.fetchOne(ctx, state, i, in); err != nil && (first == nil || errors.Is(first, fetch.ErrPending) && !errors.Is(err, fetch.ErrPending)) {
			first = errors.Wrap(err, source.EntryName(i))
		}
	}
	if first != nil {
		return unavailableError{first}
	}
	return nil
}

// recordDownloads pins the content of a render that has succeeded, and frees what is no longer needed. It returns the render's error.
func (e *external) recordDownloads(renderErr error) error {
	state, got := reconciler.State[downloads](e.scope), e.fetched
	if got == nil {
		return renderErr
	}
	if renderErr == nil {
		state.rendered, state.failing, e.sources.Pins, e.resource.Status.AtProvider.Sources = got.requests, false, got.pins, got.observed
		e.setSources()
	}
	if renderErr == nil && len(got.requests) == 0 || state.session == nil {
		state.Close()
		return renderErr
	}
	for _, request := range state.rendered {
		_, _ = state.session.Get(request)
	}
	state.session.ReleaseUnused()
	if _, reason := condition.SeverityAndReason(renderErr); reason != v1alpha1.ReasonRenderFailed || !got.unrecorded {
		return renderErr
	}
	if !state.failing {
		state.failing = true
		e.scope.RequeueWithin(0)
	}
	if got.moved != "" {
		renderErr = errors.Wrapf(renderErr, "the origin of %s has new content, which is not applied", got.moved)
	}
	return unavailableError{renderErr}
}

func (e *external) fetchOne(ctx context.Context, state *downloads, index int, in *source.Inputs) error {
	request, err := FetchRequest(ctx, e.scope.Reader, e.resource.Spec.ForProvider.Templates[index])
	if err != nil {
		return err
	}
	e.scope.Redactor().Add(request.Credential.Secrets()...)
	// An entry that starts or stops following an origin begins with what it has.
	key := pinKey(request.Origin, request.Refresh > 0)
	request.Pin = e.sources.firstPin(key, pinKey(request.Origin, request.Refresh == 0))
	asked := request
	if state.failing && request.Pin == (fetch.Pin{}) {
		asked.Refresh = cmp.Or(request.Refresh, retryOfContent)
	}
	result, err := state.session.Get(asked)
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
	got := e.fetched
	if request.Pin != result.Artifact.Pin {
		got.unrecorded = true
		if request.Pin != (fetch.Pin{}) {
			got.moved = source.EntryName(index)
		}
	}
	request.Pin = result.Artifact.Pin
	got.requests, got.pins = append(got.requests, request), append(got.pins, pin{key, request.Pin.Version, request.Pin.Digest})
	got.observed = append(got.observed, v1alpha1.SourceObservation{Name: source.EntryName(index), Version: request.Pin.Version, Digest: request.Pin.Digest})
	return nil
}
