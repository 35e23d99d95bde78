package vcluster

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

func TestOptionsAndAddresses(t *testing.T) {
	w := newWorld(t)
	w.dev("expose: true, isolate: true, kubernetesVersion: v1.34.1, disableIngressSync: false, distro: k8s")
	w.WaitNotReady(kind, "dev", "WaitingForAddress")
	w.host.PatchStatus("Service", "dev", "status: {loadBalancer: {ingress: [{hostname: lb.invalid}]}}")
	w.ready()
	w.wantEndpoint("https://lb.invalid:443")
	w.wantConfig(map[string]string{"policies.podSecurityStandard": "baseline", "sync.toHost.ingresses.enabled": "true"})
	framework.Check(t, framework.Contains(w.host.Get("StatefulSet", "dev").Str("spec.template.spec.initContainers.0.image"), ":v1.34.1"))
	w.host.Get("ResourceQuota", "vc-dev")
	w.host.Get("LimitRange", "vc-dev")
	w.host.Get("NetworkPolicy", "vc-work-dev")

	w.dev("exposeLocal: true, isolate: true")
	w.ready()
	w.wantEndpoint("https://" + kubelet.NodeAddress + ":" + w.host.Get("Service", "dev").Str("spec.ports.0.nodePort"))
	w.wantConfig(map[string]string{"sync.toHost.ingresses.enabled": "false"})

	w.dev("server: 'https://dev.invalid:8443'")
	w.ready()
	w.wantEndpoint("https://dev.invalid:8443")
	w.host.WaitField("Service", "dev", "spec.type", "ClusterIP")
	w.host.WaitGone("ResourceQuota", "vc-dev")
	w.wantRevision(3)
}

func TestLayeredValuesOnANamedContext(t *testing.T) {
	w := newWorld(t)
	w.PutSecret("host", "kubeconfig", withDecoyContext(t, w.host.Kubeconfig()))
	w.PutConfigMap("base", "values.yaml", "\ufeff# Saved on Windows\r\ncontrolPlane:\r\n  service: {labels: {a: base, b: base, c: base}, spec: {type: LoadBalancer}}\r\n")
	w.Apply(manifest("dev", `host: {secretRef: {name: host}, context: target}, namespace: `+w.Namespace+`, expose: false,
  valuesFrom: [{configMapRef: {name: base}}, {secretRef: {name: private}}, {secretRef: {name: absent}, optional: true},
    {inline: "controlPlane: {service: {labels: {c: null}}}"}],
  values: {controlPlane: {service: {labels: {d: last}}}}`))
	w.WaitNotReady(kind, "dev", "WaitingForInput", "private")
	for _, secret := range []string{w.Canary(), w.Canary()} {
		w.PutSecret("private", "values.yaml", []byte("controlPlane: {service: {labels: {b: "+secret+", d: early}}}"))
		w.host.WaitField("Service", "dev", "metadata.labels.b", secret)
		w.ready()
	}
	const service = "controlPlane.service."
	w.wantConfig(map[string]string{service + "labels.a": "base", service + "labels.c": "", service + "labels.d": "last"})
	w.wantRevision(2)

	t.Log("Deletion needs no values")
	w.Delete("Secret", "private")
	w.remove()
	w.wantRevision(0)
}

func TestChartFromARepository(t *testing.T) {
	w := newWorld(t)
	repository := chartRepository(t, w.host, "vcluster", "0.35.0", programs.version, "0.99.0")
	wantChart := func(version string) {
		t.Helper()
		if got := w.ready().Str("status.atProvider.chartVersion"); got != version {
			t.Fatalf("Got chart %s, want %s", got, version)
		}
	}
	w.dev("chart: {repository: %q, version: 0.35.0}", repository)
	wantChart("0.35.0")

	t.Log("An unpinned chart stays where it is, whatever the CLI and repository have")
	w.dev("chart: {repository: %q}, disableIngressSync: false", repository)
	wantChart("0.35.0")
	w.wantRevision(2)

	w.dev("chart: {repository: %q, name: absent, version: %s}", repository, programs.version)
	w.WaitNotSynced(kind, "dev", "CLIFailed", `"absent"`, "not found")
}

func TestLocalChart(t *testing.T) {
	w := newWorld(t)
	link := "link-" + framework.Random(8)
	framework.Check(t, os.Symlink(otherChart(t), filepath.Join(programs.chartRoot, link)))
	w.dev("chart: {localDir: %s}", link)
	w.WaitNotSynced(kind, "dev", "InvalidRelease", "under --chart-root")
	w.wantRevision(0)

	w.dev("chart: {localDir: %s}", localChart(t, "fork", "1.2.3"))
	w.ready()
	w.WaitField(kind, "dev", "status.atProvider.chartVersion", "1.2.3")
	w.Reconcile(kind, "dev")
	w.wantRevision(1)
}

