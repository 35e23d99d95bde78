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

// A KubeconfigMerge merges the kubeconfigs of many clusters into one and keeps it up to date. It can also register the
// clusters with Argo CD.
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

	// Spec says which clusters to merge, and where to publish the merged kubeconfig.
	Spec KubeconfigMergeSpec `json:"spec"`
	// Status reports whether each source cluster is healthy and published.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status KubeconfigMergeStatus `json:"status,omitzero"`
}

// KubeconfigMergeSpec says what to merge, and where to publish it.
// +kubebuilder:validation:XValidation:rule="has(self.writeConnectionSecretToRef) || has(self.forProvider.argoCD)",message="set writeConnectionSecretToRef, forProvider.argoCD or both"
type KubeconfigMergeSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The clusters to merge, and the options for the merged kubeconfig and for Argo CD.
	ForProvider KubeconfigMergeParameters `json:"forProvider"`
}

// KubeconfigMergeParameters are a merge's own settings.
// +kubebuilder:validation:XValidation:rule="has(self.base) || !has(self.sources) || self.sources.all(s, !has(s.user) || size(s.user) == 0)",message="a source's user is a user of the base: set base"
type KubeconfigMergeParameters struct {
	// The clusters to merge. Each gets a context, a cluster and a user entry in the merged kubeconfig, all with the same name.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Sources []MergeSource `json:"sources,omitempty"`

	// An existing kubeconfig to add the sources to. Its entries are kept, except that a source replaces the entries that have
	// the source's name.
	// +optional
	Base *MergeBase `json:"base,omitempty"`

	// The current-context of the merged kubeconfig. Default: the base kubeconfig's current context, or else the first
	// published source, for as long as that source stays published.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	CurrentContext string `json:"currentContext,omitempty"`

	// If true, a source is published only once its API server is ready and accepts its credential. If false, every source that
	// can be read is published.
	// +optional
	// +kubebuilder:default=true
	WaitForHealthy *bool `json:"waitForHealthy,omitempty"`

	// If set, even to {}, each source is registered with Argo CD by a cluster Secret. The provider config must name Argo CD's
	// namespace and trust this resource's namespace.
	// +optional
	ArgoCD *ArgoCDRegistration `json:"argoCD,omitempty"`
}

// MergeSource is one cluster, or with a selector any number of them.
// +kubebuilder:validation:XValidation:rule="!has(self.selector) || !has(self.name)",message="selected sources are named after their resources: use ref to set a name"
type MergeSource struct {
	ClusterReference `json:",inline"`

	// The name of the source's context, cluster and user in the merged kubeconfig. Default: the name of the cluster resource
	// or Secret.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[^\s,\x00-\x1f\x7f]*$`
	Name string `json:"name,omitempty"`

	// Overrides the source's API server URL, both for health probes and in the merged kubeconfig.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?://[^\s/@?#]+(/[^\s?#]*)?)?$`
	Server string `json:"server,omitempty"`

	// ContextNamespace is the default namespace of the source's context.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	ContextNamespace string `json:"contextNamespace,omitempty"`

	// The name of a user in the base kubeconfig, which the source's context uses instead of the source's own credential. That
	// credential is left out of the merged kubeconfig, but is still used for health probes and in the Argo CD cluster Secret.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	User string `json:"user,omitempty"`

	// If true, the KubeconfigMerge can be Ready while this source is unreadable or unhealthy.
	// +optional
	Optional bool `json:"optional,omitempty"`

	// If true, a kubeconfig with an exec credential plugin is copied instead of refused. The provider never runs the plugin,
	// so it does not probe the health of such a source.
	// +optional
	AllowExec bool `json:"allowExec,omitempty"`
}

// MergeBase names the kubeconfig that sources are added to.
type MergeBase struct {
	// The Secret in this namespace that holds the base kubeconfig. The key defaults to kubeconfig.
	SecretRef KeyReference `json:"secretRef"`
}

// ArgoCDRegistration says how sources appear in Argo CD.
type ArgoCDRegistration struct {
	// Project scopes the clusters to one Argo CD project.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	Project string `json:"project,omitempty"`

	// Labels to set on every Argo CD cluster Secret. They override the labels that are copied from the source's cluster
	// resource or Secret.
	// +optional
	// +kubebuilder:validation:MaxProperties=64
	Labels map[string]string `json:"labels,omitempty"`
}

// KubeconfigMergeStatus says how each source is doing.
type KubeconfigMergeStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the source clusters, as the provider last observed it.
	// +optional
	AtProvider KubeconfigMergeObservation `json:"atProvider,omitzero"`
}

// KubeconfigMergeObservation is what was seen of a merge's sources.
type KubeconfigMergeObservation struct {
	// The state of each source, in the order of spec.forProvider.sources. The clusters that one selector matches are sorted by
	// name.
	// +optional
	Sources []MergeSourceObservation `json:"sources,omitempty"`

	// The number of sources that are published, in the merged kubeconfig or to Argo CD.
	// +optional
	Published int `json:"published"`

	// The number of sources that passed their last health probe.
	// +optional
	Healthy int `json:"healthy"`

	// A value that changes whenever the connection secret changes. The change of status makes a Crossplane composition pass on
	// the new connection details at once.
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

	// The URL of the source's API server.
	// +optional
	Server string `json:"server,omitempty"`

	// True if the source is published, in the merged kubeconfig or to Argo CD.
	// +optional
	Published bool `json:"published"`

	// Healthy says that the source can be read, its server is ready and its credential is accepted.
	// +optional
	Healthy bool `json:"healthy"`

	// A CamelCase code for the source's problem, such as ClusterUnreachable.
	// +optional
	Reason xpv2.ConditionReason `json:"reason,omitempty"`

	// Describes the source's problem, or gives a note about a source that has none.
	// +optional
	Message string `json:"message,omitempty"`

	// When the source's client certificate or JWT expires. It is absent if the credential states no expiry.
	// +optional
	CredentialExpiresAt *metav1.Time `json:"credentialExpiresAt,omitempty"`

	// For the provider's own use: the UID of this KubeconfigMerge, recorded once the source's cluster resource has been seen.
	// After a restore from backup the UID differs or is missing, so the provider keeps the entry of a cluster resource that is
	// not restored yet.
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
