package apply

import (
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

const (
	rbacGroup      = "rbac.authorization.k8s.io"
	admissionGroup = "admissionregistration.k8s.io"
)

var (
	namespaceKind         = schema.GroupKind{Kind: "Namespace"}
	secretKind            = schema.GroupKind{Kind: "Secret"}
	podKind               = schema.GroupKind{Kind: "Pod"}
	claimKind             = schema.GroupKind{Kind: "PersistentVolumeClaim"}
	volumeKind            = schema.GroupKind{Kind: "PersistentVolume"}
	statefulSetKind       = schema.GroupKind{Group: "apps", Kind: "StatefulSet"}
	jobKind               = schema.GroupKind{Group: "batch", Kind: "Job"}
	crdKind               = schema.GroupKind{Group: "apiextensions.k8s.io", Kind: "CustomResourceDefinition"}
	apiServiceKind        = schema.GroupKind{Group: "apiregistration.k8s.io", Kind: "APIService"}
	clusterRoleKind       = schema.GroupKind{Group: rbacGroup, Kind: "ClusterRole"}
	mutatingWebhookKind   = schema.GroupKind{Group: admissionGroup, Kind: "MutatingWebhookConfiguration"}
	validatingWebhookKind = schema.GroupKind{Group: admissionGroup, Kind: "ValidatingWebhookConfiguration"}
)

func kindOf(id inventory.ID) schema.GroupKind {
	return schema.GroupKind{Group: id.Group, Kind: id.Kind}
}

// IsNamespace reports whether id is a Namespace's.
func IsNamespace(id inventory.ID) bool { return kindOf(id) == namespaceKind }

// IsCRD reports whether id is a CustomResourceDefinition's.
func IsCRD(id inventory.ID) bool { return kindOf(id) == crdKind }

// IsSecret reports whether id is a Secret's.
func IsSecret(id inventory.ID) bool { return kindOf(id) == secretKind }

// IsJob reports whether id is a Job's.
func IsJob(id inventory.ID) bool { return kindOf(id) == jobKind }

// IsContainer reports whether deleting the object takes others along.
func IsContainer(id inventory.ID) bool { return IsNamespace(id) || IsCRD(id) }

// IsStorage reports whether the object is a volume or a claim, whose deletion waits for the pods that use it.
func IsStorage(id inventory.ID) bool { return kindOf(id) == claimKind || kindOf(id) == volumeKind }

// IsPermanent reports whether the object is one of the namespaces that a cluster cannot do without.
func IsPermanent(id inventory.ID) bool {
	return IsNamespace(id) && (id.Name == "default" || id.Name == "kube-system" || id.Name == "kube-public" || id.Name == "kube-node-lease")
}

// A Stage is a group of kinds whose objects are applied side by side, once those of earlier stages have been sent.
type Stage int

// The stages, in order.
const (
	// Definitions are CRDs and Namespaces.
	Definitions Stage = iota
	// Configuration is what pods and bindings refer to.
	Configuration
	Bindings
	Workloads
	// Custom is every kind that Kubernetes does not bring itself.
	Custom
	// Admission is what can refuse other objects or break discovery while its server is not up.
	Admission
)

// StageOf returns the stage of an object.
func StageOf(id inventory.ID) Stage {
	switch {
	case IsContainer(id):
		return Definitions
	case id.Group == admissionGroup, kindOf(id) == apiServiceKind:
		return Admission
	case id.Group == rbacGroup && strings.HasSuffix(id.Kind, "Binding"):
		return Bindings
	case id.Group == "" && (id.Kind == "Pod" || id.Kind == "ReplicationController"):
		return Workloads
	}
	switch id.Group {
	case "apps", "batch", "autoscaling":
		return Workloads
	case "", rbacGroup, "policy", "networking.k8s.io", "storage.k8s.io", "scheduling.k8s.io", "node.k8s.io", "coordination.k8s.io",
		"discovery.k8s.io", "flowcontrol.apiserver.k8s.io", "resource.k8s.io", "certificates.k8s.io":
		return Configuration
	}
	return Custom
}

// RemovalRank orders the deletes of one wave, lowest first. It reverses the stages, except that
// a CRD goes while the operator that must finalize its objects still runs.
func RemovalRank(id inventory.ID) int {
	if IsCRD(id) {
		return -2*int(Custom) + 1
	}
	return -2 * int(StageOf(id))
}

// hasNoStatus reports whether a kind's health needs no more than its metadata, which is then all that is transferred.
func hasNoStatus(kind schema.GroupKind) bool {
	switch kind.Group {
	case rbacGroup, admissionGroup, "storage.k8s.io", "scheduling.k8s.io":
		return true
	case "":
		return kind == secretKind || kind.Kind == "ConfigMap" || kind.Kind == "ServiceAccount"
	}
	return false
}
