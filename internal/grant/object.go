// Package grant plans the ServiceAccount and the bindings of a ClusterAccess. It does no I/O.
//
// A plan ends tokens first and removes bindings before it adds any. It changes nothing of someone else's, and never deletes a namespace.
package grant

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	// AccountNamespace holds every account. No grant may name it, as the roles admin and edit can request a token for any account beside them.
	AccountNamespace = "provider-clusters-access"
	// AnnotationSharing holds, on an account, the namespaces that may have had one of its tokens.
	AnnotationSharing = "clusters.m.crossplane.io/shared-with"

	maxNamePrefix = 40
)

// A Kind is a kind of object on the cluster.
type Kind string

// The kinds that a plan writes.
const (
	Namespace          Kind = "Namespace"
	ServiceAccount     Kind = "ServiceAccount"
	RoleBinding        Kind = "RoleBinding"
	ClusterRoleBinding Kind = "ClusterRoleBinding"
)

// An ID names an object.
type ID struct {
	Kind            Kind
	Namespace, Name string
}

func (id ID) String() string {
	return string(id.Kind) + " " + strings.TrimPrefix(id.Namespace+"/"+id.Name, "/")
}

// An Object is what matters of an account or a binding.
type Object struct {
	ID

	UID, ResourceVersion    string
	Deleting, HasFinalizers bool
	// Mark and MarkID are the owner annotation and label.
	Mark, MarkID string

	// Sharing is an account's AnnotationSharing.
	Sharing string
	// Role and Subjects are a binding's.
	Role     rbacv1.RoleRef
	Subjects []rbacv1.Subject
}

// Decode reads an object as the API server sends it.
func Decode(kind Kind, data []byte) (Object, error) {
	var live struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Role     rbacv1.RoleRef    `json:"roleRef"`
		Subjects []rbacv1.Subject  `json:"subjects"`
	}
	err := json.Unmarshal(data, &live)
	m := live.Metadata
	return Object{
		ID: ID{kind, m.Namespace, m.Name}, UID: string(m.UID), ResourceVersion: m.ResourceVersion,
		Deleting: m.DeletionTimestamp != nil, HasFinalizers: len(m.Finalizers) > 0,
		Mark: m.Annotations[ownership.AnnotationOwner], MarkID: m.Labels[ownership.LabelOwnerID],
		Sharing: m.Annotations[AnnotationSharing], Role: live.Role, Subjects: live.Subjects,
	}, err
}

// Manifest returns the object's fields as JSON, which serves to create it and as a merge patch.
// A patch fails unless the object still has the UID and the resourceVersion.
func (o Object) Manifest() []byte {
	metadata := map[string]any{"name": o.Name}
	manifest := map[string]any{"apiVersion": "v1", "kind": o.Kind, "metadata": metadata}
	if o.UID != "" {
		metadata["uid"], metadata["resourceVersion"] = o.UID, o.ResourceVersion
	}
	annotations := map[string]string{ownership.AnnotationOwner: o.Mark}
	switch o.Kind {
	case Namespace:
	case ServiceAccount:
		annotations[AnnotationSharing], manifest["automountServiceAccountToken"] = o.Sharing, false
	case RoleBinding, ClusterRoleBinding:
		manifest["apiVersion"], manifest["roleRef"], manifest["subjects"] = rbacv1.SchemeGroupVersion.String(), o.Role, o.Subjects
	}
	// A namespace gets no mark, as it belongs to whoever uses it.
	if o.Kind != Namespace {
		metadata["annotations"], metadata["labels"] = annotations, map[string]string{ownership.LabelOwnerID: o.MarkID}
	}
	data, _ := json.Marshal(manifest) //nolint:errchkjson // Plain data.
	return data
}

// ownedBy accepts either half of the mark, so that the other can be repaired. The holder may be able to remove both
// from a binding. That is still the owner's while it has the owner's name and gives its role to the owner's account.
func (o Object) ownedBy(owner ownership.Mark) bool {
	if o.Mark != "" {
		return o.Mark == owner.String()
	}
	account := AccountOf(owner)
	return o.MarkID == owner.ID() || o.MarkID == "" && o.Name == bindingName(account, o.Role.Name) && slices.Contains(o.Accounts(), account.Name)
}

var managedName = regexp.MustCompile(`^(.*-[0-9a-f]{16})-[0-9a-f]{8}$`)

// Accounts returns the accounts in AccountNamespace that an object is, or that a binding has as subjects.
func (o Object) Accounts() []string {
	if o.Kind == ServiceAccount {
		return []string{o.Name}
	}
	var names []string
	for _, subject := range o.Subjects {
		if subject.Kind == rbacv1.ServiceAccountKind && subject.Namespace == AccountNamespace {
			names = append(names, subject.Name)
		} else if name, ok := strings.CutPrefix(subject.Name, UserOf(ID{Namespace: AccountNamespace})); ok && subject.Kind == rbacv1.UserKind {
			names = append(names, name)
		}
	}
	return names
}

// Concerns returns the accounts for whose plans an object matters: those of Accounts, and the one that a binding is named after.
func (o Object) Concerns() []string {
	if match := managedName.FindStringSubmatch(o.Name); match != nil && o.Kind != ServiceAccount {
		return append(o.Accounts(), match[1])
	}
	return o.Accounts()
}

// AccountOf returns the ID of an owner's account. Clusters store it, so it must not change.
func AccountOf(owner ownership.Mark) ID {
	readable := strings.ReplaceAll(owner.Namespace+"-"+owner.Name, ".", "-")
	return ID{ServiceAccount, AccountNamespace, strings.TrimRight(readable[:min(len(readable), maxNamePrefix)], "-") + "-" + owner.ID()[:16]}
}

// UserOf returns the name under which a cluster knows an account.
func UserOf(account ID) string {
	return "system:serviceaccount:" + account.Namespace + ":" + account.Name
}

// bindingName has the role in it, because a binding's role cannot change.
func bindingName(account ID, role string) string {
	sum := sha256.Sum256([]byte(role))
	return account.Name + "-" + hex.EncodeToString(sum[:4])
}

type sharing struct {
	Namespaces []string `json:"namespaces"`
}

var sharingFormat = versioned.Format[sharing]{Version: 1}

// SharedWith returns the namespaces on an account's record.
func (o Object) SharedWith() []string {
	record, _ := sharingFormat.Decode(o.Sharing)
	return record.Namespaces
}
