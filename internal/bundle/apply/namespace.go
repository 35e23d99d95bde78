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

// EnsureNamespace creates a namespace that is nobody's, if it is missing. One that may not be read is taken to exist.
func (v *View) EnsureNamespace(ctx context.Context, name string) (created bool, err error) {
	namespaces := corev1.SchemeGroupVersion.WithResource("namespaces")
	_, err = remote.Do(ctx, v.cluster.Request(http.MethodGet, namespaces, "").Name(name))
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
	_, err = remote.Do(ctx, v.cluster.Request(http.MethodPost, namespaces, "").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
	if apierrors.IsAlreadyExists(err) {
		return false, nil
	}
	return err == nil, err
}
