package sources

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// A cluster is one way for a bundle to name the target cluster. kind and name are of the object with its labels.
type cluster struct{ kind, name, reference string }

// addCluster names the target cluster once more.
func (n *tenant) addCluster(clusterKind, name string) cluster {
	n.t.Helper()
	n.PutSecret(name, "kubeconfig", n.Secret("target")["kubeconfig"])
	if clusterKind == "Secret" {
		return cluster{clusterKind, name, "secretRef: {name: " + name + "}"}
	}
	n.Applyf("{kind: ExternalCluster, metadata: {name: %[1]s}, spec: {forProvider: {secretRef: {name: %[1]s}}, writeConnectionSecretToRef: {name: %[1]s-out}}}", name)
	n.WaitReady(clusterKind, name)
	return cluster{clusterKind, name, "ref: {kind: ExternalCluster, name: " + name + "}"}
}

func (n *tenant) setRegion(c cluster, region string) {
	n.t.Helper()
	n.Patch(c.kind, c.name, "metadata: {labels: {region: "+region+"}}")
}

func templates(text string) string { return "templates: [{" + inline(text) + "}]" }

func forEachKindOfCluster(t *testing.T, test func(*testing.T, *tenant, *origin, cluster)) {
	t.Helper()
	t.Parallel()
	for _, clusterKind := range []string{"Secret", "ExternalCluster"} {
		t.Run(clusterKind, func(t *testing.T) {
			n, o := start(t)
			test(t, n, o, n.addCluster(clusterKind, "prod"))
		})
	}
}

func TestFactsReachTemplatesPatchesAndChartValues(t *testing.T) {
	forEachKindOfCluster(t, func(t *testing.T, n *tenant, o *origin, c cluster) {
		t.Helper()
		o.publish("1.0.0")
		n.setRegion(c, "north")
		n.Annotate(c.kind, c.name, "team", "search")
		const facts = "{{ cluster.name }} {{ cluster.kind }} {{ cluster.labels.region }} {{ cluster.annotations.team }} {{ cluster.endpoint }} {{ cluster.kubernetesVersion }}"
		n.putOn("template", c.reference, templates(configMap("template", facts)))
		n.putOn("patch", c.reference, templates(configMap("patch", "x"))+fmt.Sprintf(", patches: [{patch: %q}]", configMap("patch", facts)))
		n.putOn("chart", c.reference, fmt.Sprintf("templates: [{%s, helm: {values: %q}}]", o.chart("1.0.0"), "suffix: ' "+facts+"'"))
		n.putOn("plain", c.reference, templates(configMap("plain", "{{ .cluster }}"))+", values: {cluster: mine}")
		version := n.serverVersion()
		waitFacts := func(region, team string) {
			expected := fmt.Sprintf("prod %s %s %s %s %s", c.kind, region, team, n.target.Config().Host, version)
			n.waitValue("template", expected)
			n.waitValue("patch", expected)
			n.waitValue("chart", "1.0.0 "+expected)
			for _, name := range []string{"template", "patch", "chart", "plain"} {
				n.WaitReady(kind, name)
			}
		}
		waitFacts("north", "search")
		n.wantValue("plain", "mine")
		plain := n.Reconcile(kind, "plain").GetResourceVersion()

		n.setRegion(c, "south")
		waitFacts("south", "search")
		n.Annotate(c.kind, c.name, "team", "shop")
		waitFacts("south", "shop")
		want(t, "the version of the bundle without the function", plain, n.Get(kind, "plain").GetResourceVersion())
		n.wantAtRest(o, "template", "patch", "chart", "plain")
	})
}

func (n *tenant) serverVersion() string {
	n.t.Helper()
	var version struct{ GitVersion string }
	framework.Check(n.t, json.Unmarshal([]byte(n.target.Kubectl("get", "--raw=/version")), &version))
	return version.GitVersion
}

func TestMissingLabelFailsTheRenderUntilItIsAdded(t *testing.T) {
	forEachKindOfCluster(t, func(t *testing.T, n *tenant, _ *origin, c cluster) {
		t.Helper()
		n.putOn("app", c.reference, templates(configMap("app", "{{ .cluster }} {{ cluster.labels.region }}"))+", values: {cluster: mine}")
		n.WaitNotSynced(kind, "app", "RenderFailed", "region")
		n.wantConfigMaps()
		n.setRegion(c, "north")
		// The failure is remembered for 20 s, and its expiry must not be the cure.
		framework.Within(t, 15*time.Second, func() error {
			_, err := n.target.Find("ConfigMap", "app")
			return err
		})
		n.waitValue("app", "mine north")

		n.setRegion(c, "null")
		n.WaitNotSynced(kind, "app", "RenderFailed", "region")
		n.wantValue("app", "mine north")
		n.setRegion(c, "south")
		n.waitValue("app", "mine south")
		n.WaitReady(kind, "app")
	})
}

func TestCopyOfTheKubeconfigIsNoFact(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	secret := fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: prod, annotations: {team: search}}, stringData: {kubeconfig: %q}}", n.Secret("target")["kubeconfig"])
	n.Kubectl("apply", "-f", filepath.Join(tarball.Files{"secret.yaml": "---\n" + secret}.Write(t), "secret.yaml"))
	framework.Check(t, framework.Contains(n.Get("Secret", "prod").GetAnnotations()["kubectl.kubernetes.io/last-applied-configuration"], "client-key-data"))
	n.putOn("app", "secretRef: {name: prod}", templates(configMap("app", "{{ toJson cluster.annotations }}")))
	n.waitValue("app", `{"team":"search"}`)
}

func TestEqualTemplatesOnOtherClustersShareNeitherResultNorFailure(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	same := templates(configMap("{{ cluster.name }}", "{{ cluster.labels.region }}"))
	n.putOn("bare", n.addCluster("Secret", "bare").reference, same)
	n.WaitNotSynced(kind, "bare", "RenderFailed", "region")
	for _, region := range []string{"north", "south"} {
		c := n.addCluster("Secret", region)
		n.setRegion(c, region)
		n.putOn(region, c.reference, same)
		n.WaitReady(kind, region)
		n.wantValue(region, region)
		if events := n.Events(kind, region); strings.Contains(events, "RenderFailed") {
			t.Errorf("%s got the failure of another cluster:\n%s", region, events)
		}
	}
	n.Reconcile(kind, "bare")
	n.WaitNotSynced(kind, "bare", "RenderFailed", "region")
	n.wantConfigMaps("north", "south")
}
