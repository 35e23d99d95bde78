package v1alpha1

// RKE1NodePool is a set of like machines. A new pool needs a node template and a role.
// +kubebuilder:validation:XValidation:rule="!(has(self.nodeTemplateName) && size(self.nodeTemplateName) > 0 && has(self.nodeTemplateID) && size(self.nodeTemplateID) > 0)",message="set nodeTemplateName or nodeTemplateID, not both"
type RKE1NodePool struct {
	// Name of the pool. A new name is a new pool.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// ID binds a pool that already exists under another name, such as c-abcde:np-fghij.
	// +optional
	// +kubebuilder:validation:MaxLength=127
	ID string `json:"id,omitempty"`

	// HostnamePrefix is followed by a counter in each new node's name. Default: <cluster>-<pool>-.
	// +optional
	// +kubebuilder:validation:MaxLength=60
	// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9][-.a-zA-Z0-9]*)?$`
	HostnamePrefix string `json:"hostnamePrefix,omitempty"`

	// NodeTemplateName names the one node template of that name that the config's user can see.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	NodeTemplateName string `json:"nodeTemplateName,omitempty"`

	// NodeTemplateID is a node template's ID, such as cattle-global-nt:nt-abcde.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	NodeTemplateID string `json:"nodeTemplateID,omitempty"`

	// Quantity is the number of nodes. Without it a new pool gets one, and others may scale it.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	Quantity *int32 `json:"quantity,omitempty"`

	// ControlPlane runs the Kubernetes control plane on the pool's nodes.
	// +optional
	ControlPlane *bool `json:"controlPlane,omitempty"`

	// Etcd runs etcd on the pool's nodes.
	// +optional
	Etcd *bool `json:"etcd,omitempty"`

	// Worker runs workloads on the pool's nodes.
	// +optional
	Worker *bool `json:"worker,omitempty"`

	// DrainBeforeDelete drains each node before it goes, also when the whole pool is removed.
	// +optional
	DrainBeforeDelete *bool `json:"drainBeforeDelete,omitempty"`

	// DeleteNotReadyAfterSecs replaces a node that has been unreachable for this long. 0 is never.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=31540000
	DeleteNotReadyAfterSecs *int64 `json:"deleteNotReadyAfterSecs,omitempty"`

	// Labels of Rancher's pool object, not of its nodes.
	// +optional
	Labels map[string]string `json:"labels,omitempty"`

	// Annotations of Rancher's pool object, not of its nodes.
	// +optional
	Annotations map[string]string `json:"annotations,omitempty"`

	// NodeTaints are put on nodes as they are created.
	// +optional
	NodeTaints []RKE1Taint `json:"nodeTaints,omitempty"`
}

// RKE1Taint is a Kubernetes node taint.
type RKE1Taint struct {
	// Key of the taint.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:Pattern=`^\S+$`
	Key string `json:"key"`

	// Value of the taint.
	// +optional
	// +kubebuilder:validation:Pattern=`^\S*$`
	Value string `json:"value,omitempty"`

	// Effect of the taint.
	// +kubebuilder:validation:Enum=NoSchedule;PreferNoSchedule;NoExecute
	Effect string `json:"effect"`
}

// RKE1NodePoolObservation is what was seen of a pool and its nodes.
type RKE1NodePoolObservation struct {
	// Name of the pool in the spec, or else in Rancher.
	Name string `json:"name"`
	// ID of the pool in Rancher.
	ID string `json:"id"`
	// Quantity is the number of nodes that Rancher aims for.
	Quantity int `json:"quantity"`
	// ReadyNodes is the number of nodes that are active.
	ReadyNodes int `json:"readyNodes"`
	// OutdatedNodes were made from an earlier node template. Rancher does not replace them.
	// +optional
	OutdatedNodes int `json:"outdatedNodes,omitempty"`
}
