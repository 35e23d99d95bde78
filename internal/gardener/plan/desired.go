// Package plan decides what to write to a Gardener Shoot to bring it to its desired state. It does no I/O.
//
// A Shoot that already matches gets no write. A plan never undoes Gardener's own changes: versions are
// minimums, a scheduled hibernation continues, and defaults and keys added by webhooks are not drift.
//
// What was last applied is saved in an annotation on the Shoot (see Record), in the same write as the
// change that it describes. Shoots are handled as decoded JSON, so the fields of a newer Gardener pass through.
package plan

// Desired is the state that the user asked for. It is stored as part of Record, so its JSON keys and their order are fixed.
type Desired struct {
	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	DesiredSpec `json:",inline"`

	// AuthenticationRevision identifies the content of the Shoot's authentication ConfigMap.
	// When it changes, Gardener is asked to reconcile the Shoot.
	AuthenticationRevision string `json:"authentication,omitempty"`

	// RetryToken is the value of the user's retry annotation. Each new value retries a failed operation once.
	RetryToken string `json:"retry,omitempty"`
}

// DesiredSpec is the part of Desired that determines the Shoot's spec.
type DesiredSpec struct {
	// Spec holds the fields of Gardener's Shoot spec that the user set.
	Spec Object `json:"spec,omitempty"`

	// NetworkCIDR is the range of the VPC or VNet in a generated infrastructure config.
	NetworkCIDR string `json:"networkCIDR,omitempty"`

	// Verbatim names the provider configs that Spec holds in full. The others are
	// generated, and whatever Spec holds for them is merged on top.
	Verbatim []string `json:"verbatim,omitempty"`
}

// An OwnerMark holds the labels and annotations that name a Shoot's owner.
type OwnerMark struct{ Labels, Annotations map[string]string }
