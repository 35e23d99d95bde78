package manifestbundle

import (
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A container is a Namespace or a CRD, whose deletion takes its content along.
type container struct {
	kind, name, manifest string
	// content renders an object in it; find reads that from the target.
	content func(name string) string
	find    func(name string) framework.Object
}

func eachContainer(t *testing.T, test func(*fixture, container)) {
	t.Helper()
	t.Parallel()
	t.Run("Namespace", func(t *testing.T) {
		f := start(t)
		name := f.Namespace + "-own"
		test(f, container{
			"Namespace", name, namespace(name),
			func(n string) string { return configMaps(n + ", namespace: " + name) },
			func(n string) framework.Object { return f.target.In(name).Get("ConfigMap", n) },
		})
	})
	t.Run("CRD", func(t *testing.T) {
		f := start(t)
		test(f, container{
			"CustomResourceDefinition", f.crdName(), f.crd(), f.widget,
			func(n string) framework.Object { return f.target.Get(f.widgetKind(), n) },
		})
	})
}

// wantSpared requires a container to be there, and the bundle to have said why.
func (f *fixture) wantSpared(c container, content framework.Object) {
	f.t.Helper()
	if f.target.Get(c.kind, c.name).GetDeletionTimestamp() != nil {
		f.t.Errorf("%s %s is being deleted", c.kind, c.name)
	}
	f.wantSame(content)
	f.WaitEvent(kind, "app", c.name, content.GetName())
}

func TestContainerOfAWantedObjectIsKept(t *testing.T) {
	eachContainer(t, func(f *fixture, c container) {
		f.ready("app", c.manifest+c.content("inside")+configMaps("a"))
		inside := c.find("inside")
		f.ready("app", c.content("inside")+configMaps("a"))
		f.wantAtRest("app")
		f.wantSpared(c, inside)
	})
}

func TestContainerOfAKeptObjectIsKept(t *testing.T) {
	eachContainer(t, func(f *fixture, c container) {
		f.ready("app", c.manifest+c.content(kept("inside"))+configMaps("a"))
		inside := c.find("inside")
		f.remove("app")
		f.wantSpared(c, inside)
	})
}

func TestContainerOfAnObjectReleasedEarlierIsKept(t *testing.T) {
	eachContainer(t, func(f *fixture, c container) {
		f.ready("app", c.manifest+c.content(kept("inside"))+configMaps("a"))
		inside := c.find("inside")
		f.ready("app", c.manifest+configMaps("a"))
		f.ready("app", configMaps("a"))
		f.wantSpared(c, inside)
	})
}

func TestContainerOfASharedObjectIsKept(t *testing.T) {
	eachContainer(t, func(f *fixture, c container) {
		f.ready("app", c.manifest+configMaps("a"))
		framework.Eventually(f.t, func() error { return f.target.TryApply(c.content("inside")) })
		f.ready("app", c.manifest+c.content("inside")+configMaps("a"))
		inside := c.find("inside")
		f.ready("app", configMaps("a"))
		f.wantSpared(c, inside)
	})
}

func TestContainerOfAnotherBundlesObjectIsKept(t *testing.T) {
	eachContainer(t, func(f *fixture, c container) {
		f.ready("app", c.manifest)
		f.ready("tenant", c.content("inside"))
		inside := c.find("inside")
		f.remove("app")
		f.wantSpared(c, inside)
	})
}

func TestContainerGoesWithItsLastObject(t *testing.T) {
	eachContainer(t, func(f *fixture, c container) {
		f.ready("app", c.manifest+c.content("inside")+configMaps("a"))
		f.ready("app", configMaps("a"))
		want(f.t, "the container exists", false, f.target.Exists(c.kind, c.name))
	})
}

func TestNamespaceThatCannotBeSearchedIsNotDeleted(t *testing.T) {
	f := start(t)
	name := f.Namespace + "-own"
	f.ready("app", namespace(name)+configMaps("a"))
	f.ready("tenant", object("v1", "Secret", "name: inside, namespace: "+name, ""), "managementPolicies: [Observe, Create]")
	inside := f.target.In(name).Get("Secret", "inside")
	f.use(f.target.NewAccount(`[{apiGroups: [""], resources: [namespaces, configmaps], verbs: ["*"]}]`, "[]"))
	f.put("app", configMaps("a"))
	f.WaitEvent(kind, "app", name)
	f.wantSame(inside)
	f.wantNone("delete", f.requests().Verb("delete"))
}
