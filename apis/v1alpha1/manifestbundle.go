package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func init() {
	register(&ManifestBundle{}, &ManifestBundleList{})
}

// AnnotationApprovePrune lets one held prune go ahead, if it is set on a ManifestBundle to its revision.
const AnnotationApprovePrune = Group + "/approve-prune"

// AnnotationAllowDataLoss lets a rendered volume, claim or CRD be recreated, if it is "true". It also lets
// a CRD, Namespace or volume be pruned without an approval although it holds other people's data.
const AnnotationAllowDataLoss = Group + "/allow-data-loss"

// Reasons of a ManifestBundle.
const (
	// ReasonApplying: objects wait for their turn, their kind, their namespace or a lower wave.
	ReasonApplying xpv2.ConditionReason = "Applying"
	// ReasonUnhealthy: everything is applied, and some object is not healthy.
	ReasonUnhealthy xpv2.ConditionReason = "Unhealthy"
	// ReasonPruning: objects that left the render are still being deleted.
	ReasonPruning xpv2.ConditionReason = "Pruning"
	// ReasonRenderFailed: the templates or values cannot be rendered.
	ReasonRenderFailed xpv2.ConditionReason = "RenderFailed"
	// ReasonApplyFailed: the cluster refuses an object.
	ReasonApplyFailed xpv2.ConditionReason = "ApplyFailed"
	// ReasonConflict: an object is another bundle's, exists under Refuse, or is being fought over.
	ReasonConflict xpv2.ConditionReason = "Conflict"
	// ReasonPruneHeld: a prune waits for approval.
	ReasonPruneHeld xpv2.ConditionReason = "PruneHeld"
	// ReasonPruneFailed: the cluster refuses a delete.
	ReasonPruneFailed xpv2.ConditionReason = "PruneFailed"
	// ReasonTooLarge: the bundle's inventory would not fit in its status.
	ReasonTooLarge xpv2.ConditionReason = "TooLarge"
	// ReasonFailed: an object has failed for good, or the revision is not healthy within the timeout.
	ReasonFailed xpv2.ConditionReason = "Failed"
	// ReasonWaitingForDependency: a bundle in dependsOn is not Ready, so a new revision is not applied.
	ReasonWaitingForDependency xpv2.ConditionReason = "WaitingForDependency"
	// ReasonDependencyCycle: dependsOn leads back to this bundle.
	ReasonDependencyCycle xpv2.ConditionReason = "DependencyCycle"
	// ReasonDuplicateCluster: another bundle of the same set has the objects, so two resources stand for one cluster.
	ReasonDuplicateCluster xpv2.ConditionReason = "DuplicateCluster"
	// ReasonFetching: a chart, file or artifact is being downloaded.
	ReasonFetching xpv2.ConditionReason = "Fetching"
	// ReasonFetchFailed: a chart, file or artifact cannot be downloaded.
	ReasonFetchFailed xpv2.ConditionReason = "FetchFailed"
	// ReasonGeneratedValuesLost: the objects were made with generated values that the bundle does not have.
	ReasonGeneratedValuesLost xpv2.ConditionReason = "GeneratedValuesLost"
)

// A ManifestBundle keeps templated manifests applied on a cluster.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="CLUSTER",type="string",JSONPath=".status.atProvider.cluster"
// +kubebuilder:printcolumn:name="OBJECTS",type="integer",JSONPath=".status.atProvider.objects"
// +kubebuilder:printcolumn:name="HEALTHY",type="integer",JSONPath=".status.atProvider.healthy"
// +kubebuilder:printcolumn:name="REVISION",type="string",JSONPath=".status.atProvider.revision"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type ManifestBundle struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec says what to keep applied, and where.
	Spec ManifestBundleSpec `json:"spec"`
	// Status says how far that has come.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status ManifestBundleStatus `json:"status,omitzero"`
}

// ManifestBundleSpec says what to keep applied, and where.
type ManifestBundleSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// ForProvider holds the bundle's own settings.
	ForProvider ManifestBundleParameters `json:"forProvider"`
}

// ListMerge says what a list in a later layer of values does to an earlier one.
// +kubebuilder:validation:Enum=Replace;Append
type ListMerge string

// The ways to merge lists.
const (
	ListMergeReplace ListMerge = "Replace"
	ListMergeAppend  ListMerge = "Append"
)

// ExistingPolicy says what a bundle does with an object that is already there.
// +kubebuilder:validation:Enum=Share;TakeOver;Refuse
type ExistingPolicy string

// The ways to treat an object that is already there.
const (
	ExistingShare    ExistingPolicy = "Share"
	ExistingTakeOver ExistingPolicy = "TakeOver"
	ExistingRefuse   ExistingPolicy = "Refuse"
)

