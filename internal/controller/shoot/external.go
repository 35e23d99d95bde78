// Package shoot reconciles Shoots with a Gardener project. It changes, deletes
// or asks for a kubeconfig only for a Shoot that is the resource's own or that
// it was told to import, and at rest it works from watches alone.
package shoot

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// outageGrace keeps a restart of the garden's API server from showing on every Shoot.
const outageGrace = 5 * time.Second

// Setup adds the Shoot controller.
func Setup(ctx context.Context, env *reconciler.Environment) error {
	return reconciler.Add(ctx, env, reconciler.Kind[*v1alpha1.Shoot]{
		Name: v1alpha1.ShootKind,
		Connect: func(_ context.Context, scope *reconciler.Scope, cr *v1alpha1.Shoot) (reconciler.External, error) {
			return &external{scope: scope, cr: cr, at: &cr.Status.AtProvider, name: meta.GetExternalName(cr)}, nil
		},
	})
}

// An external is one pass over one Shoot.
type external struct {
	scope *reconciler.Scope
	cr    *v1alpha1.Shoot
	at    *v1alpha1.ShootObservation
	name  string

	// The rest is set by Observe.
	project *project
	// live is Gardener's Shoot, or nil. It, state and claim change together.
	live  *unstructured.Unstructured
	state *state
	claim ownership.Claim
	// failure, of Gardener's last operation, and credentialErr are reported
	// only after an update, which may be their cure.
	failure, credentialErr error
}

// memory lasts from pass to pass.
type memory struct {
	unreachableSince time.Time
	repairs          *rate.Limiter
	// noAuthority says that the garden has no ConfigMap with the cluster's CA, so the watch can be believed.
	noAuthority bool
}

func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	err := e.find(ctx)
	if err != nil && e.scope.Deleting() && e.untouched() {
		return reconciler.Observation{}, nil
	}
	if err = e.withGrace(err); err != nil {
		return reconciler.Observation{}, err
	}
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	if e.live == nil {
		return reconciler.Observation{}, e.observeAbsence()
	}
	if err := e.scope.Bind(ctx, e.binding()); err != nil {
		return reconciler.Observation{}, err
	}
	// A mistake in forProvider must not let the kubeconfig run out.
	e.credentialErr = e.keepCredential(ctx)
	due, err := e.changeDue(ctx)
	if err != nil || due && e.scope.Can(xpv2.ManagementActionUpdate) {
		return reconciler.Observation{Exists: true}, err
	}
	return reconciler.Observation{Exists: true, UpToDate: !due}, cmp.Or(e.failure, e.credentialErr)
}

// find looks the Shoot up in the watch, and asks the garden before anything follows from its absence.
func (e *external) find(ctx context.Context) (err error) {
	if e.project, err = openProject(ctx, e.scope); err != nil {
		return err
	}
	if _, err := e.scope.Bound(e.binding()); err != nil {
		return err
	}
	live, err := e.project.cachedShoot(ctx, e.name)
	if err != nil {
		return err
	}
	if live == nil && !e.scope.ObserveOnly() {
		return e.refresh(ctx)
	}
	return e.see(live)
}

// refresh reads the Shoot from the garden, with the managed fields that a write needs.
func (e *external) refresh(ctx context.Context) error {
	live, err := e.project.Get(ctx, gardener.Shoots, e.name)
	if err != nil {
		return explain(err)
	}
	return e.see(live)
}

// see takes in the latest version of the Shoot: it checks whose it is, and reports on it.
func (e *external) see(live *unstructured.Unstructured) (err error) {
	if e.live, e.failure = live, nil; live == nil {
		*e.at = v1alpha1.ShootObservation{}
		return nil
	}
	described := "Shoot " + e.project.namespace + "/" + e.name
	if e.claim, err = e.scope.Claim(described, live.GetAnnotations()[ownership.AnnotationOwner], e.project.config.RequireTrust); err != nil {
		*e.at = v1alpha1.ShootObservation{}
		e.notReady(err)
		return err
	}
	if e.state, err = stateOf(live, e.scope.Hidden()); err != nil {
		return err
	}
	why := e.state.report(e.at)
	if why == nil {
		e.scope.Ready()
		return nil
	}
	if e.notReady(why); condition.IsFailure(why) {
		e.failure = why
	}
	return nil
}

func (e *external) notReady(why error) {
	_, reason := condition.Of(why)
	e.scope.NotReady(reason, why.Error())
}

func (e *external) observeAbsence() error {
	if e.scope.Can(xpv2.ManagementActionCreate) {
		return nil
	}
	why := condition.Failf(v1alpha1.ReasonHeldByPolicy, "Shoot %s/%s does not exist, and managementPolicies lacks Create; check the annotation %s",
		e.project.namespace, e.name, meta.AnnotationKeyExternalName)
	e.notReady(why)
	return why
}

func (e *external) withGrace(err error) error {
	m := reconciler.Memory[memory](e.scope)
	if !remote.IsUnreachable(err) {
		m.unreachableSince = time.Time{}
		return err
	}
	if m.unreachableSince.IsZero() {
		m.unreachableSince = time.Now()
	}
	if left := outageGrace - time.Since(m.unreachableSince); left > 0 {
		e.scope.RequeueWithin(left)
		return condition.Pendingf(v1alpha1.ReasonClusterUnreachable, "%w", err)
	}
	return err
}

func (e *external) binding() ownership.Binding {
	return bindingOf(e.project.garden.Address(), e.project.namespace, e.name)
}

func bindingOf(address, namespace, name string) ownership.Binding {
	return ownership.Binding{Backend: strings.TrimSuffix(address, "/") + "/" + namespace, ExternalName: name}
}

// untouched reports that the resource has never had a Shoot, nor tried to create one.
func (e *external) untouched() bool {
	return e.cr.GetAnnotations()[ownership.AnnotationBoundTo] == "" && e.at.UID == ""
}

func (e *external) mark() shootspec.Mark { return ownerMarkOf(e.scope.Mark()) }

func ownerMarkOf(mark ownership.Mark) shootspec.Mark {
	return shootspec.Mark{
		Labels:      map[string]string{ownership.LabelOwnerID: mark.ID()},
		Annotations: map[string]string{ownership.AnnotationOwner: mark.String()},
	}
}
