package host

import (
	"context"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// chartKinds are the built-in kinds that vcluster's chart renders, by API version. It keeps volume claims out of its release.
var chartKinds = []struct {
	apiVersion string
	kinds      []string
}{
	{"v1", []string{"Secret", "ConfigMap", "Service", "ServiceAccount", "ResourceQuota", "LimitRange"}},
	{"apps/v1", []string{"StatefulSet", "Deployment"}},
	{"rbac.authorization.k8s.io/v1", []string{"RoleBinding", "Role", "ClusterRoleBinding", "ClusterRole"}},
	{"networking.k8s.io/v1", []string{"NetworkPolicy", "Ingress"}},
	{"policy/v1", []string{"PodDisruptionBudget"}},
}

// ReleaseLeftovers returns the objects that an uninstall should have deleted and has not.
// Helm takes any 404 for proof that an object is gone, even that of a proxy which has lost its route.
func (c Client) ReleaseLeftovers(ctx context.Context) (left []client.Object, err error) {
	for _, group := range chartKinds {
		for _, kind := range group.kinds {
			var found metav1.PartialObjectMetadataList
			found.SetGroupVersionKind(schema.FromAPIVersionAndKind(group.apiVersion, kind+"List"))
			// A credential without the right to list a kind has most likely installed none of it.
			if err := c.list(ctx, &found, map[string]string{"app.kubernetes.io/managed-by": "Helm"}); err != nil && !apierrors.IsForbidden(err) {
				return nil, errors.Wrapf(err, "cannot look for %ss of the release on the host", kind)
			}
			for i := range found.Items {
				if object := &found.Items[i]; c.isLeftover(object) {
					object.SetGroupVersionKind(schema.FromAPIVersionAndKind(group.apiVersion, kind))
					left = append(left, object)
				}
			}
		}
	}
	if len(left) == 0 {
		return nil, nil
	}
	// Helm stores a release before its objects, so this shows whether they are those of a new one of the same name.
	if revisions, err := c.listMetadata(ctx, "Secret", releaseLabels(c.Name)); err != nil || len(revisions) > 0 {
		return nil, err
	}
	return left, nil
}

func (c Client) isLeftover(object metav1.Object) bool {
	annotations := object.GetAnnotations()
	// A controller may have copied the annotations from its own object, which it then cleans up after.
	return annotations["meta.helm.sh/release-name"] == c.Name && annotations["meta.helm.sh/release-namespace"] == c.Namespace &&
		annotations["helm.sh/resource-policy"] == "" && object.GetLabels()[syncedLabel] == "" &&
		len(object.GetOwnerReferences()) == 0 && object.GetDeletionTimestamp() == nil
}
