package rke2cluster

import (
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke2plan"
)

// annotationState holds the state on the resource.
const annotationState = v1alpha1.Group + "/rke2"

var stateFormat = versioned.Format[state]{Version: 1}

// state holds what must survive a restart and cannot be read from Rancher. It holds no secret.
type state struct {
	// Cluster is the address of the cluster that the History describes.
	Cluster string `json:"cluster,omitempty"`
	access.NamedHistory
	// Configs are the machine configs that the resource has created, or may have.
	Configs []ownedConfig `json:"configs,omitempty"`
	// Replacements are by pool.
	Replacements map[string]rke2plan.Replacement `json:"replacements,omitempty"`
}

type ownedConfig struct {
	rancher.MachineConfigRef
	// Seen means that the user has had the right to read it.
	Seen bool `json:"seen,omitempty"`
}

func (e *external) loadState() error {
	stored, found := e.cr.GetAnnotations()[annotationState]
	if !found {
		return nil
	}
	var err error
	if e.state, err = stateFormat.Decode(stored); err != nil {
		return errors.Errorf("cannot read the annotation %s: it is damaged or from a newer provider; upgrade the provider, or remove it", annotationState)
	}
	if e.state.Cluster != e.address() {
		// Someone has removed the binding, to point the resource elsewhere.
		e.forgetCluster()
	}
	return nil
}

// storeState updates the annotation, which is saved by the next bind or at the end of the reconcile.
func (e *external) storeState() {
	if len(e.state.Configs)+len(e.state.Replacements) == 0 && e.state.NamedHistory == (access.NamedHistory{}) {
		e.state.Cluster = ""
		e.scope.Annotate(annotationState, "")
		return
	}
	e.state.Cluster = e.address()
	e.scope.Annotate(annotationState, stateFormat.Encode(e.state))
}

// forgetCluster keeps only the machine configs, which have yet to be used or deleted.
func (e *external) forgetCluster() {
	e.state = state{Configs: e.state.Configs}
	e.storeState()
}

// memory is kept from one reconcile to the next. A restart loses it, which does no harm.
type memory struct {
	backoff     ranchertoken.WriteBackoff
	absence     access.AbsenceTimer
	readyTimers rke2plan.ReadyTimers
	poller      ranchertoken.Poller
	// hiddenSince holds, for each machine config that has yet to be seen, when it was created or first looked for.
	hiddenSince map[rancher.MachineConfigRef]time.Time
	// undone identifies the last write to the cluster of which Rancher stored nothing.
	undone  string
	repairs repairs
	// inSyncAt is the last generation that Rancher has matched in full. A further write for it repairs drift.
	inSyncAt int64
}
