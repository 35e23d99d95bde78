package rke2cluster

import (
	"time"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
)

const (
	// contestedAfter is how often the same change may be written before further writes of it back off.
	contestedAfter = 3
	// repairMemory is how long a write counts toward that. It is longer than the longest backoff.
	repairMemory = 2 * time.Minute
)

// repairs slows the provider down when another writer keeps undoing its changes. Each round may restart the cluster's nodes.
type repairs struct {
	// counts holds how often each change has been written for one generation.
	generation int64
	counts     map[string]int
	last       time.Time
	backoff    ranchertoken.WriteBackoff
}

func (r *repairs) record(key ranchertoken.WriteKey, changes []string) {
	if key.Generation != r.generation || time.Since(r.last) > repairMemory {
		*r = repairs{generation: key.Generation, counts: map[string]int{}}
	}
	r.last = time.Now()
	var contested []string
	for _, change := range changes {
		if r.counts[change]++; r.counts[change] >= contestedAfter {
			contested = append(contested, change)
		}
	}
	if len(contested) > 0 {
		r.backoff.RecordFailure(key, condition.Failf(v1alpha1.ReasonContested,
			"another writer in Rancher keeps undoing the change to %s; stop that writer, or remove the field from forProvider", abbreviate.List(contested, maxFields)))
	}
}
