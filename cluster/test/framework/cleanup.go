package framework

import (
	"slices"
	"strings"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// pauseAndRelease stops a resource's reconciles, so that none puts the finalizer back.
var pauseAndRelease = client.RawPatch(types.MergePatchType, []byte(`{"metadata":{"finalizers":null,"annotations":{"crossplane.io/paused":"true"}}}`))

// removeResources takes the namespace's managed resources off the control plane, and leaves what they made. Otherwise
// they would go on polling, retrying and searching for orphans during all later tests, and fill every new provider's cache.
func (c *Cluster) removeResources() {
	c.tb.Helper()
	if c.tb.Failed() {
		return
	}
	for _, o := range c.managedResources() {
		err := c.Client().Patch(c.ctx(), o.Unstructured, pauseAndRelease)
		if err == nil {
			err = c.Client().Delete(c.ctx(), o.Unstructured)
		}
		// A test may have stored a resource that the server no longer accepts. It only costs time.
		if client.IgnoreNotFound(err) != nil {
			c.tb.Logf("Cannot remove %s %s: %v", o.GetKind(), o.GetName(), err)
		}
	}
}

// removeCRDs deletes the CRDs of the shared target that have the test's namespace in their name.
// Each would add a request to every later search for orphans.
func (e *Env) removeCRDs() {
	e.tb.Helper()
	if e.tb.Failed() || !e.usesTarget.Load() {
		return
	}
	target, crds := sharedTarget(e.tb).Client(), &metav1.PartialObjectMetadataList{}
	crds.SetGroupVersionKind(schema.GroupVersionKind{Group: "apiextensions.k8s.io", Version: "v1", Kind: "CustomResourceDefinitionList"})
	Check(e.tb, target.List(e.ctx(), crds))
	for i := range crds.Items {
		if crd := &crds.Items[i]; strings.Contains(crd.Name, e.Namespace) {
			Check(e.tb, client.IgnoreNotFound(target.Delete(e.ctx(), crd)))
		}
	}
}

// managedResources is resources without the provider configs and their usages.
func (c *Cluster) managedResources() []Object {
	c.tb.Helper()
	return slices.DeleteFunc(c.resources(), func(o Object) bool { return o.Field("spec.forProvider") == nil })
}

// resources returns the namespace's objects of the provider's installed kinds.
func (c *Cluster) resources() []Object {
	c.tb.Helper()
	crds, err := suite.stack.CRDs()
	Check(c.tb, err)
	var objects []Object
	for _, crd := range crds {
		if (Object{Unstructured: crd}).Str("spec.scope") == "Namespaced" {
			kind := stack.DefinedKind(crd) + "." + stack.Group
			if _, err := c.Kind(kind); !errors.Is(err, stack.ErrKindNotServed) {
				Check(c.tb, err)
				objects = append(objects, c.List(kind)...)
			}
		}
	}
	return objects
}
