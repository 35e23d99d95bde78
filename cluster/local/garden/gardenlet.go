package garden

import (
	"context"
	"sync"
	"time"

	gardener "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/standinlog"
)

const (
	gardenletWorkers = 16
	cacheSyncTimeout = 2 * time.Minute

	gardenletLog standinlog.StandIn = "gardenlet"
)

// A GardenletStandIn replaces Gardener's scheduler and gardenlets. It binds each Shoot to
// the seed of its cloud and writes the Shoot's status. Errors go to package standinlog.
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
	if err := l.watch(ctx, config, scheme); err != nil {
		return nil, errors.Wrap(err, "cannot watch Shoots")
	}
	life := g.stack.Context()
	context.AfterFunc(life, l.queue.ShutDown)
	for range gardenletWorkers {
		go l.work(life) //nolint:contextcheck // It lives as long as the stack.
	}
	return l, nil
}

// watch enqueues every Shoot that changes until the stack is closed. It returns once the first list has succeeded.
func (l *GardenletStandIn) watch(ctx context.Context, config *rest.Config, scheme *runtime.Scheme) error {
	const subject = "the Shoot watch"
	shoots, err := cache.New(config, cache.Options{
		Scheme:                   scheme,
		DefaultWatchErrorHandler: func(_ context.Context, _ *toolscache.Reflector, err error) { gardenletLog.Report(subject, err) },
	})
	if err != nil {
		return err
	}
	informer, err := shoots.GetInformer(ctx, &gardener.Shoot{})
	if err != nil {
		return err
	}
	enqueue := func(o any) {
		gardenletLog.Report(subject, nil)
		if name, err := toolscache.DeletionHandlingObjectToName(o); err == nil {
			l.queue.Add(name.AsNamespacedName())
		}
	}
	_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc: enqueue, DeleteFunc: enqueue, UpdateFunc: func(_, o any) { enqueue(o) },
	})
	if err != nil {
		return err
	}
	go func() { gardenletLog.Report(subject, shoots.Start(l.garden.stack.Context())) }()
	ctx, cancel := context.WithTimeout(ctx, cacheSyncTimeout)
	defer cancel()
	if !shoots.WaitForCacheSync(ctx) {
		return errors.Wrap(ctx.Err(), "cannot fill the cache")
	}
	return nil
}

func (l *GardenletStandIn) work(ctx context.Context) {
	for {
		key, stop := l.queue.Get()
		if stop {
			return
		}
		err := l.Shoot(key.Namespace, key.Name).reconcile(ctx)
		gardenletLog.Report("Shoot "+key.String(), err)
		if err == nil {
			l.queue.Forget(key)
		} else {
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
