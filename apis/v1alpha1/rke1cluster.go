package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func init() {
	register(&RKE1Cluster{}, &RKE1ClusterList{})
}

// Reasons of an RKE1Cluster.
const (
	// ReasonRancherUnsupported: this Rancher server cannot provision RKE1 clusters.
	ReasonRancherUnsupported xpv2.ConditionReason = "RancherUnsupported"
	// ReasonRancherUnreachable: Rancher does not answer, or something else answers in its place.
	ReasonRancherUnreachable xpv2.ConditionReason = "RancherUnreachable"
	// ReasonRancherRefused: Rancher answered a request with an error.
	ReasonRancherRefused xpv2.ConditionReason = "RancherRefused"
	// ReasonInvalidRKEConfig: the Kubernetes version, rkeConfig or its secret part cannot be used.
	ReasonInvalidRKEConfig xpv2.ConditionReason = "InvalidRKEConfig"
	// ReasonInvalidNodePools: a node template cannot be resolved, or the pools would harm the cluster.
	ReasonInvalidNodePools xpv2.ConditionReason = "InvalidNodePools"
	// ReasonClusterNotVisible: Rancher does not show the cluster to the config's user.
	ReasonClusterNotVisible xpv2.ConditionReason = "ClusterNotVisible"
	// ReasonClusterNotActive: Rancher is provisioning, updating or removing the cluster, or has lost touch with it.
	ReasonClusterNotActive xpv2.ConditionReason = "ClusterNotActive"
	// ReasonWaitingForNodes: a pool has more or fewer active nodes than it should.
	ReasonWaitingForNodes xpv2.ConditionReason = "WaitingForNodes"
)

// An RKE1Cluster is a cluster that Rancher 2.11 or older builds with RKE1, and its node pools.
// Its external name is Rancher's cluster ID.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="EXTERNAL-NAME",type="string",JSONPath=".metadata.annotations.crossplane\\.io/external-name"
// +kubebuilder:printcolumn:name="STATE",type="string",JSONPath=".status.atProvider.state"
// +kubebuilder:printcolumn:name="VERSION",type="string",JSONPath=".status.atProvider.kubernetesVersion"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="ENDPOINT",type="string",priority=1,JSONPath=".status.atProvider.endpoint"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type RKE1Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the cluster that Rancher should build.
	Spec RKE1ClusterSpec `json:"spec"`
	// Status reports the state of the cluster and its pools in Rancher.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status RKE1ClusterStatus `json:"status,omitzero"`
}

// RKE1ClusterSpec says what an RKE1 cluster should be.
type RKE1ClusterSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The settings of the cluster and its node pools in Rancher.
	// +optional
	ForProvider RKE1ClusterParameters `json:"forProvider,omitzero"`
}

// RKE1ClusterParameters are the settings of a cluster. One that was never set is left to Rancher;
// one that is taken out goes back to Rancher's default.
type RKE1ClusterParameters struct {
	// The name of the cluster in Rancher. Default: this resource's name, or for an imported cluster the name that it already
	// has.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?)?$`
	Name string `json:"name,omitempty"`

	// Description of the cluster in Rancher.
	// +optional
	Description *string `json:"description,omitempty"`

	// Labels of the cluster in Rancher.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations of the cluster in Rancher.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// The RKE Kubernetes version, such as v1.31.7-rancher1-1. A short version such as "1.31" is resolved once to Rancher's
	// newest match, and does not follow later patch releases. Default: Rancher's default version.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// DockerRootDir is Docker's data directory on the nodes.
	// +optional
	DockerRootDir string `json:"dockerRootDir,omitempty"`

	// EnableNetworkPolicy isolates Rancher projects from each other.
	// +optional
	EnableNetworkPolicy *bool `json:"enableNetworkPolicy,omitempty"`

	// LocalClusterAuthEndpoint lets clients reach the API server without going through Rancher.
	// +optional
	LocalClusterAuthEndpoint *RKE1AuthEndpoint `json:"localClusterAuthEndpoint,omitempty"`

	// The cluster's rancherKubernetesEngineConfig. Keys are camelCase as in Rancher's API, unlike in cluster.yml.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	RKEConfig *runtime.RawExtension `json:"rkeConfig,omitempty"`

	// RKEConfigSecretRef names a Secret with YAML that is merged over rkeConfig, for passwords and keys.
	// The key defaults to config.yaml.
	// +optional
	RKEConfigSecretRef *KeyReference `json:"rkeConfigSecretRef,omitempty"`

	// The pools of machines that Rancher provisions. A pool that you remove from the list is scaled to zero and deleted. To
	// use your own machines, omit the pools and run the connection secret's nodeCommand on each machine.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	// +kubebuilder:validation:XValidation:rule="self.all(p, !has(p.hostnamePrefix) || size(p.hostnamePrefix) == 0 || self.exists_one(q, has(q.hostnamePrefix) && q.hostnamePrefix == p.hostnamePrefix))",message="two pools share a hostnamePrefix"
	NodePools []RKE1NodePool `json:"nodePools,omitempty"`

	// Sets the lifetime and rotation of the Rancher token in the connection secret's kubeconfig.
	// +optional
	// +kubebuilder:default={}
	Kubeconfig *RKE1Kubeconfig `json:"kubeconfig,omitempty"`
}

