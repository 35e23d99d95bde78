package shoot

import (
	"cmp"
	"context"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/reconciler"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// outageGrace is how long the garden may be unreachable before Ready changes.
// It keeps a restart of the garden's API server from showing on every Shoot.
const outageGrace = 5 * time.Second

// Observe reports the Shoot's state in the status, renews its kubeconfig, and says whether it needs an update.
func (e *external) Observe(ctx context.Context) (reconciler.Observation, error) {
	err := e.loadShoot(ctx)
	if err != nil && e.scope.Deleting() && e.neverBound() {
		// Nothing was created, so the resource can be deleted without access to the garden.
		return reconciler.Observation{}, nil
	}
	if err = e.tolerateBriefOutage(err); err != nil {
		return reconciler.Observation{}, err
	}
	if e.scope.Deleting() {
		return e.observeDeletion(ctx)
	}
	if e.live == nil {
		return reconciler.Observation{}, e.checkCanCreate()
	}
	if err := e.scope.Bind(ctx, e.binding()); err != nil {
		return reconciler.Observation{}, err
	}
	// Renew first, so that a mistake in forProvider cannot let the kubeconfig expire.
	e.credentialErr = e.ensureKubeconfig(ctx)
	outdated, err := e.needsUpdate(ctx)
	if err != nil || outdated && e.scope.Can(xpv2.ManagementActionUpdate) {
		return reconciler.Observation{Exists: true}, err
	}
	return reconciler.Observation{Exists: true, UpToDate: !outdated}, cmp.Or(e.operationErr, e.credentialErr)
}

// loadShoot connects to the project and reads the Shoot from the watch's cache. It confirms a
// missing Shoot with a live read, because the next step may create one or remove the finalizer.
func (e *external) loadShoot(ctx context.Context) (err error) {
	if e.project, err = openProject(ctx, e.scope); err != nil {
		return err
	}
	if _, err := e.scope.CheckBinding(e.binding()); err != nil {
		return err
	}
	live, err := e.project.cachedShoot(ctx, e.name)
	if err != nil {
		return err
	}
	if live == nil && !e.scope.ObserveOnly() {
		return e.refresh(ctx)
	}
	return e.setLive(live)
}

// refresh reads the Shoot from the garden. Unlike the cached copy, the result has the managedFields that a write needs.
func (e *external) refresh(ctx context.Context) error {
	live, err := e.project.Get(ctx, gardener.Shoots, e.name)
	if err != nil {
		return classify(err)
	}
	return e.setLive(live)
}

// setLive stores the latest version of the Shoot, or nil, and updates status.atProvider and Ready from it.
// It fails if the resource may not use the Shoot.
func (e *external) setLive(live *unstructured.Unstructured) (err error) {
	if e.live, e.operationErr = live, nil; live == nil {
		*e.atProvider = v1alpha1.ShootObservation{}
		return nil
	}
	subject := "Shoot " + e.project.namespace + "/" + e.name
	if e.claim, err = e.scope.Claim(subject, live.GetAnnotations()[ownership.AnnotationOwner], e.project.config.RequireTrust); err != nil {
		*e.atProvider = v1alpha1.ShootObservation{}
		e.setNotReady(err)
		return err
	}
	if e.state, err = stateOf(live, e.scope.Redactor()); err != nil {
		return err
	}
	notReady := e.state.observe(e.atProvider)
	if notReady == nil {
		e.scope.Ready()
		return nil
	}
	if e.setNotReady(notReady); condition.IsFailure(notReady) {
		e.operationErr = notReady
	}
	return nil
}

// checkCanCreate reports a missing Shoot as an error if the management policies do not allow creating it.
func (e *external) checkCanCreate() error {
	if e.scope.Can(xpv2.ManagementActionCreate) {
		return nil
	}
	err := condition.Failf(v1alpha1.ReasonHeldByPolicy, "Shoot %s/%s does not exist, and managementPolicies lacks Create; check the annotation %s",
		e.project.namespace, e.name, meta.AnnotationKeyExternalName)
	e.setNotReady(err)
	return err
}

// tolerateBriefOutage marks an unreachable garden as pending for the first outageGrace. It returns other errors unchanged.
func (e *external) tolerateBriefOutage(err error) error {
	m := reconciler.State[memory](e.scope)
	if !remote.IsUnreachable(err) {
		m.unreachableSince = time.Time{}
		return err
	}
	if m.unreachableSince.IsZero() {
		m.unreachableSince = time.Now()
	}
	if remaining := outageGrace - time.Since(m.unreachableSince); remaining > 0 {
		e.scope.RequeueWithin(remaining)
		return condition.Pendingf(v1alpha1.ReasonClusterUnreachable, "%w", err)
	}
	return err
}
