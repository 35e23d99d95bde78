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

// A ClusterProviderConfig holds credentials for Gardener, Rancher, a vcluster host or a cloud, for resources in many
// namespaces.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,categories={crossplane,provider}
// +kubebuilder:printcolumn:name="USERS",type="integer",JSONPath=".status.users"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ClusterProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says which namespaces may use the config, and holds the credentials for each backend, such as Gardener or Rancher.
	// +optional
	// +kubebuilder:default={}
	Spec ClusterProviderConfigSpec `json:"spec,omitzero"`
	// Status reports how many resources use the config.
	// +optional
	Status ProviderConfigStatus `json:"status,omitzero"`
}

// ClusterProviderConfigSpec says who may use a config, and holds a block for each backend in use.
type ClusterProviderConfigSpec struct {
	// The namespaces whose resources may use this config. "*" allows every namespace, and an empty list allows none.
	// +optional
	// +kubebuilder:default={"*"}
	AllowedNamespaces []string `json:"allowedNamespaces,omitzero"`

	// The allowed namespaces whose resources may also import clusters, use cloud identities, register clusters with Argo CD,
	// name any Secret in Rancher, and choose the host namespace, chart and values of a VCluster on this config's host. "*"
	// trusts every allowed namespace. Default: none.
	// +optional
	TrustedNamespaces []string `json:"trustedNamespaces,omitempty"`

	// The Gardener project in which Shoots are created, and the credentials for it.
	// +optional
	Gardener *GardenerConfig `json:"gardener,omitempty"`

	// The cloud credentials and other Secrets in Rancher that an RKE2Cluster may name if its namespace is not in
	// trustedNamespaces, such as cattle-global-data:cc-abcde. Default: none.
	// +optional
	AllowedRancherSecrets []RancherSecretName `json:"allowedRancherSecrets,omitempty"`

	// The Rancher server on which RKE1Clusters and RKE2Clusters are created. An ExternalCluster may also name a cluster of
	// this server.
	// +optional
	Rancher *RancherConfig `json:"rancher,omitempty"`

	// The default host cluster, for VClusters that do not set forProvider.host.
	// +optional
	VCluster *VClusterConfig `json:"vcluster,omitempty"`

	// The Argo CD installation with which KubeconfigMerges in trustedNamespaces may register clusters.
	// +optional
	ArgoCD *ArgoCDConfig `json:"argoCD,omitempty"`

	// The AWS identity with which ExternalClusters in trustedNamespaces get tokens for EKS clusters.
	// +optional
	AWS *AWSConfig `json:"aws,omitempty"`

	// The Google Cloud identity with which ExternalClusters in trustedNamespaces get tokens for GKE clusters.
	// +optional
	GCP *GCPConfig `json:"gcp,omitempty"`

	// The Azure identity with which ExternalClusters in trustedNamespaces get tokens for AKS clusters.
	// +optional
	Azure *AzureConfig `json:"azure,omitempty"`
}

// Credentials are read from a Secret, or are the provider's own.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef with source Secret, and only with it"
type Credentials struct {
	// Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the provider's own credentials for
	// the Crossplane control plane.
	// +optional
	// +kubebuilder:validation:Enum=Secret;InjectedIdentity
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// The Secret that holds the credentials. The default key is "kubeconfig", or "token" for Rancher.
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

	// A kubeconfig for the garden cluster, which serves Gardener's API.
	Credentials Credentials `json:"credentials"`
}

// RancherConfig reaches a Rancher server.
type RancherConfig struct {
	RancherServer `json:",inline"`

	// A Rancher API token. The token must not be scoped to one cluster.
	// +kubebuilder:validation:XValidation:rule="self.source == 'Secret'",message="Rancher needs a token from a Secret"
	Credentials Credentials `json:"credentials"`
}

// VClusterConfig reaches the default host of virtual clusters.
type VClusterConfig struct {
	// A kubeconfig for the host cluster on which virtual clusters are installed.
	Credentials Credentials `json:"credentials"`
}

// ClusterProviderConfigList is a list of ClusterProviderConfigs.
// +kubebuilder:object:root=true
type ClusterProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterProviderConfig `json:"items"`
}
