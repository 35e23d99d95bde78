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

	// A summary of the rollout and of the bundles on the selected clusters.
	// +optional
	AtProvider ManifestBundleSetObservation `json:"atProvider,omitzero"`
}

// ManifestBundleSetObservation sums up a set's bundles.
type ManifestBundleSetObservation struct {
	// The current revision: a digest of bundle, overrides, and the ConfigMaps, Secrets and downloads that they read.
	// +optional
	Revision string `json:"revision,omitempty"`

	// LastGoodRevision is the latest revision that has passed every stage.
	// +optional
	LastGoodRevision string `json:"lastGoodRevision,omitempty"`

	// The state of the rollout: Progressing, Soaking, AwaitingApproval, Paused, Halted, RolledBack or Complete.
	// +optional
	Phase RolloutPhase `json:"phase,omitempty"`

	// The name of the stage that the rollout has reached.
	// +optional
	Stage string `json:"stage,omitempty"`

	// When the current stage's soak time ends, if the stage's clusters stay healthy.
	// +optional
	SoakUntil *metav1.Time `json:"soakUntil,omitempty"`

	// Clusters is the number of selected clusters.
	// +optional
	Clusters int `json:"clusters"`

	// The number of selected clusters that have been given the current revision.
	// +optional
	Updated int `json:"updated"`

	// The number of selected clusters whose bundle is healthy, with the current revision or an earlier one.
	// +optional
	Ready int `json:"ready"`

	// The number of selected clusters whose bundle has failed, with the current revision or an earlier one.
	// +optional
	Failed int `json:"failed"`

	// The number of selected clusters that are hibernated, paused or unreachable, or have no working kubeconfig. The rollout
	// skips these clusters until they return.
	// +optional
	Absent int `json:"absent"`

	// The number of selected clusters that stay at their revision, because the cluster resource has the annotation
	// clusters.m.crossplane.io/hold or the cluster's bundle is paused.
	// +optional
	Held int `json:"held,omitempty"`

	// The progress of each stage, in the order of the rollout.
	// +optional
	Stages []StageObservation `json:"stages,omitempty"`

	// Up to 10 clusters that block the rollout, each with the cause.
	// +optional
	Blocking []ClusterMessage `json:"blocking,omitempty"`

	// Up to 10 clusters that the rollout skips, each with the cause, such as hibernation or the annotation
	// clusters.m.crossplane.io/hold.
	// +optional
	Skipped []ClusterMessage `json:"skipped,omitempty"`

	// The bundles that the set has yet to create, update or delete. With managementPolicies [Observe], it previews what the
	// set would do.
	// +optional
	Plan *SetPlan `json:"plan,omitempty"`
}

// StageObservation sums up one stage.
type StageObservation struct {
	// Name of the stage.
	Name string `json:"name"`
	// The state of the stage: Waiting, Active, Passed, or Skipped if the stage has no clusters.
	State string `json:"state"`
	// The number of clusters in the stage.
	Clusters int `json:"clusters"`
	// The number of the stage's clusters that are healthy with the current revision.
	Done int `json:"done"`
}

// ClusterMessage says something about one cluster.
type ClusterMessage struct {
	// Cluster is the cluster's resource, as <kind>/<name>.
	Cluster string `json:"cluster"`
	// The revision of the set that the cluster has, if any.
	// +optional
	Revision string `json:"revision,omitempty"`
	// Says why the cluster blocks the rollout or is skipped.
	// +optional
	Message string `json:"message,omitempty"`
}

// SetPlan counts and samples the bundles that a set still has to change.
type SetPlan struct {
	// Create is the number of clusters that have no bundle yet.
	Create int `json:"create"`
	// The number of bundles that have yet to be updated to another revision.
	Update int `json:"update"`
	// Delete is the number of bundles whose cluster is no longer selected.
	Delete int `json:"delete"`

	// The first 20 pending changes to the set's bundles, with deletions first.
	// +optional
	Changes []PlannedClusterChange `json:"changes,omitempty"`
}

// PlannedClusterChange is what is to happen to one cluster's bundle.
type PlannedClusterChange struct {
	// What will happen to the cluster's bundle: Create, Update or Delete.
	Action string `json:"action"`
	// Cluster is the cluster's resource, as <kind>/<name>.
	Cluster string `json:"cluster"`
	// The name of the stage that the cluster belongs to. It is empty for a deletion.
	// +optional
	Stage string `json:"stage,omitempty"`
}
