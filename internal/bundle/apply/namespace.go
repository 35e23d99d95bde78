package apply

import (
	"context"
	"encoding/json"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerclusters/provider-clusters/internal/remote"
)

// EnsureNamespace creates a namespace, with no owner mark, if it is missing. If the credential may not read it, it is assumed to exist.
func (c *Client) EnsureNamespace(ctx context.Context, name string) (created bool, err error) {
	namespaces := corev1.SchemeGroupVersion.WithResource("namespaces")
	_, err = remote.Do(ctx, c.cluster.Request(http.MethodGet, namespaces, "").Name(name))
	if apierrors.IsForbidden(err) {
		return false, nil
	}
	if !apierrors.IsNotFound(err) {
		return false, err
	}
	body, err := json.Marshal(metav1.PartialObjectMetadata{
		TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: namespaceKind.Kind}, ObjectMeta: metav1.ObjectMeta{Name: name},
	})
	if err != nil {
		return false, err
	}
	_, err = remote.Do(ctx, c.cluster.Request(http.MethodPost, namespaces, "").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}
