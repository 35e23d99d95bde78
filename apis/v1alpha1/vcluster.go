package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func init() {
	register(&VCluster{}, &VClusterList{})
}

// Reasons of a VCluster.
const (
	// ReasonWaitingForHostNamespace: the host namespace is missing and may not be created, or is still being deleted.
	ReasonWaitingForHostNamespace xpv2.ConditionReason = "WaitingForNamespace"
	// ReasonQueued: other VClusters are using all the turns at the CLI.
	ReasonQueued xpv2.ConditionReason = "Queued"
	// ReasonReleaseBusy: Helm has begun an operation on the release and not finished it.
	ReasonReleaseBusy xpv2.ConditionReason = "ReleaseBusy"
	// ReasonRollingOut: the current revision is not rolled out, or has no ready replica.
	ReasonRollingOut xpv2.ConditionReason = "RollingOut"
	// ReasonPodNotStarting: a pod of the control plane cannot be scheduled, cannot pull an image, or keeps crashing.
	ReasonPodNotStarting xpv2.ConditionReason = "PodNotStarting"
	// ReasonWaitingForAddress: the load balancer or node has no address yet.
	ReasonWaitingForAddress xpv2.ConditionReason = "WaitingForAddress"
	// ReasonWaitingForKubeconfig: the control plane has not written its kubeconfig.
	ReasonWaitingForKubeconfig xpv2.ConditionReason = "WaitingForKubeconfig"
	// ReasonCLIMissing: the provider has no vcluster or helm program.
	ReasonCLIMissing xpv2.ConditionReason = "CLIMissing"
	// ReasonCLIFailed: vcluster or helm ended with an error.
	ReasonCLIFailed xpv2.ConditionReason = "CLIFailed"
	// ReasonInvalidRelease: the name, chart or values cannot be used.
	ReasonInvalidRelease xpv2.ConditionReason = "InvalidRelease"
	// ReasonUnsupportedRelease: the CLI or chart cannot do what is asked, or the change would lose data.
	ReasonUnsupportedRelease xpv2.ConditionReason = "Unsupported"
)

// A VCluster is a virtual cluster, installed on a host cluster with the vcluster CLI.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="CHART",type="string",JSONPath=".status.atProvider.chartVersion"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="HOST-NAMESPACE",type="string",priority=1,JSONPath=".status.atProvider.namespace"
// +kubebuilder:printcolumn:name="ENDPOINT",type="string",priority=1,JSONPath=".status.atProvider.endpoint"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type VCluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the virtual cluster, and the host cluster to install it on.
	Spec VClusterSpec `json:"spec"`
	// Status reports the state of the virtual cluster's Helm release and control plane on the host cluster.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status VClusterStatus `json:"status,omitzero"`
}

// VClusterSpec says what to install, and where.
type VClusterSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The virtual cluster's host, chart and settings. A field that you set overrides the same setting in the chart values.
	// +optional
	// +kubebuilder:default={}
	ForProvider VClusterParameters `json:"forProvider"`
}

// VClusterDistro is the Kubernetes distribution inside a virtual cluster.
// +kubebuilder:validation:Enum=k8s;k3s;k0s
type VClusterDistro string

// The distributions. Current charts have only k8s.
const (
	VClusterDistroK8s VClusterDistro = "k8s"
	VClusterDistroK3s VClusterDistro = "k3s"
	VClusterDistroK0s VClusterDistro = "k0s"
)

