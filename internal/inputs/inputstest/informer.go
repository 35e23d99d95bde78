package inputstest

import (
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// An Informer has client-go's own index, and tells its handler of each change before the call returns.
type Informer struct {
	cache.Informer

	indexer toolscache.Indexer
	handler toolscache.ResourceEventHandler
}

// NewInformer returns an Informer that has synced and is empty.
func NewInformer() *Informer {
	return &Informer{indexer: toolscache.NewIndexer(toolscache.MetaNamespaceKeyFunc, toolscache.Indexers{}), handler: toolscache.ResourceEventHandlerFuncs{}}
}

// Put adds or replaces an object.
func (i *Informer) Put(object client.Object) {
	old, existed, _ := i.indexer.Get(object)
	_ = i.indexer.Update(object) // Every object has a key.
	if existed {
		i.handler.OnUpdate(old, object)
	} else {
		i.handler.OnAdd(object, false)
	}
}

// Delete removes an object as a relist does, which gives only its last known state.
func (i *Informer) Delete(object client.Object) {
	if old, existed, _ := i.indexer.Get(object); existed {
		_ = i.indexer.Delete(object) // Every object has a key.
		i.handler.OnDelete(toolscache.DeletedFinalStateUnknown{Obj: old})
	}
}

// AddEventHandler replaces the handler, and tells it of the objects that exist.
func (i *Informer) AddEventHandler(handler toolscache.ResourceEventHandler) (toolscache.ResourceEventHandlerRegistration, error) {
	i.handler = handler
	for _, object := range i.indexer.List() {
		handler.OnAdd(object, true)
	}
	return nil, nil
}

// AddIndexers adds to the index.
func (i *Informer) AddIndexers(indexers toolscache.Indexers) error {
	return i.indexer.AddIndexers(indexers)
}

// GetIndexer returns the index.
func (i *Informer) GetIndexer() toolscache.Indexer { return i.indexer }

// HasSynced is always true.
func (*Informer) HasSynced() bool { return true }
