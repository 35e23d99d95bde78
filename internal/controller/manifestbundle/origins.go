package manifestbundle

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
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

// A fetched is what one reconcile has got of a bundle's origins.
type fetched struct {
	requests []fetch.Request
	pins     []bundlespec.Pin
	observed []v1alpha1.SourceObservation
	// unrecorded means that some content is not the recorded one, and moved names an entry whose origin has left that.
	unrecorded bool
	moved      string
}

// fetch gives the remote entries their content. It asks for all of them, so that they download together.
func (e *external) fetch(ctx context.Context, in *source.Inputs) error {
	state, templates := reconciler.State[downloads](e.scope), e.resource.Spec.ForProvider.Templates
	if state.session == nil && slices.ContainsFunc(templates, bundlespec.IsRemote) {
		state.session = e.fetches.NewSession(e.resource.Namespace, e.scope.RequeueFunc())
	}
	var first error
	e.fetched = &fetched{}
	for i, t := range templates {
		if !bundlespec.IsRemote(t) {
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
	got := e.fetched
	pin, stored, err := e.fromSnapshot(ctx, index, in)
	if err != nil {
		return err
	}
	if !stored {
		if pin, err = e.download(ctx, state, index, pin, in); err != nil {
			return err
		}
	}
	got.observed = append(got.observed, v1alpha1.SourceObservation{Name: source.EntryName(index), Version: pin.Version, Digest: pin.Digest})
	return nil
}

// fromSnapshot returns the pin that a set has fixed for an entry, if any. stored means that it has given the entry its content too.
func (e *external) fromSnapshot(ctx context.Context, index int, in *source.Inputs) (pin fetch.Pin, stored bool, err error) {
	ref := e.resource.Spec.ForProvider.Snapshot
	if ref == nil {
		return pin, false, nil
	}
	snapshot, err := bundlespec.OpenSnapshot(ctx, e.scope.Reader, ref.Name)
	if err != nil {
		return pin, false, err
	}
	pin = snapshot.Pin(index)
	content, stored, err := snapshot.Download(ctx, pin)
	if stored {
		in.SetDownload(index, content)
	}
	return pin, stored, err
}

// download gives an entry the content of fixed or, if that is zero, of the bundle's own pin. It returns the pin of that content.
func (e *external) download(ctx context.Context, state *downloads, index int, fixed fetch.Pin, in *source.Inputs) (fetch.Pin, error) {
	request, err := bundlespec.FetchRequest(ctx, e.scope.Reader, e.resource.Spec.ForProvider.Templates[index])
	if err != nil {
		return fetch.Pin{}, err
	}
	e.scope.Redactor().Add(request.Credential.Secrets()...)
	request.Pin = cmp.Or(fixed, e.sources.PinFor(request))
	asked := request
	if state.failing && request.Pin == (fetch.Pin{}) {
		asked.Refresh = cmp.Or(request.Refresh, retryOfContent)
	}
	artifact, err := bundlespec.Fetch(e.scope, state.session, index, asked)
	if err != nil {
		return fetch.Pin{}, err
	}
	in.SetDownload(index, bundlespec.DownloadOf(artifact))
	got := e.fetched
	if request.Pin != artifact.Pin {
		got.unrecorded = true
		if request.Pin != (fetch.Pin{}) {
			got.moved = source.EntryName(index)
		}
	}
	request.Pin = artifact.Pin
	got.requests, got.pins = append(got.requests, request), append(got.pins, bundlespec.NewPin(request))
	return request.Pin, nil
}

func (e *external) loadSources() (err error) {
	e.sources, err = sourcesOf(e.resource)
	return err
}

func sourcesOf(resource *v1alpha1.ManifestBundle) (bundlespec.SourcesRecord, error) {
	sources, err := bundlespec.LoadSources(resource)
	if resource.Status.AtProvider.Generated != nil {
		// The annotation may be lost, as after kubectl replace.
		sources.Generated = max(sources.Generated, 1)
	}
	return sources, err
}

func (e *external) setSources() { e.scope.Annotate(bundlespec.AnnotationSources, e.sources.Encode()) }
