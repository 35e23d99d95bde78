package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// AWSConfig is an identity for EKS clusters.
type AWSConfig struct {
	AWSRole `json:",inline"`

	// Credentials hold the keys accessKeyID, secretAccessKey and, for temporary ones, sessionToken.
	Credentials CloudCredentials `json:"credentials"`
}

// LocalAWSConfig is an identity for EKS clusters.
type LocalAWSConfig struct {
	AWSRole `json:",inline"`

	// Credentials hold the keys accessKeyID, secretAccessKey and, for temporary ones, sessionToken.
	Credentials LocalCloudCredentials `json:"credentials"`
}

// AWSRole is a role to assume with the credentials.
// +kubebuilder:validation:XValidation:rule="!has(self.externalID) || size(self.externalID) == 0 || has(self.roleARN) && size(self.roleARN) > 0",message="externalID needs roleARN"
type AWSRole struct {
	// RoleARN is a role that is assumed before any token is signed.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(arn:[a-z-]+:iam::[0-9]{12}:role/[!-~]+)?$`
	RoleARN string `json:"roleARN,omitempty"`

	// ExternalID is sent when that role is assumed.
	// +optional
	// +kubebuilder:validation:MaxLength=1224
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9_+=,.@:/-]{2,})?$`
	ExternalID string `json:"externalID,omitempty"`
}

// GCPConfig is an identity for GKE clusters.
type GCPConfig struct {
	// Credentials hold a service account's key. The Secret's key defaults to key.json.
	Credentials CloudCredentials `json:"credentials"`
}

// LocalGCPConfig is an identity for GKE clusters.
type LocalGCPConfig struct {
	// Credentials hold a service account's key. The Secret's key defaults to key.json.
	Credentials LocalCloudCredentials `json:"credentials"`
}

// AzureConfig is an identity for AKS clusters.
type AzureConfig struct {
	AzureCloud `json:",inline"`

	// Credentials hold the keys tenantID, clientID and clientSecret.
	Credentials CloudCredentials `json:"credentials"`
}

// LocalAzureConfig is an identity for AKS clusters.
type LocalAzureConfig struct {
	AzureCloud `json:",inline"`

	// Credentials hold the keys tenantID, clientID and clientSecret.
	Credentials LocalCloudCredentials `json:"credentials"`
}

// AzureCloud says which of Azure's clouds an identity is in.
type AzureCloud struct {
	// Environment is the cloud that issues the tokens. It defaults to that of the provider's AZURE_AUTHORITY_HOST, or else the public one.
	// +optional
	// +kubebuilder:validation:Enum=AzurePublicCloud;AzureUSGovernmentCloud;AzureChinaCloud
	Environment string `json:"environment,omitempty"`
}

// CloudCredentials are read from a Secret, or are those of the provider's pod.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef with source Secret, and only with it"
type CloudCredentials struct {
	// Source of the credentials. InjectedIdentity is the workload identity of the provider's pod.
	// +optional
	// +kubebuilder:validation:Enum=Secret;InjectedIdentity
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// SecretRef names the Secret. Only a GCP identity uses its key.
	// +optional
	SecretRef *NamespacedKeyReference `json:"secretRef,omitempty"`
}

// LocalCloudCredentials are read from a Secret in the config's own namespace.
type LocalCloudCredentials struct {
	// Source of the credentials.
	// +optional
	// +kubebuilder:validation:Enum=Secret
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// SecretRef names the Secret. Only a GCP identity uses its key.
	SecretRef KeyReference `json:"secretRef"`
}
