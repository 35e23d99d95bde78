package shoot

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/connectionsecret/renewal"
	gardener "github.com/providerclusters/provider-clusters/internal/gardener/client"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// annotationRevision, on the OIDC ConfigMap, is an opaque value that changes with each of our writes. A new value makes
// Gardener reconcile the Shoot. A repair needs that too, because Gardener may have rolled out the edited content.
const annotationRevision = v1alpha1.Group + "/revision"

func oidcConfigMapName(shoot string) string { return shoot + "-oidc" }

// oidc returns the resource's OIDC settings, and whether it has any.
func (e *external) oidc() (plan.OIDC, bool) {
	if k := e.cr.Spec.ForProvider.Kubernetes; k != nil && k.OIDC != nil {
		return plan.OIDC(*k.OIDC), true
	}
	return plan.OIDC{}, false
}

// oidcConfiguration returns the desired content of the ConfigMap, or "" if the resource has no OIDC settings.
func (e *external) oidcConfiguration() (string, error) {
	oidc, enabled := e.oidc()
	if !enabled {
		return "", nil
	}
	text, err := oidc.Configuration()
	return text, invalidShoot(err)
}

// observeOIDC returns the cached ConfigMap's revision, and whether it is up to date.
func (e *external) observeOIDC(ctx context.Context) (revision string, upToDate bool, err error) {
	text, err := e.oidcConfiguration()
	if text == "" {
		return "", true, err
	}
	watch, err := e.project.configMaps(ctx, e.name)
	if err != nil {
		return "", false, err
	}
	c, _ := watch.Get(e.project.namespace, oidcConfigMapName(e.name))
	return c.revision, c.hasOIDC(text, e.scope.Mark()), nil
}

// ensureOIDC writes the ConfigMap unless it is up to date, and returns its revision.
func (e *external) ensureOIDC(ctx context.Context) (string, error) {
	if revision, upToDate, err := e.observeOIDC(ctx); upToDate || err != nil {
		return revision, err
	}
	text, err := e.oidcConfiguration()
	if err != nil {
		return "", err
	}
	object, err := e.oidcForWrite(ctx)
	if err != nil {
		return "", err
	}
	setOIDCContent(object, text, e.ownerMark())
	if object, err = e.project.PutConfigMap(ctx, object); err != nil {
		return "", classify(errors.Wrap(err, "cannot write the OIDC settings"))
	}
	watch, err := e.project.configMaps(ctx, e.name)
	if err != nil {
		return "", err
	}
	written, err := cacheWrite(e.project, watch, object)
	return written.revision, err
}

// setOIDCContent sets the ConfigMap's data, owner mark and a new revision.
func setOIDCContent(object *unstructured.Unstructured, text string, owner plan.OwnerMark) {
	object.Object["data"] = map[string]any{plan.AuthenticationKey: text}
	meta.AddLabels(object, owner.Labels)
	meta.AddAnnotations(object, owner.Annotations)
	meta.AddAnnotations(object, map[string]string{annotationRevision: renewal.Digest(text, object.GetResourceVersion())})
}

// hasOIDC reports whether the ConfigMap is as setOIDCContent leaves it for this text and owner.
func (c configMapSummary) hasOIDC(text string, owner ownership.Mark) bool {
	return c.owner == owner.String() && c.oidcDigest == renewal.Digest(text) && c.revision != ""
}

// oidcForWrite returns the live ConfigMap, or an empty one to create. It never adopts a ConfigMap
// that has no owner mark, even for an adopted Shoot, because other Shoots may use it.
func (e *external) oidcForWrite(ctx context.Context) (*unstructured.Unstructured, error) {
	name := oidcConfigMapName(e.name)
	subject := "ConfigMap " + e.project.namespace + "/" + name
	object, err := e.project.Get(ctx, gardener.ConfigMaps, name)
	switch {
	case err != nil:
		return nil, classify(err)
	case object == nil && !e.scope.Can(xpv2.ManagementActionCreate):
		return nil, condition.Waitf(v1alpha1.ReasonHeldByPolicy, "oidc needs %s, and managementPolicies lacks Create", subject)
	case object == nil:
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}}}, nil
	}
	owner := object.GetAnnotations()[ownership.AnnotationOwner]
	if owner == "" {
		return nil, condition.Failf(v1alpha1.ReasonNotOwned, "oidc needs %s, which exists without our owner mark; delete it, or name it in extraSpec in place of oidc", subject)
	}
	_, err = e.scope.Claim(subject, owner, e.project.config.RequireTrust)
	return object, err
}

// pruneOIDC deletes the ConfigMap once neither forProvider nor the Shoot refers to it. Call it before the
// write that clears the record's AuthenticationRevision, which is the only sign that the ConfigMap exists.
func (e *external) pruneOIDC(ctx context.Context) error {
	_, enabled := e.oidc()
	inUse := plan.AuthenticationConfigMap(e.live) == oidcConfigMapName(e.name)
	if enabled || inUse || e.state.record.AuthenticationRevision == "" || !e.scope.Can(xpv2.ManagementActionDelete) {
		return nil
	}
	return e.deleteOIDC(ctx)
}

// ownedOIDC returns the live ConfigMap if the resource owns it and it is not being deleted, and otherwise nil.
func (e *external) ownedOIDC(ctx context.Context) (*unstructured.Unstructured, error) {
	object, err := e.project.Get(ctx, gardener.ConfigMaps, oidcConfigMapName(e.name))
	if object == nil || object.GetDeletionTimestamp() != nil || object.GetAnnotations()[ownership.AnnotationOwner] != e.scope.Mark().String() {
		return nil, classify(err)
	}
	return object, nil
}

func (e *external) deleteOIDC(ctx context.Context) error {
	object, err := e.ownedOIDC(ctx)
	if object == nil {
		return err
	}
	return classify(errors.Wrap(e.project.DeleteConfigMap(ctx, object), "cannot delete the OIDC settings"))
}
