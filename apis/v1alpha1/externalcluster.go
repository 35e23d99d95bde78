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
	// ReasonIssuerUnreachable: the cloud's token service does not answer, and there is no token that still works.
	ReasonIssuerUnreachable xpv2.ConditionReason = "IssuerUnreachable"
	// ReasonIssuerRefused: the cloud refuses the identity, or the cluster refuses to renew the token.
	ReasonIssuerRefused xpv2.ConditionReason = "IssuerRefused"
)

// An ExternalCluster registers a cluster that was created elsewhere, so that other resources can refer to it or select it.
// The provider probes the cluster's health and publishes its kubeconfig.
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
	// Status reports the cluster's health, Kubernetes version and number of Nodes.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ExternalClusterStatus `json:"status,omitzero"`
}

// ExternalClusterSpec says how to reach a cluster.
// +kubebuilder:validation:XValidation:rule="!has(self.forProvider.renew) || has(self.writeConnectionSecretToRef)",message="renew needs writeConnectionSecretToRef, as that Secret keeps the renewed token"
type ExternalClusterSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// Where the cluster's credential comes from, and what deleting this resource does to the cluster.
	ForProvider ExternalClusterParameters `json:"forProvider"`
}

// ExternalClusterParameters are an ExternalCluster's own settings.
// +kubebuilder:validation:XValidation:rule="has(self.secretRef) != has(self.rancher)",message="set exactly one of secretRef and rancher"
// +kubebuilder:validation:XValidation:rule="(has(self.identity) ? 1 : 0) + (has(self.rancher) ? 1 : 0) + (has(self.renew) ? 1 : 0) <= 1",message="set at most one of identity, rancher and renew"
// +kubebuilder:validation:XValidation:rule="!has(self.kubeconfig) || has(self.rancher)",message="kubeconfig is for rancher; a service account's token takes renew.ttl"
// +kubebuilder:validation:XValidation:rule="!has(self.rancher) || (!has(self.context) || size(self.context) == 0) && (!has(self.server) || size(self.server) == 0)",message="context and server are for secretRef"
type ExternalClusterParameters struct {
	// SecretRef names a Secret in this namespace that holds a kubeconfig. The key defaults to kubeconfig.
	// +optional
	SecretRef KeyReference `json:"secretRef,omitzero"`

	// Gets tokens for an EKS, GKE or AKS cluster with the cloud identity in the provider config, which must trust this
	// resource's namespace. The provider reads the kubeconfig's exec entry but never runs it.
	// +optional
	Identity *CloudIdentity `json:"identity,omitempty"`

	// Gets the kubeconfig from the Rancher server in the provider config, instead of from secretRef. The provider config must
	// trust this resource's namespace.
	// +optional
	Rancher *RancherClusterReference `json:"rancher,omitempty"`

	// Sets the lifetime and rotation of the Rancher token in the connection secret. It applies only if rancher is set.
	// +optional
	Kubeconfig *RKE1Kubeconfig `json:"kubeconfig,omitempty"`

	// If set, the provider renews the kubeconfig's ServiceAccount token before it expires. The ServiceAccount must be allowed
	// to request its own tokens.
	// +optional
	Renew *TokenRenewal `json:"renew,omitempty"`

	// The kubeconfig context to use. Default: the kubeconfig's current context, or else its only context.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Context string `json:"context,omitempty"`

	// Overrides the kubeconfig's API server URL, both for health probes and in the connection secret.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$`
	Server string `json:"server,omitempty"`

	// OnDelete says what deleting this resource does. By default it leaves the cluster alone.
	// +optional
	OnDelete *ExternalClusterDeletion `json:"onDelete,omitempty"`
}

// CloudIdentity says which cloud issues a cluster's tokens.
// +kubebuilder:validation:XValidation:rule="self.type == 'AWS' || (!has(self.clusterName) || size(self.clusterName) == 0) && (!has(self.region) || size(self.region) == 0)",message="clusterName and region are for the type AWS"
type CloudIdentity struct {
	// The cloud that issues the cluster's tokens: AWS for EKS, GCP for GKE, or Azure for AKS.
	// +kubebuilder:validation:Enum=AWS;GCP;Azure
	Type string `json:"type"`

	// The cluster's name in EKS. Default: the name in the kubeconfig's exec entry.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[!-~]*$`
	ClusterName string `json:"clusterName,omitempty"`

	// The AWS region of the EKS cluster. Default: the region in the kubeconfig's exec entry, or else in the cluster's ARN or
	// address.
	// +optional
	// +kubebuilder:validation:MaxLength=48
	// +kubebuilder:validation:Pattern=`^([a-z]{2,4}(-[a-z]{1,16}){1,2}-[0-9]{1,2})?$`
	Region string `json:"region,omitempty"`
}

// RancherClusterReference names a cluster that Rancher manages.
type RancherClusterReference struct {
	// The name or ID of the cluster in Rancher.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Cluster string `json:"cluster"`
}

// TokenRenewal sets the terms of a service account's renewed token.
type TokenRenewal struct {
	// The lifetime to request for each ServiceAccount token. The cluster may grant less, and the provider renews the token
	// after two thirds of the granted lifetime.
	// +optional
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10m') && duration(self) <= duration('87600h')",message="must be a duration such as 24h, from 10m to 87600h"
	TTL *metav1.Duration `json:"ttl,omitempty"`
}

// ExternalClusterDeletion says what deleting an ExternalCluster does.
type ExternalClusterDeletion struct {
	AbandonPolicy `json:",inline"`

	// If true, deleting this resource deletes the cluster's Node objects and then waits for gracePeriod. Cloud controllers can
	// then release the Nodes' routes before you tear down the machines.
	// +optional
	DeleteNodes bool `json:"deleteNodes,omitempty"`

	// How long the deletion of this resource waits after deleteNodes has removed the last Node. Default: 1m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 30s or 5m, and not negative"
	GracePeriod *metav1.Duration `json:"gracePeriod,omitempty"`
}

// ExternalClusterStatus says how a cluster is doing.
type ExternalClusterStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the cluster, as the provider last observed it.
	// +optional
	AtProvider ExternalClusterObservation `json:"atProvider,omitzero"`
}

// ExternalClusterObservation is what was last seen of a cluster.
type ExternalClusterObservation struct {
	ConnectionObservation `json:",inline"`

	// A value that changes whenever the connection secret changes. The change of status makes a Crossplane composition pass on
	// the new connection details at once.
	// +optional
	Revision string `json:"revision,omitempty"`

	// KubernetesVersion is the API server's version.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Nodes is the number of Nodes. It is absent when the credential may not list them.
	// +optional
	Nodes *int `json:"nodes,omitempty"`

	// The number of Nodes whose Ready condition is true. It is absent when the credential may not list Nodes.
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
