package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() {
	register(&ProviderConfig{}, &ProviderConfigList{}, &ProviderConfigUsage{}, &ProviderConfigUsageList{})
}

// A ProviderConfig gives the resources of its own namespace access to backends, and trusts them.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,provider}
// +kubebuilder:printcolumn:name="USERS",type="integer",JSONPath=".status.users"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
type ProviderConfig struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec holds a block for each backend in use.
	// +optional
	Spec ProviderConfigSpec `json:"spec,omitzero"`
	// Status counts the config's users.
	// +optional
	Status ProviderConfigStatus `json:"status,omitzero"`
}

// ProviderConfigSpec holds a block for each backend in use.
type ProviderConfigSpec struct {
	// Gardener is the garden in which Shoots are made.
	// +optional
	Gardener *LocalGardenerConfig `json:"gardener,omitempty"`

	// Rancher is the server on which RKE1Clusters and RKE2Clusters are made, and whose clusters ExternalClusters may name.
	// +optional
	Rancher *LocalRancherConfig `json:"rancher,omitempty"`

	// VCluster is the host of VClusters that name none.
	// +optional
	VCluster *LocalVClusterConfig `json:"vcluster,omitempty"`

	// ArgoCD is where KubeconfigMerges may register clusters: only this config's own namespace.
	// +optional
	ArgoCD *ArgoCDConfig `json:"argoCD,omitempty"`

	// AWS is the identity of ExternalClusters on EKS.
	// +optional
	AWS *LocalAWSConfig `json:"aws,omitempty"`

	// GCP is the identity of ExternalClusters on GKE.
	// +optional
	GCP *LocalGCPConfig `json:"gcp,omitempty"`

	// Azure is the identity of ExternalClusters on AKS.
	// +optional
	Azure *LocalAzureConfig `json:"azure,omitempty"`
}

// LocalCredentials are read from a Secret in the config's own namespace.
type LocalCredentials struct {
	// Source of the credentials.
	// +optional
	// +kubebuilder:validation:Enum=Secret
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// SecretRef names the Secret. The key defaults to kubeconfig, or for Rancher to token.
	SecretRef KeyReference `json:"secretRef"`
}

// LocalGardenerConfig reaches a garden.
type LocalGardenerConfig struct {
	GardenerProject `json:",inline"`

	// Credentials hold a kubeconfig for the garden.
	Credentials LocalCredentials `json:"credentials"`
}

// LocalRancherConfig reaches a Rancher server.
type LocalRancherConfig struct {
	RancherServer `json:",inline"`

	// Credentials hold an API token that is not scoped to one cluster.
	Credentials LocalCredentials `json:"credentials"`
}

// LocalVClusterConfig reaches the default host of virtual clusters.
type LocalVClusterConfig struct {
	// Credentials hold a kubeconfig for the host.
	Credentials LocalCredentials `json:"credentials"`
}

// GardenerProject says where in a garden Shoots are made.
type GardenerProject struct {
	// Namespace of the Gardener project. It defaults to that of the kubeconfig's context.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Namespace string `json:"namespace,omitempty"`
}

// RancherServer says where a Rancher server is and how its certificate is checked.
// +kubebuilder:validation:XValidation:rule="!(has(self.caBundle) && size(self.caBundle) > 0 && has(self.insecureSkipTLSVerify) && self.insecureSkipTLSVerify)",message="set caBundle or insecureSkipTLSVerify, not both"
type RancherServer struct {
	// URL of the server, with or without a trailing / or /v3.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// CABundle holds the PEM certificates to trust in place of the system's.
	// +optional
	CABundle string `json:"caBundle,omitempty"`

	// InsecureSkipTLSVerify accepts any server certificate.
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

// A ProviderConfigUsage records that a resource uses a config of either kind, and so holds up its deletion.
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
