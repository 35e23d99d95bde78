package config

import (
	"context"
	"sync"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// A reconcile of a config lists all its usages, and each new usage triggers one. With a
// pause in proportion to their number, the cost of a second does not grow with it.
const (
	basePause    = 200 * time.Millisecond
	pausePerUser = 2 * time.Millisecond
	maxPause     = 10 * time.Second

	// maxDeletingConfigs is how many configs that are being deleted the last event is remembered of.
	maxDeletingConfigs = 1024
)

// A pacedReconciler puts off the reconcile of a config that has just had one.
type pacedReconciler struct {
	next  reconcile.Reconciler
	cache client.Reader
	// empty is an object of the configs' kind.
	empty client.Object
	// pausedUntil holds a time.Time for each reconcile.Request that is paused.
	pausedUntil sync.Map
}

func (p *pacedReconciler) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	config := p.empty.DeepCopyObject().(resource.ProviderConfig) //nolint:forcetypeassert // It is one of the kinds of config.
	// A config that has no finalizer yet could be deleted while it is in use.
	if p.cache.Get(ctx, request.NamespacedName, config) != nil || len(config.GetFinalizers()) == 0 {
		return p.next.Reconcile(ctx, request)
	}
	stored, _ := p.pausedUntil.Load(request)
	if until, paused := stored.(time.Time); paused && time.Now().Before(until) {
		return reconcile.Result{RequeueAfter: max(time.Until(until), time.Millisecond)}, nil
	}
	result, err := p.next.Reconcile(ctx, request)
	pause := min(basePause+time.Duration(max(config.GetUsers(), 0))*pausePerUser, maxPause)
	until := time.Now().Add(pause)
	p.pausedUntil.Store(request, until)
	time.AfterFunc(pause, func() { p.pausedUntil.CompareAndDelete(request, until) })
	return result, err
}

// A deletionRecorder drops the repeats of an event on a config that is being deleted.
// crossplane-runtime records one in every reconcile for as long as the config has users.
type deletionRecorder struct {
	event.Recorder

	lastMessages *lru.Cache
}

func newDeletionRecorder(next event.Recorder) deletionRecorder {
	return deletionRecorder{next, lru.New(maxDeletingConfigs)}
}

func (r deletionRecorder) Event(object runtime.Object, e event.Event) {
	if config, ok := object.(client.Object); ok && meta.WasDeleted(config) {
		if last, _ := r.lastMessages.Get(config.GetUID()); last == e.Message {
			return
		}
		r.lastMessages.Add(config.GetUID(), e.Message)
	}
	r.Recorder.Event(object, e)
}
