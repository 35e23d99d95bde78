package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

func init() {
	register(&KubeconfigMerge{}, &KubeconfigMergeList{})
}

// AnnotationForgetSources on a KubeconfigMerge lists sources, separated by commas, whose cluster
// resources will not come back after a restore. While those are absent, they count as deleted.
const AnnotationForgetSources = Group + "/forget-sources"

// Reasons of a KubeconfigMerge.
const (
	// ReasonSourceClash: two sources have one name, or Argo CD already has a source's server or name.
	ReasonSourceClash xpv2.ConditionReason = "SourceClash"
	// ReasonCannotMerge: an input would overflow the Secret, or the base lacks a user that a source names.
	ReasonCannotMerge xpv2.ConditionReason = "CannotMerge"
	// ReasonCannotRegister: a source's Argo CD cluster Secret cannot be written.
	ReasonCannotRegister xpv2.ConditionReason = "CannotRegister"
	// ReasonUnknownContext: currentContext names no source and no context of the base.
	ReasonUnknownContext xpv2.ConditionReason = "UnknownContext"
)

// A KubeconfigMerge keeps one kubeconfig, and optionally Argo CD's cluster list, current for many clusters.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="PUBLISHED",type="integer",JSONPath=".status.atProvider.published"
// +kubebuilder:printcolumn:name="HEALTHY",type="integer",JSONPath=".status.atProvider.healthy"
// +kubebuilder:printcolumn:name="SECRET",type="string",JSONPath=".spec.writeConnectionSecretToRef.name"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type KubeconfigMerge struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to merge, and where to publish it.
	Spec KubeconfigMergeSpec `json:"spec"`
	// Status says how each source is doing.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status KubeconfigMergeStatus `json:"status,omitzero"`
}

// KubeconfigMergeSpec says what to merge, and where to publish it.
// +kubebuilder:validation:XValidation:rule="has(self.writeConnectionSecretToRef) || has(self.forProvider.argoCD)",message="set writeConnectionSecretToRef, forProvider.argoCD or both"
type KubeconfigMergeSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider holds the merge's own settings.
	ForProvider KubeconfigMergeParameters `json:"forProvider"`
}

// KubeconfigMergeParameters are a merge's own settings.
// +kubebuilder:validation:XValidation:rule="has(self.base) || !has(self.sources) || self.sources.all(s, !has(s.user) || size(s.user) == 0)",message="a source's user is a user of the base: set base"
type KubeconfigMergeParameters struct {
	// Sources are the clusters to merge. Each becomes a context, a cluster and a user of one name.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Sources []MergeSource `json:"sources,omitempty"`

	// Base is a kubeconfig to add the sources to. It is kept whole, except that a source replaces
	// the entries of its own name.
	// +optional
	Base *MergeBase `json:"base,omitempty"`

	// CurrentContext of the result. It defaults to the base's, else to the first published source, which stays the default while it is published.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	CurrentContext string `json:"currentContext,omitempty"`

	// WaitForHealthy lets a source in only once its API server is ready and accepts its credential.
	// +optional
	// +kubebuilder:default=true
	WaitForHealthy *bool `json:"waitForHealthy,omitempty"`

	// ArgoCD also keeps one Argo CD cluster Secret per source, in the namespace that the provider
	// config names. This namespace must be one that the config trusts.
	// +optional
	ArgoCD *ArgoCDRegistration `json:"argoCD,omitempty"`
}

// MergeSource is one cluster, or with a selector any number of them.
// +kubebuilder:validation:XValidation:rule="!has(self.selector) || !has(self.name)",message="selected sources are named after their resources: use ref to set a name"
type MergeSource struct {
	ClusterReference `json:",inline"`

	// Name of the source's context, cluster and user. It defaults to the resource's or Secret's name.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^\s,\x00-\x1f\x7f]*$`
	Name string `json:"name,omitempty"`

	// Server replaces the cluster's address, in the probe and in the result.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$`
	Server string `json:"server,omitempty"`

	// ContextNamespace is the default namespace of the source's context.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	ContextNamespace string `json:"contextNamespace,omitempty"`

	// User is a user of the base for the context to use. The source's own credential is then probed
	// with and not copied into the kubeconfig. An Argo CD cluster Secret still holds it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	User string `json:"user,omitempty"`

	// Optional keeps Ready from waiting for this source.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// AllowExec copies an exec entry as data. The provider never runs it, and so does not probe the source.
	// +optional
	AllowExec bool `json:"allowExec,omitempty"`
}

// MergeBase names the kubeconfig that sources are added to.
type MergeBase struct {
	// SecretRef names a Secret in this namespace. The key defaults to kubeconfig.
	SecretRef KeyReference `json:"secretRef"`
}

// ArgoCDRegistration says how sources appear in Argo CD.
type ArgoCDRegistration struct {
	// Project scopes the clusters to one Argo CD project.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Project string `json:"project,omitempty"`

	// Labels are set on every cluster Secret, over the source's own.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`
}

// KubeconfigMergeStatus says how each source is doing.
type KubeconfigMergeStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// AtProvider is what was seen of the sources.
	// +optional
	AtProvider KubeconfigMergeObservation `json:"atProvider,omitzero"`
}

// KubeconfigMergeObservation is what was seen of a merge's sources.
type KubeconfigMergeObservation struct {
	// Sources are in the order of the spec, and a selector's matches by name.
	// +optional
	Sources []MergeSourceObservation `json:"sources,omitempty"`

	// Published is the number of sources in the result.
	// +optional
	Published int `json:"published"`

	// Healthy is the number of sources that passed their last probe.
	// +optional
	Healthy int `json:"healthy"`

	// Revision changes whenever the published Secret does, so that a composition passes it on at once.
	// +optional
	Revision string `json:"revision,omitempty"`
}

// MergeSourceObservation is what was seen of one source.
type MergeSourceObservation struct {
	// Name of the source's context.
	Name string `json:"name"`

	// From is the resource or Secret that the source is read from, as <kind>/<name>.
	// +optional
	From string `json:"from,omitempty"`

	// Server is the source's address.
	// +optional
	Server string `json:"server,omitempty"`

	// Published says that the source is in the result.
	// +optional
	Published bool `json:"published"`

	// Healthy says that the source can be read, its server is ready and its credential is accepted.
	// +optional
	Healthy bool `json:"healthy"`

	// Reason names what is wrong with the source, as a condition's reason would.
	// +optional
	Reason xpv2.ConditionReason `json:"reason,omitempty"`

	// Message says what is wrong with the source, or what is special about it.
	// +optional
	Message string `json:"message,omitempty"`

	// CredentialExpiresAt is when the source's client certificate or token expires, if it says.
	// +optional
	CredentialExpiresAt *metav1.Time `json:"credentialExpiresAt,omitempty"`

	// SeenBy is the merge's UID once it has seen the source's cluster resource. A restore changes or
	// drops it, which tells a resource that is not back yet from one that was deleted.
	// +optional
	SeenBy types.UID `json:"seenBy,omitempty"`
}

// KubeconfigMergeList is a list of KubeconfigMerges.
// +kubebuilder:object:root=true
type KubeconfigMergeList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []KubeconfigMerge `json:"items"`
}
