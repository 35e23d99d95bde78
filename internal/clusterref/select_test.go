package clusterref

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func byEnv(env string) v1alpha1.ClusterSelector {
	return v1alpha1.ClusterSelector{MatchLabels: map[string]string{"env": env}}
}

func TestSelect(t *testing.T) {
	composite := []metav1.OwnerReference{{UID: "composite", Controller: new(true)}}
	owner, sibling, elsewhere := named(&v1alpha1.VCluster{}, "owner", "dev"), named(&v1alpha1.Shoot{}, "z", "dev"), named(&v1alpha1.Shoot{}, "elsewhere", "dev")
	owner.OwnerReferences, sibling.OwnerReferences, elsewhere.Namespace = composite, composite, "other"
	r := newResolver(t, owner, sibling, elsewhere, named(&v1alpha1.Shoot{}, "b", "dev"), named(&v1alpha1.VCluster{}, "a", "dev"),
		named(&v1alpha1.RKE1Cluster{}, "prod", "prod"), named(&v1alpha1.ExternalCluster{}, "bare", ""), named(&v1alpha1.ManifestBundle{}, "app", "dev"))

	for name, tc := range map[string]struct {
		selector v1alpha1.ClusterSelector
		want     []string
		// wantOne is the reason of SelectOne's error.
		wantOne xpv2.ConditionReason
	}{
		"an empty selector": {
			want: []string{"ExternalCluster/bare", "RKE1Cluster/prod", "Shoot/b", "Shoot/z", "VCluster/a"}, wantOne: v1alpha1.ReasonInvalidReference,
		},
		"several matches":                        {byEnv("dev"), []string{"Shoot/b", "Shoot/z", "VCluster/a"}, v1alpha1.ReasonInvalidReference},
		"one match":                              {byEnv("prod"), []string{"RKE1Cluster/prod"}, ""},
		"an empty value needs the label":         {byEnv(""), nil, v1alpha1.ReasonWaitingForCluster},
		"the same controller":                    {v1alpha1.ClusterSelector{MatchControllerRef: true}, []string{"Shoot/z"}, ""},
		"the same controller, with other labels": {v1alpha1.ClusterSelector{MatchControllerRef: true, MatchLabels: byEnv("prod").MatchLabels}, nil, v1alpha1.ReasonWaitingForCluster},
	} {
		t.Run(name, func(t *testing.T) {
			matches, err := r.Select(t.Context(), owner, tc.selector, AccessView)
			if err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, cluster := range matches {
				got = append(got, cluster.String())
			}
			_, err = r.SelectOne(t.Context(), owner, tc.selector)
			if diff := cmp.Diff([]any{tc.want, tc.wantOne}, []any{got, reasonOf(err)}); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
		})
	}
}

func TestAClusterIsGoneOnlyIfTheAPIServerSaysSo(t *testing.T) {
	r := newResolverWithCache(t, nil, []client.Object{named(&v1alpha1.Shoot{}, "uncached", ""), named(&v1alpha1.ManifestBundle{}, "app", "")})
	for id, want := range map[ID]xpv2.ConditionReason{
		{Kind: "Shoot", Name: "uncached"}:     "",
		{Kind: "Shoot", Name: "gone"}:         v1alpha1.ReasonWaitingForCluster,
		{Kind: "ManifestBundle", Name: "app"}: v1alpha1.ReasonInvalidReference,
	} {
		_, err := r.Cluster(t.Context(), id)
		if reasonOf(err) != want || errors.Is(err, ErrClusterGone) != (id.Name == "gone") {
			t.Errorf("%s: got %v, want the reason %q", id, err, want)
		}
	}
}
