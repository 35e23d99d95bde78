package host

import (
	"context"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/ownership"
)

var (
	// ErrNoNamespace means that the namespace is missing and was not to be created.
	ErrNoNamespace = errors.New("does not exist")
	// ErrNamespaceTerminating means that the namespace is being deleted.
	ErrNamespaceTerminating = errors.New("is being deleted")
)

// EnsureNamespace must succeed before Apply, because the CLI creates a missing
// namespace whatever it is told. One that is created here carries owner's mark and the labels.
func (s Site) EnsureNamespace(ctx context.Context, owner ownership.Mark, create bool, labels map[string]string) error {
	namespace, err := s.namespace(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return nil // An account that is confined to the namespace; the CLI will not create it either.
	case err != nil:
		return err
	case namespace != nil && namespace.DeletionTimestamp != nil:
		return fmt.Errorf("the host's namespace %s %w", s.Namespace, ErrNamespaceTerminating)
	case namespace != nil:
		return nil
	case !create:
		return fmt.Errorf("the host's namespace %s %w", s.Namespace, ErrNoNamespace)
	}
	err = s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: s.Namespace, Labels: labels, Annotations: map[string]string{ownership.AnnotationOwner: owner.String()},
	}})
	return errors.Wrapf(client.IgnoreAlreadyExists(err), "cannot create namespace %s on the host", s.Namespace)
}

func (s Site) namespace(ctx context.Context) (*corev1.Namespace, error) {
	return get[corev1.Namespace](ctx, Site{Client: s.Client}, "namespace", s.Namespace)
}

// OwnNamespace returns the namespace if owner created it, it is not being
// deleted, and no other virtual cluster has moved in. Otherwise it returns nil.
func (s Site) OwnNamespace(ctx context.Context, owner ownership.Mark) (client.Object, error) {
	namespace, err := s.namespace(ctx)
	if apierrors.IsForbidden(err) {
		return nil, errors.Wrap(err, "cannot tell who created the namespace; allow that, or turn onDelete.deleteNamespace off")
	}
	if err != nil || namespace == nil || !isLeftBy(namespace, owner) {
		return nil, err
	}
	for _, kind := range []string{"StatefulSetList", "DeploymentList"} {
		var workloads metav1.PartialObjectMetadataList
		workloads.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind))
		if err := s.Client.List(ctx, &workloads, client.InNamespace(s.Namespace), client.MatchingLabels{"app": "vcluster"}); err != nil {
			return nil, errors.Wrap(err, "cannot look for other virtual clusters on the host")
		}
		if len(workloads.Items) > 0 {
			return nil, nil
		}
	}
	return namespace, nil
}

// MarkClaims marks the control plane's volume claims as owner's, so that they
// can be recognised once the release is gone. The CLI deletes only those of the
// first replica, and none if it is stopped half-way.
func (s Site) MarkClaims(ctx context.Context, owner ownership.Mark) error {
	claims, err := s.claims(ctx)
	if err != nil {
		return err
	}
	for _, claim := range claims {
		if claim.Annotations[ownership.AnnotationOwner] == owner.String() {
			continue
		}
		patch := client.MergeFrom(claim.DeepCopy())
		metav1.SetMetaDataAnnotation(&claim.ObjectMeta, ownership.AnnotationOwner, owner.String())
		if err := s.Client.Patch(ctx, &claim, patch); client.IgnoreNotFound(err) != nil {
			return errors.Wrapf(err, "cannot mark volume claim %s on the host", claim.Name)
		}
	}
	return nil
}

// MarkedClaims returns the claims that MarkClaims marked and that are not being deleted.
func (s Site) MarkedClaims(ctx context.Context, owner ownership.Mark) ([]client.Object, error) {
	claims, err := s.claims(ctx)
	var marked []client.Object
	for _, claim := range claims {
		if isLeftBy(&claim, owner) {
			marked = append(marked, &claim)
		}
	}
	return marked, err
}

// claims goes by the labels that a StatefulSet copies from its selector. A
// tenant's own claims, which the syncer puts beside them, are left out.
func (s Site) claims(ctx context.Context) ([]corev1.PersistentVolumeClaim, error) {
	var claims corev1.PersistentVolumeClaimList
	if err := s.Client.List(ctx, &claims, client.InNamespace(s.Namespace), client.MatchingLabels{"release": s.Name}); err != nil {
		return nil, errors.Wrap(err, "cannot list the control plane's volume claims on the host")
	}
	return slices.DeleteFunc(claims.Items, func(c corev1.PersistentVolumeClaim) bool {
		return (c.Labels["app"] != "vcluster" && c.Labels["app"] != "vcluster-etcd") || c.Labels[syncedLabel] != ""
	}), nil
}

// Remove deletes the very object that was read, and not a successor of its name.
func (s Site) Remove(ctx context.Context, object client.Object) error {
	err := s.Client.Delete(ctx, object, client.Preconditions{UID: new(object.GetUID())})
	return errors.Wrapf(client.IgnoreNotFound(err), "cannot delete %s on the host", object.GetName())
}

func isLeftBy(object client.Object, owner ownership.Mark) bool {
	return object.GetDeletionTimestamp() == nil && object.GetAnnotations()[ownership.AnnotationOwner] == owner.String()
}