// ManifestBundleParameters are a bundle's own settings.
type ManifestBundleParameters struct {
	// Cluster is where the objects are applied. It cannot be changed.
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="cluster is immutable: make a new ManifestBundle for another cluster"
	Cluster ClusterReference `json:"cluster"`

	// Namespace is given to namespaced objects that name none, and to templates as .namespace. Default: default.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Namespace string `json:"namespace,omitempty"`

	// CreateNamespace creates that namespace while it is missing. The bundle never deletes it.
	// +optional
	CreateNamespace bool `json:"createNamespace,omitempty"`

	// Templates are the sources of the objects: Go templates with Sprig, plain manifests, kustomizations and Helm charts.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Templates []TemplateSource `json:"templates,omitempty"`

	// ValuesFrom are layers of values, in order: maps merge, null removes a key, and anything else replaces.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// Values is the last layer. Clients may drop a null or round a huge integer here; an inline layer keeps both.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// ListMerge says whether a list in a later layer replaces an earlier one or is appended to it.
	// +optional
	// +kubebuilder:default=Replace
	ListMerge ListMerge `json:"listMerge,omitempty"`

	// Patches change the objects of every source, in order, before they are applied.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	Patches []ManifestPatch `json:"patches,omitempty"`

	// Existing says what to do with an object that is already there. Share applies over it and never
	// deletes it, TakeOver makes it this bundle's, and Refuse reports it and leaves it alone.
	// +optional
	// +kubebuilder:default=Share
	Existing ExistingPolicy `json:"existing,omitempty"`

	// Prune governs the deletion of objects that have left the render.
	// +optional
	Prune *PrunePolicy `json:"prune,omitempty"`

	// IgnoreFields are set when an object is created, and keep their live value from then on.
	// +optional
	// +kubebuilder:validation:MaxItems=1000
	IgnoreFields []IgnoreRule `json:"ignoreFields,omitempty"`

	// Wait makes Ready wait until every object is healthy.
	// +optional
	// +kubebuilder:default=true
	Wait *bool `json:"wait,omitempty"`

	// Timeout is how long a revision may take to become healthy, such as 10m. After that the bundle is Failed. Default: none.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) > duration('0s')",message="must be a duration such as 10m, and more than zero"
	Timeout *metav1.Duration `json:"timeout,omitempty"`

	// DependsOn names bundles of this namespace that must be Ready before this one applies a revision.
	// If they are deleted together with this one, they go last.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	DependsOn []BundleReference `json:"dependsOn,omitempty"`

	// OnDelete governs the bundle's own deletion.
	// +optional
	OnDelete *AbandonPolicy `json:"onDelete,omitempty"`

	// Snapshot is set by a ManifestBundleSet on its bundles. They read their ConfigMaps, Secrets,
	// downloads and long inline templates from that snapshot, as they were when it was taken.
	// +optional
	Snapshot *SecretName `json:"snapshot,omitempty"`
}

// BundleReference names a ManifestBundle in the same namespace.
type BundleReference struct {
	// Name of the ManifestBundle.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
	Name string `json:"name"`
}

// ManifestPatch changes rendered objects.
type ManifestPatch struct {
	// Target selects the objects. Default: the object that the patch names by kind and name, or else every object.
	// +optional
	Target *PatchTarget `json:"target,omitempty"`

	// Patch is a template that gives a strategic-merge patch, or a list of JSON patch operations.
	// +kubebuilder:validation:MinLength=1
	Patch string `json:"patch"`
}

// PatchTarget selects rendered objects. An object must match every field that is set.
type PatchTarget struct {
	// Group of the objects. Default: any.
	// +optional
	Group string `json:"group,omitempty"`

	// Kind of the objects. Default: any.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Namespace of the objects. Default: any.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name of the objects. Default: any.
	// +optional
	Name string `json:"name,omitempty"`

	// LabelSelector is a selector as kubectl takes it, such as tier=web. Default: any labels.
	// +optional
	LabelSelector string `json:"labelSelector,omitempty"`
}

// PrunePolicy governs the deletion of objects that have left the render.
type PrunePolicy struct {
	// Enabled deletes them. When false they stay on the cluster, and in the inventory, until the bundle is deleted.
	// +optional
	// +kubebuilder:default=true
	Enabled *bool `json:"enabled,omitempty"`

	// AllowEmpty lets an empty render remove everything without an approval.
	// +optional
	AllowEmpty bool `json:"allowEmpty,omitempty"`

	// MaxPercent is the largest share of the bundle's objects that a prune removes without an approval.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	MaxPercent *int32 `json:"maxPercent,omitempty"`
}

