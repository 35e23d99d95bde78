package v1alpha1

// RKE1NodePool is a set of like machines. A new pool needs a node template and a role.
// +kubebuilder:validation:XValidation:rule="!(has(self.nodeTemplateName) && size(self.nodeTemplateName) > 0 && has(self.nodeTemplateID) && size(self.nodeTemplateID) > 0)",message="set nodeTemplateName or nodeTemplateID, not both"
type RKE1NodePool struct {
	// The name of the pool. Changing the name creates a new pool and removes the old pool.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// The Rancher ID of an existing pool to manage, such as c-abcde:np-fghij. Set it if the pool has a different name in
	// Rancher.
	// +optional
	// +kubebuilder:validation:MaxLength=127
	ID string `json:"id,omitempty"`

	// The prefix of each new node's name, to which Rancher appends a number. Default: <cluster>-<pool>-.
	// +optional
	// +kubebuilder:validation:MaxLength=60
	// +kubebuilder:validation:Pattern=`^([a-zA-Z0-9][-.a-zA-Z0-9]*)?$`
	HostnamePrefix string `json:"hostnamePrefix,omitempty"`

	// The name of the Rancher node template for the pool's nodes. It must match exactly one template that the provider
	// config's Rancher user can see.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	NodeTemplateName string `json:"nodeTemplateName,omitempty"`

	// The ID of the Rancher node template for the pool's nodes, such as cattle-global-nt:nt-abcde.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	NodeTemplateID string `json:"nodeTemplateID,omitempty"`

	// The number of nodes in the pool. If you omit it, a new pool starts with one node, and the provider lets others scale the
	// pool.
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

	// If true, Rancher drains each node before deleting it, unless the node runs etcd. This also applies when you remove the
	// whole pool.
	// +optional
	DrainBeforeDelete *bool `json:"drainBeforeDelete,omitempty"`

	// Rancher replaces a node that has been unreachable for this many seconds. With 0, the default, it never does.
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

	// Taints for the pool's new nodes. A change does not affect existing nodes.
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
	// The pool's name in the spec, or its name in Rancher if the spec does not list it.
	Name string `json:"name"`
	// ID of the pool in Rancher.
	ID string `json:"id"`
	// The desired number of nodes in the pool, as stored in Rancher.
	Quantity int `json:"quantity"`
	// ReadyNodes is the number of nodes that are active.
	ReadyNodes int `json:"readyNodes"`
	// The number of nodes that were created from an earlier node template. Rancher does not replace these nodes.
	// +optional
	OutdatedNodes int `json:"outdatedNodes,omitempty"`
}
