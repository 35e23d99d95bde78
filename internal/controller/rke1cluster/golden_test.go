package rke1cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/rancher/access"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

const goldenOwner = "v1:default/RKE1Cluster/team/prod"

// goldenResource sets every field that the applied records cover.
func goldenResource(t *testing.T) *v1alpha1.RKE1Cluster {
	t.Helper()
	var cr v1alpha1.RKE1Cluster
	if err := yaml.UnmarshalStrict([]byte(`
metadata: {namespace: team, name: prod}
spec:
  forProvider:
    name: production
    description: text
    labels: {team: a}
    annotations: {note: x, clusters.m.crossplane.io/applied: exported}
    kubernetesVersion: "1.31"
    dockerRootDir: /data
    enableNetworkPolicy: false
    localClusterAuthEndpoint: {enabled: true, fqdn: api.example.org, caCerts: pem}
    rkeConfigSecretRef: {name: rke}
    nodePools:
    - name: work
      hostnamePrefix: w-
      nodeTemplateName: medium
      quantity: 2
      etcd: false
      controlPlane: false
      worker: true
      drainBeforeDelete: true
      deleteNotReadyAfterSecs: 60
      labels: {tier: "1", team: a}
      annotations: {note: x}
      nodeTaints: [{key: k, value: v, effect: NoSchedule}]
`), &cr); err != nil {
		t.Fatal(err)
	}
	return &cr
}

func goldenDesired(t *testing.T, cr *v1alpha1.RKE1Cluster) *rke1plan.Desired {
	t.Helper()
	desired, err := rke1plan.New(clusterInput(cr, map[string]any{"enableCriDockerd": false, "networking": "calico"}, goldenOwner))
	if err != nil {
		t.Fatal(err)
	}
	return desired
}

func goldenState(t *testing.T) state {
	t.Helper()
	desired := goldenDesired(t, goldenResource(t))
	response := desired.CreateBody()
	response["rancherKubernetesEngineConfig"] = map[string]any{"enableCriDockerd": true}
	return state{
		ID: "c-abcde", History: access.History{CreateSentAt: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), User: "u-fghij", Seen: true},
		Rewrites: desired.ServerRewrites(response),
	}
}

func TestGoldenState(t *testing.T) {
	want := goldenState(t)
	goldentest.Check(t, "state.v1.json", stateFormat.Encode(want))

	cr := &v1alpha1.RKE1Cluster{}
	cr.SetAnnotations(map[string]string{"clusters.m.crossplane.io/rancher": goldentest.Read(t, "state.v1.json")})
	got, err := readState(cr)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("decoded with error %v (-want +got):\n%s", err, diff)
	}
}

func TestGoldenStateWithPasswords(t *testing.T) {
	applied := map[string]any{"rancherKubernetesEngineConfig": map[string]any{"addons": "a", "nodes": []any{"left out"}}}
	want := state{ID: "c-abcde", PasswordsAwait: rke1plan.AppliedFingerprint(map[string]any{"appliedSpec": applied})}
	goldentest.Check(t, "state-passwords.v1.json", stateFormat.Encode(want))
	if got, err := stateFormat.Decode(goldentest.Read(t, "state-passwords.v1.json")); !cmp.Equal(want, got) || err != nil {
		t.Errorf("decoded %+v, %v", got, err)
	}
}

// The digest in the record covers the resource's fields in the form that the controller hands to the planner.
func TestGoldenClusterRecordOfAResource(t *testing.T) {
	bare := &v1alpha1.RKE1Cluster{}
	for name, cr := range map[string]*v1alpha1.RKE1Cluster{"resource-record.v1.json": goldenResource(t), "resource-record-bare.v1.json": bare} {
		annotations, _ := goldenDesired(t, cr).CreateBody()["annotations"].(map[string]any)
		goldentest.Check(t, name, fmt.Sprint(annotations["clusters.m.crossplane.io/applied"]))
	}
}

// A changed digest would replace the token of every cluster.
func TestGoldenCredentialTerms(t *testing.T) {
	e := &external{cr: goldenResource(t)}
	proxy := rancher.Proxy{Server: "https://rancher.example.org/k8s/clusters/c-abcde", CA: "Rancher's CA"}
	var lines strings.Builder
	for _, enabled := range []bool{false, true} {
		cluster := &rancher.Cluster{AuthEndpoint: rancher.AuthEndpoint{Enabled: enabled}}
		fmt.Fprintln(&lines, e.tokens().RequestDigest(access.Target{Cluster: cluster, Proxy: proxy}))
	}
	goldentest.Check(t, "credential-terms.v1.txt", lines.String())
}

// A changed spelling of the URL would stop every resource as BoundElsewhere.
func TestGoldenBinding(t *testing.T) {
	client, err := rancher.New(rancher.Config{URL: "https://Rancher.Example.org:443/prefix/v3/", Token: "token-abcde:example"})
	if err != nil {
		t.Fatal(err)
	}
	e := &external{cr: goldenResource(t), client: client}
	meta.SetExternalName(e.cr, "c-abcde")
	goldentest.Check(t, "binding.v1.json", e.binding().String())
	if got, err := ownership.ParseBinding(goldentest.Read(t, "binding.v1.json")); got != e.binding() || err != nil {
		t.Errorf("decoded %+v, %v, want %+v", got, err, e.binding())
	}
}
