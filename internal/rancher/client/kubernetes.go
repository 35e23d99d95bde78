package client

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
)

const (
	// localCluster is the path of the Kubernetes API of the cluster that Rancher runs on.
	localCluster = "/k8s/clusters/local"
	// acceptMetadata asks for an object without its content.
	acceptMetadata = "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1,application/json"
)

// ErrNotServed means that Rancher's own cluster has no such kind of object.
var ErrNotServed = errors.New("this Rancher does not serve that kind")

// A localObject is the address of an object in Rancher's own cluster.
type localObject struct {
	resource        schema.GroupVersionResource
	namespace, name string
}

// request addresses the object, or its collection if the method is POST.
func (o localObject) request(method string, body any) request {
	root := localCluster + "/apis/" + o.resource.GroupVersion().String()
	if o.resource.Group == "" {
		root = localCluster + "/api/" + o.resource.Version
	}
	req := request{method: method, root: root, namespace: o.namespace, collection: o.resource.Resource, id: o.name, body: body}
	if method == http.MethodPost {
		req.id = ""
	}
	if method == http.MethodPost || method == http.MethodPut {
		// Otherwise the server drops unknown fields.
		req.query = url.Values{"fieldValidation": {metav1.FieldValidationStrict}}
	}
	return req
}

// callLocal sends a request about one object. A 403 or 404 that is not about that object becomes another error, so it is never taken for a deletion.
func (c *Client) callLocal(ctx context.Context, o localObject, req request, out any) error {
	if o.name == "" {
		return errors.New("the name is empty")
	}
	err := c.call(ctx, req, out)
	var (
		api        *APIError
		unexpected *UnexpectedResponseError
	)
	switch isAPI := errors.As(err, &api); {
	case errors.As(err, &unexpected) && unexpected.unknownPath, IsNotFound(err) && api.Object == "":
		return ErrNotServed
	case isAPI && IsHidden(err) && api.Object != o.name && req.method != http.MethodPost:
		return &UnexpectedResponseError{URL: c.URL(), Status: api.Status, Content: "an error about another object (" + api.Message + ")"}
	}
	return err
}

// deleteLocal deletes an object unless it has been replaced by another of its name. It succeeds if the object is gone.
func (c *Client) deleteLocal(ctx context.Context, o localObject, uid types.UID) error {
	options := metav1.DeleteOptions{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "DeleteOptions"}, Preconditions: &metav1.Preconditions{UID: &uid}}
	err := c.callLocal(ctx, o, o.request(http.MethodDelete, options), &struct{}{})
	if IsNotFound(err) {
		return nil
	}
	return err
}

// IsHidden reports whether the Kubernetes API of Rancher's own cluster answered 403 or 404 for a named object.
// A standard user has rights only by name, and so gets 403 for an object that does not exist.
func IsHidden(err error) bool {
	var api *APIError
	return errors.As(err, &api) && api.Object != "" && (api.Status == http.StatusNotFound || api.Status == http.StatusForbidden)
}

// statusError converts an error of the Kubernetes API.
func (c *Client) statusError(code int, status *metav1.Status) error {
	err := &APIError{Status: code, Code: c.errorText(string(status.Reason)), Message: c.errorText(withoutRoles(status.Message))}
	if status.Details != nil {
		err.Object = c.errorText(status.Details.Name)
	}
	switch {
	case code != http.StatusUnauthorized:
	case strings.Contains(status.Message, "admission webhook"):
		err.Code = string(metav1.StatusReasonUnauthorized)
		err.Message += " (the API token works; this is how Rancher refuses a cloud credential that the user cannot read)"
	default:
		// Only a 401 without a code is about the token.
		err.Code = ""
	}
	return err
}

// CheckSecret returns nil if the user can read a Secret of Rancher's own cluster. It does not fetch the Secret's data.
func (c *Client) CheckSecret(ctx context.Context, namespace, name string) error {
	secret := localObject{schema.GroupVersionResource{Version: "v1", Resource: "secrets"}, namespace, name}
	req := secret.request(http.MethodGet, nil)
	req.accept = acceptMetadata
	return errors.Wrapf(c.callLocal(ctx, secret, req, &struct{}{}), "cannot read Secret %s/%s in Rancher", namespace, name)
}
