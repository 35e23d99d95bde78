package rke2cluster

import (
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
)

const (
	// contestedAfter is how often the same change may be written before further writes of it back off.
	contestedAfter = 3
	// repairMemory is how long a write counts toward that. It is longer than the longest backoff.
	repairMemory = 2 * time.Minute
)

// repairs slows the provider down when another writer keeps undoing one change. Each round may restart the cluster's nodes.
type repairs struct {
	key     ranchertoken.WriteKey
	count   int
	last    time.Time
	backoff ranchertoken.WriteBackoff
}

func repairKey(e *external, changes string) ranchertoken.WriteKey {
	return ranchertoken.WriteKey{Generation: e.cr.Generation, Inputs: changes, Client: e.client}
}

// check returns an error while the write must wait.
func (r *repairs) check(e *external, changes string) error {
	return r.backoff.Check(e.scope, repairKey(e, changes))
}

func (r *repairs) record(e *external, changes string) {
	if key := repairKey(e, changes); key != r.key || time.Since(r.last) > repairMemory {
		*r = repairs{key: key}
	}
	if r.count, r.last = r.count+1, time.Now(); r.count >= contestedAfter {
		r.backoff.RecordFailure(r.key, condition.Failf(v1alpha1.ReasonContested,
			"another writer in Rancher keeps undoing the change to %s; stop that writer, or remove the field from forProvider", changes))
	}
}
