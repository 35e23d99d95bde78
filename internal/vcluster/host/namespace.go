package host

import (
	"context"
	"fmt"
	"strings"

	"github.com/pkg/errors"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/ownership"
)

var (
	// ErrNoNamespace means that the namespace is missing and was not to be created.
	ErrNoNamespace = errors.New("does not exist")
	// ErrNamespaceTerminating means that the namespace is being deleted.
	ErrNamespaceTerminating = errors.New("is being deleted")
)

// DefaultNamespace returns the host namespace of a resource that names none. It ends in a
// digest of the owner, because the resources a-b/c and a/b-c would otherwise share one.
// Existing releases are found by this name, so it must never change.
func DefaultNamespace(owner ownership.Mark) string {
	suffix := "-" + owner.ID()[:10]
	readable := "vcluster-" + owner.Namespace + "-" + strings.ReplaceAll(owner.Name, ".", "-")
	readable = readable[:min(len(readable), validation.DNS1123LabelMaxLength-len(suffix))]
	return strings.TrimRight(readable, "-") + suffix
}

// EnsureNamespace checks that the namespace exists. If it is missing and create is set, it creates it with
// owner's mark and the labels. It must succeed before an install, because the CLI creates a missing
// namespace even when it is told not to.
func (c Client) EnsureNamespace(ctx context.Context, owner ownership.Mark, create bool, labels map[string]string) error {
	namespace, err := c.namespace(ctx)
	switch {
	case apierrors.IsForbidden(err):
		return nil // The account is confined to the namespace, so the CLI cannot create it either.
	case err != nil:
		return err
	case namespace != nil && namespace.DeletionTimestamp != nil:
		return fmt.Errorf("the host's namespace %s %w", c.Namespace, ErrNamespaceTerminating)
	case namespace != nil:
		return nil
	case !create:
		return fmt.Errorf("the host's namespace %s %w", c.Namespace, ErrNoNamespace)
	}
	err = c.API.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{
		Name: c.Namespace, Labels: labels, Annotations: map[string]string{ownership.AnnotationOwner: owner.String()},
	}})
	if apierrors.IsAlreadyExists(err) {
		// If it is missing after all, the CLI would create it without the mark and the labels.
		if again := c.EnsureNamespace(ctx, owner, false, nil); !errors.Is(again, ErrNoNamespace) {
			return again
		}
	}
	return errors.Wrapf(err, "cannot create namespace %s on the host", c.Namespace)
}

func (c Client) namespace(ctx context.Context) (*corev1.Namespace, error) {
	return get[corev1.Namespace](ctx, Client{API: c.API}, "namespace", c.Namespace)
}

// DeletableNamespace returns the namespace if owner created it, it is not already being
// deleted, and it holds no virtual cluster. Otherwise it returns nil.
func (c Client) DeletableNamespace(ctx context.Context, owner ownership.Mark) (client.Object, error) {
	namespace, err := c.namespace(ctx)
	if apierrors.IsForbidden(err) {
		return nil, errors.Wrap(err, "cannot tell who created the namespace; allow that, or turn onDelete.deleteNamespace off")
	}
	if err != nil || namespace == nil || !isOwnedAndLive(namespace, owner) {
		return nil, err
	}
	for _, kind := range []string{"StatefulSetList", "DeploymentList"} {
		var workloads metav1.PartialObjectMetadataList
		workloads.SetGroupVersionKind(appsv1.SchemeGroupVersion.WithKind(kind))
		if err := c.list(ctx, &workloads, map[string]string{"app": "vcluster"}); err != nil {
			return nil, errors.Wrap(err, "cannot look for other virtual clusters on the host")
		}
		if len(workloads.Items) > 0 {
			return nil, nil
		}
	}
	return namespace, nil
}
