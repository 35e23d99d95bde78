// Package target answers what a render asks about the cluster that it is for, with the bundle's own credential.
// It only reads. It says that an object does not exist only if the API server has said so, so a failure never looks like a smaller cluster.
package target

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// maxListBytes limits the answer to one lookup of a list.
const maxListBytes = 8 << 20

// A Reader is the part of a render.Cluster that takes requests. It is safe for concurrent use.
// Its answers count against the budget of ctx until that ends.
type Reader struct{ Connection *remote.Cluster }

// Version implements render.Cluster.
func (r Reader) Version(ctx context.Context) (string, error) {
	reported, err := r.Connection.Version(ctx)
	if err != nil {
		return "", errors.Wrap(err, "cannot read the cluster's version")
	}
	if _, err := version.ParseGeneric(reported); err != nil {
		return "", errors.New("cannot read the cluster's version: /version does not answer as a Kubernetes API server")
	}
	return reported, nil
}

// APIs implements render.Cluster.
func (r Reader) APIs(ctx context.Context) (render.APIs, error) {
	served, failed, err := r.Connection.ServedKinds(ctx)
	return render.APIs{Served: served, Failed: failed}, err
}

// Lookup implements render.Cluster. Its error leaves out the object's name, which a template may have made of a secret.
func (r Reader) Lookup(ctx context.Context, ref render.Ref) ([]byte, error) {
	found, err := r.lookup(ctx, ref)
	if err == nil {
		err = answer.Hold(ctx).Add(len(found))
	}
	if err != nil && ref.Name != "" {
		err = hideName(err, ref.Name)
	}
	return found, errors.Wrapf(err, "cannot look up a %s", ref.Kind)
}

func hideName(err error, name string) error {
	return rewordedError{strings.ReplaceAll(strings.ReplaceAll(err.Error(), ` "`+name+`"`, ""), "/"+name, "/…"), err}
}

type rewordedError struct {
	text  string
	cause error
}

func (e rewordedError) Error() string { return e.text }

func (e rewordedError) Unwrap() error { return e.cause }

func (r Reader) lookup(ctx context.Context, ref render.Ref) ([]byte, error) {
	resource, err := r.Connection.ResolveAnyVersion(ctx, schema.FromAPIVersionAndKind(ref.APIVersion, ref.Kind))
	switch {
	case errors.Is(err, remote.ErrNotServed):
		return nil, nil
	case err != nil:
		return nil, err
	case !resource.Namespaced:
		ref.Namespace = ""
	case ref.Namespace == "" && ref.Name != "":
		return nil, nil
	}
	if ref.Name == "" {
		return r.list(ctx, resource, ref.Namespace)
	}
	return r.get(ctx, resource.GroupVersionResource, ref.Namespace, ref.Name)
}

func (r Reader) get(ctx context.Context, resource schema.GroupVersionResource, namespace, name string) ([]byte, error) {
	found, err := remote.Do(ctx, r.Connection.Request(http.MethodGet, resource, namespace).Name(name))
	if missing, _ := remote.MissingObject(err); remote.IsMissing(err, name) || missing == "namespaces" {
		return nil, nil
	}
	return found, err
}

func (r Reader) list(ctx context.Context, resource remote.Resource, namespace string) ([]byte, error) {
	apiVersion := resource.GroupVersion().String()
	var items bytes.Buffer
	holding := answer.Hold(ctx)
	defer holding.Release()
	_, err := r.Connection.List(ctx, remote.Selector{Resource: resource.GroupVersionResource, Namespace: namespace}, func(item []byte) error {
		var fields map[string]json.RawMessage
		if err := json.Unmarshal(item, &fields); err != nil || fields == nil {
			return errors.New("the list holds something that is no object")
		}
		// The items of a built-in kind's list do not name it.
		fields["apiVersion"], fields["kind"] = quote(apiVersion), quote(resource.Kind)
		encoded, _ := json.Marshal(fields) //nolint:errchkjson // It came from JSON.
		if items.Write(append(encoded, ',')); items.Len() > maxListBytes {
			return answer.Limitf("the list is larger than the limit of %d MiB", maxListBytes>>20)
		}
		return holding.Add(len(encoded))
	})
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `{"apiVersion":%s,"kind":%s,"metadata":{},"items":[%s]}`, quote(apiVersion), quote(resource.Kind+"List"), bytes.TrimSuffix(items.Bytes(), []byte(","))), nil
}

func quote(text string) []byte {
	quoted, _ := json.Marshal(text) //nolint:errchkjson // A string always has a JSON form.
	return quoted
}
