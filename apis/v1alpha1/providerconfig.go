package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() {
	register(&ProviderConfig{}, &ProviderConfigList{}, &ProviderConfigUsage{}, &ProviderConfigUsageList{})
}

// A ProviderConfig holds credentials for Gardener, Rancher, a vcluster host or a cloud, for the resources in its own
// namespace. That namespace has the rights that trustedNamespaces gives in a ClusterProviderConfig.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,provider}
// +kubebuilder:printcolumn:name="USERS",type="integer",JSONPath=".status.users"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds the credentials for each backend that you use, such as Gardener or Rancher.
	// +optional
	Spec ProviderConfigSpec `json:"spec,omitzero"`
	// Status reports how many resources use the config.
	// +optional
	Status ProviderConfigStatus `json:"status,omitzero"`
}

// ProviderConfigSpec holds a block for each backend in use.
type ProviderConfigSpec struct {
	// The Gardener project in which Shoots are created, and the credentials for it.
	// +optional
	Gardener *LocalGardenerConfig `json:"gardener,omitempty"`

	// The Rancher server on which RKE1Clusters and RKE2Clusters are created. An ExternalCluster may also name a cluster of
	// this server.
	// +optional
	Rancher *LocalRancherConfig `json:"rancher,omitempty"`

	// The default host cluster, for VClusters that do not set forProvider.host.
	// +optional
	VCluster *LocalVClusterConfig `json:"vcluster,omitempty"`

	// The Argo CD installation with which KubeconfigMerges may register clusters. argoCD.namespace must be this
	// ProviderConfig's own namespace.
	// +optional
	ArgoCD *ArgoCDConfig `json:"argoCD,omitempty"`

	// The AWS identity with which ExternalClusters get tokens for EKS clusters.
	// +optional
	AWS *LocalAWSConfig `json:"aws,omitempty"`

	// The Google Cloud identity with which ExternalClusters get tokens for GKE clusters.
	// +optional
	GCP *LocalGCPConfig `json:"gcp,omitempty"`

	// The Azure identity with which ExternalClusters get tokens for AKS clusters.
	// +optional
	Azure *LocalAzureConfig `json:"azure,omitempty"`
}

// LocalCredentials are read from a Secret in the config's own namespace.
type LocalCredentials struct {
	// Where the credentials come from. A namespaced ProviderConfig can read them only from a Secret.
	// +optional
	// +kubebuilder:validation:Enum=Secret
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// The Secret that holds the credentials. The default key is "kubeconfig", or "token" for Rancher.
	SecretRef KeyReference `json:"secretRef"`
}

// LocalGardenerConfig reaches a garden.
type LocalGardenerConfig struct {
	GardenerProject `json:",inline"`

	// A kubeconfig for the garden cluster, which serves Gardener's API.
	Credentials LocalCredentials `json:"credentials"`
}

// LocalRancherConfig reaches a Rancher server.
type LocalRancherConfig struct {
	RancherServer `json:",inline"`

	// A Rancher API token. The token must not be scoped to one cluster.
	Credentials LocalCredentials `json:"credentials"`
}

// LocalVClusterConfig reaches the default host of virtual clusters.
type LocalVClusterConfig struct {
	// A kubeconfig for the host cluster on which virtual clusters are installed.
	Credentials LocalCredentials `json:"credentials"`
}

// GardenerProject says where in a garden Shoots are made.
type GardenerProject struct {
	// The namespace of the Gardener project, such as garden-dev. Default: the namespace of the kubeconfig's context.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Namespace string `json:"namespace,omitempty"`
}

// RancherServer says where a Rancher server is and how its certificate is checked.
// +kubebuilder:validation:XValidation:rule="!(has(self.caBundle) && size(self.caBundle) > 0 && has(self.insecureSkipTLSVerify) && self.insecureSkipTLSVerify)",message="set caBundle or insecureSkipTLSVerify, not both"
type RancherServer struct {
	// The URL of the Rancher server, with or without a trailing / or /v3.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// The PEM-encoded CA certificates that verify the Rancher server's certificate. Default: the system's CAs.
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// If true, the provider does not verify the Rancher server's TLS certificate.
	// +optional
	InsecureSkipTLSVerify bool `json:"insecureSkipTLSVerify,omitempty"`
}

// ArgoCDConfig says where Argo CD reads its cluster Secrets.
type ArgoCDConfig struct {
	// Namespace in which Argo CD runs.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace"`
}

// ProviderConfigStatus counts a config's users.
type ProviderConfigStatus struct {
	xpv2.ProviderConfigStatus `json:",inline"`
}

// ProviderConfigList is a list of ProviderConfigs.
// +kubebuilder:object:root=true
type ProviderConfigList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ProviderConfig `json:"items"`
}

// A ProviderConfigUsage records that a resource uses a ProviderConfig or ClusterProviderConfig. A deleted config stays
// until no resource uses it.
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,provider}
// +kubebuilder:printcolumn:name="CONFIG-KIND",type="string",JSONPath=".providerConfigRef.kind"
// +kubebuilder:printcolumn:name="CONFIG-NAME",type="string",JSONPath=".providerConfigRef.name"
// +kubebuilder:printcolumn:name="RESOURCE-KIND",type="string",JSONPath=".resourceRef.kind"
// +kubebuilder:printcolumn:name="RESOURCE-NAME",type="string",JSONPath=".resourceRef.name"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ProviderConfigUsage struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	xpv2.TypedProviderConfigUsage `json:",inline"`
}

// ProviderConfigUsageList is a list of ProviderConfigUsages.
// +kubebuilder:object:root=true
type ProviderConfigUsageList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ProviderConfigUsage `json:"items"`
}
