package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// RKE2MachinePool is a set of like machines. Its roles, operating system and driver cannot change once it exists in Rancher.
// +kubebuilder:validation:XValidation:rule="has(self.etcdRole) && self.etcdRole || has(self.controlPlaneRole) && self.controlPlaneRole || has(self.workerRole) && self.workerRole",message="a pool needs at least one role: etcdRole, controlPlaneRole or workerRole"
// +kubebuilder:validation:XValidation:rule="has(self.autoscalingMinSize) == has(self.autoscalingMaxSize)",message="set both autoscalingMinSize and autoscalingMaxSize, or neither"
// +kubebuilder:validation:XValidation:rule="!has(self.autoscalingMinSize) || !has(self.autoscalingMaxSize) || self.autoscalingMinSize <= self.autoscalingMaxSize",message="autoscalingMinSize must not be above autoscalingMaxSize"
type RKE2MachinePool struct {
	// The name of the pool. Changing the name creates a new pool and removes the old pool.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// DisplayName is what Rancher's UI calls the pool.
	// +optional
	DisplayName string `json:"displayName,omitempty"`

	// The number of machines in the pool, or with autoscaling only the initial number. If you omit it, a new pool starts with
	// one machine, and the provider lets others scale the pool.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	Quantity *int32 `json:"quantity,omitempty"`

	// EtcdRole runs etcd on the pool's machines.
	// +optional
	EtcdRole bool `json:"etcdRole,omitempty"`

	// ControlPlaneRole runs the Kubernetes control plane on the pool's machines.
	// +optional
	ControlPlaneRole bool `json:"controlPlaneRole,omitempty"`

	// WorkerRole runs workloads on the pool's machines.
	// +optional
	WorkerRole bool `json:"workerRole,omitempty"`

	// The node driver and its settings for the pool's machines. A new pool needs this field; an existing pool keeps its
	// machine config if you omit it.
	// +optional
	MachineConfig *RKE2MachineConfig `json:"machineConfig,omitempty"`

	// The cloud credential with which Rancher creates this pool's machines. Default: the cluster's cloudCredentialSecretName.
	// +optional
	// +kubebuilder:validation:XValidation:rule="!self.contains(':') || self.startsWith('cattle-global-data:')",message="the only namespace that can be named is cattle-global-data"
	CloudCredentialSecretName RancherSecretName `json:"cloudCredentialSecretName,omitempty"`

	// Labels of the pool's Kubernetes nodes.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints of the pool's Kubernetes nodes.
	// +optional
	// +listType=atomic
	Taints []RKE1Taint `json:"taints,omitempty"`

	// If true, Rancher drains each node before it deletes the node's machine.
	// +optional
	DrainBeforeDelete *bool `json:"drainBeforeDelete,omitempty"`

	// How long Rancher may spend draining a node before it deletes the machine, if drainBeforeDelete is true.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5m, and not negative"
	DrainBeforeDeleteTimeout *metav1.Duration `json:"drainBeforeDeleteTimeout,omitempty"`

	// Controls how many machines are replaced at a time after a change to machineConfig.
	// +optional
	RollingUpdate *RKE2RollingUpdate `json:"rollingUpdate,omitempty"`

	// The minimum number of machines to which Rancher's autoscaler may scale the pool.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	AutoscalingMinSize *int32 `json:"autoscalingMinSize,omitempty"`

	// The maximum number of machines to which Rancher's autoscaler may scale the pool.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	AutoscalingMaxSize *int32 `json:"autoscalingMaxSize,omitempty"`

	// UnhealthyNodeTimeout makes Rancher replace a machine whose node has not been ready for this long.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5m, and not negative"
	UnhealthyNodeTimeout *metav1.Duration `json:"unhealthyNodeTimeout,omitempty"`

	// NodeStartupTimeout is how long a new machine may take to become a node, if unhealthyNodeTimeout is set.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5m, and not negative"
	NodeStartupTimeout *metav1.Duration `json:"nodeStartupTimeout,omitempty"`

	// Rancher stops replacing unhealthy machines while more than this number or percentage of the pool's machines are
	// unhealthy, such as "2" or "40%".
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9]{1,5}%?$`
	MaxUnhealthy string `json:"maxUnhealthy,omitempty"`

	// Rancher replaces unhealthy machines only while their number is within this range, such as "[1-3]".
	// +optional
	// +kubebuilder:validation:Pattern=`^\[[0-9]{1,5}-[0-9]{1,5}\]$`
	UnhealthyRange string `json:"unhealthyRange,omitempty"`

	// MachineOS is the operating system of the machines. Default: linux.
	// +optional
	// +kubebuilder:validation:Enum=linux;windows
	MachineOS string `json:"machineOS,omitempty"`

	// The maximum length of a new machine's hostname. Rancher shortens longer names.
	// +optional
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=63
	HostnameLengthLimit *int32 `json:"hostnameLengthLimit,omitempty"`

	// MachineDeploymentLabels are set on the pool's MachineDeployment in Rancher.
	// +optional
	MachineDeploymentLabels map[string]string `json:"machineDeploymentLabels,omitempty"`

	// MachineDeploymentAnnotations are set on the pool's MachineDeployment in Rancher.
	// +optional
	MachineDeploymentAnnotations map[string]string `json:"machineDeploymentAnnotations,omitempty"`

	// Paused stops the replacement of the pool's machines.
	// +optional
	Paused *bool `json:"paused,omitempty"`
}

// RKE2MachineConfig holds the settings of a node driver. Any change to them replaces the pool's machines.
type RKE2MachineConfig struct {
	// The node driver's machine config kind in the API group rke-machine-config.cattle.io, such as Amazonec2Config.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*Config$`
	Kind string `json:"kind"`

	// The node driver's settings, such as instanceType. Changing them replaces every machine of the pool. Numbers are sent as
	// the strings that Rancher expects.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Fields *runtime.RawExtension `json:"fields,omitempty"`
}

// RKE2RollingUpdate paces the replacement of a pool's machines.
type RKE2RollingUpdate struct {
	// How many of the pool's machines may be unavailable during a rolling update, as a number or a percentage. Default: 0.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 10000 : self.matches('^[0-9]{1,3}%$')",message="must be a number of machines, or a percentage such as 25%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// How many machines a rolling update may create above the pool's quantity, as a number or a percentage. Default: 1.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 10000 : self.matches('^[0-9]{1,3}%$')",message="must be a number of machines, or a percentage such as 25%"
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`
}

// RKE2MachinePoolObservation is what was seen of a pool and its machines.
type RKE2MachinePoolObservation struct {
	// Name of the pool.
	Name string `json:"name"`
	// MachineConfig is the pool's machine config in Rancher, as <kind>/<name>.
	// +optional
	MachineConfig string `json:"machineConfig,omitempty"`
	// The desired number of machines in the pool, as stored in Rancher.
	Quantity int `json:"quantity"`
	// The number of machines in the pool, including those that are being created or deleted.
	Machines int `json:"machines"`
	// The number of the pool's machines whose nodes are ready.
	ReadyMachines int `json:"readyMachines"`
	// The number of the pool's machines that were created from the current machine config.
	UpToDateMachines int `json:"upToDateMachines"`
}
