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

// IsPod reports whether id is a Pod's.
func IsPod(id inventory.ID) bool { return kindOf(id) == podKind }

// IsStatefulSet reports whether id is a StatefulSet's.
func IsStatefulSet(id inventory.ID) bool { return kindOf(id) == statefulSetKind }

func isWebhookConfiguration(kind schema.GroupKind) bool {
	return kind == mutatingWebhookKind || kind == validatingWebhookKind
}

// IsCascading reports whether the object is a Namespace or a CRD, whose deletion deletes other objects too.
func IsCascading(id inventory.ID) bool { return IsNamespace(id) || IsCRD(id) }

// IsVolume reports whether id is a PersistentVolume's.
func IsVolume(id inventory.ID) bool { return kindOf(id) == volumeKind }

// IsStorage reports whether the object is a volume or a claim, whose deletion waits for the pods that use it.
func IsStorage(id inventory.ID) bool { return kindOf(id) == claimKind || kindOf(id) == volumeKind }

// HoldsData reports whether deleting the object may lose something that creating it again would not bring back.
func HoldsData(id inventory.ID) bool {
	return IsCascading(id) || IsStorage(id) || IsSecret(id) || IsJob(id) || kindOf(id) == statefulSetKind || kindOf(id) == schema.GroupKind{Kind: "ConfigMap"}
}

// IsSystemNamespace reports whether the object is one of Kubernetes' own namespaces.
func IsSystemNamespace(id inventory.ID) bool {
	return IsNamespace(id) && (id.Name == "default" || id.Name == "kube-system" || id.Name == "kube-public" || id.Name == "kube-node-lease")
}

// A Stage is a group of kinds that are applied in parallel. Within a wave, each stage starts when the one before has been applied.
type Stage int

// The stages, in order.
const (
	// Definitions are CRDs and Namespaces.
	Definitions Stage = iota
	// Configuration is what pods and bindings refer to.
	Configuration
	Bindings
	Workloads
	// Custom is every kind that is not built into Kubernetes.
	Custom
	// Admission is webhooks, policies and APIServices. They come last, as they can reject objects or break discovery until their server runs.
	Admission
)

// StageOf returns the stage of an object.
func StageOf(id inventory.ID) Stage {
	switch {
	case IsCascading(id):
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

// DeletionRank orders the deletes of one wave, lowest first. It reverses the stages, except that
// a CRD is deleted before the workloads, as an operator among them may have to finalize its objects.
func DeletionRank(id inventory.ID) int {
	if IsCRD(id) {
		return -2*int(Custom) + 1
	}
	return -2 * int(StageOf(id))
}

// hasNoStatus reports whether a kind has no status. Only its metadata is fetched, as every new version of it is a change of content.
func hasNoStatus(kind schema.GroupKind) bool {
	switch kind.Group {
	case rbacGroup, admissionGroup, "storage.k8s.io", "scheduling.k8s.io":
		return kind.Kind != "ValidatingAdmissionPolicy" && kind.Kind != "VolumeAttachment"
	case "":
		return kind == secretKind || kind.Kind == "ConfigMap" || kind.Kind == "ServiceAccount"
	}
	return false
}