// VClusterParameters are a virtual cluster's own settings. A field that is set wins over the values.
// +kubebuilder:validation:XValidation:rule="has(self.host) == has(oldSelf.host) && (!has(self.host) || self.host == oldSelf.host)",message="host is immutable: make a new VCluster for another host"
// +kubebuilder:validation:XValidation:rule="(has(self.__namespace__) ? self.__namespace__ : \"\") == (has(oldSelf.__namespace__) ? oldSelf.__namespace__ : \"\")",message="namespace is immutable: make a new VCluster for another namespace"
// +kubebuilder:validation:XValidation:rule="(has(self.distro) ? self.distro : 'k8s') == (has(oldSelf.distro) ? oldSelf.distro : 'k8s')",message="distro is immutable: make a new VCluster for another distro"
// +kubebuilder:validation:XValidation:rule="!(has(self.expose) && self.expose && has(self.exposeLocal) && self.exposeLocal)",message="set expose or exposeLocal, not both"
// +kubebuilder:validation:XValidation:rule="!has(self.maxPods) || has(self.isolate) && self.isolate",message="maxPods sizes the quota of isolate: set isolate to true"
type VClusterParameters struct {
	// The cluster on which the virtual cluster is installed. It cannot be changed. Default: the host in the provider config's
	// vcluster block.
	// +optional
	Host *ClusterReference `json:"host,omitempty"`

	// The namespace on the host cluster in which the virtual cluster is installed. It cannot be changed. Default:
	// vcluster-<namespace>-<name>-<digest>, from this resource's namespace and name.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Namespace string `json:"namespace,omitempty"`

	// If true, the provider creates the virtual cluster's namespace on the host if it is missing. If false, the installation
	// waits until the namespace exists.
	// +optional
	// +kubebuilder:default=true
	CreateNamespace *bool `json:"createNamespace,omitempty"`

	// The Kubernetes distribution of the virtual cluster. It cannot be changed. k3s needs a vcluster CLI and chart before
	// 0.33, and k0s before 0.26. Default: the installed release's distribution, or else k8s.
	// +optional
	Distro VClusterDistro `json:"distro,omitempty"`

	// The virtual cluster's Kubernetes version with its patch level, such as v1.34.1. A downgrade, or an upgrade that skips a
	// minor version, is refused. Default: the version that was last set, or else the chart's default.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^(v?[0-9]+[.][0-9]+[.][0-9]+(-[0-9A-Za-z.-]+)?)?$')",message="is the tag of an image and must have its patch level: in place of v1.34, write v1.34.0 or a later patch release"
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// The Helm chart to install. Default: the chart that is built into the vcluster CLI.
	// +optional
	Chart *VClusterChart `json:"chart,omitempty"`

	// Sources of Helm values for the chart, merged in order. Maps are merged, null removes a key of an earlier source, and any
	// other value replaces the earlier one.
	// +optional
	// +kubebuilder:validation:MaxItems=100
	ValuesFrom []ValuesSource `json:"valuesFrom,omitempty"`

	// Helm values for the chart, merged over valuesFrom.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Values *runtime.RawExtension `json:"values,omitempty"`

	// Expose puts the API server behind a LoadBalancer Service.
	// +optional
	Expose *bool `json:"expose,omitempty"`

	// ExposeLocal puts the API server behind a NodePort Service.
	// +optional
	ExposeLocal *bool `json:"exposeLocal,omitempty"`

	// Isolate enforces baseline Pod Security, and adds a resource quota, a limit range and network policies.
	// +optional
	Isolate *bool `json:"isolate,omitempty"`

	// How many pods the virtual cluster's resource quota admits, besides vcluster's own pods. It needs isolate: true. Default:
	// the chart's quota.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100000
	MaxPods *int32 `json:"maxPods,omitempty"`

	// If true, Ingresses are not synced from the virtual cluster to the host cluster; if false, they are. Default: the chart's
	// setting.
	// +optional
	DisableIngressSync *bool `json:"disableIngressSync,omitempty"`

	// If true, the virtual cluster's control plane and pods are stopped. Its data is kept.
	// +optional
	Paused *bool `json:"paused,omitempty"`

	// The API server URL to publish in the kubeconfig, such as https://dev.example.com. Its host name is added to the serving
	// certificate. Default: the address at which the virtual cluster is exposed, or else its Service's name inside the host
	// cluster.
	// +optional
	// +kubebuilder:validation:MaxLength=512
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https://([A-Za-z0-9][-A-Za-z0-9.]*|[[][0-9A-Fa-f:.]+[]])(:[0-9]{1,5})?/?)?$')",message="must be an address such as https://dev.example.com or https://192.0.2.7:8443"
	Server string `json:"server,omitempty"`

	// Controls what deleting this resource removes from the host cluster, and how long the deletion waits for an unreachable
	// host.
	// +optional
	OnDelete *VClusterDeletePolicy `json:"onDelete,omitempty"`
}

