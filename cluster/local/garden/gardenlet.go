package garden

import (
	"context"
	"fmt"
	"os"
	"sync"
	"time"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	gardenletWorkers = 16
	// complainAfter is the number of failures in a row that no race explains.
	complainAfter = 12
)

// A GardenletStandIn takes the place of Gardener's scheduler and gardenlets. It
// binds each Shoot to the seed of its cloud, and reports on it as they would.
type GardenletStandIn struct {
	garden *Garden
	client client.Client
	queue  workqueue.TypedRateLimitingInterface[client.ObjectKey]

	mu     sync.Mutex
	shoots map[client.ObjectKey]*Simulation
}

func startGardenlet(ctx context.Context, g *Garden) (*GardenletStandIn, error) {
	scheme := runtime.NewScheme()
	if err := gardener.AddToScheme(scheme); err != nil {
		return nil, errors.Wrap(err, "cannot register Gardener's kinds")
	}
	config := g.Config()
	config.UserAgent = "gardenlet-stand-in"
	c, err := client.New(config, client.Options{Scheme: scheme})
	if err != nil {
		return nil, errors.Wrap(err, "cannot build a client")
	}
	l := &GardenletStandIn{
		garden: g, client: c, shoots: map[client.ObjectKey]*Simulation{},
		queue: workqueue.NewTypedRateLimitingQueue(
			workqueue.NewTypedItemExponentialFailureRateLimiter[client.ObjectKey](10*time.Millisecond, time.Second)),
	}
	shoots, err := cache.New(config, cache.Options{Scheme: scheme})
	if err == nil {
		err = l.watch(ctx, shoots)
	}
	if err != nil {
		return nil, errors.Wrap(err, "cannot watch Shoots")
	}
	life := g.stack.Context()
	context.AfterFunc(life, l.queue.ShutDown)
	go shoots.Start(life) //nolint:errcheck,contextcheck // It fails only if started twice, and lives as long as the stack.
	for range gardenletWorkers {
		go l.work(life) //nolint:contextcheck // It lives as long as the stack.
	}
	return l, nil
}

func (l *GardenletStandIn) watch(ctx context.Context, shoots cache.Cache) error {
	informer, err := shoots.GetInformer(ctx, &gardener.Shoot{})
	if err != nil {
		return err
	}
	enqueue := func(o any) {
		if name, err := toolscache.DeletionHandlingObjectToName(o); err == nil {
			l.queue.Add(name.AsNamespacedName())
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, DeleteFunc: enqueue, UpdateFunc: func(_, o any) { enqueue(o) },
	})
	return err
}

func (l *GardenletStandIn) work(ctx context.Context) {
	for {
		key, stop := l.queue.Get()
		if stop {
			return
		}
		if err := l.Shoot(key.Namespace, key.Name).step(ctx); err == nil {
			l.queue.Forget(key)
		} else {
			if l.queue.NumRequeues(key) == complainAfter && !apierrors.IsConflict(err) {
				fmt.Fprintf(os.Stderr, "The gardenlet stand-in is stuck on %s: %v\n", key, err)
			}
			l.queue.AddRateLimited(key)
		}
		l.queue.Done(key)
	}
}

// Shoot returns the controls for the Shoot of a name, which need not exist yet.
func (l *GardenletStandIn) Shoot(namespace, name string) *Simulation {
	key := client.ObjectKey{Namespace: namespace, Name: name}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.shoots[key] == nil {
		l.shoots[key] = &Simulation{gardenlet: l, key: key, script: script{apiServer: l.garden.options.APIServers}}
	}
	return l.shoots[key]
}
