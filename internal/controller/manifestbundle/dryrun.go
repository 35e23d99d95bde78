package manifestbundle

import (
	"cmp"
	"context"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/bundle/target"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A dryRun is to a Previewer what external is to the controller. It is also the engine's Recorder and Peers.
type dryRun struct {
	previewer *Previewer
	resource  *v1alpha1.ManifestBundle
	// proposed means that the resource and its inputs are not applied yet.
	proposed bool
	clusters *clusterref.Resolver
	session  *remote.Session
	// redactor is for messages. secrets is for objects, and exempts no name.
	redactor, secrets *redact.Set
	notes             []string

	// These are set by connect.
	found      clusterref.Target
	mark       ownership.Mark
	connection *remote.Cluster
	identity   remote.Identity
}

func (p *Previewer) begin(resource *v1alpha1.ManifestBundle, proposed bool) *dryRun {
	r := &dryRun{
		previewer: p, resource: resource, proposed: proposed, redactor: &redact.Set{}, secrets: &redact.Set{},
		clusters: p.Resolver(resource.Namespace, proposed), session: p.Pool.NewSession(resource.Namespace, func() {}),
	}
	r.redactor.Allow(resource.Namespace, resource.Name)
	r.clusters.Begin(r.redactor)
	return r
}

func (r *dryRun) close() {
	r.session.Close()
	r.clusters.Close()
}

func (r *dryRun) preview() Preview {
	return Preview{Cluster: cmp.Or(r.found.ID, NamedCluster(r.resource)).String(), Identity: r.identity, OwnerMark: r.mark.String(), Secrets: r.secrets}
}

func (r *dryRun) redacted(err error) error {
	if err == nil {
		return nil
	}
	return errors.New(r.redactor.Text(err.Error()))
}

func (r *dryRun) note(message string) {
	if message = r.redactor.Text(message); !slices.Contains(r.notes, message) {
		r.notes = append(r.notes, message)
	}
}

func (r *dryRun) Warn(_, message string)    { r.note(message) }
func (*dryRun) Event(string, string)        {}
func (*dryRun) CountDriftRepairs(int)       {}
func (*dryRun) RequeueWithin(time.Duration) {}

func (*dryRun) DeletingSince(context.Context, string) (time.Time, bool) { return time.Time{}, false }
func (*dryRun) PendingFlows(time.Time) map[string]fair.Flow             { return nil }
func (*dryRun) WatchIsBehind() bool                                     { return false }

// await repeats a step for as long as it only waits for a probe, a watch or memory.
func await(ctx context.Context, step func() error) error {
	const pause = 50 * time.Millisecond
	for {
		err := step()
		severity, _ := condition.SeverityAndReason(reconciler.Classify(err))
		if known := (bundle.Error{}); err == nil || severity != condition.Pending && (!errors.As(err, &known) || known.Reason != bundle.ReasonConnecting) {
			return err
		}
		select {
		case <-ctx.Done():
			return errors.Wrap(err, "cannot finish in time")
		case <-time.After(pause):
		}
	}
}

func (r *dryRun) connect(ctx context.Context) error {
	return await(ctx, func() (err error) {
		defer r.clusters.ReleaseMemory()
		if r.found, err = r.clusters.Target(ctx, r.resource, r.resource.Spec.ForProvider.Cluster); err != nil {
			return err
		}
		r.mark = ownership.Mark{ControlPlane: r.controlPlaneID(ctx), Kind: v1alpha1.ManifestBundleKind, Namespace: r.resource.Namespace, Name: r.resource.Name}
		if r.connection, err = r.session.Connect(r.previewer.Restrict(r.found.Access)); err == nil {
			r.identity, err = r.connection.AwaitHealth(ctx)
		}
		return err
	})
}

func (r *dryRun) controlPlaneID(ctx context.Context) string {
	var mark ownership.Mark
	if cluster := r.found.Cluster; cluster != nil && cluster.Object.GetWriteConnectionSecretToReference() != nil {
		if secret, err := r.clusters.Secret(ctx, cluster.Object.GetNamespace(), cluster.Object.GetWriteConnectionSecretToReference().Name); err == nil {
			mark, _ = ownership.ParseMark(secret.Annotations[ownership.AnnotationOwner])
		}
	}
	return cmp.Or(r.previewer.ControlPlaneID, mark.ControlPlane, "default")
}

// withEngine calls step with the engine's Config until the cluster's watches have filled.
func (r *dryRun) withEngine(ctx context.Context, step func(bundle.Config) error) error {
	cache, owner := &bundle.Cache{}, apply.NewOwner(r.mark, r.found.ID.String())
	defer cache.Close()
	can := func(action xpv2.ManagementAction) bool { return reconciler.Can(r.resource, action) }
	spec := specOf(r.resource, nil, bundle.Permissions{
		Create: can(xpv2.ManagementActionCreate), Update: can(xpv2.ManagementActionUpdate), Delete: can(xpv2.ManagementActionDelete),
	})
	if SetOf(r.resource) != "" {
		spec.Siblings = newSiblings(ctx, r.clusters.Reader, r.resource, r.mark, &siblingState{})
	}
	return await(ctx, func() error {
		stored, err := bundle.LoadInventory(stateOf(r.resource), cache, r)
		if err != nil {
			return err
		}
		return step(bundle.Config{
			Spec: spec, Owner: owner, Inventory: stored, Cache: cache, Recorder: r, Peers: r, Redactor: r.redactor,
			Target: bundle.Target{Cluster: bundle.NewCluster(r.session, r.connection, owner, cache), Name: r.found.ID.String(), Identity: r.identity},
		})
	})
}

// A rendered is the render of a dryRun.
type rendered struct {
	desired                *bundle.Desired
	optional               source.Optional
	notices                []string
	hasSecrets, valuesLost bool
}

// render renders the resource. stored may be nil, and otherwise lends the downloads of its snapshot.
func (r *dryRun) render(ctx context.Context, stored *v1alpha1.ManifestBundle) (out rendered, err error) {
	defer r.clusters.ReleaseMemory()
	var (
		in        source.Inputs
		secretErr error
	)
	err = await(ctx, func() error {
		r.clusters.ReleaseMemory()
		sources, err := sourcesOf(r.resource)
		if err != nil {
			return err
		}
		if in, err = ReadInputs(ctx, r.clusters.Reader, r.resource); err != nil {
			return err
		}
		if err := r.addDownloads(ctx, &in, sources, stored); err != nil {
			return err
		}
		// Only the render can tell whether the bundle generates values, and so needs this Secret.
		var secret generatedSecret
		secret, secretErr = readGenerated(ctx, r.clusters.Reader, r.resource)
		out.valuesLost, err = r.addContext(ctx, &in.Input, sources, secret)
		return err
	})
	if err != nil {
		return out, err
	}
	result, err := r.previewer.Renderer.Render(ctx, in.Input)
	if err == nil && result.Outcome != nil {
		err = secretErr
	}
	if err != nil {
		return out, err
	}
	r.redactor.Add(result.Secrets...)
	r.secrets.Add(result.Secrets...)
	for _, notice := range result.Notices {
		out.notices = append(out.notices, notice.Message)
	}
	out.desired, out.optional, out.hasSecrets = bundle.NewDesired(result, in.Namespace), in.Optional, len(result.Secrets) > 0
	return out, nil
}

func (r *dryRun) addContext(ctx context.Context, in *render.Input, sources bundlespec.SourcesRecord, secret generatedSecret) (valuesLost bool, err error) {
	inventory, err := bundle.LoadInventory(stateOf(r.resource), &bundle.Cache{}, r)
	if err != nil {
		return false, err
	}
	cluster := renderCluster{Reader: target.Reader{Connection: r.connection}, answered: &answers{}}
	cluster.facts, cluster.factsErr = factsOf(ctx, r.clusters, r.found, false)
	// The Renderer caches failures by input, and one cluster's must not be taken for another's.
	in.Cluster, in.History, in.Epoch = cluster, historyOf(r.resource, r.mark, sources), int(r.previewer.renders.Add(1))
	in.History.Now = time.Now()
	return addStored(in, secret, sources, inventory, r.identity), nil
}

func (r *dryRun) addDownloads(ctx context.Context, in *source.Inputs, sources bundlespec.SourcesRecord, stored *v1alpha1.ManifestBundle) error {
	var snapshot *bundlespec.Snapshot
	if stored != nil && stored.Spec.ForProvider.Snapshot != nil {
		// Without its snapshot, an entry is downloaded.
		if opened, err := bundlespec.OpenSnapshot(ctx, r.clusters.Reader, stored.Spec.ForProvider.Snapshot.Name); err == nil {
			snapshot = opened
		}
	}
	for i, entry := range r.resource.Spec.ForProvider.Templates {
		if !bundlespec.IsRemote(entry) {
			continue
		}
		request, err := bundlespec.FetchRequest(ctx, r.clusters.Reader, entry)
		if err != nil {
			return errors.Wrap(err, source.EntryName(i))
		}
		if request.Pin = sources.PinFor(request); snapshot != nil && r.resource.Spec.ForProvider.Snapshot != nil {
			request.Pin = snapshot.Pin(i)
		}
		content, err := r.download(ctx, request, snapshot)
		if err != nil {
			return errors.Wrap(err, source.EntryName(i))
		}
		in.SetDownload(i, content)
	}
	return nil
}

// download follows an origin with refresh only for a proposed bundle. A stored one has applied its pin. snapshot may be nil.
func (r *dryRun) download(ctx context.Context, request fetch.Request, snapshot *bundlespec.Snapshot) (render.Download, error) {
	r.redactor.Add(request.Credential.Secrets()...)
	r.secrets.Add(request.Credential.Secrets()...)
	if !r.proposed {
		request.Refresh = 0
	}
	if snapshot != nil && request.Refresh == 0 {
		if content, found, _ := snapshot.Download(ctx, request.Pin); found {
			return content, nil
		}
	}
	artifact, err := r.previewer.Fetch(ctx, request)
	if err != nil {
		return render.Download{}, err
	}
	return bundlespec.DownloadOf(artifact), nil
}
