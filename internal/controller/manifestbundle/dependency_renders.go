package manifestbundle

import "github.com/providerclusters/provider-clusters/internal/bundle"

// dependencyRenders is the state of the renders that a bundle runs for its dependencies, by their names.
type dependencyRenders map[string]*dependencyRender

type dependencyRender struct {
	cache bundle.Cache
	// used means that this reconcile has asked for it.
	used bool
}

func (d *dependencyRenders) of(name string) *bundle.Cache {
	if *d == nil {
		*d = dependencyRenders{}
	}
	if (*d)[name] == nil {
		(*d)[name] = &dependencyRender{}
	}
	(*d)[name].used = true
	return &(*d)[name].cache
}

// EndReconcile also stops the renders that this reconcile did not ask for.
func (d *dependencyRenders) EndReconcile() {
	for name, render := range *d {
		if render.cache.EndReconcile(); !render.used {
			render.cache.Close()
			delete(*d, name)
		}
		render.used = false
	}
}

// Close stops all renders.
func (d *dependencyRenders) Close() {
	for _, render := range *d {
		render.cache.Close()
	}
}
