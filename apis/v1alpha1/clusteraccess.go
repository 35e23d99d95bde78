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

// A ClusterAccess is a narrow, short-lived and renewed credential for a cluster. It can be named wherever a cluster can.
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
	// Status says what is in effect.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ClusterAccessStatus `json:"status,omitzero"`
}

// ClusterAccessSpec says what a credential may do, and who may use it.
type ClusterAccessSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider holds the credential's own settings.
	ForProvider ClusterAccessParameters `json:"forProvider"`
}

// ClusterAccessParameters are a ClusterAccess's own settings.
type ClusterAccessParameters struct {
	// Cluster is where the credential works. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cluster is immutable: make a new ClusterAccess for another cluster"
	Cluster ClusterReference `json:"cluster"`

	// Grants are the roles that the credential has. Without any, it has only what every authenticated user has.
	// +optional
	// +kubebuilder:validation:MaxItems=32
	Grants []Grant `json:"grants,omitempty"`

	// TTL is the life to ask for. The cluster may grant less.
	// +optional
	// +kubebuilder:default="24h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('10m') && duration(self) <= duration('87600h')",message="must be a duration such as 24h, from 10m to 87600h"
	TTL *metav1.Duration `json:"ttl,omitempty"`

	// ShareWith lists the other namespaces whose resources may name this one. Removing one ends every token issued so far.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	ShareWith []string `json:"shareWith,omitempty"`

	// OnDelete says when a deletion stops waiting for the cluster.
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

	// Namespaces in which the role applies. Leave the field out for the whole cluster; an empty list is refused.
	// +optional
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MaxLength=63
	// +kubebuilder:validation:items:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="!('provider-clusters-access' in self)",message="the namespace provider-clusters-access holds the accounts themselves, and cannot be granted"
	Namespaces []string `json:"namespaces,omitzero"`

	// CreateNamespaces creates those that do not exist. They are never deleted.
	// +optional
	CreateNamespaces bool `json:"createNamespaces,omitempty"`
}

// ClusterAccessStatus says what is in effect.
type ClusterAccessStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// AtProvider is what was last seen on the cluster.
	// +optional
	AtProvider ClusterAccessObservation `json:"atProvider,omitzero"`
}

// ClusterAccessObservation is what was last seen on a cluster.
type ClusterAccessObservation struct {
	ConnectionObservation `json:",inline"`

	// Cluster is the resource or Secret that the credential is for, as <kind>/<name>.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// User is the name under which the cluster and its audit log know the credential.
	// +optional
	User string `json:"user,omitempty"`

	// SharedWith lists the namespaces of shareWith that may use the credential now.
	// +optional
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=63
	SharedWith []string `json:"sharedWith,omitempty"`

	// Revision changes whenever the connection secret does, so that a composition passes it on at once.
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
