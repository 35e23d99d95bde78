// Package manifestbundle keeps a bundle's rendered objects applied on its cluster. An object is on record
// before it is created, is deleted only while it is provably the bundle's own, and is written only when
// its render has changed or someone else has changed it. A pass never waits for the cluster to act.
package manifestbundle

import (
	"context"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// reconcileTimeout leaves room for a render, a look and a round of writes that each take their longest.
const reconcileTimeout = 4 * time.Minute

// Setup runs the ManifestBundle controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	renderer := render.NewRenderer()
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.ManifestBundle]{
		Name: v1alpha1.ManifestBundleKind, Timeout: reconcileTimeout,
		Connect: func(_ context.Context, scope *reconciler.Scope, resource *v1alpha1.ManifestBundle) (reconciler.External, error) {
			return &bundle{
				scope: scope, renderer: renderer, memory: reconciler.Memory[memory](scope), now: time.Now,
				resource: resource, spec: &resource.Spec.ForProvider, status: &resource.Status.AtProvider,
			}, nil
		},
	})
}

// memory is what saves work from one pass to the next. All of it can be lost.
type memory struct {
	desired *desired
	// former holds the secret values of earlier renders, which the cluster may still quote.
	former [][]string
	// inventory is what encoded decodes to.
	encoded   string
	inventory inventory.Inventory
	pace      pace
}

// A bundle is one pass over a ManifestBundle.
type bundle struct {
	scope    *reconciler.Scope
	renderer *render.Renderer
	memory   *memory
	now      func() time.Time

	resource *v1alpha1.ManifestBundle
	spec     *v1alpha1.ManifestBundleParameters
	status   *v1alpha1.ManifestBundleObservation

	target  string
	cluster *remote.Cluster
	holder  apply.Holder
	view    *apply.View

	inputs  Inputs
	desired *desired
	// revised says that the render is not the one that the stored conditions are about.
	revised bool
	ledger  ledger
	// items are the rendered objects in the order of applying, and leftovers the rest of the inventory.
	items     []*item
	leftovers []*leftover
	// held says why the prune may not go ahead.
	held  *problem
	round round
}

// Observe finds out what there is to do. A bundle exists for as long as it is not deleted: a missing object is drift.
func (b *bundle) Observe(ctx context.Context) (reconciler.Observation, error) {
	if b.scope.Deleting() {
		return b.observeDeletion(ctx)
	}
	if err := b.survey(ctx); err != nil {
		if _, reason := condition.Of(reconciler.Classify(err)); b.revised {
			// An edit of a source leaves the generation as it is, so the last Ready would stand beside the new revision.
			b.scope.NotReady(reason, err.Error())
		}
		return reconciler.Observation{}, err
	}
	if b.scope.Can(xpv2.ManagementActionUpdate) && (len(b.nextBatch()) > 0 || len(b.leftovers) > 0) {
		return reconciler.Observation{Exists: true}, nil
	}
	// Without the Update policy no other verb is called, though the bundle may still create and prune.
	return reconciler.Observation{Exists: true, UpToDate: true}, b.converge(ctx)
}

// Create is never called, as the bundle always exists.
func (b *bundle) Create(ctx context.Context) error { return b.converge(ctx) }

// Update creates, changes and prunes, each as far as the policies allow.
func (b *bundle) Update(ctx context.Context) error { return b.converge(ctx) }

func (b *bundle) survey(ctx context.Context) error {
	if _, err := b.scope.Config(ctx); condition.IsFailure(err) {
		return err
	}
	// A broken template is worth hearing of before the cluster is there.
	connectErr := b.connect(ctx)
	if err := b.render(ctx); err != nil {
		return err
	}
	b.revised = b.status.Revision != b.desired.revision
	b.status.Revision, b.status.Objects = b.desired.revision, len(b.desired.objects)
	if connectErr != nil {
		return b.loseSight(connectErr)
	}
	identity, err := b.cluster.AwaitHealth(ctx)
	if err != nil {
		return b.loseSight(err)
	}
	if err := b.readLedger(); err != nil {
		return err
	}
	b.openView(identity)
	if err := b.resolveItems(ctx); err != nil {
		return err
	}
	if err := b.tieLedger(ctx, identity); err != nil {
		return err
	}
	b.look(ctx)
	b.findLeftovers()
	return nil
}

// loseSight ends readiness when the cluster cannot be seen: nothing is known of its objects then.
func (b *bundle) loseSight(err error) error {
	if severity, reason := condition.Of(reconciler.Classify(err)); severity == condition.Failed && reason != xpv2.ReasonReconcileError {
		b.scope.NotReady(reason, err.Error())
	}
	return err
}

func (b *bundle) connect(ctx context.Context) error {
	target, err := b.scope.Clusters.Target(ctx, b.resource, b.spec.Cluster)
	if err != nil {
		return err
	}
	if b.cluster, err = b.scope.Remote.Connect(target.Access); err != nil {
		return err
	}
	b.target, b.holder = target.ID.String(), apply.NewHolder(b.scope.Mark(), target.ID.String())
	// The first probe runs while the templates render.
	_, _ = b.cluster.Health()
	return nil
}

func (b *bundle) openView(identity remote.Identity) {
	b.memory.pace.begin(circumstancesOf(b.resource, b.cluster, identity))
	b.view = apply.NewView(b.scope.Remote, b.cluster, b.holder, b.memory.pace.awaited)
}
