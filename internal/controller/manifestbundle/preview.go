package manifestbundle

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/redact"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Previewer takes the steps of a reconcile for a command. It writes nothing, and waits where the controller would requeue.
// It is safe for concurrent use. Its errors and messages are redacted.
type Previewer struct {
	Renderer *render.Renderer
	Pool     *remote.Pool
	// Resolver reads a namespace of the control plane. With proposed, it shows the ConfigMaps and Secrets that are about to be applied.
	Resolver func(namespace string, proposed bool) *clusterref.Resolver
	Fetch    func(context.Context, fetch.Request) (*fetch.Artifact, error)
	// Restrict may change how a target cluster is reached.
	Restrict func(remote.Access) remote.Access
	// ControlPlaneID defaults to the one in the owner mark of the cluster's connection secret, or else to "default".
	ControlPlaneID string

	renders atomic.Int64
}

// A Preview is what a bundle would do on its cluster.
type Preview struct {
	// Cluster names the target, and Identity tells it from others.
	Cluster   string
	Identity  remote.Identity
	OwnerMark string
	Revision  string
	Notes     []string
	Objects   []bundle.ObjectPreview

	// Baseline is the render of the stored bundle and the stored inputs. It is nil if there is none.
	Baseline *bundle.Baseline
	// Secrets are the secret values of both renders. MayHaveOtherSecrets means that an earlier render may have had more.
	Secrets             *redact.Set
	MayHaveOtherSecrets bool
}

// Apply previews the change from stored, which is nil for a new bundle, to proposed. That must have the stored status and annotations.
func (p *Previewer) Apply(ctx context.Context, proposed, stored *v1alpha1.ManifestBundle) (Preview, error) {
	r := p.begin(proposed, true)
	defer r.close()
	if err := r.connect(ctx); err != nil {
		return r.preview(), r.redacted(err)
	}
	next, err := r.render(ctx, stored)
	if err != nil {
		return r.preview(), r.redacted(err)
	}
	// The cluster's errors may quote old secrets too, so this comes before the dry runs.
	preview := r.preview()
	preview.Revision = next.desired.Revision
	r.addBaseline(ctx, &preview, stored, next)
	err = r.withEngine(ctx, func(config bundle.Config) (err error) {
		preview.Objects, err = bundle.Preview(ctx, config, next.desired, next.optional)
		return err
	})
	if hold := regenerationHold(proposed, next.desired, next.valuesLost, r.redactor); hold != nil {
		r.note("the bundle would be held, as " + hold.Message)
		for i := range preview.Objects {
			preview.Objects[i].Held = !preview.Objects[i].Failed
		}
	}
	if meta.IsPaused(proposed) {
		r.note("the bundle is paused, so nothing changes until the annotation " + meta.AnnotationKeyReconciliationPaused + " is removed")
	}
	preview.Notes = slices.Concat(r.notes, next.notices)
	return preview, r.redacted(err)
}

// Delete previews the deletion of a bundle.
func (p *Previewer) Delete(ctx context.Context, stored *v1alpha1.ManifestBundle) (Preview, error) {
	r := p.begin(stored, false)
	defer r.close()
	if err := r.connect(ctx); err != nil {
		return r.preview(), r.redacted(err)
	}
	preview := r.preview()
	r.addBaseline(ctx, &preview, stored, rendered{})
	err := r.withEngine(ctx, func(config bundle.Config) (err error) {
		if config.Inventory.AwaitsDeleteHooks() {
			preview.Notes = []string{"the delete hooks of its charts would run too"}
		}
		preview.Objects, err = bundle.PreviewDeletion(ctx, config)
		return err
	})
	return preview, r.redacted(err)
}

// Inspect returns a bundle's cluster and the state of its objects. With an error it returns as much as is known.
func (p *Previewer) Inspect(ctx context.Context, stored *v1alpha1.ManifestBundle) (cluster string, objects []bundle.ObjectHealth, err error) {
	r := p.begin(stored, false)
	defer r.close()
	if inventory, err := bundle.LoadInventory(stateOf(stored), &bundle.Cache{}, r); err == nil {
		objects = inventory.Unverified()
	}
	if err := r.connect(ctx); err != nil {
		return r.preview().Cluster, objects, r.redacted(err)
	}
	current, renderErr := r.render(ctx, stored)
	err = r.withEngine(ctx, func(config bundle.Config) error {
		if renderErr != nil {
			objects = bundle.InspectInventory(ctx, config)
			return renderErr
		}
		inspected, err := bundle.Inspect(ctx, config, current.desired, current.optional)
		if err == nil {
			objects = inspected
		}
		return err
	})
	return r.preview().Cluster, objects, r.redacted(err)
}

// addBaseline renders the bundle as the control plane has it, to learn the secret values that the live objects were made with.
func (r *dryRun) addBaseline(ctx context.Context, preview *Preview, stored *v1alpha1.ManifestBundle, next rendered) {
	preview.MayHaveOtherSecrets = true
	if stored == nil {
		return
	}
	old := r.previewer.begin(stored, false)
	defer old.close()
	old.redactor, old.secrets = r.redactor, r.secrets
	old.found, old.mark, old.connection, old.identity = r.found, r.mark, r.connection, r.identity
	current, err := old.render(ctx, stored)
	if err != nil {
		return
	}
	preview.Baseline = bundle.NewBaseline(current.desired, specOf(stored, nil, bundle.Permissions{}))
	// Until a spec has been applied, the objects may have values from a Secret that only an earlier spec named.
	ready := stored.GetCondition(xpv2.TypeReady)
	specIsApplied := ready.Status == corev1.ConditionTrue && ready.ObservedGeneration == stored.Generation
	preview.MayHaveOtherSecrets = !specIsApplied || next.hasSecrets || current.hasSecrets || namesSecret(stored.Spec.ForProvider)
}

func namesSecret(spec v1alpha1.ManifestBundleParameters) bool {
	return slices.ContainsFunc(spec.ValuesFrom, func(from v1alpha1.ValuesSource) bool { return from.SecretRef != nil }) ||
		slices.ContainsFunc(spec.Templates, func(entry v1alpha1.TemplateSource) bool { return entry.SecretRef != nil })
}
