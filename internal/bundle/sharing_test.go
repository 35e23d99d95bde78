package bundle

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/fair"
)

// renderAll starts a render of one input in a Cache for each namespace, calls between, and waits for the results of those that are left open.
func renderAll(t *testing.T, renders *Renders, namespaces []string, between func([]*Cache) []*Cache) []*Cache {
	t.Helper()
	var caches []*Cache
	for _, namespace := range namespaces {
		c := &Cache{}
		c.Attach(fair.WithFlow(t.Context(), fair.Flow{Namespace: namespace}), renders)
		_, _ = c.Render(t.Context(), render.Input{}, func() {})
		caches = append(caches, c)
	}
	caches = between(caches)
	time.Sleep(time.Hour)
	for _, c := range caches {
		if summary, err := c.Render(t.Context(), render.Input{}, func() {}); err != nil || summary.Objects != 1 {
			t.Fatalf("The render has %d objects: %v", summary.Objects, err)
		}
	}
	return caches
}

func TestBundlesWithTheSameInputShareOneRender(t *testing.T) {
	objects := []render.Object{{APIVersion: "v1", Kind: "ConfigMap", Name: "a", JSON: []byte("{}")}}
	keepAll := func(caches []*Cache) []*Cache { return caches }
	for name, c := range map[string]struct {
		result        render.Result
		namespaces    []string
		between       func([]*Cache) []*Cache
		renders, held int
	}{
		"the same namespace":   {render.Result{}, []string{"a", "a", "a"}, keepAll, 1, 1},
		"another namespace":    {render.Result{}, []string{"a", "a", "b"}, keepAll, 2, 2},
		"it asks the cluster":  {render.Result{AskedCluster: true}, []string{"a", "a", "a"}, keepAll, 3, 3},
		"it generates a value": {render.Result{Outcome: &render.Outcome{}}, []string{"a", "a", "a"}, keepAll, 3, 3},
		"the first one leaves": {render.Result{}, []string{"a", "a", "a"}, func(caches []*Cache) []*Cache {
			caches[0].Close()
			return caches[1:]
		}, 2, 1},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				renderer := &standInRenderer{result: c.result, delay: time.Minute}
				renderer.result.Objects = objects
				renders := NewRenders(renderer)
				caches := renderAll(t, renders, c.namespaces, c.between)
				each := caches[0].rendering.latest.index.bytes
				if got := int(renderer.renders.Load()); got != c.renders || renders.indexes.bytes != c.held*each {
					t.Errorf("Want %d renders and %d held, got %d and %d", c.renders, c.held, got, renders.indexes.bytes/each)
				}
				for _, cache := range caches {
					if _, err := cache.Open(t.Context(), render.Input{}); err != nil || int(renderer.renders.Load()) != c.renders {
						t.Errorf("A bundle has lost the render when another left: %v", err)
					}
					// Twice, as a bundle's latest and applied render may be the same.
					cache.rendering.latest.drop()
					cache.Close()
				}
				if renders.indexes.bytes+renders.contents.bytes != 0 {
					t.Error("The render is still held when all bundles have left")
				}
			})
		})
	}
}