// RKE1AuthEndpoint is Rancher's authorised cluster endpoint.
type RKE1AuthEndpoint struct {
	// If true, turns on Rancher's authorized cluster endpoint, through which clients reach the API server without going
	// through Rancher.
	// +optional
	Enabled *bool `json:"enabled,omitempty"`

	// The domain name of a load balancer in front of the API servers. Without it, the kubeconfig has a context for each
	// control-plane node.
	// +optional
	// +kubebuilder:validation:MaxLength=260
	FQDN string `json:"fqdn,omitempty"`

	// The PEM-encoded CA certificates that verify the certificate of the load balancer in fqdn.
	// +optional
	CACerts string `json:"caCerts,omitempty"`
}

// RKE1Kubeconfig sets the lifetime and rotation of a Rancher token that is scoped to one cluster.
type RKE1Kubeconfig struct {
	// The lifetime to request for each Rancher token. Rancher may grant less, and the provider replaces the token after two
	// thirds of the granted lifetime.
	// +optional
	// +kubebuilder:default="720h"
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('1s')",message="must be a duration such as 720h, and at least 1s"
	TTL *metav1.Duration `json:"ttl,omitempty"`

	// How long the old token keeps working after a new token is published in the connection secret. Default: 30s.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5m, and not negative"
	Overlap *metav1.Duration `json:"overlap,omitempty"`
}

// RKE1ClusterStatus says what Rancher reports of a cluster.
type RKE1ClusterStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the cluster, as the provider last observed it in Rancher.
	// +optional
	AtProvider RKE1ClusterObservation `json:"atProvider,omitzero"`
}

// RKE1ClusterObservation is what was seen of a cluster in Rancher.
type RKE1ClusterObservation struct {
	ConnectionObservation `json:",inline"`

	// ID of the cluster in Rancher.
	// +optional
	ID string `json:"id,omitempty"`

	// The cluster's state in Rancher, such as provisioning, active or updating.
	// +optional
	State string `json:"state,omitempty"`

	// Rancher's status message for the cluster, followed by the errors of any failing nodes.
	// +optional
	Message string `json:"message,omitempty"`

	// KubernetesVersion is the version that the API server runs.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// The state of every node pool of the cluster, including pools that the spec does not list.
	// +optional
	NodePools []RKE1NodePoolObservation `json:"nodePools,omitempty"`

	// The keys of rkeConfig that Rancher dropped because it does not know them.
	// +optional
	UnknownFields []string `json:"unknownFields,omitempty"`

	// The fields for which Rancher stored a different value than the provider sent. The provider does not treat these as
	// drift.
	// +optional
	OverriddenFields []string `json:"overriddenFields,omitempty"`
}

// RKE1ClusterList is a list of RKE1Clusters.
// +kubebuilder:object:root=true
type RKE1ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE1Cluster `json:"items"`
}
