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
	shootspec "github.com/providerclusters/provider-clusters/internal/gardener/plan"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// annotationRevision, on the OIDC ConfigMap, is an opaque value that changes
// with each write of ours. So a repair is rolled out too: Gardener may have
// taken up what was repaired.
const annotationRevision = v1alpha1.Group + "/revision"

func (e *external) oidc() (shootspec.OIDC, bool) {
	if k := e.cr.Spec.ForProvider.Kubernetes; k != nil && k.OIDC != nil {
		return shootspec.OIDC(*k.OIDC), true
	}
	return shootspec.OIDC{}, false
}

// oidcConfiguration returns what the ConfigMap is to hold, or "" if none is wanted.
func (e *external) oidcConfiguration() (string, error) {
	oidc, wished := e.oidc()
	if !wished {
		return "", nil
	}
	text, err := oidc.Configuration()
	return text, invalid(err)
}

// observeOIDC returns the ConfigMap's revision, and whether it is as wanted.
func (e *external) observeOIDC(ctx context.Context) (revision string, current bool, err error) {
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

// putOIDC writes the ConfigMap if it is not as wanted, and returns its revision.
func (e *external) putOIDC(ctx context.Context) (string, error) {
	if revision, current, err := e.observeOIDC(ctx); current || err != nil {
		return revision, err
	}
	text, err := e.oidcConfiguration()
	if err != nil {
		return "", err
	}
	object, err := e.writableOIDC(ctx)
	if err != nil {
		return "", err
	}
	setOIDCContent(object, text, e.mark())
	if object, err = e.project.PutConfigMap(ctx, object); err != nil {
		return "", explain(errors.Wrap(err, "cannot write the OIDC settings"))
	}
	watch, err := e.project.configMaps(ctx, e.name)
	if err != nil {
		return "", err
	}
	written, err := remember(e.project, watch, object)
	return written.revision, err
}

func setOIDCContent(object *unstructured.Unstructured, text string, mark shootspec.Mark) {
	object.Object["data"] = map[string]any{shootspec.AuthenticationKey: text}
	meta.AddLabels(object, mark.Labels)
	meta.AddAnnotations(object, mark.Annotations)
	meta.AddAnnotations(object, map[string]string{annotationRevision: renewal.Digest(text, object.GetResourceVersion())})
}

func (c configMap) hasOIDC(text string, owner ownership.Mark) bool {
	return c.owner == owner.String() && c.authentication == renewal.Digest(text) && c.revision != ""
}

// writableOIDC returns the ConfigMap, or a new one. One made by hand is never
// taken, even with an adopted Shoot, since other Shoots may use it.
func (e *external) writableOIDC(ctx context.Context) (*unstructured.Unstructured, error) {
	name := oidcConfigMapName(e.name)
	described := "ConfigMap " + e.project.namespace + "/" + name
	object, err := e.project.Get(ctx, gardener.ConfigMaps, name)
	switch {
	case err != nil:
		return nil, explain(err)
	case object == nil && !e.scope.Can(xpv2.ManagementActionCreate):
		return nil, condition.Waitf(v1alpha1.ReasonHeldByPolicy, "oidc needs %s, and managementPolicies lacks Create", described)
	case object == nil:
		return &unstructured.Unstructured{Object: map[string]any{"apiVersion": "v1", "kind": "ConfigMap", "metadata": map[string]any{"name": name}}}, nil
	}
	owner := object.GetAnnotations()[ownership.AnnotationOwner]
	if owner == "" {
		return nil, condition.Failf(v1alpha1.ReasonNotOwned, "oidc needs %s, which exists without our owner mark; delete it, or name it in extraSpec in place of oidc", described)
	}
	_, err = e.scope.Claim(described, owner, e.project.config.RequireTrust)
	return object, err
}

// dropUnusedOIDC deletes the ConfigMap once the Shoot has let go of it. It
// comes before the write that takes the ConfigMap off the Shoot's record.
func (e *external) dropUnusedOIDC(ctx context.Context) error {
	_, wished := e.oidc()
	inUse := shootspec.AuthenticationConfigMap(e.live) == oidcConfigMapName(e.name)
	if wished || inUse || e.state.record.Authentication == "" || !e.scope.Can(xpv2.ManagementActionDelete) {
		return nil
	}
	return e.deleteOIDC(ctx)
}

// ownOIDC returns the ConfigMap if it is ours and has yet to be deleted.
func (e *external) ownOIDC(ctx context.Context) (*unstructured.Unstructured, error) {
	object, err := e.project.Get(ctx, gardener.ConfigMaps, oidcConfigMapName(e.name))
	if object == nil || object.GetDeletionTimestamp() != nil || object.GetAnnotations()[ownership.AnnotationOwner] != e.scope.Mark().String() {
		return nil, explain(err)
	}
	return object, nil
}

func (e *external) deleteOIDC(ctx context.Context) error {
	object, err := e.ownOIDC(ctx)
	if object == nil {
		return err
	}
	return explain(errors.Wrap(e.project.DeleteConfigMap(ctx, object), "cannot delete the OIDC settings"))
}
