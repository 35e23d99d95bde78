package crossplane_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func alertRules(t *testing.T, e *framework.Env) []byte {
	t.Helper()
	rules, err := yaml.Marshal(exampleObject(t, e, "monitoring/alerts.yaml").Field("spec"))
	framework.Check(t, err)
	return rules
}

func TestAlertsFire(t *testing.T) {
	t.Parallel()
	cases, err := os.ReadFile(filepath.Join("testdata", "alerts_test.yaml"))
	framework.Check(t, err)
	runPromtool(t, map[string][]byte{"rules.yaml": alertRules(t, framework.Bare(t)), "cases.yaml": cases})
}

// runPromtool has Prometheus's own engine evaluate the file cases.yaml.
func runPromtool(t *testing.T, files map[string][]byte) {
	t.Helper()
	promtool, err := exec.LookPath("promtool")
	if err != nil {
		t.Skip("Install Prometheus's promtool to evaluate PromQL")
	}
	cmd := exec.CommandContext(t.Context(), promtool, "test", "rules", "cases.yaml")
	cmd.Dir = t.TempDir()
	framework.Check(t, stack.WriteFiles(cmd.Dir, files))
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, out)
	}
}

func TestProviderServesWhatTheAlertsUse(t *testing.T) {
	t.Parallel()
	e := onCrossplane(t)
	applyFleet(t, e)

	namespace := fmt.Sprintf("namespace=%q", e.Namespace)
	served := map[string][]string{
		"provider_clusters_credential_expiry_timestamp_seconds":  {`kind="ExternalCluster"`, namespace, `name="target"`},
		"provider_clusters_credential_renewal_timestamp_seconds": {`kind="ClusterAccess"`, namespace, `name="viewer"`},
		"provider_clusters_drift_repairs_total":                  {`kind="ManifestBundle"`, namespace, `name="hello"`},
		"provider_clusters_resource_ready":                       {`kind="ExternalCluster"`, namespace, `name="target"`, `reason="Available"`},
		"provider_clusters_resource_failed":                      {`kind="ManifestBundle"`, namespace, `name="broken"`, `reason="RenderFailed"`},
		"provider_clusters_set_phase":                            {namespace, `name="gated"`, `phase="AwaitingApproval"`},
		"provider_clusters_set_clusters":                         {namespace, `name="gated"`, `state="selected"`},
		"provider_clusters_cluster_healthy":                      {`source="`, e.Namespace},
		"provider_clusters_remote_requests_total":                {`backend="cluster"`, `method="PATCH"`, `code="200"`},
		"crossplane_managed_resource_exists":                     {`gvk="`, "ManifestBundle"},
		"crossplane_managed_resource_synced":                     {`gvk="`, "ManifestBundle"},
	}
	for _, name := range regexp.MustCompile(`(provider_clusters|crossplane)_\w+`).FindAllString(string(alertRules(t, e)), -1) {
		eventuallySlow(t, func() error {
			sum, err := e.Provider.FindMetric(name, served[name]...)
			if err == nil && sum <= 0 {
				return errors.Errorf("want %s with %v to be above 0, got %v", name, served[name], sum)
			}
			return err
		})
	}
	for _, state := range regexp.MustCompile(`state="\w+"`).FindAllString(string(alertRules(t, e)), -1) {
		_, err := e.Provider.FindMetric("provider_clusters_set_clusters", namespace, state)
		framework.Check(t, err)
	}
}

func TestPodMonitorFindsThePod(t *testing.T) {
	t.Parallel()
	monitor, pod := exampleObject(t, framework.Bare(t), "monitoring/podmonitor.yaml"), installed(t).pod
	const label = "app.kubernetes.io/name"
	if want, got := monitor.Str("spec.selector.matchLabels", label), pod.Deployment.Spec.Template.Labels[label]; want == "" || want != got {
		t.Errorf("The monitor selects %q, and the pod has %q", want, got)
	}
	port := monitor.Str("spec.podMetricsEndpoints.0.port")
	if !slices.ContainsFunc(pod.Container().Ports, func(p corev1.ContainerPort) bool {
		return p.Name == port && slices.Contains(pod.Container().Args, fmt.Sprint("--metrics-bind-address=:", p.ContainerPort))
	}) {
		t.Errorf("The pod serves no metrics on a port %q: %v", port, pod.Container().Ports)
	}
}

// applyFleet gives each of the provider's metrics a series in the test's namespace, and returns the fleet's one cluster.
func applyFleet(t *testing.T, e *framework.Env) *framework.Cluster {
	t.Helper()
	target := applyBundle(t, e)
	causeDrift(target)
	e.Apply(`{kind: ManifestBundle, metadata: {name: broken}, spec: {forProvider: {
  cluster: {ref: {kind: ExternalCluster, name: target}}, templates: [{inline: "{{ .missing }}"}]}}}`)
	e.Apply(`{kind: ManifestBundleSet, metadata: {name: gated}, spec: {forProvider: {clusters: {}, bundle: {}, rollout: {stages: [{name: all, approval: true}]}}}}`)
	e.Apply(`{kind: ClusterAccess, metadata: {name: viewer}, spec: {writeConnectionSecretToRef: {name: viewer}, forProvider: {
  cluster: {ref: {kind: ExternalCluster, name: target}}, grants: [{clusterRole: view}]}}}`)
	e.WaitFor("ClusterAccess", "viewer", isHealth(t, "Healthy"))
	return target
}

// causeDrift edits the object of applyBundle, and waits for the repair.
func causeDrift(target *framework.Cluster) {
	target.Patch("ConfigMap", "hello", "{data: {to: nobody}}")
	target.WaitField("ConfigMap", "hello", "data.to", "WORLD")
}

// applyBundle has the provider publish a kubeconfig, render a template and apply
// it to a cluster, which it returns.
func applyBundle(t *testing.T, e *framework.Env) *framework.Cluster {
	t.Helper()
	target := inside(t, e)
	e.PutSecret("admin", "kubeconfig", target.Kubeconfig())
	e.Applyf(`
kind: ExternalCluster
metadata: {name: target}
spec:
  forProvider: {secretRef: {name: admin}}
  writeConnectionSecretToRef: {name: target}
---
kind: ManifestBundle
metadata: {name: hello}
spec:
  forProvider:
    cluster: {ref: {kind: ExternalCluster, name: target}}
    namespace: %s
    templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: hello}, data: {to: {{ upper .to }} }}"}]
    values: {to: world}
`, e.Namespace)
	e.WaitFor("ExternalCluster", "target", isHealth(t, "Healthy"))
	e.WaitReady("ManifestBundle", "hello")
	target.WaitField("ConfigMap", "hello", "data.to", "WORLD")
	checkColumns(t, e, "ExternalCluster", "ManifestBundle")
	return target
}
