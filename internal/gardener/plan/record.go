package plan

import (
	"strconv"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

const (
	// RecordAnnotation holds a Shoot's Record as JSON.
	RecordAnnotation = "clusters.m.crossplane.io/applied"

	// FieldManager is the provider's name in the managedFields of the objects that it creates.
	FieldManager = "provider-clusters"
)

// recordFormat uses Kubernetes' decoder, so whole numbers are int64 as they are in the live Shoot.
var recordFormat = versioned.Format[Record]{Version: 1, Unmarshal: kjson.Unmarshal}

// A Record is the provider's last-applied state, saved in RecordAnnotation on the Shoot. It is a stored format.
type Record struct {
	// Desired holds the parts of the desired state that Gardener has accepted so far.
	Desired `json:",inline"`

	// AdoptionID is set on a Shoot that the provider did not create. Each adoption gets a new one.
	AdoptionID string `json:"adoption,omitempty"`

	// PoolsToRemove names worker pools that are no longer desired, but that a server-side
	// apply cannot remove because another field manager lists them too.
	PoolsToRemove []string `json:"retiring,omitempty"`

	// ChangeCount counts the writes that Gardener has to roll out.
	ChangeCount int64 `json:"change,omitempty"`

	// AwaitedGeneration is the generation that will roll out a change which Gardener defers to the maintenance window.
	AwaitedGeneration int64 `json:"awaits,omitempty"`
}

// ReadRecord returns the Shoot's record, or nil if it is missing or cannot be decoded.
// A record from a later release is an error, so that it is never overwritten.
func ReadRecord(shoot *unstructured.Unstructured) (*Record, error) {
	record, err := recordFormat.Decode(shoot.GetAnnotations()[RecordAnnotation])
	if err == nil {
		return &record, nil
	}
	if version, newer := versioned.IsNewer(err); newer {
		return nil, errors.Errorf("cannot read version %d of the Shoot's annotation %s: upgrade the provider", version, RecordAnnotation)
	}
	return nil, nil
}

// Revision identifies the last change that Gardener was asked to roll out.
func (r Record) Revision() string {
	if r.AdoptionID == "" {
		return strconv.FormatInt(r.ChangeCount, 10)
	}
	return r.AdoptionID + "." + strconv.FormatInt(r.ChangeCount, 10)
}

// fieldManager returns the manager for server-side applies. Each adoption gets a new one, because
// an apply under the previous owner's name would remove the fields that the previous owner set.
func (r Record) fieldManager() string {
	if r.AdoptionID == "" {
		return FieldManager
	}
	return FieldManager + "-adopted-" + r.AdoptionID
}

func (r Record) encode() string { return recordFormat.Encode(r) }
