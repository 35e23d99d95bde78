package framework

import (
	"context"
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// A Cluster is an administrator's view of one namespace of a cluster. Its
// methods take a kind as "Secret" or, where that is ambiguous, "Widget.example.org".
type Cluster struct {
	*stack.Cluster

	// Namespace is the default for namespaced objects.
	Namespace string

	tb    testing.TB
	shard string
	// shared is set on the shared control plane.
	shared bool
}

// Bind returns a test's view of a running cluster, and creates the namespace.
func Bind(tb testing.TB, c *stack.Cluster, namespace string) *Cluster {
	tb.Helper()
	err := c.Client().Create(tb.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace}})
	Check(tb, client.IgnoreAlreadyExists(err))
	return &Cluster{Cluster: c, Namespace: namespace, tb: tb}
}

// In returns the view of another namespace, which it does not create.
func (c *Cluster) In(namespace string) *Cluster {
	view := *c
	view.Namespace = namespace
	return &view
}

// For returns the same view for a subtest, so that its helpers fail the subtest.
func (c *Cluster) For(tb testing.TB) *Cluster {
	view := *c
	view.tb = tb
	return &view
}

// NewNamespace creates another namespace and returns the view of it.
func (c *Cluster) NewNamespace() *Cluster {
	c.tb.Helper()
	view := c.In(Bind(c.tb, c.Cluster, namespaceFor(c.tb)).Namespace)
	if c.shared {
		c.tb.Cleanup(view.removeResources)
	}
	return view
}

// ctx is not cancelled when the test ends, so that helpers also work in clean-up functions.
func (c *Cluster) ctx() context.Context { return context.WithoutCancel(c.tb.Context()) }

// Apply applies YAML documents on the server, with force, and returns the last
// object. A document may leave out its apiVersion and namespace.
func (c *Cluster) Apply(text string) Object {
	c.tb.Helper()
	last, err := c.apply(text)
	Check(c.tb, err)
	return last
}

// Applyf is Apply after fmt.Sprintf. Use %q to put any text into a YAML value.
func (c *Cluster) Applyf(format string, args ...any) Object {
	c.tb.Helper()
	return c.Apply(fmt.Sprintf(format, args...))
}

// TryApply is Apply for input that the server may refuse.
func (c *Cluster) TryApply(text string) error {
	_, err := c.apply(text)
	return err
}

func (c *Cluster) apply(text string) (Object, error) {
	objects, err := stack.Parse(text)
	if err != nil {
		return Object{}, err
	}
	var last Object
	for _, o := range objects {
		last = Object{Unstructured: o}
		if c.shard != "" && last.Field("spec.forProvider") != nil && last.Field("metadata.labels", ShardLabel) == nil {
			if err := unstructured.SetNestedField(o.Object, c.shard, "metadata", "labels", ShardLabel); err != nil {
				return last, err
			}
		}
		if err := c.ApplyObject(c.ctx(), c.Namespace, o); err != nil {
			return last, err
		}
	}
	return last, nil
}

func (c *Cluster) named(kind, name string) (*unstructured.Unstructured, error) {
	gvk, err := c.Kind(kind)
	o := &unstructured.Unstructured{}
	o.SetGroupVersionKind(gvk)
	o.SetNamespace(c.Namespace)
	o.SetName(name)
	return o, err
}

// Find returns an object, or the API server's error.
func (c *Cluster) Find(kind, name string) (Object, error) {
	o, err := c.named(kind, name)
	if err == nil {
		err = c.Client().Get(c.ctx(), client.ObjectKeyFromObject(o), o)
	}
	return Object{Unstructured: o}, err
}

// Get returns an object that must exist.
func (c *Cluster) Get(kind, name string) Object {
	c.tb.Helper()
	o, err := c.Find(kind, name)
	Check(c.tb, err)
	return o
}

// Exists reports whether an object is there.
func (c *Cluster) Exists(kind, name string) bool {
	c.tb.Helper()
	_, err := c.Find(kind, name)
	Check(c.tb, client.IgnoreNotFound(err))
	return !apierrors.IsNotFound(err)
}

// List returns the namespace's objects of a kind, by name.
func (c *Cluster) List(kind string) []Object {
	c.tb.Helper()
	items, err := c.Cluster.List(c.ctx(), kind, c.Namespace)
	Check(c.tb, err)
	objects := make([]Object, len(items))
	for i := range items {
		objects[i] = Object{Unstructured: &items[i]}
	}
	return objects
}

// Names returns the sorted names of the namespace's objects of a kind.
func (c *Cluster) Names(kind string) []string {
	c.tb.Helper()
	var names []string
	for _, o := range c.List(kind) {
		names = append(names, o.GetName())
	}
	return names
}

// Patch sends a JSON merge patch, written in YAML, as the field manager "kubectl-edit".
func (c *Cluster) Patch(kind, name, patch string) Object {
	c.tb.Helper()
	o, body := c.patch(kind, name, patch)
	Check(c.tb, c.Client().Patch(c.ctx(), o, body, client.FieldOwner("kubectl-edit")))
	return Object{Unstructured: o}
}

