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
	// Name of the pool. A new name is a new pool.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// DisplayName is what Rancher's UI calls the pool.
	// +optional
	DisplayName string `json:"displayName,omitempty"`

	// Quantity is the number of machines. Without it a new pool gets one, and others may scale it.
	// With autoscaling it is only the size that the pool starts with.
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

	// MachineConfig describes the machines. A new pool needs it. Without it, an existing pool keeps the one that it has.
	// +optional
	MachineConfig *RKE2MachineConfig `json:"machineConfig,omitempty"`

	// CloudCredentialSecretName replaces the cluster's credential for this pool.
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

	// DrainBeforeDelete drains each node before its machine goes.
	// +optional
	DrainBeforeDelete *bool `json:"drainBeforeDelete,omitempty"`

	// DrainBeforeDeleteTimeout limits that drain.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="duration(self) >= duration('0s')",message="must be a duration such as 5m, and not negative"
	DrainBeforeDeleteTimeout *metav1.Duration `json:"drainBeforeDeleteTimeout,omitempty"`

	// RollingUpdate paces the replacement of machines after a change to the machine config.
	// +optional
	RollingUpdate *RKE2RollingUpdate `json:"rollingUpdate,omitempty"`

	// AutoscalingMinSize is the fewest machines that Rancher's autoscaler leaves.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	AutoscalingMinSize *int32 `json:"autoscalingMinSize,omitempty"`

	// AutoscalingMaxSize is the most machines that Rancher's autoscaler makes.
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

	// MaxUnhealthy stops those replacements while more machines than this are unhealthy, such as "2" or "40%".
	// +optional
	// +kubebuilder:validation:Pattern=`^[0-9]{1,5}%?$`
	MaxUnhealthy string `json:"maxUnhealthy,omitempty"`

	// UnhealthyRange allows those replacements only while the number of unhealthy machines is in a range, such as "[1-3]".
	// +optional
	// +kubebuilder:validation:Pattern=`^\[[0-9]{1,5}-[0-9]{1,5}\]$`
	UnhealthyRange string `json:"unhealthyRange,omitempty"`

	// MachineOS is the operating system of the machines. Default: linux.
	// +optional
	// +kubebuilder:validation:Enum=linux;windows
	MachineOS string `json:"machineOS,omitempty"`

	// HostnameLengthLimit shortens the names of new machines.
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
	// Kind is the driver's kind in rke-machine-config.cattle.io, such as Amazonec2Config.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[A-Z][A-Za-z0-9]*Config$`
	Kind string `json:"kind"`

	// Fields are the driver's settings, such as instanceType. Numbers are sent as the strings that Rancher expects.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Fields *runtime.RawExtension `json:"fields,omitempty"`
}

// RKE2RollingUpdate paces the replacement of a pool's machines.
type RKE2RollingUpdate struct {
	// MaxUnavailable is how many machines may be missing, as a number or a percentage. Default: 0.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:MaxLength=4
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 0 && self <= 10000 : self.matches('^[0-9]{1,3}%$')",message="must be a number of machines, or a percentage such as 25%"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// MaxSurge is how many extra machines there may be, as a number or a percentage. Default: 1.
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
	// Quantity is the number of machines that Rancher aims for.
	Quantity int `json:"quantity"`
	// Machines is the number that exist, including those that are being made or deleted.
	Machines int `json:"machines"`
	// ReadyMachines is the number whose nodes are ready.
	ReadyMachines int `json:"readyMachines"`
	// UpToDateMachines is the number that were made from the current machine config.
	UpToDateMachines int `json:"upToDateMachines"`
}
