package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func init() {
	register(&ClusterAccess{}, &ClusterAccessList{})
}

// Reasons of a ClusterAccess.
const (
	// ReasonWaitingForNamespace: a namespace of a grant does not exist on the cluster, or is being deleted.
	ReasonWaitingForNamespace xpv2.ConditionReason = "WaitingForNamespace"
	// ReasonWaitingForRole: a ClusterRole of a grant does not exist on the cluster.
	ReasonWaitingForRole xpv2.ConditionReason = "WaitingForRole"
	// ReasonCannotGrant: the cluster refuses to show or change the account, a binding or a namespace.
	ReasonCannotGrant xpv2.ConditionReason = "CannotGrant"
)

// A ClusterAccess is a short-lived credential for a cluster that has only the roles you grant, and that the provider keeps
// renewing. Other resources can name it in a ref, as they would a cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,path=clusteraccesses,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".status.atProvider.cluster"
// +kubebuilder:printcolumn:name="EXPIRES",type="string",JSONPath=".status.atProvider.credentialExpiresAt"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="SHARED-WITH",type="string",priority=1,JSONPath=".status.atProvider.sharedWith"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type ClusterAccess struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what the credential may do, and who may use it.
	Spec ClusterAccessSpec `json:"spec"`
	// Status reports whether the credential is ready, when it expires and which namespaces may use it.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ClusterAccessStatus `json:"status,omitzero"`
}

// ClusterAccessSpec says what a credential may do, and who may use it.
type ClusterAccessSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The target cluster, the roles to grant and the namespaces that may use the credential.
	ForProvider ClusterAccessParameters `json:"forProvider"`
}

// ClusterAccessParameters are a ClusterAccess's own settings.
type ClusterAccessParameters struct {
	// The cluster that the credential gives access to. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cluster is immutable: make a new ClusterAccess for another cluster"
	Cluster ClusterReference `json:"cluster"`

	// The roles to bind to the credential's ServiceAccount. With no grants, the credential has only the permissions of any
	// authenticated user.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Grants []Grant `json:"grants,omitempty"`

	// The lifetime to request for each token. The cluster may grant less, and the provider renews the token after two thirds
	// of the granted lifetime.
	// +optional
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10m') && duration(self) <= duration('87600h')",message="must be a duration such as 24h, from 10m to 87600h"
	TTL *metav1.Duration `json:"ttl,omitempty"`

	// The other namespaces whose resources may refer to this ClusterAccess. Removing a namespace revokes every token issued so
	// far, and the remaining namespaces get a new token.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	ShareWith []string `json:"shareWith,omitempty"`

	// Sets how long the deletion of this ClusterAccess waits for a cluster that is unreachable or refuses requests.
	// +optional
	OnDelete *AbandonPolicy `json:"onDelete,omitempty"`
}

// A Grant binds a ClusterRole in some namespaces, or in the whole cluster.
// +kubebuilder:validation:XValidation:rule="!has(self.createNamespaces) || !self.createNamespaces || has(self.namespaces)",message="createNamespaces needs namespaces"
type Grant struct {
	// ClusterRole is the name of a ClusterRole on the cluster.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^/%\s]*[^/%\s.][^/%\s]*$`
	ClusterRole string `json:"clusterRole"`

	// The namespaces in which the ClusterRole is granted. Omit the field to grant the role in the whole cluster; an empty list
	// is refused.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!('provider-clusters-access' in self)",message="the namespace provider-clusters-access holds the accounts themselves, and cannot be granted"
	Namespaces []string `json:"namespaces,omitzero"`

	// If true, the provider creates any of this grant's namespaces that is missing on the cluster. It never deletes a
	// namespace.
	// +optional
	CreateNamespaces bool `json:"createNamespaces,omitempty"`
}

// ClusterAccessStatus says what is in effect.
type ClusterAccessStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the credential, as the provider last observed it on the cluster.
	// +optional
	AtProvider ClusterAccessObservation `json:"atProvider,omitzero"`
}

// ClusterAccessObservation is what was last seen on a cluster.
type ClusterAccessObservation struct {
	ConnectionObservation `json:",inline"`

	// Cluster is the resource or Secret that the credential is for, as <kind>/<name>.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// The user name of the credential's ServiceAccount, as it appears in the cluster's audit log.
	// +optional
	User string `json:"user,omitempty"`

	// SharedWith lists the namespaces of shareWith that may use the credential now.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	SharedWith []string `json:"sharedWith,omitempty"`

	// A value that changes whenever the connection secret changes. The change of status makes a Crossplane composition pass on
	// the new connection details at once.
	// +optional
	Revision string `json:"revision,omitempty"`
}

// ClusterAccessList is a list of ClusterAccesses.
// +kubebuilder:object:root=true
type ClusterAccessList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ClusterAccess `json:"items"`
}
