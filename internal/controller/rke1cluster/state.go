package rke1cluster

import (
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/controller/ranchertoken"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/quota"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// annotationState holds the state on the resource.
const annotationState = v1alpha1.Group + "/rancher"

var stateFormat = versioned.Format[state]{Version: 1}

// state holds what must survive a restart and cannot be read from Rancher. It holds no secret.
type state struct {
	// ID is the cluster that the other fields describe. It is empty until a create is known to have succeeded.
	ID string `json:"id,omitempty"`
	access.History
	// Rewrites come from Rancher's response to the last create or replace.
	Rewrites rke1plan.ServerRewrites `json:"echo,omitzero"`
	// PasswordsAwait is the rke1plan.AppliedFingerprint from when passwords changed without a rollout. The nodes lack them until it changes.
	PasswordsAwait string `json:"passwordsAwait,omitempty"`
}

func readState(cr *v1alpha1.RKE1Cluster) (state, error) {
	stored, found := cr.GetAnnotations()[annotationState]
	if !found {
		return state{}, nil
	}
	s, err := stateFormat.Decode(stored)
	if err != nil {
		return state{}, errors.Errorf("cannot read the annotation %s: it is damaged or from a newer provider; upgrade the provider, or remove it", annotationState)
	}
	return s, nil
}

// setState updates the annotation, which is saved by the next bind or at the end of the reconcile.
func (e *external) setState(s state) {
	e.state = s
	e.scope.Annotate(annotationState, stateFormat.Encode(s))
}

func (e *external) clearState() {
	e.state = state{}
	e.scope.Annotate(annotationState, "")
}

// memory is kept from one reconcile to the next. A restart loses it, which does no harm.
type memory struct {
	digests       rke1plan.DigestCache
	createBackoff ranchertoken.WriteBackoff
	absence       access.AbsenceTimer
	readyTimers   rke1plan.ReadyTimers
	// triggerIdleSince is when a due trigger began to wait for a change that Rancher has stored and not started to apply.
	triggerIdleSince time.Time
	// recentSecrets are the last few contents of rkeConfigSecretRef. All are redacted, because Rancher's messages may quote an old one.
	recentSecrets []*quota.Entry[[]byte]
	// replacedAt is when the RKE configuration was last sent, or may have been.
	// It is zero if that is unknown, and longAgo once the resource is Ready.
	replacedAt time.Time
	poller     ranchertoken.Poller
}

var longAgo = time.Unix(0, 0)
