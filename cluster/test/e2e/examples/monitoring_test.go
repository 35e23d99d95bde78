package examples_test

import (
	"path/filepath"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// The crossplane suite checks the PodMonitor against the pod that Crossplane creates.
func TestMonitoringFitsTheStandalonePod(t *testing.T) {
	examples := filepath.Join(framework.Bare(t).Stack.Root, "examples")
	find := func(file, kind string) framework.Object {
		objects, err := readObjects(filepath.Join(examples, file))
		framework.Check(t, err)
		i := slices.IndexFunc(objects, func(o *unstructured.Unstructured) bool { return o.GetKind() == kind })
		if i < 0 {
			t.Fatalf("%s has no %s", file, kind)
		}
		return framework.Object{Unstructured: objects[i]}
	}
	monitor, deployment := find("monitoring/podmonitor.yaml", "PodMonitor"), find("install/standalone.yaml", "Deployment")
	for _, o := range []framework.Object{monitor, find("monitoring/alerts.yaml", "PrometheusRule")} {
		if o.GetNamespace() != "" {
			t.Errorf("The %s names a namespace, so it fits only one way to install", o.GetKind())
		}
	}
	const label = "app.kubernetes.io/name"
	if want, got := monitor.Str("spec.selector.matchLabels", label), deployment.Str("spec.template.metadata.labels", label); want == "" || want != got {
		t.Errorf("The monitor selects %q, and the pod has %q", want, got)
	}
	if want, got := monitor.Str("spec.podMetricsEndpoints.0.port"), deployment.Str("spec.template.spec.containers.0.ports.0.name"); want == "" || want != got {
		t.Errorf("The monitor scrapes the port %q, and the pod's first port is %q", want, got)
	}
}
