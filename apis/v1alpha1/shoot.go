package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() {
	register(&Shoot{}, &ShootList{})
}

// AnnotationRetry retries a failed operation once, if it is set on a Shoot to a value that it has not just had.
const AnnotationRetry = Group + "/retry"

// Reasons of a Shoot.
const (
	// ReasonOperationFailed: Gardener has given up on the last operation.
	ReasonOperationFailed xpv2.ConditionReason = "OperationFailed"
	// ReasonWakingUp: the Shoot is leaving hibernation.
	ReasonWakingUp xpv2.ConditionReason = "WakingUp"
	// ReasonMigrating: the Shoot's control plane is moving to another seed.
	ReasonMigrating xpv2.ConditionReason = "Migrating"
	// ReasonAwaitingMaintenance: Gardener holds a change back until the maintenance window.
	ReasonAwaitingMaintenance xpv2.ConditionReason = "AwaitingMaintenance"
	// ReasonAPIServerUnavailable: Gardener's health check cannot reach the Shoot's API server.
	ReasonAPIServerUnavailable xpv2.ConditionReason = "APIServerUnavailable"
	// ReasonInvalidShoot: the provider can tell that forProvider will not work, and has not sent it.
	ReasonInvalidShoot xpv2.ConditionReason = "InvalidShoot"
	// ReasonRefusedByGardener: Gardener refuses a request.
	ReasonRefusedByGardener xpv2.ConditionReason = "RefusedByGardener"
	// ReasonContested: someone else keeps changing a field that forProvider sets.
	ReasonContested xpv2.ConditionReason = "Contested"
	// ReasonAwaitingApproval: the project wants someone else to approve the deletion.
	ReasonAwaitingApproval xpv2.ConditionReason = "AwaitingApproval"
)

// A Shoot is a Kubernetes cluster that Gardener runs. Its external name is its name in the Gardener project.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="VERSION",type="string",JSONPath=".status.atProvider.kubernetesVersion"
// +kubebuilder:printcolumn:name="OPERATION",type="string",JSONPath=".status.atProvider.lastOperation.type"
// +kubebuilder:printcolumn:name="STATE",type="string",JSONPath=".status.atProvider.lastOperation.state"
// +kubebuilder:printcolumn:name="PROGRESS",type="integer",JSONPath=".status.atProvider.lastOperation.progress"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="EXTERNAL-NAME",type="string",priority=1,JSONPath=".metadata.annotations.crossplane\\.io/external-name"
// +kubebuilder:printcolumn:name="SEED",type="string",priority=1,JSONPath=".status.atProvider.seedName"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type Shoot struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the cluster that Gardener should run.
	Spec ShootSpec `json:"spec"`
	// Status reports the Shoot's last operation and health in Gardener.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ShootStatus `json:"status,omitzero"`
}

// ShootSpec says which cluster is wanted.
// +kubebuilder:validation:XValidation:rule="!self.managementPolicies.exists(p, p == '*' || p == 'Create') || has(self.forProvider) && has(self.forProvider.region) && has(self.forProvider.cloudProfile) && has(self.forProvider.provider) && has(self.forProvider.provider.type)",message="forProvider needs region, cloudProfile and provider.type, unless managementPolicies leaves out Create"
type ShootSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider holds the cluster's settings, with Gardener's own names and nesting.
	// +optional
	ForProvider ShootParameters `json:"forProvider,omitzero"`
}

// ShootStatus reports a Shoot's last operation and health in Gardener.
type ShootStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the Shoot, as the provider last observed it in Gardener.
	// +optional
	AtProvider ShootObservation `json:"atProvider,omitzero"`
}

// ShootObservation is what was seen of a Shoot in the garden.
type ShootObservation struct {
	ConnectionObservation `json:",inline"`

	// UID of Gardener's Shoot.
	// +optional
	UID string `json:"uid,omitempty"`

	// Generation of Gardener's Shoot.
	// +optional
	Generation int64 `json:"generation,omitempty"`

	// TechnicalID names the Shoot's namespace on its seed, and its resources in the cloud.
	// +optional
	TechnicalID string `json:"technicalID,omitempty"`

	// KubernetesVersion is the full version in Gardener's spec, which maintenance may have raised.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// SeedName is the seed that hosts the control plane.
	// +optional
	SeedName string `json:"seedName,omitempty"`

	// True once the cluster has finished hibernating, and until it has finished waking up.
	// +optional
	Hibernated bool `json:"hibernated"`

	// The operation that Gardener is running on the Shoot, or ran last.
	// +optional
	LastOperation *ShootOperation `json:"lastOperation,omitempty"`

	// Gardener's error codes for the Shoot's last operation, such as ERR_INFRA_QUOTA_EXCEEDED.
	// +optional
	ErrorCodes []string `json:"errorCodes,omitempty"`

	// Maps each of Gardener's health checks, such as EveryNodeReady, to its status: True, False, Progressing or Unknown.
	// +optional
	Health map[string]string `json:"health,omitempty"`

	// True once the Gardener project's dual approval rule has blocked the Shoot's deletion. Another project member must then
	// confirm the deletion in Gardener.
	// +optional
	NeedsApproval bool `json:"needsApproval,omitempty"`

	// For the provider's own use: identifies the provider's last change that Gardener finished rolling out, so that Ready
	// stays true during Gardener's routine reconciliations. If the value is lost, Ready waits for the running operation.
	// +optional
	RolledOut string `json:"rolledOut,omitempty"`

	// For the provider's own use: digests of the values that Gardener rewrote when it stored them, so that they do not count
	// as drift. If the digests are lost, the provider sends those values once more.
	// +optional
	Normalized string `json:"normalized,omitempty"`
}

// ShootOperation is an operation of Gardener's on a Shoot.
type ShootOperation struct {
	// The type of the operation: Create, Reconcile, Delete, Migrate, LiveMigrate or Restore.
	// +optional
	Type string `json:"type,omitempty"`

	// The state of the operation: Pending, Processing, Succeeded, Error, Failed or Aborted. Gardener retries after Error, but
	// after Failed only if the cause was a rate limit.
	// +optional
	State string `json:"state,omitempty"`

	// The progress of the operation, in percent.
	// +optional
	// +kubebuilder:validation:Minimum=-2147483648
	// +kubebuilder:validation:Maximum=2147483647
	Progress int32 `json:"progress"`

	// Gardener's description of the operation's progress or error.
	// +optional
	Description string `json:"description,omitempty"`
}

// ShootList is a list of Shoots.
// +kubebuilder:object:root=true
type ShootList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []Shoot `json:"items"`
}
