package externalcluster

import (
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func TestGoldenClusterRecord(t *testing.T) {
	identity := remote.Identity{UID: "kube-system-uid", Address: "https://lab.example:6443"}
	for name, want := range map[string]record{
		"cluster.v1.json":          {Identity: identity},
		"cluster-renewed.v1.json":  {Identity: identity, RenewedFrom: sourceDigest(v1alpha1.ExternalClusterParameters{SecretRef: v1alpha1.KeyReference{Name: "bootstrap"}, Context: "lab"})},
		"cluster-rancher.v1.json":  {Identity: identity, RancherConfig: &xpv2.ProviderConfigReference{Kind: "ProviderConfig", Name: "rancher"}},
		"cluster-deleting.v1.json": {Identity: identity, NodesGoneAt: time.Date(2026, 3, 4, 5, 6, 7, 8, time.UTC), DeletedBy: "resource-uid"},
	} {
		t.Run(name, func(t *testing.T) {
			resource := &v1alpha1.ExternalCluster{}
			resource.UID = "resource-uid"
			resource.Annotations = map[string]string{"clusters.m.crossplane.io/cluster": goldentest.Check(t, name, want.String())}

			got, err := loadRecord(resource)
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("decoding the golden file (-want +got):\n%s", diff)
			}
		})
	}
}
