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
	f := newFixture(t)
	f.applyDev("expose: true, isolate: true, kubernetesVersion: v1.34.1, disableIngressSync: false, distro: k8s")
	f.WaitNotReady(kind, "dev", "WaitingForAddress")
	f.host.PatchStatus("Service", "dev", "status: {loadBalancer: {ingress: [{hostname: lb.invalid}]}}")
	f.waitDevReady()
	f.wantEndpoint("https://lb.invalid:443")
	f.wantConfig(map[string]string{"policies.podSecurityStandard": "baseline", "sync.toHost.ingresses.enabled": "true"})
	framework.Check(t, framework.Contains(f.host.Get("StatefulSet", "dev").Str("spec.template.spec.initContainers.0.image"), ":v1.34.1"))
	f.host.Get("ResourceQuota", "vc-dev")
	f.host.Get("LimitRange", "vc-dev")
	f.host.Get("NetworkPolicy", "vc-work-dev")

	f.applyDev("exposeLocal: true, isolate: true")
	f.waitDevReady()
	f.wantEndpoint("https://" + kubelet.NodeAddress + ":" + f.host.Get("Service", "dev").Str("spec.ports.0.nodePort"))
	f.wantConfig(map[string]string{"sync.toHost.ingresses.enabled": "false"})

	f.applyDev("server: 'https://dev.invalid:8443'")
	f.waitDevReady()
	f.wantEndpoint("https://dev.invalid:8443")
	f.host.WaitField("Service", "dev", "spec.type", "ClusterIP")
	f.host.WaitGone("ResourceQuota", "vc-dev")
	f.wantRevision(3)
}

func TestLayeredValuesOnANamedContext(t *testing.T) {
	f := newFixture(t)
	f.PutSecret("host", "kubeconfig", withInvalidCurrentContext(t, f.host.Kubeconfig()))
	f.PutConfigMap("base", "values.yaml", "\ufeff# Saved on Windows\r\ncontrolPlane:\r\n  service: {labels: {a: base, b: base, c: base}, spec: {type: LoadBalancer}}\r\n")
	f.Apply(manifest("dev", `host: {secretRef: {name: host}, context: target}, namespace: `+f.Namespace+`, expose: false,
  valuesFrom: [{configMapRef: {name: base}}, {secretRef: {name: private}}, {secretRef: {name: absent}, optional: true},
    {inline: "controlPlane: {service: {labels: {c: null}}}"}],
  values: {controlPlane: {service: {labels: {d: last}}}}`))
	f.WaitNotReady(kind, "dev", "WaitingForInput", "private")
	for _, secret := range []string{f.Canary(), f.Canary()} {
		f.PutSecret("private", "values.yaml", []byte("controlPlane: {service: {labels: {b: "+secret+", d: early}}}"))
		f.host.WaitField("Service", "dev", "metadata.labels.b", secret)
		f.waitDevReady()
	}
	const service = "controlPlane.service."
	f.wantConfig(map[string]string{service + "labels.a": "base", service + "labels.c": "", service + "labels.d": "last"})
	f.wantRevision(2)

	t.Log("Deletion needs no values")
	f.Delete("Secret", "private")
	f.deleteDev()
	f.wantRevision(0)
}

func TestChartFromARepository(t *testing.T) {
	f := newFixture(t)
	repository := chartRepository(t, f.host, "vcluster", "0.35.0", programs.version, "0.99.0")
	wantChart := func(version string) {
		t.Helper()
		if got := f.waitDevReady().Str("status.atProvider.chartVersion"); got != version {
			t.Fatalf("Got chart %s, want %s", got, version)
		}
	}
	f.applyDev("chart: {repository: %q, version: 0.35.0}", repository)
	wantChart("0.35.0")

	t.Log("An unpinned chart keeps its version, even if the CLI and the repository have newer ones")
	f.applyDev("chart: {repository: %q}, disableIngressSync: false", repository)
	wantChart("0.35.0")
	f.wantRevision(2)

	f.applyDev("chart: {repository: %q, version: 0.98.0}", repository)
	f.WaitNotSynced(kind, "dev", "CLIFailed", `"0.98.0"`, "not found")
	f.applyDev("chart: {repository: %q, name: other}", repository)
	f.WaitNotSynced(kind, "dev", "Unsupported", "may not find its data")
}

func TestLocalChart(t *testing.T) {
	f := newFixture(t)
	link := "link-" + framework.Random(8)
	framework.Check(t, os.Symlink(otherChart(t), filepath.Join(programs.chartRoot, link)))
	f.applyDev("chart: {localDir: %s}", link)
	f.WaitNotSynced(kind, "dev", "InvalidRelease", "under --chart-root")
	f.wantRevision(0)

	f.applyDev("chart: {localDir: %s}", localChart(t, "fork", "1.2.3"))
	f.waitDevReady()
	f.WaitField(kind, "dev", "status.atProvider.chartVersion", "1.2.3")
	f.Reconcile(kind, "dev")
	f.wantRevision(1)
}

