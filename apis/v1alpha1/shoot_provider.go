package v1alpha1

import (
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// ShootProvider sets a Shoot's cloud and worker pools.
type ShootProvider struct {
	// The cloud provider: aws, azure, gcp, or any other type that your Gardener installation supports. It cannot be changed.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="provider.type is immutable"
	Type string `json:"type,omitempty"`

	// The CIDR of the AWS VPC or Azure VNet, if the provider generates infrastructureConfig. Default: networking.nodes.
	// +optional
	NetworkCIDR string `json:"networkCIDR,omitempty"`

	// The InfrastructureConfig of Gardener's extension for the cloud. If it is omitted or empty, the provider generates it for
	// aws, azure and gcp. Keys that others add to it in Gardener are kept.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	InfrastructureConfig *runtime.RawExtension `json:"infrastructureConfig,omitempty"`

	// The ControlPlaneConfig of Gardener's extension for the cloud. If it is omitted or empty, the provider generates it for
	// aws, azure and gcp. Keys that others add to it in Gardener are kept.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	ControlPlaneConfig *runtime.RawExtension `json:"controlPlaneConfig,omitempty"`

	// The worker pools. A Shoot that is created without workers can never get any. A pool that you remove from this list is
	// deleted, and a pool that was never in the list is left alone.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=500
	Workers []ShootWorker `json:"workers,omitempty"`
}

// ShootWorker is a pool of like nodes.
// +kubebuilder:validation:XValidation:rule="self.minimum <= self.maximum",message="minimum must not be above maximum"
type ShootWorker struct {
	// Name of the pool.
	// +kubebuilder:validation:MaxLength=15
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// The minimum number of nodes in the pool, across all of its zones.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Minimum int32 `json:"minimum"`

	// The maximum number of nodes to which the autoscaler may scale the pool.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Maximum int32 `json:"maximum"`

	// MaxSurge is how many extra nodes a rolling update may add: a number, or a percentage such as 25%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="self.endsWith('%') || self >= 0 && self <= 2147483647",message="maxSurge must be a number from 0, or a percentage"
	MaxSurge *intstr.IntOrString `json:"maxSurge,omitempty"`

	// MaxUnavailable is how many nodes may be unavailable during a rolling update: a number, or a percentage such as 25%.
	// +optional
	// +kubebuilder:validation:XIntOrString
	// +kubebuilder:validation:Pattern=`^[0-9]+%$`
	// +kubebuilder:validation:XValidation:rule="self.endsWith('%') || self >= 0 && self <= 2147483647",message="maxUnavailable must be a number from 0, or a percentage"
	MaxUnavailable *intstr.IntOrString `json:"maxUnavailable,omitempty"`

	// The availability zones of the pool's nodes. On aws, azure and gcp you can add zones, but not remove them.
	// +optional
	// +listType=set
	Zones []string `json:"zones,omitempty"`

	// The machine type, CPU architecture and operating system image of the pool's nodes.
	Machine ShootMachine `json:"machine"`

	// The root disk of each node. On aws, azure and gcp it is required, including its type.
	// +optional
	Volume *ShootVolume `json:"volume,omitempty"`

	// Labels to set on the pool's nodes.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Taints to set on the pool's nodes.
	// +optional
	Taints []ShootTaint `json:"taints,omitempty"`
}

// ShootMachine is what a node runs on.
type ShootMachine struct {
	// Type is a machine type of the cloud profile.
	// +kubebuilder:validation:MinLength=1
	Type string `json:"type"`

	// The CPU architecture of the nodes. Gardener derives it from the machine type only for a new pool, so set it when you
	// move an existing pool to another architecture.
	// +optional
	// +kubebuilder:validation:Enum=amd64;arm64
	Architecture string `json:"architecture,omitempty"`

	// The operating system image of the nodes. Default: the first machine image in the cloud profile.
	// +optional
	Image *ShootImage `json:"image,omitempty"`
}

// ShootImage is a node's operating system.
type ShootImage struct {
	// Name of a machine image of the cloud profile.
	// +kubebuilder:validation:MinLength=1
	Name string `json:"name"`

	// The minimum version of the machine image. If Gardener's maintenance updates the image, the provider keeps the newer
	// version; lowering this field rolls the pool back. For a partial or omitted version, Gardener picks its newest match
	// once.
	// +optional
	Version string `json:"version,omitempty"`
}

// ShootVolume is a node's root disk.
type ShootVolume struct {
	// Type is a volume type of the cloud profile.
	// +optional
	Type string `json:"type,omitempty"`

	// The size of each node's root disk, such as 50Gi.
	// +kubebuilder:validation:MinLength=1
	Size string `json:"size"`
}

// ShootTaint keeps pods that do not tolerate it off a node.
type ShootTaint struct {
	// Key of the taint.
	// +kubebuilder:validation:MinLength=1
	Key string `json:"key"`

	// Value of the taint.
	// +optional
	Value string `json:"value,omitempty"`

	// The effect of the taint on pods that do not tolerate it.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect string `json:"effect"`
}
