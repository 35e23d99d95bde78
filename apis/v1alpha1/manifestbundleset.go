package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

func init() {
	register(&ManifestBundleSet{}, &ManifestBundleSetList{})
}

// Annotations that users set to steer a ManifestBundleSet. It also takes AnnotationApprovePrune for
// a held removal, and AnnotationRetry, each new value of which starts a revision that was rolled back once more.
const (
	// AnnotationApproveStage on a set opens the gate that it names as <revision>/<stage>. Commas separate several.
	AnnotationApproveStage = Group + "/approve-stage"
	// AnnotationHold on a cluster's resource keeps that cluster at its revision of every set, if it is "true".
	AnnotationHold = Group + "/hold"
)

// Marks that a ManifestBundleSet puts on its bundles.
const (
	// LabelSet holds the set's name.
	LabelSet = Group + "/set"
	// LabelSetRevision holds the revision of the set that the bundle has.
	LabelSetRevision = Group + "/set-revision"
	// AnnotationSetMember holds the set's own record of the bundle.
	AnnotationSetMember = Group + "/set-member"
)

// Reasons of a ManifestBundleSet. It also gives RollingOut, AwaitingApproval, Paused, Failed, PruneHeld and those of a download.
const (
	// ReasonSoaking: the clusters of a stage are healthy, and must stay so for the stage's soak.
	ReasonSoaking xpv2.ConditionReason = "Soaking"
	// ReasonHalted: more clusters have failed than maxFailures allows, so no other gets the revision.
	ReasonHalted xpv2.ConditionReason = "Halted"
	// ReasonRolledBack: the revision has failed, and its clusters were given the last good one.
	ReasonRolledBack xpv2.ConditionReason = "RolledBack"
)

// RestStage is the name of the last stage, which has the clusters that are in no other.
const RestStage = "rest"

// A ManifestBundleSet keeps one bundle applied on many clusters, and rolls each change out in stages.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:validation:XValidation:rule="size(self.metadata.name) <= 63",message="the name becomes the value of a label, so it may have at most 63 characters"
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="PHASE",type="string",JSONPath=".status.atProvider.phase"
// +kubebuilder:printcolumn:name="STAGE",type="string",JSONPath=".status.atProvider.stage"
// +kubebuilder:printcolumn:name="CLUSTERS",type="integer",JSONPath=".status.atProvider.clusters"
// +kubebuilder:printcolumn:name="UPDATED",type="integer",JSONPath=".status.atProvider.updated"
// +kubebuilder:printcolumn:name="HEALTHY",type="integer",JSONPath=".status.atProvider.ready"
// +kubebuilder:printcolumn:name="FAILED",type="integer",JSONPath=".status.atProvider.failed"
// +kubebuilder:printcolumn:name="ABSENT",type="integer",JSONPath=".status.atProvider.absent"
// +kubebuilder:printcolumn:name="REVISION",type="string",JSONPath=".status.atProvider.revision"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="REASON",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type ManifestBundleSet struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to keep applied, on which clusters, and how a change reaches them.
	Spec ManifestBundleSetSpec `json:"spec"`
	// Status says how far the rollout has come.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ManifestBundleSetStatus `json:"status,omitzero"`
}

// ManifestBundleSetSpec says what to keep applied, on which clusters, and how a change reaches them.
type ManifestBundleSetSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider holds the set's own settings.
	ForProvider ManifestBundleSetParameters `json:"forProvider"`
}

// ManifestBundleSetParameters are a set's own settings.
type ManifestBundleSetParameters struct {
	// Clusters selects among the cluster resources of every kind in this namespace. An empty selector matches them all.
	Clusters ClusterSelector `json:"clusters"`

	// Bundle is what each cluster gets. A change to it, or to anything that it reads, is a new revision.
	Bundle BundleTemplate `json:"bundle"`

	// Overrides are laid over the bundle's values, in order. They are part of the revision.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Overrides []ValuesOverride `json:"overrides,omitempty"`

	// Rollout says how a revision reaches the clusters. A change to it takes effect at once.
	// +optional
	// +kubebuilder:default={}
	Rollout *RolloutPolicy `json:"rollout,omitempty"`

	// Removal says what happens to a cluster that is no longer selected.
	// +optional
	// +kubebuilder:default={}
	Removal *RemovalPolicy `json:"removal,omitempty"`
}

// FailurePolicy says what a rollout does once too many clusters have failed.
// +kubebuilder:validation:Enum=Halt;Rollback
type FailurePolicy string

// The ways to react to a failed rollout.
const (
	FailureHalt     FailurePolicy = "Halt"
	FailureRollback FailurePolicy = "Rollback"
)

// RolloutPolicy says how a revision reaches the clusters.
type RolloutPolicy struct {
	// Stages get a revision one after another. A cluster is in the first that takes it, and the others form a last stage, named rest.
	// +optional
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="each stage needs a name of its own"
	// +listType=atomic
	Stages []RolloutStage `json:"stages,omitempty"`

	// MaxConcurrent is how many clusters of a stage are updated at once, as a number or a percentage of the stage. It is at least 1.
	// +optional
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`

	// MaxFailures is how many clusters may fail with a revision before its rollout halts, as a number or a percentage of all.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0, or a percentage from 0% to 100%"
	MaxFailures *intstr.IntOrString `json:"maxFailures,omitempty"`

	// Timeout is how long one cluster may be unhealthy before it counts as failed.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// OnFailure is Halt, or Rollback to also return the clusters that got the revision to the last good one.
	// +optional
	// +kubebuilder:default=Halt
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// Paused gives the revision to no further cluster. Drift is still repaired on all of them.
	// +optional
	Paused bool `json:"paused,omitempty"`
}

// RolloutStage is a group of clusters that get a revision together. With neither clusters nor share, it takes all that are left.
type RolloutStage struct {
	// Name of the stage.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self != 'rest'",message="rest is the name of the last stage, which has the clusters that are in no other"
	Name string `json:"name"`

	// Clusters limits the stage to the clusters that it matches.
	// +optional
	Clusters *ClusterSelector `json:"clusters,omitempty"`

	// Share limits the stage to a number of clusters, or to a percentage of the set's clusters that match. It is at least 1.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	Share *intstr.IntOrString `json:"share,omitempty"`

	// MaxConcurrent replaces that of the rollout for this stage.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`

	// Soak is how long the stage's clusters must all stay healthy before the next stage starts, such as 30m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 30m or 2h, and not negative"
	Soak *metav1.Duration `json:"soak,omitempty"`

	// Approval makes the stage wait for the annotation clusters.m.crossplane.io/approve-stage: <revision>/<stage>.
	// +optional
	Approval bool `json:"approval,omitempty"`
}

// RemovalPolicy says what happens to a cluster that is no longer selected.
type RemovalPolicy struct {
	// MaxPercent is the largest share of the set's clusters that is removed without an approval.
	// +optional
	// +kubebuilder:default=50
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxPercent *int32 `json:"maxPercent,omitempty"`

	// KeepObjects leaves the objects on a cluster when its bundle is removed, also when the set is deleted.
	// +optional
	KeepObjects bool `json:"keepObjects,omitempty"`
}

// ManifestBundleSetList is a list of ManifestBundleSets.
// +kubebuilder:object:root=true
type ManifestBundleSetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ManifestBundleSet `json:"items"`
}
