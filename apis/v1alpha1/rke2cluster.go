package v1alpha1

import (
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

func init() {
	register(&RKE2Cluster{}, &RKE2ClusterList{})
}

// Reasons of an RKE2Cluster, besides those that it shares with RKE1Cluster.
const (
	// ReasonInvalidMachinePools: a pool or its machine config cannot work, or the change would harm the cluster.
	ReasonInvalidMachinePools xpv2.ConditionReason = "InvalidMachinePools"
	// ReasonRestoredFromSnapshot: a restore has overwritten settings of the spec, which the provider does not undo unasked.
	ReasonRestoredFromSnapshot xpv2.ConditionReason = "RestoredFromSnapshot"
)

// An RKE2Cluster is a cluster that Rancher builds with RKE2 or K3s, and its machine pools.
// Its external name is the cluster's name in Rancher.
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Namespaced,categories={crossplane,managed}
// +kubebuilder:printcolumn:name="SYNCED",type="string",JSONPath=".status.conditions[?(@.type=='Synced')].status"
// +kubebuilder:printcolumn:name="READY",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].status"
// +kubebuilder:printcolumn:name="REASON",type="string",JSONPath=".status.conditions[?(@.type=='Ready')].reason"
// +kubebuilder:printcolumn:name="EXTERNAL-NAME",type="string",JSONPath=".metadata.annotations.crossplane\\.io/external-name"
// +kubebuilder:printcolumn:name="VERSION",type="string",JSONPath=".status.atProvider.kubernetesVersion"
// +kubebuilder:printcolumn:name="AGE",type="date",JSONPath=".metadata.creationTimestamp"
// +kubebuilder:printcolumn:name="ID",type="string",priority=1,JSONPath=".status.atProvider.id"
// +kubebuilder:printcolumn:name="ENDPOINT",type="string",priority=1,JSONPath=".status.atProvider.endpoint"
// +kubebuilder:printcolumn:name="MESSAGE",type="string",priority=1,JSONPath=".status.conditions[?(@.type=='Ready')].message"
type RKE2Cluster struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// Spec describes the cluster that Rancher should build.
	Spec RKE2ClusterSpec `json:"spec"`
	// Status reports the state of the cluster and its pools in Rancher.
	// +optional
	// +kubebuilder:default={conditions: {{type: "Ready", status: "Unknown", reason: "Pending", lastTransitionTime: "1970-01-01T00:00:00Z"}}}
	Status RKE2ClusterStatus `json:"status,omitzero"`
}

// RKE2ClusterSpec says what an RKE2 or K3s cluster should be.
// +kubebuilder:validation:XValidation:rule="has(self.forProvider.kubernetesVersion) || !('*' in self.managementPolicies || 'Create' in self.managementPolicies)",message="forProvider.kubernetesVersion is required unless managementPolicies lacks Create"
type RKE2ClusterSpec struct {
	xpv2.ManagedResourceSpec `json:",inline"`

	// The settings of the cluster and its machine pools, named as in Rancher's provisioning.cattle.io/v1 API.
	// +optional
	// +kubebuilder:default={}
	ForProvider RKE2ClusterParameters `json:"forProvider,omitzero"`
}

