package bundle

import (
	"context"
	"time"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/target"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// A Cluster is the target cluster as the Engine uses it. Package apply documents the methods here and below.
type Cluster interface {
	KindResolver
	EnsureNamespace(ctx context.Context, name string) (created bool, err error)
	Identify(ctx context.Context) (remote.Identity, error)
	PolledKinds() []string
	HelmRevisions(ctx context.Context, namespace, name string) ([]target.HelmRevision, error)
	DeleteHelmRelease(ctx context.Context, namespace, name string) (deleted bool, err error)
	Search(ctx context.Context, q apply.Query) (*apply.SearchResult, error)
}

// A KindResolver looks kinds up. It returns the same *Kind whenever it resolves to the same version of a kind.
type KindResolver interface {
	Kind(ctx context.Context, gvk schema.GroupVersionKind, anyVersion bool) *Kind
}

// A Kind is one version of a kind on the cluster, with the operations on its objects.
type Kind struct {
	remote.Resource

	// Err says why the kind cannot be used: it is remote.ErrNotServed, or the failure of its discovery.
	Err error

	Reader  Reader
	Writer  Writer
	Remover Remover
	// Previewer is used only by Engine.Preview.
	Previewer Previewer
}

// A Reader reads objects and dry-runs changes. It is all that the differ uses.
type Reader interface {
	Sync(ctx context.Context, namespace string) error
	Cached(id inventory.ID) (live *apply.Live, watched bool)
	Polled(namespace string) bool
	ListApplied() (applied []*apply.Live, complete bool)
	Get(ctx context.Context, id inventory.ID) (*apply.Live, error)
	CheckHealth(ctx context.Context, live *apply.Live) (health apply.Health, recheck time.Duration)
	LastHealth(uidDigest uint32) (health apply.Health, seen bool)
	LabelledNames(ctx context.Context, namespace string) (map[string]bool, error)
	Contents(ctx context.Context, parent inventory.ID) ([]*apply.Live, error)
	ForeignData(ctx context.Context, parent inventory.ID) ([]apply.Foreign, error)
	IsBlockedBy(ctx context.Context, o apply.Object, refusal error, old *apply.Live) bool
	HasAllocationOf(ctx context.Context, o apply.Object, old *apply.Live) bool
	Compare(ctx context.Context, o apply.Object, live *apply.Live, own bool) (apply.Difference, error)
	Conflicts(ctx context.Context, o apply.Object, live *apply.Live, own bool) []apply.FieldConflict
}

// A Writer creates and changes objects, for the applier.
type Writer interface {
	Create(ctx context.Context, o apply.Object) (*apply.Live, error)
	Update(ctx context.Context, o apply.Object, live *apply.Live, own bool) (*apply.Live, error)
	TakeOver(ctx context.Context, o apply.Object, live *apply.Live) (*apply.Live, error)
	Displace(ctx context.Context, old *apply.Live, write func() error) (apply.Displacement, error)
	Replace(ctx context.Context, o apply.Object, live *apply.Live, allowDataLoss bool) (*apply.Live, error)
}

// NewCluster returns the Cluster behind a connection, for one reconcile. Its watches trigger
// the session's next reconcile when an object that concerns the bundle changes.
func NewCluster(session *remote.Session, connection *remote.Cluster, owner apply.Owner, cache *Cache) Cluster {
	return &remoteCluster{apply.NewClient(session, connection, owner, cache.retries.ownedByOthers), connection, map[*apply.Kind]*Kind{}}
}

type remoteCluster struct {
	*apply.Client

	connection *remote.Cluster
	kinds      map[*apply.Kind]*Kind
}

func (c *remoteCluster) Kind(ctx context.Context, gvk schema.GroupVersionKind, anyVersion bool) *Kind {
	k := c.Client.Kind(ctx, gvk, anyVersion)
	if c.kinds[k] == nil {
		c.kinds[k] = &Kind{Resource: k.Resource, Err: k.Err, Reader: k, Writer: k, Remover: k, Previewer: k}
	}
	return c.kinds[k]
}

func (c *remoteCluster) Identify(ctx context.Context) (remote.Identity, error) {
	return c.connection.Identify(ctx)
}

// sync waits briefly for the caches that cover the namespaces.
func (k *Kind) sync(ctx context.Context, namespaces ...string) error {
	if k.Err != nil {
		return k.Err
	}
	if !k.Namespaced || len(namespaces) == 0 {
		namespaces = []string{""}
	}
	for _, namespace := range namespaces {
		if err := k.Reader.Sync(ctx, namespace); err != nil {
			return err
		}
	}
	return nil
}