// VClusterChart names a chart in a repository, or a local one.
// +kubebuilder:validation:XValidation:rule="!(has(self.localDir) && size(self.localDir) > 0 && (has(self.name) && size(self.name) > 0 || has(self.version) && size(self.version) > 0 || has(self.repository) && size(self.repository) > 0))",message="set localDir alone: a local chart has its own name and version"
type VClusterChart struct {
	// Name of the chart. Default: vcluster.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Name string `json:"name,omitempty"`

	// The chart's version, such as 0.36.1. Default: the installed version. A first install takes the newest version in
	// chart.repository, or without a repository the vcluster CLI's own version.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:Pattern=`^(v?[0-9]+\.[0-9]+\.[0-9]+([-+][-+.0-9A-Za-z]+)?)?$`
	Version string `json:"version,omitempty"`

	// The http or https URL of the chart's Helm repository, without credentials. Default: the vcluster CLI's default
	// repository.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^(https?://[^\s/@]+(/\S*)?)?$`
	Repository string `json:"repository,omitempty"`

	// The folder of a local chart to install, relative to the folder in the provider's --chart-root flag.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	// +kubebuilder:validation:Pattern=`^(\w[-+.\w]*(/\w[-+.\w]*)*)?$`
	LocalDir string `json:"localDir,omitempty"`
}

// VClusterDeletePolicy governs a virtual cluster's deletion.
// +kubebuilder:validation:XValidation:rule="!(has(self.deleteNamespace) && self.deleteNamespace && has(self.keepPVC) && self.keepPVC)",message="set deleteNamespace or keepPVC, not both: the volume claims are in that namespace"
type VClusterDeletePolicy struct {
	AbandonPolicy `json:",inline"`

	// If true, deleting this resource also deletes the host namespace and everything in it, provided that this resource
	// created the namespace and no other virtual cluster is in it.
	// +optional
	DeleteNamespace bool `json:"deleteNamespace,omitempty"`

	// If true, the PersistentVolumeClaims of the control plane and of the applications stay on the host when you delete this
	// resource.
	// +optional
	KeepPVC bool `json:"keepPVC,omitempty"`
}

// VClusterStatus says what is on the host.
type VClusterStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the virtual cluster, as the provider last observed it on the host cluster.
	// +optional
	AtProvider VClusterObservation `json:"atProvider,omitzero"`
}

// VClusterPhase sums up the state of a virtual cluster.
type VClusterPhase string

// The phases of a virtual cluster.
const (
	VClusterPhasePending VClusterPhase = "Pending"
	VClusterPhaseRunning VClusterPhase = "Running"
	VClusterPhasePaused  VClusterPhase = "Paused"
	VClusterPhaseFailed  VClusterPhase = "Failed"
)

// VClusterObservation is what was last seen on the host.
type VClusterObservation struct {
	ConnectionObservation `json:",inline"`

	// The namespace on the host cluster in which the virtual cluster is installed.
	// +optional
	Namespace string `json:"namespace,omitempty"`

	// The state of the control plane: Pending, Running (a replica is ready), Paused, or Failed (the last Helm revision failed
	// and no replica is ready).
	// +optional
	Phase VClusterPhase `json:"phase,omitempty"`

	// When the virtual cluster's Helm release was first installed.
	// +optional
	Created *metav1.Time `json:"created,omitempty"`

	// ChartVersion is the version of the installed chart.
	// +optional
	ChartVersion string `json:"chartVersion,omitempty"`

	// The Kubernetes version of the control plane's last completed rollout.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// Where the control plane stores its data, such as database.embedded. It is empty if the data has no persistent volume and
	// is lost with the pod.
	// +optional
	BackingStore string `json:"backingStore,omitempty"`

	// Revision is the number of the release's latest Helm revision.
	// +optional
	Revision int64 `json:"revision,omitempty"`
}

// VClusterList is a list of VClusters.
// +kubebuilder:object:root=true
type VClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []VCluster `json:"items"`
}
