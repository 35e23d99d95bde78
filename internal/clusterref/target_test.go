package clusterref

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// connectionSecret returns the Secret that a cluster resource publishes, with the server https://<name>.example.
func connectionSecret(cluster client.Object) *corev1.Secret {
	return &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: namespace, Name: cluster.GetName() + "-connection",
			OwnerReferences: []metav1.OwnerReference{{UID: cluster.GetUID(), Controller: new(true)}},
		},
		Data: map[string][]byte{KubeconfigKey: []byte(`{clusters: [{name: c, cluster: {server: "https://` + cluster.GetName() + `.example"}}], contexts: [{name: x, context: {cluster: c}}]}`)},
	}
}

func TestTarget(t *testing.T) {
	dev, prod := named(&v1alpha1.Shoot{}, "dev", "dev"), named(&v1alpha1.Shoot{}, "prod", "prod")
	asleep, unpublished := named(&v1alpha1.Shoot{}, "asleep", ""), named(&v1alpha1.Shoot{}, "unpublished", "")
	asleep.SetConditions(xpv2.Condition{Type: xpv2.TypeReady, Reason: v1alpha1.ReasonHibernated})
	foreign := connectionSecret(unpublished)
	foreign.OwnerReferences = nil
	r := newResolver(t, dev, prod, asleep, unpublished, connectionSecret(dev), connectionSecret(prod), connectionSecret(asleep), foreign)

	var bySelector, bySecret v1alpha1.ClusterReference
	bySelector.Selector, bySecret.SecretRef = new(byEnv("dev")), &v1alpha1.KeyReference{Name: "prod-connection"}
	byRef := func(name string) (ref v1alpha1.ClusterReference) {
		ref.Ref = &v1alpha1.ClusterResourceReference{Kind: v1alpha1.ShootKind, Name: name}
		return ref
	}
	type result struct {
		ID, Server string
		Reason     xpv2.ConditionReason
	}
	unbound := named(&v1alpha1.ManifestBundle{}, "app", "")
	for name, tc := range map[string]struct {
		owner *v1alpha1.ManifestBundle
		ref   v1alpha1.ClusterReference
		want  result
	}{
		"a ref":                                {unbound, byRef("prod"), result{"Shoot/prod", "https://prod.example", ""}},
		"a Secret":                             {unbound, bySecret, result{"Secret/prod-connection", "https://prod.example", ""}},
		"a selector":                           {unbound, bySelector, result{"Shoot/dev", "https://dev.example", ""}},
		"a selector that left its cluster":     {bundle("app", "Shoot/prod"), bySelector, result{Reason: v1alpha1.ReasonBoundElsewhere}},
		"a deletion ignores the selector":      {deleted(bundle("app", "Shoot/prod")), bySelector, result{"Shoot/prod", "https://prod.example", ""}},
		"a hibernated cluster":                 {unbound, byRef("asleep"), result{Reason: v1alpha1.ReasonClusterAsleep}},
		"a connection secret of another owner": {unbound, byRef("unpublished"), result{Reason: v1alpha1.ReasonWaitingForCluster}},
		"no reference":                         {unbound, v1alpha1.ClusterReference{}, result{Reason: v1alpha1.ReasonInvalidReference}},
	} {
		t.Run(name, func(t *testing.T) {
			target, err := r.Target(t.Context(), tc.owner, tc.ref)
			got := result{ID: target.ID.String(), Reason: reasonOf(err)}
			if err == nil {
				got.Server = target.Kubeconfig.Parts().Server
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("error %v (-want +got):\n%s", err, diff)
			}
		})
	}
}
