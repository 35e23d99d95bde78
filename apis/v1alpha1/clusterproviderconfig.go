package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() {
	register(&ClusterProviderConfig{}, &ClusterProviderConfigList{})
}

// AnyNamespace stands for every namespace in allowedNamespaces and trustedNamespaces.
const AnyNamespace = "*"

// A ClusterProviderConfig gives resources in many namespaces access to backends.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,provider}
// +kubebuilder:printcolumn:name="USERS",type="integer",JSONPath=".status.users"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ClusterProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says who may use the config, and holds a block for each backend in use.
	// +optional
	// +kubebuilder:default={}
	Spec ClusterProviderConfigSpec `json:"spec,omitzero"`
	// Status counts the config's users.
	// +optional
	Status ProviderConfigStatus `json:"status,omitzero"`
}

// ClusterProviderConfigSpec says who may use a config, and holds a block for each backend in use.
type ClusterProviderConfigSpec struct {
	// AllowedNamespaces may use this config at all; "*" is every namespace, and an empty list is none.
	// +optional
	// +kubebuilder:default={"*"}
	AllowedNamespaces []string `json:"allowedNamespaces,omitzero"`

	// TrustedNamespaces may also import clusters, use cloud identities, register with Argo CD, name any Secret in Rancher, and choose the host namespace,
	// chart and values of a VCluster on this config's host; "*" is every allowed namespace. Default: none.
	// +optional
	TrustedNamespaces []string `json:"trustedNamespaces,omitempty"`

	// Gardener is the garden in which Shoots are made.
	// +optional
	Gardener *GardenerConfig `json:"gardener,omitempty"`

	// AllowedRancherSecrets are the cloud credentials and other Secrets in Rancher that the RKE2Clusters of
	// a namespace that is not trusted may name, such as cattle-global-data:cc-abcde. Default: none.
	// +optional
	AllowedRancherSecrets []RancherSecretName `json:"allowedRancherSecrets,omitempty"`

	// Rancher is the server on which RKE1Clusters and RKE2Clusters are made, and whose clusters ExternalClusters may name.
	// +optional
	Rancher *RancherConfig `json:"rancher,omitempty"`

	// VCluster is the host of VClusters that name none.
	// +optional
	VCluster *VClusterConfig `json:"vcluster,omitempty"`

	// ArgoCD is where KubeconfigMerges in trusted namespaces may register clusters.
	// +optional
	ArgoCD *ArgoCDConfig `json:"argoCD,omitempty"`

	// AWS is the identity of ExternalClusters on EKS, in trusted namespaces.
	// +optional
	AWS *AWSConfig `json:"aws,omitempty"`

	// GCP is the identity of ExternalClusters on GKE, in trusted namespaces.
	// +optional
	GCP *GCPConfig `json:"gcp,omitempty"`

	// Azure is the identity of ExternalClusters on AKS, in trusted namespaces.
	// +optional
	Azure *AzureConfig `json:"azure,omitempty"`
}

// Credentials are read from a Secret, or are the provider's own.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef with source Secret, and only with it"
type Credentials struct {
	// Source of the credentials. InjectedIdentity is the provider's own access to its control plane.
	// +optional
	// +kubebuilder:validation:Enum=Secret;InjectedIdentity
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// SecretRef names the Secret. The key defaults to kubeconfig, or for Rancher to token.
	// +optional
	SecretRef *NamespacedKeyReference `json:"secretRef,omitempty"`
}

// NamespacedKeyReference names a key of a Secret in any namespace.
type NamespacedKeyReference struct {
	KeyReference `json:",inline"`

	// Namespace of the Secret.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
}

// GardenerConfig reaches a garden.
type GardenerConfig struct {
	GardenerProject `json:",inline"`

	// Credentials hold a kubeconfig for the garden.
	Credentials Credentials `json:"credentials"`
}

// RancherConfig reaches a Rancher server.
type RancherConfig struct {
	RancherServer `json:",inline"`

	// Credentials hold an API token that is not scoped to one cluster.
	// +kubebuilder:validation:XValidation:rule="self.source == 'Secret'",message="Rancher needs a token from a Secret"
	Credentials Credentials `json:"credentials"`
}

// VClusterConfig reaches the default host of virtual clusters.
type VClusterConfig struct {
	// Credentials hold a kubeconfig for the host.
	Credentials Credentials `json:"credentials"`
}

// ClusterProviderConfigList is a list of ClusterProviderConfigs.
// +kubebuilder:object:root=true
type ClusterProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterProviderConfig `json:"items"`
}
