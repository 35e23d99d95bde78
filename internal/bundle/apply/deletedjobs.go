package apply

import (
	"context"
	"sync"
	"time"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/memsize"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// deletedJobLifetime is how long the outcome of a deleted Job waits for its bundle's next reconcile.
const deletedJobLifetime = time.Hour

// deletedJobs remembers how the Jobs of one cluster ended. A Job with a short TTL can finish and be deleted between two reconciles.
type deletedJobs struct {
	mu    sync.Mutex
	jobs  map[uint32]deletedJob
	swept time.Time
	// holding counts jobs. If it is evicted they are forgotten, as they are in a restart.
	holding *answer.Holding
}

type deletedJob struct {
	health Health
	at     time.Time
}

// size allows for a map that is half empty.
func (j deletedJob) size() int { return 2 * memsize.Of(j) }

// record remembers a Job for deletedJobLifetime, or until ctx ends.
func (d *deletedJobs) record(ctx context.Context, live *Live) {
	d.mu.Lock()
	defer d.mu.Unlock()
	now := time.Now()
	if d.jobs == nil {
		d.jobs, d.holding = map[uint32]deletedJob{}, answer.HoldCache(ctx, d.forget)
	}
	job, sweep := deletedJob{live.Health, now}, now.Sub(d.swept) > deletedJobLifetime
	growth := job.size()
	if old, known := d.jobs[live.UIDDigest()]; known {
		growth -= old.size()
	}
	d.jobs[live.UIDDigest()] = job
	if sweep {
		d.swept = now
		for uid, old := range d.jobs {
			if now.Sub(old.at) > deletedJobLifetime {
				growth -= old.size()
				delete(d.jobs, uid)
			}
		}
	}
	_ = d.holding.Add(growth) // An error calls forget.
}

func (d *deletedJobs) forget(error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.jobs = nil
}

// onDelete returns the View.OnDelete of the kind's watches.
func (k *Kind) onDelete() func(*Live) {
	if k.gvk().GroupKind() != jobKind {
		return nil
	}
	cluster := k.client.cluster
	return func(live *Live) { remote.Shared[deletedJobs](cluster).record(cluster.Context(), live) }
}

// LastHealth returns the health that a Job had when a watch saw it deleted.
func (k *Kind) LastHealth(uidDigest uint32) (health Health, seen bool) {
	d := remote.Shared[deletedJobs](k.client.cluster)
	d.mu.Lock()
	defer d.mu.Unlock()
	job, seen := d.jobs[uidDigest]
	return job.health, seen
}
