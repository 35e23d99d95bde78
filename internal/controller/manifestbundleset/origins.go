package manifestbundleset

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

// downloads is the state that a set with origins keeps between reconciles.
type downloads struct{ session *fetch.Session }

// OutlastsRestore implements reconciler.Lasting.
func (*downloads) OutlastsRestore() {}

// Close frees the set's downloads.
func (d *downloads) Close() {
	if d.session != nil {
		d.session.Close()
	}
	d.session = nil
}

// origins resolves the remote entries of a set's templates for one reconcile.
type origins struct {
	e       *external
	state   *downloads
	sources bundlespec.SourcesRecord
	// earlier are the revisions whose snapshots may hold a download already.
	earlier []string
	// requests have the pin that each entry has been resolved to.
	requests map[int]fetch.Request
}

func (e *external) originsOf(sources bundlespec.SourcesRecord, record rollout.Record) *origins {
	o := &origins{e: e, state: reconciler.State[downloads](e.scope), sources: sources, earlier: []string{record.Revision, record.LastGood.Revision}, requests: map[int]fetch.Request{}}
	if !record.Proven() && record.Retry != e.set.Annotations[v1alpha1.AnnotationRetry] {
		// An origin may have served an error page, and the retry must not stay with that.
		o.sources = bundlespec.SourcesRecord{}
	}
	if request, _ := meta.GetReconcileRequest(e.set); request != e.set.Status.LastHandledReconcileAt && o.state.session != nil {
		o.state.session.Retry()
	}
	return o
}

func (o *origins) fetch(entry int, request fetch.Request) (*fetch.Artifact, error) {
	if o.state.session == nil {
		o.state.session = o.e.fetches.NewSession(o.e.set.Namespace, o.e.scope.RequeueFunc())
	}
	return bundlespec.Fetch(o.e.scope, o.state.session, entry, request)
}

// resolve returns the pin of each remote entry. It asks for all of them, so that they download together.
// An origin that has a pin is asked only if the entry follows it, so a source that is down changes nothing.
func (o *origins) resolve(ctx context.Context) (resolved []bundlespec.Download, first error) {
	for i, t := range o.e.set.Spec.ForProvider.Bundle.Templates {
		if !bundlespec.IsRemote(t) {
			continue
		}
		request, err := bundlespec.FetchRequest(ctx, o.e.scope.Reader, t)
		if o.e.scope.Redactor().Add(request.Credential.Secrets()...); err == nil {
			request.Pin = o.sources.PinFor(request)
			request.Pin, err = o.follow(i, request)
		}
		if err != nil && (first == nil || errors.Is(first, fetch.ErrPending) && !errors.Is(err, fetch.ErrPending)) {
			first = errors.Wrap(err, "bundle."+source.EntryName(i))
		}
		o.requests[i], resolved = request, append(resolved, bundlespec.Download{Entry: i, Pin: request.Pin})
	}
	return resolved, first
}

func (o *origins) follow(entry int, request fetch.Request) (fetch.Pin, error) {
	pinned := request.Pin != fetch.Pin{}
	if pinned && request.Refresh == 0 {
		return request.Pin, nil
	}
	artifact, err := o.fetch(entry, request)
	switch {
	case err == nil:
		return artifact.Pin, nil
	case !pinned:
		return fetch.Pin{}, err
	case !errors.Is(err, fetch.ErrPending):
		o.e.scope.Warn("RefreshFailed", fmt.Sprintf("%s stays as it is: %v", source.EntryName(entry), err))
	}
	return request.Pin, nil
}

// addContent takes a download from an earlier snapshot if it can, because its origin may have moved on.
func (o *origins) addContent(ctx context.Context, download *bundlespec.Download) error {
	for _, revision := range o.earlier {
		if stored, _ := o.e.openRevision(ctx, revision); stored != nil {
			if content, found, _ := stored.snapshot.Download(ctx, download.Pin); found {
				download.Content = content
				return nil
			}
		}
	}
	artifact, err := o.fetch(download.Entry, o.requests[download.Entry])
	if err == nil && artifact.Pin != download.Pin {
		o.e.scope.RequeueWithin(0)
		err = condition.Pendingf(v1alpha1.ReasonFetching, "its origin has just moved")
	}
	if err != nil {
		return errors.Wrap(err, "bundle."+source.EntryName(download.Entry))
	}
	download.Content = bundlespec.DownloadOf(artifact)
	return nil
}

func (o *origins) record() (record bundlespec.SourcesRecord) {
	for _, entry := range slices.Sorted(maps.Keys(o.requests)) {
		record.Pins = append(record.Pins, bundlespec.NewPin(o.requests[entry]))
	}
	return record
}

func (o *origins) release() {
	if o.state.session != nil {
		o.state.session.ReleaseUnused()
	}
}