// IgnoreRule names fields that are left to others once their object exists.
type IgnoreRule struct {
	// Group of the objects. Default: any.
	// +optional
	Group string `json:"group,omitempty"`

	// Kind of the objects. Default: any.
	// +optional
	Kind string `json:"kind,omitempty"`

	// Namespace of the objects. Default: any.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// Name of the objects. Default: any.
	// +optional
	Name string `json:"name,omitempty"`

	// Paths are JSON pointers, such as /spec/replicas. In a key, / is written ~1 and ~ is written ~0.
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:items:Pattern=`^(/([^/~]|~[01])+)+$`
	Paths []string `json:"paths"`
}

// ManifestBundleStatus says how far a bundle has come.
type ManifestBundleStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// AtProvider is what was seen on the cluster.
	// +optional
	AtProvider ManifestBundleObservation `json:"atProvider,omitzero"`
}

// ManifestBundleObservation is what was seen of a bundle on its cluster.
type ManifestBundleObservation struct {
	// Cluster is the target cluster, such as Shoot/prod, Secret/prod-kubeconfig or ClusterAccess/platform/shop.
	// For a selector it is the cluster that has matched.
	// +optional
	Cluster string `json:"cluster,omitempty"`

	// Revision is a digest of the render.
	// +optional
	Revision string `json:"revision,omitempty"`

	// Objects is the number of objects in the render.
	// +optional
	Objects int `json:"objects"`

	// Healthy is the number of those that are applied and healthy.
	// +optional
	Healthy int `json:"healthy"`

	// Shared is the number of objects that the bundle applies but does not own, and so never deletes.
	// +optional
	Shared int `json:"shared,omitempty"`

	// LastHealthyRevision is the latest revision of which every object was applied and healthy.
	// +optional
	LastHealthyRevision string `json:"lastHealthyRevision,omitempty"`

	// Rollout says since when a revision has not been healthy. It is set only while timeout is counting.
	// +optional
	Rollout *BundleRollout `json:"rollout,omitempty"`

	// Plan lists the changes that are not yet made. With managementPolicies [Observe] it is a preview.
	// +optional
	Plan *Plan `json:"plan,omitempty"`

	// PolledKinds cannot be watched with the cluster's credential, so their drift is seen only at each poll.
	// +optional
	PolledKinds []string `json:"polledKinds,omitempty"`

	// Inventory lists the objects that the bundle has applied or is about to, compressed.
	// If it is lost it is rebuilt from the cluster.
	// +optional
	Inventory string `json:"inventory,omitempty"`

	// Sources says what each http, oci and chart origin has given.
	// +optional
	Sources []SourceObservation `json:"sources,omitempty"`

	// Generated is set if the bundle keeps generated values.
	// +optional
	Generated *GeneratedObservation `json:"generated,omitempty"`

	// InputDigest covers the spec's templates, values and patches as they were last rendered. It is set only if the
	// render depends on more than those, so that the bundles which depend on this one cannot repeat it.
	// +optional
	InputDigest string `json:"inputDigest,omitempty"`
}

// BundleRollout is a revision that is not healthy yet.
type BundleRollout struct {
	// Revision that is being rolled out.
	Revision string `json:"revision"`
	// Since is when the timeout began to count.
	Since metav1.Time `json:"since"`
}

// Plan counts and samples what a bundle still has to do.
type Plan struct {
	// Create is the number of objects to create.
	Create int `json:"create"`
	// Update is the number of objects to change.
	Update int `json:"update"`
	// Delete is the number of objects to prune.
	Delete int `json:"delete"`
	// TakeOver is the number of updates that make the bundle the owner of an object, which it may delete from then on.
	// +optional
	TakeOver int `json:"takeOver,omitempty"`

	// Changes are the first 50 of them, and the objects that are kept from a prune.
	// +optional
	Changes []PlannedChange `json:"changes,omitempty"`
}

// PlannedChange is what is to happen to one object. It never holds a field's value.
type PlannedChange struct {
	// Action is Create, Update, Delete or Keep.
	Action string `json:"action"`
	// Kind of the object.
	Kind string `json:"kind"`
	// Namespace of the object.
	// +optional
	Namespace string `json:"namespace,omitempty"`
	// Name of the object.
	Name string `json:"name"`
	// Paths are the first 10 fields that an update changes, as JSON pointers.
	// +optional
	Paths []string `json:"paths,omitempty"`
	// Message says what holds the change up, and whether a take-over makes the object deletable.
	// +optional
	Message string `json:"message,omitempty"`
}

// ManifestBundleList is a list of ManifestBundles.
// +kubebuilder:object:root=true
type ManifestBundleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []ManifestBundle `json:"items"`
}
