package rke1plan

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

const goldenOwner = "v1:default/RKE1Cluster/team/prod"

func TestGoldenClusterRecord(t *testing.T) {
	desired, err := New(Input{
		Owner: goldenOwner, Name: "prod", Version: "v1.31.7-rancher1-1",
		Labels: map[string]string{"tier": "1", "team": "a"}, Annotations: map[string]string{"note": "x"},
		Fields: map[string]any{descriptionKey: "text", "dockerRootDir": "/data"},
		Config: parse(t, `
addonsInclude: [a, b]
dns: {}
ingress: null
network: {mtu: 1400, options: {"a/b~c": x}, type: /v3/schemas/networkConfig}
privateRegistries: [{url: images.example.org, password: hunter2}]
restore: {restore: true, snapshotName: daily}
rotateCertificates: {services: etcd}
rotateEncryptionKey: true`),
	})
	if err != nil {
		t.Fatal(err)
	}
	live := desired.CreateBody()
	goldentest.Check(t, "cluster-record.v1.json", stringMap(live[annotationsKey])[AnnotationApplied])

	live[annotationsKey] = map[string]any{"note": "x", AnnotationApplied: goldentest.Read(t, "cluster-record.v1.json")}
	got, err := readClusterRecord(live, goldenOwner)
	const config = "/rancherKubernetesEngineConfig/"
	want := &clusterRecord{
		Owner: goldenOwner, Named: true, Digest: "f3f3b959c6ee15ee076dfc68c7e49348",
		Paths: []string{
			"/description", "/dockerRootDir", config + "addonsInclude", config + "dns",
			config + "network/mtu", config + "network/options/a~1b~0c", config + "privateRegistries",
		},
		Labels: []string{"team", "tier"}, Annotations: []string{"note"},
		Triggers: map[string]string{"restore": "bc72a10e", "rotateCertificates": "d214c5f3", "rotateEncryptionKey": "b5bea41b"},
	}
	if diff := cmp.Diff(want, got); diff != "" || err != nil {
		t.Errorf("decoded with error %v (-want +got):\n%s", err, diff)
	}
	if plan := mustPlan(t, desired, live, ServerRewrites{}); plan.Body != nil {
		t.Errorf("a cluster with the stored record gets a write: %q", plan.Changes)
	}
}

func TestGoldenEmptyClusterRecord(t *testing.T) {
	goldentest.Check(t, "cluster-record-empty.v1.json", stringMap(mustDesired(t, `{}`).CreateBody()[annotationsKey])[AnnotationApplied])
}

// A changed digest would make the provider replace the configuration of every cluster.
func TestGoldenDigests(t *testing.T) {
	var lines strings.Builder
	for _, tc := range []struct {
		name, config string
		secret       bool
	}{
		{"empty", `{}`, false},
		{"plain", `{addons: "<a> & é\n", addonJobTimeout: 9007199254740993, network: {mtu: 1.5}}`, false},
		{"from a Secret", `{addons: a}`, true},
		{"inline password", `{bastionHost: {sshKey: hunter2}}`, false},
	} {
		desired, err := New(Input{Owner: goldenOwner, Config: parse(t, tc.config), UsesSecret: tc.secret})
		if err != nil {
			t.Fatal(err)
		}
		fmt.Fprintf(&lines, "%s %s\n", desired.Digest(), tc.name)
	}
	goldentest.Check(t, "config-digests.v1.txt", lines.String())
}

func TestGoldenPoolRecord(t *testing.T) {
	spec := PoolSpec{
		Name: "work", HostnamePrefix: "w-", NodeTemplateName: "medium", Quantity: new(int32(2)),
		Etcd: new(false), ControlPlane: new(false), Worker: new(true), DrainBeforeDelete: new(true), DeleteNotReadyAfterSecs: new(int64(60)),
		Labels: map[string]string{"tier": "1", "team": "a"}, Annotations: map[string]string{"note": "x"},
		NodeTaints: []rancher.Taint{{Key: "k", Value: "v", Effect: "NoSchedule"}},
	}
	live := desiredPool(pool{spec: &spec}, "cattle-global-nt:nt-abcde", rancher.Object{ID: "c-abcde", Name: "prod"}, goldenOwner)
	goldentest.Check(t, "pool-record.v1.json", live.Annotations["clusters.m.crossplane.io/applied"])

	live.Annotations["clusters.m.crossplane.io/applied"] = goldentest.Read(t, "pool-record.v1.json")
	got, err := readPoolRecord(live, goldenOwner)
	want := poolRecord{
		Owner: goldenOwner, Name: "work", Template: "medium", TemplateID: "cattle-global-nt:nt-abcde",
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
	goldentest.Check(t, "hostname-prefixes.v1.txt", lines.String())
}