// PatchStatus is Patch on the status subresource. The patch starts with "status:".
func (c *Cluster) PatchStatus(kind, name, patch string) Object {
	c.tb.Helper()
	o, body := c.patch(kind, name, patch)
	Check(c.tb, c.Client().Status().Patch(c.ctx(), o, body))
	return Object{Unstructured: o}
}

func (c *Cluster) patch(kind, name, patch string) (*unstructured.Unstructured, client.Patch) {
	c.tb.Helper()
	o, err := c.named(kind, name)
	Check(c.tb, err)
	body, err := yaml.YAMLToJSONStrict([]byte(patch))
	Check(c.tb, err)
	return o, client.RawPatch(types.MergePatchType, body)
}

// Annotate sets an annotation, or removes it if value is empty.
func (c *Cluster) Annotate(kind, name, key, value string) Object {
	c.tb.Helper()
	if value == "" {
		return c.Patch(kind, name, fmt.Sprintf("metadata: {annotations: {%q: null}}", key))
	}
	return c.Patch(kind, name, fmt.Sprintf("metadata: {annotations: {%q: %q}}", key, value))
}

// Delete asks for the deletion of an object that must exist, and does not wait.
func (c *Cluster) Delete(kind, name string, opts ...client.DeleteOption) {
	c.tb.Helper()
	o, err := c.named(kind, name)
	Check(c.tb, err)
	Check(c.tb, c.Client().Delete(c.ctx(), o, opts...))
}

// PutSecret creates or replaces one key of a Secret.
func (c *Cluster) PutSecret(name, key string, value []byte) {
	c.tb.Helper()
	c.put("Secret", name, key, value)
}

// PutConfigMap creates or replaces one key of a ConfigMap.
func (c *Cluster) PutConfigMap(name, key, value string) {
	c.tb.Helper()
	c.put("ConfigMap", name, key, value)
}

// put uses one field manager per key, so that the other keys stay.
func (c *Cluster) put(kind, name, key string, value any) {
	c.tb.Helper()
	o, err := c.named(kind, name)
	Check(c.tb, err)
	o.Object["data"] = map[string]any{key: value}
	Check(c.tb, c.ApplyObject(c.ctx(), c.Namespace, o, client.FieldOwner("key-"+key)))
}

// Secret returns the data of a Secret that must exist.
func (c *Cluster) Secret(name string) map[string][]byte {
	c.tb.Helper()
	secret := &corev1.Secret{}
	Check(c.tb, c.Client().Get(c.ctx(), client.ObjectKey{Namespace: c.Namespace, Name: name}, secret))
	return secret.Data
}

// Events returns an object's events, a line each: "Warning Reason: message".
func (c *Cluster) Events(kind, name string) string {
	c.tb.Helper()
	gvk, err := c.Kind(kind) // A misspelled kind must not read as "no events".
	Check(c.tb, err)
	var lines strings.Builder
	for _, e := range c.List("Event") {
		if e.Str("involvedObject.kind") == gvk.Kind && e.Str("involvedObject.name") == name {
			fmt.Fprintf(&lines, "%s %s: %s\n", e.Str("type"), e.Str("reason"), e.Str("message"))
		}
	}
	return lines.String()
}

// Requests returns every request of any provider to this cluster, in any
// namespace and for any test. Narrow it with In, Since and the like.
func (c *Cluster) Requests() stack.Requests {
	c.tb.Helper()
	requests, err := c.AuditLog()
	Check(c.tb, err)
	return requests.By(stack.ProviderAgent)
}

// Start starts a stopped cluster with the data it had.
func (c *Cluster) Start() {
	c.tb.Helper()
	Check(c.tb, c.Cluster.Start(c.ctx()))
}

// Replace restarts the cluster with no data but the same address, CA
// and admin credentials, and creates the namespace again.
func (c *Cluster) Replace() {
	c.tb.Helper()
	Check(c.tb, c.Cluster.Replace(c.ctx()))
	Bind(c.tb, c.Cluster, c.Namespace)
}

// Snapshot saves the etcd of a cluster with stack.ClusterOptions.OwnEtcd, and returns the file's path.
func (c *Cluster) Snapshot() string {
	c.tb.Helper()
	snapshot, err := c.Cluster.Snapshot(c.ctx())
	Check(c.tb, err)
	return snapshot
}

// Restore restarts the cluster with the data, and the resource versions, of a snapshot.
func (c *Cluster) Restore(snapshot string) {
	c.tb.Helper()
	Check(c.tb, c.Cluster.Restore(c.ctx(), snapshot))
}

// RotateCA restarts the cluster so that every earlier kubeconfig stops working.
func (c *Cluster) RotateCA() {
	c.tb.Helper()
	Check(c.tb, c.Cluster.RotateCA(c.ctx()))
}
