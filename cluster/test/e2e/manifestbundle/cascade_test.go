package manifestbundle

import (
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A cascading is a Namespace or a CRD: deleting it also deletes the objects in it.
type cascading struct {
	kind, name, manifest string
	// content returns the manifest of an object in it, and find reads that object from the target cluster.
	content func(name string) string
	find    func(name string) framework.Object
}

// forEachCascadingKind runs test once with a Namespace and once with a CRD.
func forEachCascadingKind(t *testing.T, test func(*fixture, cascading)) {
	t.Helper()
	t.Parallel()
	t.Run("Namespace", func(t *testing.T) {
		f := newFixture(t)
		name := f.Namespace + "-own"
		test(f, cascading{
			"Namespace", name, namespace(name),
			func(n string) string { return configMaps(n + ", namespace: " + name) },
			func(n string) framework.Object { return f.target.In(name).Get("ConfigMap", n) },
		})
	})
	t.Run("CRD", func(t *testing.T) {
		f := newFixture(t)
		test(f, cascading{
			"CustomResourceDefinition", f.crdName(), f.crd(), f.widget,
			func(n string) framework.Object { return f.target.Get(f.widgetKind(), n) },
		})
	})
}

// wantProtected checks that neither c nor content was deleted, and that an event on the bundle says why.
func (f *fixture) wantProtected(c cascading, content framework.Object) {
	f.t.Helper()
	if f.target.Get(c.kind, c.name).GetDeletionTimestamp() != nil {
		f.t.Errorf("%s %s is being deleted", c.kind, c.name)
	}
	f.wantNotDeleted(content)
	f.WaitEvent(kind, "app", c.name, content.GetName())
}

func TestNamespaceOrCRDOfAWantedObjectIsKept(t *testing.T) {
	forEachCascadingKind(t, func(f *fixture, c cascading) {
		f.putReady("app", c.manifest+c.content("inside")+configMaps("a"))
		inside := c.find("inside")
		f.putReady("app", c.content("inside")+configMaps("a"))
		f.wantAtRest("app")
		f.wantProtected(c, inside)
	})
}

func TestNamespaceOrCRDOfAKeptObjectIsKept(t *testing.T) {
	forEachCascadingKind(t, func(f *fixture, c cascading) {
		f.putReady("app", c.manifest+c.content(kept("inside"))+configMaps("a"))
		inside := c.find("inside")
		f.deleteBundle("app")
		f.wantProtected(c, inside)
	})
}

func TestNamespaceOrCRDOfAnObjectReleasedEarlierIsKept(t *testing.T) {
	forEachCascadingKind(t, func(f *fixture, c cascading) {
		f.putReady("app", c.manifest+c.content(kept("inside"))+configMaps("a"))
		inside := c.find("inside")
		f.putReady("app", c.manifest+configMaps("a"))
		f.putReady("app", configMaps("a"))
		f.wantProtected(c, inside)
	})
}

func TestNamespaceOrCRDOfASharedObjectIsKept(t *testing.T) {
	forEachCascadingKind(t, func(f *fixture, c cascading) {
		f.putReady("app", c.manifest+configMaps("a"))
		framework.Eventually(f.t, func() error { return f.target.TryApply(c.content("inside")) })
		f.putReady("app", c.manifest+c.content("inside")+configMaps("a"))
		inside := c.find("inside")
		f.putReady("app", configMaps("a"))
		f.wantProtected(c, inside)
	})
}

func TestNamespaceOrCRDOfAnotherBundlesObjectIsKept(t *testing.T) {
	forEachCascadingKind(t, func(f *fixture, c cascading) {
		f.putReady("app", c.manifest)
		f.putReady("tenant", c.content("inside"))
		inside := c.find("inside")
		f.deleteBundle("app")
		f.wantProtected(c, inside)
	})
}

func TestNamespaceOrCRDIsPrunedWithItsLastObject(t *testing.T) {
	forEachCascadingKind(t, func(f *fixture, c cascading) {
		f.putReady("app", c.manifest+c.content("inside")+configMaps("a"))
		f.putReady("app", configMaps("a"))
		want(f.t, "the container exists", false, f.target.Exists(c.kind, c.name))
	})
}

func TestNamespaceThatCannotBeSearchedIsNotDeleted(t *testing.T) {
	f := newFixture(t)
	name := f.Namespace + "-own"
	f.putReady("app", namespace(name)+configMaps("a"))
	f.putReady("tenant", object("v1", "Secret", "name: inside, namespace: "+name, ""), "managementPolicies: [Observe, Create]")
	inside := f.target.In(name).Get("Secret", "inside")
	f.useAccount(f.target.NewAccount(`[{apiGroups: [""], resources: [namespaces, configmaps], verbs: ["*"]}]`, "[]"))
	f.putBundle("app", configMaps("a"))
	f.WaitEvent(kind, "app", name)
	f.wantNotDeleted(inside)
	f.wantNone("delete", f.requests().Verb("delete"))
}
