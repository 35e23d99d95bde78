package rke1cluster

import (
	"encoding/json"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

// annotationState holds a resource's state.
const annotationState = v1alpha1.Group + "/rancher"

const stateVersion = 1

// state is what must outlast a restart and cannot be read from Rancher. It holds no secret.
type state struct {
	Version int `json:"v"`
	// ID is the cluster that the rest is about. It is empty until a create is known to have worked.
	ID string `json:"id,omitempty"`
	// CreateSentAt is when we asked Rancher for the cluster. It is zero for an imported one.
	CreateSentAt time.Time `json:"createSentAt,omitzero"`
	// User is the Rancher user who sent that create, or who last saw the cluster.
	User string `json:"user,omitempty"`
	// Seen says that Rancher has shown us the cluster.
	Seen bool          `json:"seen,omitempty"`
	Echo rke1plan.Echo `json:"echo,omitzero"`
}

func readState(cr *v1alpha1.RKE1Cluster) (state, error) {
	var s state
	stored, found := cr.GetAnnotations()[annotationState]
	if found && (json.Unmarshal([]byte(stored), &s) != nil || s.Version != stateVersion) {
		return state{}, errors.Errorf("cannot read the annotation %s: it is damaged or from a newer provider; upgrade the provider, or remove it", annotationState)
	}
	return s, nil
}

// setState changes the state, which is saved by the next Bind or when the pass ends.
func (e *external) setState(s state) {
	s.Version, e.state = stateVersion, s
	e.scope.Annotate(annotationState, s.encode())
}

func (s state) encode() string {
	encoded, _ := json.Marshal(s) //nolint:errchkjson // Only years past 9999 fail.
	return string(encoded)
}

func (e *external) clearState() {
	e.state = state{}
	e.scope.Annotate(annotationState, "")
}

// memory lasts from pass to pass, and can be lost without harm.
type memory struct {
	refusal refusal
	tokens  tokenMemory
	absence countdown
	// secretParts are the latest contents of rkeConfigSecretRef. Rancher's messages may quote an earlier one.
	secretParts [][]byte
	// replacedAt is when we last changed the RKE configuration, or may have.
	replacedAt time.Time
	// progress is what the resource last waited for, since progressAt.
	progress   string
	progressAt time.Time
}

// A countdown times how long Rancher has given one answer without a break. Time in which
// Rancher was down does not count: it makes the role binding of a new cluster only once it is back.
type countdown struct {
	answer string
	since  time.Time
}

func (c *countdown) remaining(answer string, window time.Duration) time.Duration {
	if c.answer != answer {
		*c = countdown{answer, time.Now()}
	}
	return window - time.Since(c.since)
}

func (c *countdown) reset() { *c = countdown{} }
