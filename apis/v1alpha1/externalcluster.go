package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() {
	register(&ExternalCluster{}, &ExternalClusterList{})
}

// Reasons of an ExternalCluster.
const (
	// ReasonCannotDeleteNodes: the cluster refuses to list or delete its Nodes.
	ReasonCannotDeleteNodes xpv2.ConditionReason = "CannotDeleteNodes"
)

// An ExternalCluster is a cluster made elsewhere, so that it can be watched, selected and referenced.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="VERSION",type="string",JSONPath=".status.atProvider.kubernetesVersion"
// +kubebuilder:printcolumn:name="NODES",type="integer",JSONPath=".status.atProvider.nodes"
// +kubebuilder:printcolumn:name="READY-NODES",type="integer",JSONPath=".status.atProvider.readyNodes"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="ENDPOINT",type="string",priority=1,JSONPath=".status.atProvider.endpoint"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type ExternalCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says how to reach the cluster.
	Spec ExternalClusterSpec `json:"spec"`
	// Status says how the cluster is doing.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ExternalClusterStatus `json:"status,omitzero"`
}

// ExternalClusterSpec says how to reach a cluster.
type ExternalClusterSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider holds the cluster's own settings.
	ForProvider ExternalClusterParameters `json:"forProvider"`
}

// ExternalClusterParameters are an ExternalCluster's own settings.
type ExternalClusterParameters struct {
	// SecretRef names a Secret in this namespace that holds a kubeconfig. The key defaults to kubeconfig.
	SecretRef KeyReference `json:"secretRef"`

	// Context is the kubeconfig context to use. It defaults to the current one, or the only one.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Context string `json:"context,omitempty"`

	// Server replaces the cluster's address, in the probe and in the connection secret.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$`
	Server string `json:"server,omitempty"`

	// OnDelete says what deleting this resource does. By default it leaves the cluster alone.
	// +optional
	OnDelete *ExternalClusterDeletion `json:"onDelete,omitempty"`
}

// ExternalClusterDeletion says what deleting an ExternalCluster does.
type ExternalClusterDeletion struct {
	AbandonPolicy `json:",inline"`

	// DeleteNodes deletes the cluster's Node objects and then waits out the grace period, so that
	// cloud controllers release routes before the machines are torn down.
	// +optional
	DeleteNodes bool `json:"deleteNodes,omitempty"`

	// GracePeriod is how long to wait once the Nodes are gone. Default: 1m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 30s or 5m, and not negative"
	GracePeriod *metav1.Duration `json:"gracePeriod,omitempty"`
}

// ExternalClusterStatus says how a cluster is doing.
type ExternalClusterStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// AtProvider is what was last seen of the cluster.
	// +optional
	AtProvider ExternalClusterObservation `json:"atProvider,omitzero"`
}

// ExternalClusterObservation is what was last seen of a cluster.
type ExternalClusterObservation struct {
	ConnectionObservation `json:",inline"`

	// Revision changes whenever the connection secret does, so that a composition passes it on at once.
	// +optional
	Revision string `json:"revision,omitempty"`

	// KubernetesVersion is the API server's version.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Nodes is the number of Nodes. It is absent when the credential may not list them.
	// +optional
	Nodes *int `json:"nodes,omitempty"`

	// ReadyNodes is the number of those whose Ready condition is true.
	// +optional
	ReadyNodes *int `json:"readyNodes,omitempty"`
}

// ExternalClusterList is a list of ExternalClusters.
// +kubebuilder:object:root=true
type ExternalClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ExternalCluster `json:"items"`
}
