package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// RolloutPhase says where a rollout stands.
type RolloutPhase string

// The phases of a rollout.
const (
	RolloutProgressing      RolloutPhase = "Progressing"
	RolloutSoaking          RolloutPhase = "Soaking"
	RolloutAwaitingApproval RolloutPhase = "AwaitingApproval"
	RolloutPaused           RolloutPhase = "Paused"
	RolloutHalted           RolloutPhase = "Halted"
	RolloutRolledBack       RolloutPhase = "RolledBack"
	RolloutComplete         RolloutPhase = "Complete"
)

// ManifestBundleSetStatus says how far a rollout has come.
type ManifestBundleSetStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// AtProvider sums up the set's bundles.
	// +optional
	AtProvider ManifestBundleSetObservation `json:"atProvider,omitzero"`
}

// ManifestBundleSetObservation sums up a set's bundles.
type ManifestBundleSetObservation struct {
	// Revision is a digest of the bundle, the overrides and all their inputs.
	// +optional
	Revision string `json:"revision,omitempty"`

	// LastGoodRevision is the latest revision that has passed every stage.
	// +optional
	LastGoodRevision string `json:"lastGoodRevision,omitempty"`

	// Phase is Progressing, Soaking, AwaitingApproval, Paused, Halted, RolledBack or Complete.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// Stage is the one that the rollout has reached.
	// +optional
	Stage string `json:"stage,omitempty"`

	// SoakUntil is when that stage's soak ends, if its clusters stay healthy.
	// +optional
	SoakUntil *metav1.Time `json:"soakUntil,omitempty"`

	// Clusters is the number of selected clusters.
	// +optional
	Clusters int `json:"clusters"`

	// Updated is the number of those that have been given the revision.
	// +optional
	Updated int `json:"updated"`

	// Ready is the number of those that are healthy with the revision that they have, whichever that is.
	// +optional
	Ready int `json:"ready"`

	// Failed is the number of those that have failed with the revision that they have.
	// +optional
	Failed int `json:"failed"`

	// Absent is the number of those that are asleep or unreachable.
	// +optional
	Absent int `json:"absent"`

	// Held is the number of those that are kept at their revision.
	// +optional
	Held int `json:"held,omitempty"`

	// Stages are in the order of the rollout.
	// +optional
	Stages []StageObservation `json:"stages,omitempty"`

	// Blocking are the first clusters that hold the rollout up.
	// +optional
	Blocking []ClusterMessage `json:"blocking,omitempty"`

	// Skipped are the first clusters that the rollout passes over, as they are absent or held.
	// +optional
	Skipped []ClusterMessage `json:"skipped,omitempty"`

	// Plan lists the changes that are not yet made. With managementPolicies [Observe] it is a preview.
	// +optional
	Plan *SetPlan `json:"plan,omitempty"`
}

// StageObservation sums up one stage.
type StageObservation struct {
	// Name of the stage.
	Name string `json:"name"`
	// State is Waiting, Active, Passed, or Skipped if the stage has no cluster.
	State string `json:"state"`
	// Clusters is the number of its clusters.
	Clusters int `json:"clusters"`
	// Done is the number of those that are healthy with the revision.
	Done int `json:"done"`
}

// ClusterMessage says something about one cluster.
type ClusterMessage struct {
	// Cluster is the cluster's resource, as <kind>/<name>.
	Cluster string `json:"cluster"`
	// Revision is the one that the cluster has, if any.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Message says what is the matter.
	// +optional
	Message string `json:"message,omitempty"`
}

// SetPlan counts and samples the bundles that a set still has to change.
type SetPlan struct {
	// Create is the number of clusters that have no bundle yet.
	Create int `json:"create"`
	// Update is the number of bundles that have another revision than they should.
	Update int `json:"update"`
	// Delete is the number of bundles whose cluster is no longer selected.
	Delete int `json:"delete"`

	// Changes are the first of them, with removals before the others.
	// +optional
	Changes []PlannedClusterChange `json:"changes,omitempty"`
}

// PlannedClusterChange is what is to happen to one cluster's bundle.
type PlannedClusterChange struct {
	// Action is Create, Update or Delete.
	Action string `json:"action"`
	// Cluster is the cluster's resource, as <kind>/<name>.
	Cluster string `json:"cluster"`
	// Stage is the one in which it happens.
	// +optional
	Stage string `json:"stage,omitempty"`
}
