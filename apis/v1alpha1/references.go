package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterReference names a cluster in one of three ways.
// +kubebuilder:validation:XValidation:rule="(has(self.ref) ? 1 : 0) + (has(self.secretRef) ? 1 : 0) + (has(self.selector) ? 1 : 0) == 1",message="set exactly one of ref, secretRef and selector"
type ClusterReference struct {
	// Names a cluster resource, such as a Shoot, or a ClusterAccess. The provider uses the kubeconfig in that resource's
	// connection secret.
	// +optional
	Ref *ClusterResourceReference `json:"ref,omitempty"`

	// SecretRef names a Secret in this namespace that holds a kubeconfig. The key defaults to kubeconfig.
	// +optional
	SecretRef *KeyReference `json:"secretRef,omitempty"`

	// Selector matches Shoots, RKE1Clusters, RKE2Clusters, VClusters and ExternalClusters in this namespace.
	// +optional
	Selector *ClusterSelector `json:"selector,omitempty"`

	// The kubeconfig context to use. Default: the kubeconfig's current context, or else its only context.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Context string `json:"context,omitempty"`
}

// ClusterResourceReference names a cluster resource in the same namespace, or a ClusterAccess that another one shares.
// +kubebuilder:validation:XValidation:rule="!has(self.__namespace__) || self.kind == 'ClusterAccess'",message="only a ClusterAccess can be named in another namespace"
type ClusterResourceReference struct {
	// Kind of the cluster resource.
	// +kubebuilder:validation:Enum=Shoot;RKE1Cluster;RKE2Cluster;VCluster;ExternalCluster;ClusterAccess
	Kind string `json:"kind"`

	// Name of the cluster resource.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// The namespace of a ClusterAccess, whose shareWith must list the referring resource's namespace. Default: the referring
	// resource's namespace.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Namespace string `json:"namespace,omitempty"`
}

// ClusterSelector matches cluster resources in the same namespace. An empty one matches them all.
type ClusterSelector struct {
	// Matches only cluster resources that have all of these labels.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	MatchLabels map[string]string `json:"matchLabels,omitempty"`

	// Matches only cluster resources whose labels meet all of these requirements.
	// +optional
	// +kubebuilder:validation:MaxItems=64
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`

	// If true, matches only cluster resources that have the same controller owner as the selecting resource, such as those
	// composed for the same composite resource.
	// +optional
	MatchControllerRef bool `json:"matchControllerRef,omitempty"`
}

// LabelRequirement is a requirement on one label, as in a Kubernetes label selector.
// +kubebuilder:validation:XValidation:rule="(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",message="In and NotIn need values, and Exists and DoesNotExist take none"
type LabelRequirement struct {
	// Key of the label.
	// +kubebuilder:validation:MaxLength=317
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$`
	Key string `json:"key"`

	// Operator is In, NotIn, Exists or DoesNotExist.
	// +kubebuilder:validation:Enum=In;NotIn;Exists;DoesNotExist
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// Values of the label, for In and NotIn.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^([A-Za-z0-9]([-A-Za-z0-9_.]*[A-Za-z0-9])?)?$`
	Values []string `json:"values,omitempty"`
}

// KeyReference names a Secret or ConfigMap in the same namespace, and one of its keys.
type KeyReference struct {
	// Name of the Secret or ConfigMap.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`

	// The key to read from the Secret or ConfigMap. For the default, see the description of the parent field.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key,omitempty"`
}

// ValuesSource is one layer of values, as YAML or JSON.
// +kubebuilder:validation:XValidation:rule="(has(self.inline) ? 1 : 0) + (has(self.configMapRef) ? 1 : 0) + (has(self.secretRef) ? 1 : 0) == 1",message="set exactly one of inline, configMapRef and secretRef"
type ValuesSource struct {
	// The values as YAML or JSON text. As text, nulls and very large integers reach the provider unchanged.
	// +optional
	Inline *string `json:"inline,omitempty"`

	// ConfigMapRef reads the values from a ConfigMap. The key defaults to values.yaml.
	// +optional
	ConfigMapRef *KeyReference `json:"configMapRef,omitempty"`

	// SecretRef reads the values from a Secret. The key defaults to values.yaml.
	// +optional
	SecretRef *KeyReference `json:"secretRef,omitempty"`

	// Sets the source's text, unparsed, as one string value at this path, such as db.password. In a key, put a backslash
	// before a dot, a bracket or a backslash. The path cannot lead into a list.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^(([^][.\\]|\\[][.\\])+(\.([^][.\\]|\\[][.\\])+)*)?$')`,message="must be keys joined by dots, such as db.password, with no list index; in a key, put a backslash before a dot, a bracket or a backslash"
	TargetPath string `json:"targetPath,omitempty"`

	// If true, this source of values is skipped while its ConfigMap, Secret or key does not exist.
	// +optional
	Optional bool `json:"optional,omitempty"`
}

// AbandonPolicy says when a deletion stops waiting for its cluster.
type AbandonPolicy struct {
	// How long a deletion waits for a cluster that is hibernated or unreachable, refuses requests or has no working
	// credential, such as 30m. The provider then removes the resource, and lists what it left behind in an Abandoned event.
	// Default: no limit, or 1m while the resource's namespace is being deleted.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 30m or 2h, and not negative"
	AbandonAfter *metav1.Duration `json:"abandonAfter,omitempty"`
}

// ConnectionObservation says where a cluster's published credential leads, and until when.
type ConnectionObservation struct {
	// Endpoint is the address of the cluster's API server in the connection secret.
	// +optional
	Endpoint string `json:"endpoint,omitempty"`

	// CredentialExpiresAt is when the credential in the connection secret expires, if it does.
	// +optional
	CredentialExpiresAt *metav1.Time `json:"credentialExpiresAt,omitempty"`
}
