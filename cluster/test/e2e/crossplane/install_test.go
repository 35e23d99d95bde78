package crossplane_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/crossplane"
	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// This test follows docs/first-cluster.md. Those steps widen the
// provider's rights, so it must end before the parallel tests start.
func TestFirstCluster(t *testing.T) {
	e := onCrossplane(t)
	e.Kubectl("apply", "--dry-run=server", "-f", example(e, "install/function.yaml"))
	e.Kubectl("apply", "-f", example(e, "install/vcluster-host.yaml"))
	defer e.Delete("ClusterRoleBinding", "provider-clusters-vcluster-host")

	e.Kubectl("apply", "-f", example(e, "compositions/clusterclaim.yaml"))
	e.Kubectl("wait", "--for=condition=Ready", "--timeout="+slowTimeout.String(), "clusterclaim/dev")
	kubeconfig := e.Secret("dev-kubeconfig")["kubeconfig"]
	server := forwardPort(t, e, e.Kubectl("get", "clusterclaim/dev",
		"-o=jsonpath=-n {.status.cluster.hostNamespace} port-forward service/{.status.cluster.name}"))
	eventuallySlow(t, func() error {
		_, err := e.TryKubectl(kubeconfig, "--server="+server, "-n", e.Namespace, "get", "resourcequota/team")
		return err
	})

	host := e.In(e.Get("ClusterClaim", "dev").Str("status.cluster.hostNamespace"))
	name := e.Get("ClusterClaim", "dev").Str("status.cluster.name")
	host.Get("NetworkPolicy", "vc-work-"+name)
	// The claim's 20 pods, the control plane's and that of its DNS.
	host.WaitField("ResourceQuota", "vc-"+name, "spec.hard.count/pods", "22")
}

// forwardPort starts kubectl with the arguments and a pair of ports, and returns the local URL.
func forwardPort(t *testing.T, e *framework.Env, args string) string {
	t.Helper()
	kubectl, err := tools.Path(t.Context(), "kubectl")
	framework.Check(t, err)
	address, err := process.ReserveAddress()
	framework.Check(t, err)
	dir := t.TempDir()
	forward, err := e.Stack.Start(process.Spec{
		Path: kubectl,
		Args: append(strings.Fields(args), fmt.Sprint(address.Port(), ":443")),
		Env:  []string{"HOME=" + dir, "KUBECONFIG=" + e.KubeconfigPath()},
		Log:  filepath.Join(dir, "port-forward.log"),
	})
	framework.Check(t, err)
	t.Cleanup(forward.Kill)
	return fmt.Sprint("https://localhost:", address.Port())
}

// The binary runs in an empty folder with no environment, so it finds no checkout.
func TestGoInstallNeedsNothingElse(t *testing.T) {
	t.Parallel()
	e, bin := framework.Bare(t), t.TempDir()
	install := exec.CommandContext(t.Context(), "go", "install", "-ldflags=-s -w", "./cmd/provider")
	install.Dir, install.Env = e.Stack.Root, append(os.Environ(), "GOBIN="+bin)
	if out, err := install.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	crds := exec.CommandContext(t.Context(), filepath.Join(bin, "provider"), "crds")
	crds.Dir, crds.Env = bin, []string{}
	out, err := crds.Output()
	framework.Check(t, err)
	framework.Check(t, stack.WriteFiles(bin, map[string][]byte{"crds.yaml": out}))

	applied := inside(t, e).Kubectl("apply", "--server-side", "--dry-run=server", "-f", filepath.Join(bin, "crds.yaml"))
	want, err := e.Stack.CRDs()
	framework.Check(t, err)
	for _, crd := range want {
		framework.Check(t, framework.Contains(applied, crd.GetName()))
	}
}

// The other tests prove nothing about RBAC unless the provider's rights are this narrow.
func TestProviderHasOnlyCrossplanesRights(t *testing.T) {
	t.Parallel()
	e := onCrossplane(t)
	want := map[string]string{
		"update shoots.clusters.m.crossplane.io":                    "yes",
		"delete shoots.clusters.m.crossplane.io":                    "no",
		"create manifestbundles.clusters.m.crossplane.io":           "yes",
		"delete manifestbundles.clusters.m.crossplane.io":           "no",
		"deletecollection manifestbundles.clusters.m.crossplane.io": "no",
		"update leases":       "yes",
		"get namespaces":      "no",
		"create statefulsets": "no",
	}
	got := map[string]string{}
	for request := range want {
		answer, _ := e.TryKubectl(installed(t).pod.Kubeconfig(), append([]string{"auth", "can-i", "-A"}, strings.Fields(request)...)...)
		got[request] = strings.TrimSpace(answer)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestPodIsRestrictedAndProbed(t *testing.T) {
	t.Parallel()
	e := onCrossplane(t)
	pod := installed(t).pod
	e.Kubectl("label", "namespace", e.Namespace, "pod-security.kubernetes.io/enforce=restricted")
	spec := pod.Deployment.Spec.Template.Spec
	e.Applyf("{kind: ServiceAccount, metadata: {name: %s}}", spec.ServiceAccountName)
	admitted := &corev1.Pod{Spec: spec}
	admitted.Namespace, admitted.Name = e.Namespace, "provider"
	framework.Check(t, e.Client().Create(t.Context(), admitted, client.DryRunAll))

	container := pod.Container()
	if spec.ServiceAccountName != "provider-clusters" || container.LivenessProbe == nil || container.ReadinessProbe == nil ||
		container.Resources.Limits.Memory().IsZero() || !*container.SecurityContext.ReadOnlyRootFilesystem {
		t.Errorf("The runtime config is not in effect: %v", spec)
	}
}

// If this passes, every other test of the package has also used the confined provider.
func TestProviderRunsAsUser2000OnAReadOnlyRoot(t *testing.T) {
	t.Parallel()
	if err := crossplane.CanConfine(t.Context()); err != nil {
		t.Skip(err)
	}
	i := installed(t)
	checkConfined(t, i.provider.PID())
	for program, want := range map[string]string{"provider --version": exampleVersion, "helm version": "Version:"} {
		out, err := i.pod.Confine(t.Context(), strings.Fields(program)...).CombinedOutput()
		if err != nil || !strings.Contains(string(out), want) {
			t.Errorf("%s: want %q, got %v: %.500s", program, want, err, out)
		}
	}
}

func checkConfined(t *testing.T, pid int) {
	t.Helper()
	for file, want := range map[string]string{
		"status":                                 "Uid:\t2000\t2000",
		"mountinfo":                              " / ro,",
		"root/etc/ssl/certs/ca-certificates.crt": "BEGIN CERTIFICATE",
	} {
		text, err := os.ReadFile(filepath.Join("/proc", strconv.Itoa(pid), file))
		framework.Check(t, err)
		framework.Check(t, framework.Contains(string(text), want))
	}
}
