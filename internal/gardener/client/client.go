// Package client reads and writes the Shoots and ConfigMaps of one Gardener project. It reports an object
// as missing only if the garden returns a 404 that names it, so an outage, a denied request or an
// unregistered API is never mistaken for a deletion. It never forces a deletion.
package client

import (
	"context"
	"encoding/json"
	"strconv"
	"strings"
	"time"

	authentication "github.com/gardener/gardener/pkg/apis/authentication/v1alpha1"
	core "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/providerclusters/provider-clusters/internal/remote"
)

// The resources that a Client reads and writes.
var (
	Shoots     = core.SchemeGroupVersion.WithResource("shoots")
	ConfigMaps = corev1.SchemeGroupVersion.WithResource("configmaps")
)

// ErrDualApproval means that the user who confirmed a deletion is not allowed to request it too.
var ErrDualApproval = errors.New("the project requires dual approval for deleting this Shoot")

// A Client works in the namespace of one project.
type Client struct {
	garden    dynamic.Interface
	namespace string
	manager   string
}

// New returns a Client that writes under the given field manager, unless a Patch names its own.
func New(garden dynamic.Interface, namespace, manager string) *Client {
	return &Client{garden: garden, namespace: namespace, manager: manager}
}

func (c *Client) resource(r schema.GroupVersionResource) dynamic.ResourceInterface {
	return c.garden.Resource(r).Namespace(c.namespace)
}

// Get returns a Shoot or ConfigMap, or nil if it does not exist.
func (c *Client) Get(ctx context.Context, r schema.GroupVersionResource, name string) (*unstructured.Unstructured, error) {
	object, err := c.resource(r).Get(ctx, name, metav1.GetOptions{})
	if isMissing(err, r, name) {
		return nil, nil
	}
	return object, errors.Wrapf(err, "cannot get %s %s/%s", r.Resource, c.namespace, name)
}

// isMissing reports whether err says that this object does not exist. It is false
// for the 404 of a proxy, or of a server that does not serve Gardener's API.
func isMissing(err error, r schema.GroupVersionResource, name string) bool {
	missingResource, missingName := remote.MissingObject(err)
	return missingResource == r.Resource && missingName == name
}

// A Patch is a write to a Shoot.
type Patch struct {
	Type    types.PatchType
	Manager string
	Body    []byte
	DryRun  bool
}

// PatchShoot sends a patch. A server-side apply is forced, so it takes over fields that other managers have changed.
func (c *Client) PatchShoot(ctx context.Context, name string, patch Patch) (*unstructured.Unstructured, error) {
	options := metav1.PatchOptions{FieldManager: patch.Manager}
	if patch.Type == types.ApplyPatchType {
		options.Force = new(true)
	}
	if patch.DryRun {
		options.DryRun = []string{metav1.DryRunAll}
	}
	return c.resource(Shoots).Patch(ctx, name, patch.Type, patch.Body, options)
}

// DeletionConfirmed reports whether anyone has confirmed the Shoot's deletion.
func DeletionConfirmed(shoot *unstructured.Unstructured) bool {
	confirmed, _ := strconv.ParseBool(shoot.GetAnnotations()[constants.ConfirmationDeletion])
	return confirmed
}

// DeleteShoot sets Gardener's deletion confirmation unless it is set, and then deletes the Shoot.
// Both requests are tied to the Shoot's UID. The Shoot exists until Gardener has torn the cluster down.
func (c *Client) DeleteShoot(ctx context.Context, shoot *unstructured.Unstructured) error {
	if !DeletionConfirmed(shoot) {
		patch, err := json.Marshal(map[string]metav1.ObjectMeta{"metadata": {
			UID:             shoot.GetUID(),
			ResourceVersion: shoot.GetResourceVersion(),
			Annotations:     map[string]string{constants.ConfirmationDeletion: "true"},
		}})
		if err != nil {
			return errors.Wrap(err, "cannot encode the confirmation")
		}
		if _, err := c.PatchShoot(ctx, shoot.GetName(), Patch{Type: types.MergePatchType, Manager: c.manager, Body: patch}); err != nil {
			return errors.Wrap(err, "cannot confirm the deletion")
		}
	}
	err := c.delete(ctx, Shoots, shoot)
	// Only the message distinguishes this 403 from a missing permission.
	if apierrors.IsForbidden(err) && strings.Contains(err.Error(), "another subject must perform the deletion") {
		return ErrDualApproval
	}
	return err
}

// PutConfigMap updates a ConfigMap that has a resourceVersion, and creates one that has none.
func (c *Client) PutConfigMap(ctx context.Context, configMap *unstructured.Unstructured) (*unstructured.Unstructured, error) {
	if configMap.GetResourceVersion() == "" {
		return c.resource(ConfigMaps).Create(ctx, configMap, metav1.CreateOptions{FieldManager: c.manager})
	}
	return c.resource(ConfigMaps).Update(ctx, configMap, metav1.UpdateOptions{FieldManager: c.manager})
}

// DeleteConfigMap deletes the ConfigMap if its UID still matches. Gardener keeps it while a Shoot refers to it.
func (c *Client) DeleteConfigMap(ctx context.Context, configMap *unstructured.Unstructured) error {
	return c.delete(ctx, ConfigMaps, configMap)
}

func (c *Client) delete(ctx context.Context, r schema.GroupVersionResource, object *unstructured.Unstructured) error {
	options := metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(object.GetUID()))}
	if err := c.resource(r).Delete(ctx, object.GetName(), options); !isMissing(err, r, object.GetName()) {
		return err
	}
	return nil
}

// A KubeconfigRequest asks for a short-lived kubeconfig.
type KubeconfigRequest struct {
	Shoot  string
	Viewer bool
	TTL    time.Duration
}

// Kubeconfig returns a new kubeconfig and its expiry. The garden may grant a shorter life than was requested.
func (c *Client) Kubeconfig(ctx context.Context, r KubeconfigRequest) ([]byte, time.Time, error) {
	kind, subresource := "AdminKubeconfigRequest", "adminkubeconfig"
	if r.Viewer {
		kind, subresource = "ViewerKubeconfigRequest", "viewerkubeconfig"
	}
	request := &unstructured.Unstructured{Object: map[string]any{"spec": map[string]any{"expirationSeconds": int64(r.TTL.Seconds())}}}
	request.SetGroupVersionKind(authentication.SchemeGroupVersion.WithKind(kind))
	request.SetName(r.Shoot)
	response, err := c.resource(Shoots).Create(ctx, request, metav1.CreateOptions{}, subresource)
	if err != nil {
		return nil, time.Time{}, errors.Wrapf(err, "cannot request the %s", subresource)
	}

	// Both kinds have the same fields. The converter's error is dropped because it may quote the kubeconfig.
	var granted authentication.AdminKubeconfigRequest
	err = runtime.DefaultUnstructuredConverter.FromUnstructured(response.Object, &granted)
	if err != nil || len(granted.Status.Kubeconfig) == 0 || granted.Status.ExpirationTimestamp.IsZero() {
		return nil, time.Time{}, errors.Errorf("cannot read a kubeconfig and its expiry from the answer to the %s", kind)
	}
	return granted.Status.Kubeconfig, granted.Status.ExpirationTimestamp.Time, nil
}
