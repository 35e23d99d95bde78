// Package plan decides what to write to a Gardener Shoot so that it
// matches a wish. It does no I/O.
//
// It never undoes what Gardener did: versions are minimums, a scheduled sleep
// goes on, and defaults and keys that webhooks added are no drift. A Shoot that
// matches gets no write. All that it remembers is in an annotation on the Shoot,
// written together with the change that it describes.
//
// Shoots are handled as JSON objects, so that the fields of a newer Gardener
// pass through.
package plan

import (
	"encoding/json"
	"strconv"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	kjson "k8s.io/apimachinery/pkg/util/json"
)

const (
	// RecordAnnotation holds a Shoot's Record as JSON.
	RecordAnnotation = "clusters.m.crossplane.io/applied"

	// FieldManager is our name in the managed fields of what we create.
	FieldManager = "provider-clusters"

	recordVersion = 1
)

// A Wish is what a user asked for.
type Wish struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Shape       `json:",inline"`

	// Authentication identifies the content of the Shoot's authentication
	// ConfigMap. A new value is rolled out.
	Authentication string `json:"authentication,omitempty"`

	// Retry is the user's token for retrying a failed operation. Each value
	// is spent once.
	Retry string `json:"retry,omitempty"`
}

// A Shape is the part of a Wish that determines the Shoot's spec.
type Shape struct {
	// Spec holds the parts of Gardener's Shoot spec that were given.
	Spec Object `json:"spec,omitempty"`

	// NetworkCIDR is the VPC or VNet of a generated infrastructure config.
	NetworkCIDR string `json:"networkCIDR,omitempty"`

	// Verbatim names the provider configs that are complete in Spec. What
	// Spec holds of any other is merged over a generated one.
	Verbatim []string `json:"verbatim,omitempty"`
}

// A Record is what we remember about a Shoot. It is a stored format.
type Record struct {
	Version int `json:"v"`

	// Wish is as much of a wish as Gardener has accepted.
	Wish `json:",inline"`

	// Adoption is set on a Shoot that we did not create, and differs from
	// one adoption to the next.
	Adoption string `json:"adoption,omitempty"`

	// Retiring names pools that left the wish but that an apply cannot
	// remove, because another field manager lists them too.
	Retiring []string `json:"retiring,omitempty"`

	// Change counts the writes that Gardener has to roll out.
	Change int64 `json:"change,omitempty"`

	// Awaits is the generation that will carry a change which Gardener holds
	// back until the maintenance window.
	Awaits int64 `json:"awaits,omitempty"`
}

// ReadRecord returns the Shoot's record, or nil if it has none that is legible.
func ReadRecord(shoot *unstructured.Unstructured) (*Record, error) {
	r := &Record{}
	if legible := kjson.Unmarshal([]byte(shoot.GetAnnotations()[RecordAnnotation]), r) == nil; r.Version > recordVersion {
		return nil, errors.Errorf("cannot read version %d of the Shoot's annotation %s: upgrade the provider", r.Version, RecordAnnotation)
	} else if !legible || r.Version != recordVersion {
		return nil, nil
	}
	return r, nil
}

// Revision identifies the last change that Gardener was asked to roll out.
func (r Record) Revision() string {
	if r.Adoption == "" {
		return strconv.FormatInt(r.Change, 10)
	}
	return r.Adoption + "." + strconv.FormatInt(r.Change, 10)
}

// manager is a new one for each adoption: under the name of an earlier owner,
// our apply would remove the fields that this owner had set.
func (r Record) manager() string {
	if r.Adoption == "" {
		return FieldManager
	}
	return FieldManager + "-adopted-" + r.Adoption
}

func (r Record) encode() string { return string(encode(r)) }

// encode is for values that came from JSON, which always have an encoding.
func encode(v any) []byte {
	data, _ := json.Marshal(v) //nolint:errchkjson // See above.
	return data
}
