package clusterref

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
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

type fakeRequeuer struct{ after time.Duration }

func (r *fakeRequeuer) RequeueWithin(limit time.Duration) { r.after = limit }

func TestDeletingUsers(t *testing.T) {
	const lab = "Shoot/lab"
	finished, damaged, elsewhere := deleted(bundle("finished", lab)), deleted(bundle("damaged", lab)), deleted(bundle("elsewhere", lab))
	finished.Finalizers, damaged.Annotations[ownership.AnnotationBoundTo], elsewhere.Namespace = nil, "{", "other"
	type result struct {
		Users   Users
		Waiting bool
		Requeue time.Duration
	}
	for name, tc := range map[string]struct {
		objects []client.Object
		// elapsed is the time since the cluster was deleted.
		elapsed time.Duration
		want    result
	}{
		"no users": {},
		"users by resource and by connection secret": {
			objects: []client.Object{deleted(boundTo(named(&v1alpha1.VCluster{}, "a", ""), lab)), deleted(bundle("z", lab)), deleted(bundle("b", "Secret/lab-connection"))},
			want:    result{Users: Users{"ManifestBundle/b", "ManifestBundle/z", "VCluster/a"}},
		},
		"resources with nothing to clean up on this cluster": {
			objects: []client.Object{finished, damaged, elsewhere, deleted(bundle("a", "VCluster/lab")), deleted(bundle("b", "Secret/lab")), bundle("c", "Shoot/other")},
		},
		"a user that may yet be deleted": {
			objects: []client.Object{bundle("stays", lab), deleted(bundle("goes", lab))}, elapsed: 2 * time.Second,
			want: result{Waiting: true, Requeue: 3 * time.Second},
		},
		"a user that was not deleted in time": {
			objects: []client.Object{bundle("stays", lab), deleted(bundle("goes", lab))}, elapsed: 5 * time.Second,
			want: result{Users: Users{"ManifestBundle/goes"}},
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				cluster := Cluster{v1alpha1.ShootKind, deleted(named(&v1alpha1.Shoot{}, "lab", ""))}
				time.Sleep(tc.elapsed)
				var requeuer fakeRequeuer
				users, err := newResolver(t, tc.objects...).DeletingUsers(t.Context(), cluster, &requeuer)
				if condition.IsFailure(err) {
					t.Fatal(err)
				}
				if diff := cmp.Diff(tc.want, result{users, err != nil, requeuer.after}); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}

func TestWaitErrorNamesAFewUsers(t *testing.T) {
	if err := Users(nil).WaitError(); err != nil {
		t.Errorf("no users gave %v", err)
	}
	err := Users{"a", "b", "c", "d", "e", "f", "g"}.WaitError()
	if want := "waiting for a, b, c, d, e and 2 more to clean up"; err == nil || err.Error() != want || condition.IsFailure(err) {
		t.Errorf("got %v, want to wait with %q", err, want)
	}
}
