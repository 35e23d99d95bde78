package v1alpha1

import xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

// AWSConfig is an identity for EKS clusters.
type AWSConfig struct {
	AWSRole `json:",inline"`

	// The AWS credentials. A Secret must have the keys accessKeyID and secretAccessKey, and sessionToken for temporary
	// credentials.
	Credentials CloudCredentials `json:"credentials"`
}

// LocalAWSConfig is an identity for EKS clusters.
type LocalAWSConfig struct {
	AWSRole `json:",inline"`

	// The AWS credentials. A Secret must have the keys accessKeyID and secretAccessKey, and sessionToken for temporary
	// credentials.
	Credentials LocalCloudCredentials `json:"credentials"`
}

// AWSRole is a role to assume with the credentials.
// +kubebuilder:validation:XValidation:rule="!has(self.externalID) || size(self.externalID) == 0 || has(self.roleARN) && size(self.roleARN) > 0",message="externalID needs roleARN"
type AWSRole struct {
	// The ARN of an IAM role that the provider assumes before it signs tokens for EKS clusters.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(arn:[a-z-]+:iam::[0-9]{12}:role/[!-~]+)?$`
	RoleARN string `json:"roleARN,omitempty"`

	// The external ID that the provider sends to AWS when it assumes the role in roleARN.
	// +optional
	// +kubebuilder:validation:MaxLength=1224
	// +kubebuilder:validation:Pattern=`^([A-Za-z0-9_+=,.@:/-]{2,})?$`
	ExternalID string `json:"externalID,omitempty"`
}

// GCPConfig is an identity for GKE clusters.
type GCPConfig struct {
	// The Google Cloud credentials. A Secret must hold a service account's JSON key, by default under key.json.
	Credentials CloudCredentials `json:"credentials"`
}

// LocalGCPConfig is an identity for GKE clusters.
type LocalGCPConfig struct {
	// The Google Cloud credentials. A Secret must hold a service account's JSON key, by default under key.json.
	Credentials LocalCloudCredentials `json:"credentials"`
}

// AzureConfig is an identity for AKS clusters.
type AzureConfig struct {
	AzureCloud `json:",inline"`

	// The Azure credentials. A Secret must have the keys tenantID, clientID and clientSecret.
	Credentials CloudCredentials `json:"credentials"`
}

// LocalAzureConfig is an identity for AKS clusters.
type LocalAzureConfig struct {
	AzureCloud `json:",inline"`

	// The Azure credentials. A Secret must have the keys tenantID, clientID and clientSecret.
	Credentials LocalCloudCredentials `json:"credentials"`
}

// AzureCloud says which of Azure's clouds an identity is in.
type AzureCloud struct {
	// The Azure cloud that issues the tokens. Default: the cloud that the provider's environment variable AZURE_AUTHORITY_HOST
	// names, or else AzurePublicCloud.
	// +optional
	// +kubebuilder:validation:Enum=AzurePublicCloud;AzureUSGovernmentCloud;AzureChinaCloud
	Environment string `json:"environment,omitempty"`
}

// CloudCredentials are read from a Secret, or are those of the provider's pod.
// +kubebuilder:validation:XValidation:rule="(self.source == 'Secret') == has(self.secretRef)",message="set secretRef with source Secret, and only with it"
type CloudCredentials struct {
	// Where the credentials come from. Secret reads secretRef, and InjectedIdentity uses the workload identity of the
	// provider's pod.
	// +optional
	// +kubebuilder:validation:Enum=Secret;InjectedIdentity
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// The Secret that holds the cloud credentials. secretRef.key applies only to GCP, because AWS and Azure use fixed key
	// names.
	// +optional
	SecretRef *NamespacedKeyReference `json:"secretRef,omitempty"`
}

// LocalCloudCredentials are read from a Secret in the config's own namespace.
type LocalCloudCredentials struct {
	// Where the credentials come from. A namespaced ProviderConfig can read them only from a Secret.
	// +optional
	// +kubebuilder:validation:Enum=Secret
	// +kubebuilder:default=Secret
	Source xpv2.CredentialsSource `json:"source,omitempty"`

	// The Secret that holds the cloud credentials. secretRef.key applies only to GCP, because AWS and Azure use fixed key
	// names.
	SecretRef KeyReference `json:"secretRef"`
}
