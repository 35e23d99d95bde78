package rke1cluster

import (
	"encoding/base64"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
	"github.com/providerclusters/provider-clusters/internal/rancher/rke1plan"
)

const goldenOwner = "v1:default/RKE1Cluster/team/prod"

// golden returns a file that the first release wrote. The files are frozen: a test that fails shows a change of format.
func golden(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "golden", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func expectGolden(t *testing.T, name, got string) {
	t.Helper()
	if diff := cmp.Diff(golden(t, name), got); diff != "" {
		t.Errorf("%s (-stored +today):\n%s", name, diff)
	}
}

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
	desired, err := rke1plan.New(input(cr, map[string]any{"enableCriDockerd": false, "networking": "calico"}, goldenOwner))
	if err != nil {
		t.Fatal(err)
	}
	return desired
}

func goldenState(t *testing.T) state {
	t.Helper()
	desired := goldenDesired(t, goldenResource(t))
	answer := desired.Create()
	answer["rancherKubernetesEngineConfig"] = map[string]any{"enableCriDockerd": true}
	return state{
		Version: 1, ID: "c-abcde", CreateSentAt: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), User: "u-fghij", Seen: true,
		Echo: desired.Echo(answer),
	}
}

func TestGoldenState(t *testing.T) {
	want := goldenState(t)
	expectGolden(t, "state.v1.json", want.encode())

	cr := &v1alpha1.RKE1Cluster{}
	cr.SetAnnotations(map[string]string{"clusters.m.crossplane.io/rancher": golden(t, "state.v1.json")})
	got, err := readState(cr)
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("decoded with error %v (-want +got):\n%s", err, diff)
	}
}

// The digest in the record covers the resource's fields in the form that the controller hands to the planner.
func TestGoldenClusterRecordOfAResource(t *testing.T) {
	bare := &v1alpha1.RKE1Cluster{}
	for name, cr := range map[string]*v1alpha1.RKE1Cluster{"resource-record.v1.json": goldenResource(t), "resource-record-bare.v1.json": bare} {
		annotations, _ := goldenDesired(t, cr).Create()["annotations"].(map[string]any)
		expectGolden(t, name, fmt.Sprint(annotations["clusters.m.crossplane.io/applied"]))
	}
}

func TestGoldenPoolRecord(t *testing.T) {
	spec := goldenResource(t).Spec.ForProvider.NodePools[0]
	live := desiredPool(pool{spec: &spec}, "cattle-global-nt:nt-abcde", rancher.Object{ID: "c-abcde", Name: "prod"}, goldenOwner)
	expectGolden(t, "pool-record.v1.json", live.Annotations["clusters.m.crossplane.io/applied"])

	live.Annotations["clusters.m.crossplane.io/applied"] = golden(t, "pool-record.v1.json")
	got, err := readPoolRecord(live, goldenOwner)
	want := poolRecord{
		Version: 1, Owner: goldenOwner, Name: "work", Template: "medium", TemplateID: "cattle-global-nt:nt-abcde",
		Fields: []string{"hostnamePrefix", "etcd", "controlPlane", "worker", "deleteNotReadyAfterSecs", "nodeTaints", "drainBeforeDelete"},
		Labels: []string{"team", "tier"}, Annotations: []string{"note"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("decoded with error %v (-want +got):\n%s", err, diff)
	}
}

func TestGoldenHostnamePrefixes(t *testing.T) {
	var lines strings.Builder
	for _, cluster := range []string{"prod", strings.Repeat("c", 52), strings.Repeat("c", 53), strings.Repeat("c", 49) + "-and-more"} {
		fmt.Fprintln(&lines, cluster, "work", defaultPrefix(cluster, "work"))
	}
	expectGolden(t, "hostname-prefixes.v1.txt", lines.String())
}

func TestGoldenTokenDescription(t *testing.T) {
	expectGolden(t, "token-description.v1.txt", tokenDescription(goldenOwner))
}

var goldenProxy = rancher.Proxy{Server: "https://rancher.example.org/k8s/clusters/c-abcde", CA: "Rancher's CA"}

// A changed digest would replace the token of every cluster.
func TestGoldenCredentialTerms(t *testing.T) {
	var lines strings.Builder
	for _, enabled := range []bool{false, true} {
		cluster := &rancher.Cluster{AuthEndpoint: rancher.AuthEndpoint{Enabled: enabled}}
		fmt.Fprintln(&lines, credentialTerms(defaultTTL, goldenProxy, cluster))
	}
	expectGolden(t, "credential-terms.v1.txt", lines.String())
}

// The kubeconfig is rebuilt in every reconcile, so a change would rewrite every connection secret.
func TestGoldenKubeconfigs(t *testing.T) {
	nodes := []rancher.Node{
		{Roles: rancher.Roles{ControlPlane: true}, Hostname: "prod-control-1", IPAddress: "10.0.0.1", ExternalIPAddress: "192.0.2.1"},
		{Roles: rancher.Roles{ControlPlane: true}, Hostname: "metal", IPAddress: "2001:db8::1"},
		{Roles: rancher.Roles{Worker: true}, Hostname: "prod-work-1", IPAddress: "10.0.0.2"},
	}
	for name, endpoint := range map[string]rancher.AuthEndpoint{
		"kubeconfig.v1.yaml":       {},
		"kubeconfig-nodes.v1.yaml": {Enabled: true},
		"kubeconfig-fqdn.v1.yaml":  {Enabled: true, FQDN: "api.example.org", CACerts: "the endpoint's CA"},
	} {
		cluster := &rancher.Cluster{
			Object: rancher.Object{Name: "prod"}, AuthEndpoint: endpoint, CACert: base64.StdEncoding.EncodeToString([]byte("the cluster's CA")),
		}
		data, err := buildKubeconfig(cluster, nodes, goldenProxy, "token-abcde:example")
		if err != nil {
			t.Fatal(err)
		}
		expectGolden(t, name, string(data))
	}
}

// A changed spelling of the URL would stop every resource as BoundElsewhere.
func TestGoldenBinding(t *testing.T) {
	client, err := rancher.New(rancher.Config{URL: "https://Rancher.Example.org:443/prefix/v3/", Token: "token-abcde:example"})
	if err != nil {
		t.Fatal(err)
	}
	e := &external{cr: goldenResource(t), client: client}
	meta.SetExternalName(e.cr, "c-abcde")
	expectGolden(t, "binding.v1.json", e.binding().String())
	if got, err := ownership.ParseBinding(golden(t, "binding.v1.json")); got != e.binding() || err != nil {
		t.Errorf("decoded %+v, %v, want %+v", got, err, e.binding())
	}
}
