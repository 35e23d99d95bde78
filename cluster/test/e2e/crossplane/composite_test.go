package crossplane_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/crossplane"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/argohealth"
)

const (
	claimKind      = "ClusterClaim"
	namespacedKind = "TeamCluster"
)

var backendNames = map[string]string{"Shoot": "shoot", "RKE1Cluster": "rke1", "RKE2Cluster": "rke2", "VCluster": "vcluster"}

// A composite is a developer's ClusterClaim or TeamCluster.
type composite struct {
	*framework.Env

	t                       *testing.T
	kind, name, clusterKind string
}

// compose applies the example of a kind under another name and composition.
func compose(t *testing.T, e *framework.Env, kind, name, clusterKind, parameters string) composite {
	t.Helper()
	c := composite{e, t, kind, name, clusterKind}
	o := exampleObject(t, e, "compositions/"+strings.ToLower(kind)+".yaml")
	o.SetName(name)
	overrides := "{compositionRef: {name: xcluster-%s}, writeConnectionSecretToRef: {name: " + c.secret() + "}, parameters: %s}"
	if kind == namespacedKind {
		overrides = "{crossplane: {compositionRef: {name: teamcluster-%s}}, parameters: %s}"
	}
	spec, _ := o.Field("spec").(map[string]any)
	framework.Check(t, yaml.Unmarshal(fmt.Appendf(nil, overrides, backendNames[clusterKind], parameters), &spec))
	framework.Check(t, e.ApplyObject(t.Context(), e.Namespace, o.Unstructured))
	return c
}

func (c composite) secret() string {
	if c.kind == claimKind {
		return c.name + "-kubeconfig"
	}
	return c.name + "-connection"
}

// resourceName returns the name that all of the composite's managed resources have.
func (c composite) resourceName() string {
	if c.kind == claimKind {
		return c.name + "-claim"
	}
	return c.name + "-xr"
}

func (c composite) kubeconfig() []byte { return c.Secret(c.secret())["kubeconfig"] }

func (c composite) set(parameters string) {
	c.t.Helper()
	c.Patch(c.kind, c.name, "{spec: {parameters: "+parameters+"}}")
}

// isHealth returns a check that Argo CD would give an object that health status, with a message that holds every part.
func isHealth(t *testing.T, want string, parts ...string) func(framework.Object) error {
	t.Helper()
	return func(o framework.Object) error {
		got, err := argohealth.Of(t.Context(), o.Unstructured)
		if err != nil {
			return err
		}
		if got.Status != want {
			return errors.Errorf("want %s, got %v for %s", want, got, o.Summary())
		}
		return framework.Contains(got.Message, parts...)
	}
}

// waitHealth checks every version of the composite, and returns the first with the
// wanted health. Polling could miss a version that is healthy too early.
func (c composite) waitHealth(want string, parts ...string) framework.Object {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), slowTimeout)
	defer cancel()
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(c.Get(c.kind, c.name).GroupVersionKind())
	var lastErr error
	for version, err := range c.ListAndWatch(ctx, list, client.InNamespace(c.Namespace), client.MatchingFields{"metadata.name": c.name}) {
		if err != nil {
			c.t.Logf("The watch restarts: %v", err)
			continue
		}
		o := framework.Object{Unstructured: version.(*unstructured.Unstructured)}
		if lastErr = isHealth(c.t, want, parts...)(o); lastErr == nil {
			return o
		}
	}
	c.t.Fatalf("After %s: %v", slowTimeout, lastErr)
	return framework.Object{}
}

// eventuallySlow is framework.Within for long waits. It polls less often, to save CPU time.
func eventuallySlow(t *testing.T, check func() error) {
	t.Helper()
	framework.Within(t, slowTimeout, func() error {
		err := check()
		if err != nil {
			time.Sleep(800 * time.Millisecond)
		}
		return err
	})
}

// waitNothingLeft waits until the control plane has no trace of the namespace's composites.
func (c composite) waitNothingLeft() {
	c.t.Helper()
	waitNone := func(namespace, kind string, ours func(framework.Object) bool) {
		c.t.Helper()
		eventuallySlow(c.t, func() error {
			objects := c.In(namespace).List(kind)
			if i := slices.IndexFunc(objects, ours); i >= 0 {
				return errors.Errorf("want nothing left, got finalizers %v on %s", objects[i].GetFinalizers(), objects[i].Summary())
			}
			return nil
		})
	}
	for _, kind := range []string{"ManifestBundle", "Usage.protection.crossplane.io", c.clusterKind, c.kind, "ProviderConfigUsage", "Secret"} {
		waitNone(c.Namespace, kind, func(framework.Object) bool { return true })
	}
	waitNone("", "XCluster", func(o framework.Object) bool { return o.Str("spec.claimRef.namespace") == c.Namespace })
	// Crossplane also keeps a claim's kubeconfig in its own namespace, owned by an XCluster with a generated name.
	waitNone(crossplane.Namespace, "Secret", func(o framework.Object) bool {
		owner := metav1.GetControllerOf(o)
		return owner != nil && owner.Kind == "XCluster" && !c.Exists(owner.Kind, owner.Name)
	})
}

// waitGone is waitNothingLeft, after which the backend must not have the cluster of o either.
func (c composite) waitGone(b *backends, o framework.Object) {
	c.t.Helper()
	c.waitNothingLeft()
	if b.hasCluster(c.t, c.Env, c.clusterKind, o) {
		c.t.Error("The backend still has the cluster")
	}
	if host := o.Str("status.cluster.hostNamespace"); host != "" {
		c.Kubectl("wait", "--for=delete", "--timeout="+slowTimeout.String(), "namespace/"+host)
	}
}

// checkColumns requires kubectl get managed to list the kinds, with a value under every heading.
func checkColumns(t *testing.T, e *framework.Env, kinds ...string) {
	t.Helper()
	tables := strings.TrimSpace(e.Kubectl("get", "managed", "--show-kind"))
	for _, kind := range kinds {
		framework.Check(t, framework.Contains(tables, strings.ToLower(kind)+"."+stack.Group+"/"))
	}
	for table := range strings.SplitSeq(tables, "\n\n") {
		headings, row, _ := strings.Cut(table, "\n")
		if len(strings.Fields(row)) != len(strings.Fields(headings)) || strings.Contains(row, "<") {
			t.Errorf("Want a value in every column:\n%s", table)
		}
	}
}
