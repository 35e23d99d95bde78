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
	// Status reports the progress of the rollout and the health of the clusters.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ManifestBundleSetStatus `json:"status,omitzero"`
}

// ManifestBundleSetSpec says what to keep applied, on which clusters, and how a change reaches them.
type ManifestBundleSetSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The clusters to select, the bundle to apply to each, and the rules for rolling out changes.
	ForProvider ManifestBundleSetParameters `json:"forProvider"`
}

// ManifestBundleSetParameters are a set's own settings.
type ManifestBundleSetParameters struct {
	// Selects the Shoots, RKE1Clusters, RKE2Clusters, VClusters and ExternalClusters in this namespace that get the bundle. An
	// empty selector matches all of them.
	Clusters ClusterSelector `json:"clusters"`

	// The settings of the ManifestBundle that the set creates for each cluster. A change to them, or to a ConfigMap or Secret
	// key that they read, is rolled out as a new revision.
	Bundle BundleTemplate `json:"bundle"`

	// Extra values for some of the clusters, merged in order over the bundle's values. A change to an override is rolled out
	// as a new revision.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	Overrides []ValuesOverride `json:"overrides,omitempty"`

	// Controls the order and pace in which clusters get a new revision, and what happens when clusters fail. A change to these
	// settings takes effect at once, without a new revision.
	// +optional
	// +kubebuilder:default={}
	Rollout *RolloutPolicy `json:"rollout,omitempty"`

	// Controls what happens when a cluster is no longer selected. By default the set deletes that cluster's bundle and its
	// objects.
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
	// Groups of clusters that get a new revision one after another. A cluster belongs to the first stage that selects it, and
	// the remaining clusters form a last stage, named "rest".
	// +optional
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:XValidation:rule="self.all(a, self.exists_one(b, a.name == b.name))",message="each stage needs a name of its own"
	// +listType=atomic
	Stages []RolloutStage `json:"stages,omitempty"`

	// How many clusters of a stage are updated at once, as a number or a percentage of the stage's clusters. A percentage is
	// rounded down, to no less than one cluster.
	// +optional
	// +kubebuilder:default="25%"
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	MaxConcurrent *intstr.IntOrString `json:"maxConcurrent,omitempty"`

	// How many clusters may fail with a new revision without halting its rollout, as a number or a percentage of all the set's
	// clusters.
	// +optional
	// +kubebuilder:default=0
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 1000000 : self.matches('^(100|[1-9]?[0-9])%$')",message="must be a number from 0, or a percentage from 0% to 100%"
	MaxFailures *intstr.IntOrString `json:"maxFailures,omitempty"`

	// How long a cluster's bundle may be unhealthy before the cluster counts as failed. If bundle.timeout is shorter,
	// bundle.timeout applies.
	// +optional
	// +kubebuilder:default="10m"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// What happens when more clusters fail than maxFailures allows. Halt stops the rollout, and Rollback also returns the
	// updated clusters to the last revision that passed every stage.
	// +optional
	// +kubebuilder:default=Halt
	OnFailure FailurePolicy `json:"onFailure,omitempty"`

	// If true, no further cluster gets the new revision and no rollback starts. Drift is still repaired on every cluster.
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

	// Limits the stage to the clusters that match this selector. Without a selector, the stage can take any cluster that is in
	// no earlier stage, except those that a later stage with approval selects by label.
	// +optional
	Clusters *ClusterSelector `json:"clusters,omitempty"`

	// Limits the stage to a number of clusters, or to a percentage (at least one cluster) of the set's clusters that match the
	// stage's selector, if it has one. Default: no limit.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=16
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 1 && self <= 1000000 : self.matches('^(100|[1-9][0-9]?)%$')",message="must be a number from 1, or a percentage from 1% to 100%"
	Share *intstr.IntOrString `json:"share,omitempty"`

	// How many clusters of this stage are updated at once, as a number or a percentage of the stage's clusters. Default:
	// rollout.maxConcurrent.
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

	// If true, the stage starts only once you annotate the set with clusters.m.crossplane.io/approve-stage:
	// <revision>/<stage>.
	// +optional
	Approval bool `json:"approval,omitempty"`
}

// RemovalPolicy says what happens to a cluster that is no longer selected.
type RemovalPolicy struct {
	// The largest percentage of the set's clusters that may leave the set at once without approval. If more leave, no bundle
	// is deleted until the set gets the annotation clusters.m.crossplane.io/approve-prune.
	// +optional
	// +kubebuilder:default=50
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxPercent *int32 `json:"maxPercent,omitempty"`

	// If true, the applied objects stay on a cluster that leaves the set, and on all clusters when you delete the set.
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