func TestUnsupportedSpecsAreRefused(t *testing.T) {
	f := newFixture(t)
	for name, tc := range map[string]struct{ fields, reason, message string }{
		"k3s":    {"distro: k3s", "Unsupported", "removed in vcluster 0.33"},
		"k0s":    {"distro: k0s", "Unsupported", "use distro k8s"},
		"legacy": {"chart: {version: 0.19.10}", "Unsupported", "0.20.0 or later"},
		"a.b":    {"", "InvalidRelease", "cannot name a virtual cluster"},
		"list":   {`valuesFrom: [{inline: "[1]"}]`, "InvalidRelease", "valuesFrom[0]"},
	} {
		f.Apply(manifest(name, "host: {secretRef: {name: host}}, namespace: "+f.Namespace+", "+tc.fields))
		f.WaitNotSynced(kind, name, tc.reason, tc.message)
		f.Delete(kind, name)
		f.WaitGone(kind, name)
	}
	if writes := f.hostRequests().Writes(); len(writes) > 0 {
		t.Errorf("Got writes: %s", writes)
	}
}

func TestAdmission(t *testing.T) {
	f := newFixture(t)
	const immutable = "host: {secretRef: {name: absent}}, namespace: a, "
	f.Apply(manifest("dev", immutable))
	for fields, message := range map[string]string{
		"host: {secretRef: {name: b}}, namespace: a":                   "host is immutable",
		"host: {secretRef: {name: absent}}":                            "namespace is immutable",
		immutable + "distro: k3s":                                      "distro is immutable",
		immutable + "expose: true, exposeLocal: true":                  "not both",
		immutable + "onDelete: {deleteNamespace: true, keepPVC: true}": "not both",
		immutable + "kubernetesVersion: v1.34":                         "write v1.34.0",
		immutable + "maxPods: 5":                                       "set isolate to true",
		immutable + "server: 'http://dev.invalid'":                     "must be an address",
		immutable + "chart: {name: --help}":                            "chart.name",
		immutable + "chart: {version: --devel}":                        "chart.version",
		immutable + "chart: {repository: 'file:///charts'}":            "chart.repository",
		immutable + "chart: {localDir: ../charts}":                     "chart.localDir",
		immutable + "chart: {localDir: /charts}":                       "chart.localDir",
		immutable + "chart: {localDir: --help}":                        "chart.localDir",
		immutable + "chart: {localDir: a, version: 1.0.0}":             "localDir alone",
	} {
		if err := f.TryApply(manifest("dev", fields)); err == nil || framework.Contains(err.Error(), message) != nil {
			t.Errorf("%s: got %v, want a refusal with %q", fields, err, message)
		}
	}
}

// The older CLI is always the stand-in, which takes its version from its file name.
func TestNewerCLILeavesTheReleaseUnchanged(t *testing.T) {
	f := newFixture(t)
	standIn, err := standin.BuildCLI(t.Context())
	framework.Check(t, err)
	olderCLI := filepath.Join(t.TempDir(), "vcluster-0.32.3")
	framework.Check(t, os.Symlink(standIn, olderCLI))
	provider := f.OwnProvider("--vcluster-binary=" + olderCLI)
	f.applyDev("distro: k3s")
	f.waitDevReady()
	f.wantConfig(map[string]string{"controlPlane.distro.k3s.enabled": "true"})

	provider.Kill()
	f.OwnProvider()
	f.Reconcile(kind, "dev")
	if got := f.waitDevReady().Str("status.atProvider.chartVersion"); got != "0.32.3" {
		t.Errorf("Got chart %s", got)
	}
	f.applyDev("distro: k3s, isolate: true")
	f.WaitNotSynced(kind, "dev", "Unsupported", "k3s was removed", "--vcluster-binary")

	t.Log("An import does not switch the distro either")
	f.Applyf(`{kind: VCluster, metadata: {name: successor, annotations: {crossplane.io/external-name: dev, %sadopt: %s/dev}},
  spec: {forProvider: {host: {secretRef: {name: host}}, namespace: %[2]s, distro: k8s}}}`, annotationPrefix, f.Namespace)
	f.WaitNotSynced(kind, "successor", "Unsupported", "never switched to k8s")
	// It would install a release of its own once the name is free.
	f.Delete(kind, "successor")
	f.WaitGone(kind, "successor")
	f.wantRevision(1)
	f.deleteDev()
	f.wantRevision(0)
}
