package connectionsecret

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

func TestWhyForeign(t *testing.T) {
	mark := ownership.Mark{ControlPlane: "default", Kind: "Shoot", Namespace: "team-a", Name: "prod"}
	controlledBy := func(apiVersion, kind, name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{OwnerReferences: []metav1.OwnerReference{{APIVersion: apiVersion, Kind: kind, Name: name, UID: "old", Controller: new(true)}}}
	}
	marked := func(stored string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Annotations: map[string]string{ownership.AnnotationOwner: stored}}
	}
	ourAPI := v1alpha1.SchemeGroupVersion.String()
	cases := map[string]struct {
		meta metav1.ObjectMeta
		kind corev1.SecretType
		want string
	}{
		"RestoredWithTheOldUID": {controlledBy(ourAPI, "Shoot", "prod"), resource.SecretTypeConnection, ""},
		"RestoredWithoutOwner":  {marked(mark.String()), resource.SecretTypeConnection, ""},
		"LeftOver":              {metav1.ObjectMeta{}, resource.SecretTypeConnection, ""},
		"AUsersOwn":             {metav1.ObjectMeta{}, corev1.SecretTypeOpaque, "is not a connection secret"},
		"SameNameInAnotherKind": {controlledBy(ourAPI, "VCluster", "prod"), resource.SecretTypeConnection, "belongs to VCluster prod"},
		"SameNameInAnotherAPI":  {controlledBy("example.org/v1", "Shoot", "prod"), resource.SecretTypeConnection, "belongs to Shoot prod"},
		"AnotherMark":           {marked("v1:default/Shoot/team-a/dev"), resource.SecretTypeConnection, "belongs to default/Shoot/team-a/dev"},
	}
	for name, tc := range cases {
		if got := whyForeign(&corev1.Secret{ObjectMeta: tc.meta, Type: tc.kind}, mark); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