func TestWhatCannotWorkIsRefused(t *testing.T) {
	w := newWorld(t)
	for name, tc := range map[string]struct{ fields, reason, message string }{
		"k3s":    {"distro: k3s", "Unsupported", "removed in vcluster 0.33"},
		"k0s":    {"distro: k0s", "Unsupported", "use distro k8s"},
		"legacy": {"chart: {version: 0.19.10}", "Unsupported", "0.20.0 or later"},
		"a.b":    {"", "InvalidRelease", "cannot name a virtual cluster"},
		"list":   {`valuesFrom: [{inline: "[1]"}]`, "InvalidRelease", "valuesFrom[0]"},
	} {
		w.Apply(manifest(name, "host: {secretRef: {name: host}}, namespace: "+w.Namespace+", "+tc.fields))
		w.WaitNotSynced(kind, name, tc.reason, tc.message)
		w.Delete(kind, name)
		w.WaitGone(kind, name)
	}
	if writes := w.hostRequests().Writes(); len(writes) > 0 {
		t.Errorf("Got writes: %s", writes)
	}
}

func TestAdmission(t *testing.T) {
	w := newWorld(t)
	const fixed = "host: {secretRef: {name: absent}}, namespace: a, "
	w.Apply(manifest("dev", fixed))
	for fields, message := range map[string]string{
		"host: {secretRef: {name: b}}, namespace: a":               "host is immutable",
		"host: {secretRef: {name: absent}}":                        "namespace is immutable",
		fixed + "distro: k3s":                                      "distro is immutable",
		fixed + "expose: true, exposeLocal: true":                  "not both",
		fixed + "onDelete: {deleteNamespace: true, keepPVC: true}": "not both",
		fixed + "kubernetesVersion: v1.34":                         "patch level",
		fixed + "server: 'http://dev.invalid'":                     "must be an address",
		fixed + "chart: {name: --help}":                            "chart.name",
		fixed + "chart: {version: --devel}":                        "chart.version",
		fixed + "chart: {repository: 'file:///charts'}":            "chart.repository",
		fixed + "chart: {localDir: ../charts}":                     "chart.localDir",
		fixed + "chart: {localDir: /charts}":                       "chart.localDir",
		fixed + "chart: {localDir: --help}":                        "chart.localDir",
		fixed + "chart: {localDir: a, version: 1.0.0}":             "localDir alone",
	} {
		if err := w.TryApply(manifest("dev", fields)); err == nil || framework.Contains(err.Error(), message) != nil {
			t.Errorf("%s: got %v, want a refusal with %q", fields, err, message)
		}
	}
}

// The earlier CLI is always the stand-in, which takes its version from its name.
func TestNewerCLIChangesNothingUnasked(t *testing.T) {
	w := newWorld(t)
	standIn, err := standin.BuildCLI(t.Context())
	framework.Check(t, err)
	earlier := filepath.Join(t.TempDir(), "vcluster-0.32.3")
	framework.Check(t, os.Symlink(standIn, earlier))
	provider := w.OwnProvider("--vcluster-binary=" + earlier)
	w.dev("distro: k3s")
	w.ready()
	w.wantConfig(map[string]string{"controlPlane.distro.k3s.enabled": "true"})

	provider.Kill()
	w.OwnProvider()
	w.Reconcile(kind, "dev")
	if got := w.ready().Str("status.atProvider.chartVersion"); got != "0.32.3" {
		t.Errorf("Got chart %s", got)
	}
	w.dev("distro: k3s, isolate: true")
	w.WaitNotSynced(kind, "dev", "Unsupported", "k3s was removed", "--vcluster-binary")

	t.Log("An import does not switch the distro either")
	w.Applyf(`{kind: VCluster, metadata: {name: heir, annotations: {crossplane.io/external-name: dev, %sadopt: %s/dev}},
  spec: {forProvider: {host: {secretRef: {name: host}}, namespace: %[2]s, distro: k8s}}}`, annotation, w.Namespace)
	w.WaitNotSynced(kind, "heir", "Unsupported", "never switched to k8s")
	w.wantRevision(1)
	w.remove()
	w.wantRevision(0)
}

func TestDeployedEtcd(t *testing.T) {
	w := newWorld(t)
	w.dev("values: {controlPlane: {backingStore: {etcd: {deploy: {enabled: true}}}}}")
	w.ready()
	w.host.Get("Deployment", "dev")
	w.dev("")
	w.WaitNotSynced(kind, "dev", "Unsupported", "would start empty")
	w.wantRevision(1)
	w.remove()
	w.host.WaitGone("Deployment", "dev")
}
