package main

import (
	"context"
	"encoding/json"
	"io"

	"github.com/gardener/gardener/pkg/client/kubernetes"
	"github.com/gardener/gardener/pkg/component/garden/system/virtual"
	"github.com/gardener/gardener/pkg/utils/managedresources"
	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
)

// printRoles writes the roles and namespaces that Gardener's operator installs
// in a garden, as a stream of JSON objects. Gardener hands them out only by
// storing a ManagedResource, so it is given a client that keeps one in memory.
func printRoles(ctx context.Context, out io.Writer) error {
	const namespace = "garden"
	store := fake.NewClientBuilder().WithScheme(kubernetes.SeedScheme).Build()
	if err := virtual.New(store, namespace, virtual.Values{}).Deploy(ctx); err != nil {
		return errors.Wrap(err, "cannot compute the roles")
	}
	objects, err := managedresources.GetObjects(ctx, store, namespace, virtual.ManagedResourceName)
	if err != nil {
		return errors.Wrap(err, "cannot unpack the roles")
	}
	for _, o := range objects {
		gvk, err := apiutil.GVKForObject(o, kubernetes.SeedScheme)
		if err != nil {
			return errors.Wrapf(err, "cannot tell the kind of %s", o.GetName())
		}
		o.GetObjectKind().SetGroupVersionKind(gvk)
		if err := json.NewEncoder(out).Encode(o); err != nil {
			return errors.Wrapf(err, "cannot write %s", o.GetName())
		}
	}
	return nil
}
