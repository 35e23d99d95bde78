package clusterref

import (
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// boundTo gives a resource the finalizer and the annotation that its first write to a cluster leaves.
func boundTo[T client.Object](user T, cluster string) T {
	user.SetFinalizers([]string{managed.FinalizerName})
	user.SetAnnotations(map[string]string{ownership.AnnotationBoundTo: `{"v":1,"cluster":"` + cluster + `"}`})
	return user
}

func bundle(name, cluster string) *v1alpha1.ManifestBundle {
	return boundTo(named(&v1alpha1.ManifestBundle{}, name, ""), cluster)
}

func deleted[T client.Object](object T) T {
	object.SetDeletionTimestamp(new(metav1.Now()))
	return object
}

func sourcedFrom(name, secret string) *v1alpha1.ExternalCluster {
	external := boundTo(named(&v1alpha1.ExternalCluster{}, name, ""), "")
	external.Spec.ForProvider.SecretRef.Name = secret
	return external
}

func TestUsers(t *testing.T) {
	const lab = "Shoot/lab"
	finished, damaged, elsewhere := bundle("finished", lab), bundle("damaged", lab), bundle("elsewhere", lab)
	finished.Finalizers, damaged.Annotations[ownership.AnnotationBoundTo], elsewhere.Namespace = nil, "{", "other"
	shoot := Cluster{Kind: v1alpha1.ShootKind, Object: named(&v1alpha1.Shoot{}, "lab", "")}
	ownHost := boundTo(named(&v1alpha1.VCluster{}, "lab", ""), "Secret/lab-connection")
	for name, tc := range map[string]struct {
		cluster Cluster
		objects []client.Object
		want    string
	}{
		"by resource and by connection secret": {
			cluster: shoot,
			objects: []client.Object{
				boundTo(named(&v1alpha1.VCluster{}, "a", ""), lab), deleted(bundle("z", lab)), bundle("b", "Secret/lab-connection"), sourcedFrom("e", "lab-connection"),
			},
			want: "ExternalCluster/e, ManifestBundle/b, ManifestBundle/z, VCluster/a",
		},
		"resources with nothing to clean up on this cluster": {
			cluster: shoot,
			objects: []client.Object{finished, damaged, elsewhere, bundle("a", "VCluster/lab"), bundle("b", "Secret/lab"), bundle("c", "Shoot/other"), sourcedFrom("e", "lab")},
		},
		"the cluster itself": {cluster: Cluster{Kind: v1alpha1.VClusterKind, Object: ownHost}, objects: []client.Object{ownHost}},
		"ExternalClusters that would wait for each other": {
			cluster: Cluster{Kind: v1alpha1.ExternalClusterKind, Object: sourcedFrom("a", "b-connection")}, objects: []client.Object{sourcedFrom("b", "a-connection")},
		},
	} {
		users, err := newResolver(t, tc.objects...).Users(t.Context(), tc.cluster)
		if err != nil || users.String() != tc.want {
			t.Errorf("%s: got %q and %v, want %q", name, users, err, tc.want)
		}
	}
}