// RKE2ClusterParameters are the settings of a cluster, named as in Rancher's provisioning.cattle.io/v1.
// One that was never set is left to Rancher, and one that is taken out is removed there too.
type RKE2ClusterParameters struct {
	// Namespace of the cluster in Rancher, which is its Fleet workspace.
	// +optional
	// +kubebuilder:default=fleet-default
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="namespace is immutable"
	Namespace string `json:"namespace,omitempty"`

	// KubernetesVersion is an exact release, such as v1.33.5+rke2r1 or v1.33.5+k3s1. Its suffix picks RKE2 or K3s.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	// +kubebuilder:validation:XValidation:rule="self.matches('^v[0-9]{1,4}[.][0-9]{1,4}[.][0-9]{1,4}(-rc[0-9]{1,4})?[+](rke2r|k3s)[0-9]{1,4}$')",message="must be an exact release, such as v1.33.5+rke2r1 or v1.33.5+k3s1"
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// The cloud credential with which Rancher creates machines. Give either cattle-global-data:<name>, or the name of a Secret
	// in the cluster's namespace in Rancher.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.contains(':') || self.startsWith('cattle-global-data:')",message="the only namespace that can be named is cattle-global-data"
	CloudCredentialSecretName RancherSecretName `json:"cloudCredentialSecretName,omitempty"`

	// LocalClusterAuthEndpoint lets clients reach the API server without going through Rancher.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!has(self.caCerts) || size(self.caCerts) == 0 || has(self.fqdn) && size(self.fqdn) > 0",message="caCerts needs an fqdn"
	LocalClusterAuthEndpoint *RKE1AuthEndpoint `json:"localClusterAuthEndpoint,omitempty"`

	// Labels of the cluster in Rancher.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations of the cluster in Rancher.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// Environment variables for Rancher's agents, for example to configure a proxy.
	// +optional
	// +listType=atomic
	AgentEnvVars []RKE2EnvVar `json:"agentEnvVars,omitempty"`

	// ClusterAgentDeploymentCustomization sets the tolerations, affinity, resources and scheduling of Rancher's cluster agent.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ClusterAgentDeploymentCustomization *runtime.RawExtension `json:"clusterAgentDeploymentCustomization,omitempty"`

	// FleetAgentDeploymentCustomization sets the tolerations, affinity, resources and scheduling of the Fleet agent.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	FleetAgentDeploymentCustomization *runtime.RawExtension `json:"fleetAgentDeploymentCustomization,omitempty"`

	// The name of Rancher's Pod Security Admission configuration template for the cluster, such as rancher-restricted.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	DefaultPodSecurityAdmissionConfigurationTemplateName string `json:"defaultPodSecurityAdmissionConfigurationTemplateName,omitempty"`

	// EnableNetworkPolicy isolates Rancher projects from each other.
	// +optional
	EnableNetworkPolicy *bool `json:"enableNetworkPolicy,omitempty"`

	// The spec.rkeConfig of the cluster in Rancher, with keys such as machineGlobalConfig, chartValues and etcd. Pools go in
	// forProvider.machinePools instead.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	RKEConfig *runtime.RawExtension `json:"rkeConfig,omitempty"`

	// The pools of machines that Rancher provisions. A pool that you remove from the list is scaled down as the machines that
	// replace it become ready, and is then deleted. To use your own machines, omit the pools and run the connection secret's
	// nodeCommand on each machine.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=100
	MachinePools []RKE2MachinePool `json:"machinePools,omitempty"`

	// Sets the lifetime and rotation of the Rancher token in the connection secret's kubeconfig.
	// +optional
	// +kubebuilder:default={}
	Kubeconfig *RKE1Kubeconfig `json:"kubeconfig,omitempty"`
}

// RancherSecretName names a Secret in Rancher's own cluster: <namespace>:<name>, or <name> in the namespace of the cluster that uses it.
// +kubebuilder:validation:MaxLength=317
// +kubebuilder:validation:Pattern=`^([a-z0-9]([-a-z0-9]*[a-z0-9])?:)?[a-z0-9]([-a-z0-9.]*[a-z0-9])?$`
type RancherSecretName string

// RKE2EnvVar is an environment variable.
type RKE2EnvVar struct {
	// Name of the variable.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// Value of the variable.
	// +optional
	Value string `json:"value,omitempty"`
}

// RKE2ClusterStatus says what Rancher reports of a cluster.
type RKE2ClusterStatus struct {
	xpv2.ManagedResourceStatus `json:",inline"`

	// The state of the cluster, as the provider last observed it in Rancher.
	// +optional
	AtProvider RKE2ClusterObservation `json:"atProvider,omitzero"`
}

// RKE2ClusterObservation is what was seen of a cluster in Rancher.
type RKE2ClusterObservation struct {
	ConnectionObservation `json:",inline"`

	// ID of the cluster in Rancher, such as c-m-abcd1234.
	// +optional
	ID string `json:"id,omitempty"`

	// Rancher's status message, which says what Rancher is waiting for or what has failed.
	// +optional
	Message string `json:"message,omitempty"`

	// KubernetesVersion is the last version that Rancher has applied to every machine.
	// +optional
	KubernetesVersion string `json:"kubernetesVersion,omitempty"`

	// The state of every machine pool of the cluster, including pools that the spec does not list.
	// +optional
	MachinePools []RKE2MachinePoolObservation `json:"machinePools,omitempty"`
}

// RKE2ClusterList is a list of RKE2Clusters.
// +kubebuilder:object:root=true
type RKE2ClusterList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`

	Items []RKE2Cluster `json:"items"`
}
