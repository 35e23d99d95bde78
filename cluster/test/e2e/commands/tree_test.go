package commands

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestTreeOfABundle(t *testing.T) {
	f := newFixture(t)
	proxy := f.addClusters("prod=prod")["prod"]
	bundle := func(objects ...string) string {
		return strings.Replace(f.bundle("web", inline(objects...)), "secretRef: {name: target}", "ref: {kind: ExternalCluster, name: prod}", 1)
	}
	f.Apply(bundle(configMap("first", ""), deployment("web", "image: web:1"), annotated(configMap("last", ""), prefix+"wave: '1'")))
	f.target.WaitExists("Deployment", "web")
	f.WaitFor(bundleKind, "web", func(o framework.Object) error {
		return framework.Contains(o.Condition("Ready").Message, "wave 0 waits for")
	})
	in := " " + f.Namespace + "/"
	f.tree("manifestbundle/web").want(0, "ManifestBundle"+in+"web on ExternalCluster/prod: NotReady",
		"├── wave 0\n│ ├── ConfigMap"+in+"first Healthy\n│ └── Deployment"+in+"web Unhealthy ", "└── wave 1\n └── ConfigMap"+in+"last Missing\n")
	f.tree("ManifestBundles", "web", "-o", "json").want(0, `"ready": false`, `"group": "apps"`, `"health": "Unhealthy"`)

	f.Apply(bundle("{{ .broken }}"))
	f.WaitNotSynced(bundleKind, "web", "RenderFailed")
	f.tree("bundle/web").want(2, "RenderFailed", "first Healthy", "web Unhealthy", "error: cannot render")
	proxy.Close()
	f.tree("bundle/web").want(2, "on ExternalCluster/prod", "first Unknown")
}

func TestKubectlGetShowsTheCluster(t *testing.T) {
	f := newFixture(t)
	f.addClusters("prod=prod")
	references := map[string][2]string{
		"by-secret":   {"secretRef: {name: target}", "Secret/target"},
		"by-ref":      {"ref: {kind: ExternalCluster, name: prod}", "ExternalCluster/prod"},
		"by-selector": {"selector: {matchLabels: {ring: prod}}", "ExternalCluster/prod"},
		"missing":     {"ref: {kind: Shoot, name: later}", "Shoot/later"},
		"shared":      {"ref: {kind: ClusterAccess, name: shop, namespace: platform}", "ClusterAccess/platform/shop"},
	}
	for name, reference := range references {
		f.Apply(strings.Replace(f.bundle(name, inline(configMap(name, ""))), "secretRef: {name: target}", reference[0], 1))
	}
	for name, reference := range references {
		f.WaitField(bundleKind, name, "status.atProvider.cluster", reference[1])
	}
	lines := strings.Split(f.Kubectl("get", "manifestbundles"), "\n")
	column := strings.Index(lines[0], "CLUSTER")
	for _, line := range lines[1 : len(references)+1] {
		if name := strings.Fields(line)[0]; column < 0 || strings.Fields(line[column:])[0] != references[name][1] {
			t.Errorf("want %s under CLUSTER:\n%s\n%s", references[name][1], lines[0], line)
		}
	}
	f.WaitNotReady(bundleKind, "missing", "WaitingForCluster")
	writes := f.Requests().In(f.Namespace).Resource("manifestbundles/status").Writes().Where(func(r stack.Request) bool { return r.Name == "missing" && r.Code == 200 })
	if len(writes) > 1 {
		t.Errorf("The cluster's name must come with the first report: %s", writes)
	}
}
