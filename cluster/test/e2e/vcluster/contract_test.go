package vcluster

import (
	"context"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	vclusterhost "github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// A shell runs the bare CLI as a person would, in one namespace of the host.
type shell struct {
	t          *testing.T
	host       *framework.Cluster
	home       string
	kubeconfig []byte
}

func newShell(t *testing.T, host *framework.Cluster) *shell {
	t.Helper()
	s := &shell{t: t, host: host, home: t.TempDir(), kubeconfig: host.Kubeconfig()}
	for _, dir := range []string{".vcluster", "bin"} {
		framework.Check(t, os.Mkdir(filepath.Join(s.home, dir), 0o700))
	}
	framework.Check(t, os.Symlink(programs.helm, filepath.Join(s.home, "bin", "helm")))
	framework.Check(t, os.WriteFile(filepath.Join(s.home, "bin", "docker"), nil, 0o700)) // hides a real one
	s.file(".vcluster/config.json", `{"telemetryDisabled":true}`)
	return s
}

func (s *shell) file(name, content string) string {
	s.t.Helper()
	framework.Check(s.t, stack.WriteFiles(s.home, map[string][]byte{name: []byte(content)}))
	return name
}

func (s *shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(s.t.Context(), 2*framework.Timeout)
	s.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, programs.vcluster, append(args, "--namespace="+s.host.Namespace)...)
	cmd.Dir, cmd.SysProcAttr = s.home, &syscall.SysProcAttr{Setpgid: true}
	cmd.Env = append(proxyEnv(), "HOME="+s.home, "TMPDIR="+s.home, "PATH="+filepath.Join(s.home, "bin")+":/usr/bin:/bin",
		"KUBECONFIG="+filepath.Join(s.home, s.file("kubeconfig", string(s.kubeconfig))), "VCLUSTER_SKIP_VERSION_CHECK=true")
	return cmd
}

func (s *shell) succeeds(args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err != nil {
		s.t.Fatalf("vcluster %v: %v\n%s", args, err, out)
	}
	return string(out)
}

func (s *shell) fails(message string, args ...string) string {
	s.t.Helper()
	out, err := s.command(args...).CombinedOutput()
	if err == nil || !strings.Contains(string(out), message) {
		s.t.Fatalf("vcluster %v: want a failure with %q, got %v\n%s", args, message, err, out)
	}
	return string(out)
}

func create(flags ...string) []string {
	return append([]string{"create", "dev", "--connect=false", "--add=false"}, flags...)
}

func readRelease(t *testing.T, host *framework.Cluster) *vclusterhost.State {
	t.Helper()
	state, err := vclusterhost.Client{API: host.Client(), Namespace: host.Namespace, Name: "dev"}.Read(t.Context(), nil)
	framework.Check(t, err)
	return state
}

// TestContract pins the CLI's behaviour that the provider relies on or guards
// against. It holds the stand-in and the real CLI to the same.
func TestContract(t *testing.T) {
	t.Parallel()
	t.Log("Against", programs.description)
	for name, clause := range map[string]func(*testing.T, *shell){
		"a refusal looks like absence":            refusalLooksLikeAbsence,
		"it makes and deletes namespaces":         namespacesComeAndGo,
		"an upgrade resets what is omitted":       upgradeResets,
		"it overwrites another release":           overwritesAnotherRelease,
		"old flags and distros are gone":          oldOptionsAreGone,
		"its own version ignores the repository":  ownVersionIgnoresRepository,
		"a killed helm blocks the release":        killedHelmBlocks,
		"it sees only releases with a workload":   needsAWorkload,
		"an upgrade half wakes a paused cluster":  upgradeHalfWakes,
		"a flag in place of a chart does nothing": flagAsChart,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, _ := newHost(t, framework.Bare(t))
			clause(t, newShell(t, host))
		})
	}
}

func refusalLooksLikeAbsence(t *testing.T, s *shell) {
	s.succeeds(create()...)
	s.fails("already exists", create()...)
	s.fails("there is already a virtual cluster", "create", "second", "--connect=false", "--add=false")
	s.kubeconfig = s.host.NewAccount("[]", "[]").Kubeconfig
	framework.Check(t, framework.Contains(s.succeeds("list", "--output=json"), "null", "Error retrieving vclusters"))
	s.succeeds("delete", "dev", "--ignore-not-found")
	s.host.Get("StatefulSet", "dev")
}

func namespacesComeAndGo(t *testing.T, s *shell) {
	s.host = s.host.In(s.host.Namespace + "-new")
	s.succeeds(create("--create-namespace=false")...)
	s.succeeds("delete", "dev", "--keep-pvc", "--wait=false")
	if namespace, err := s.host.Find("Namespace", s.host.Namespace); err == nil && namespace.GetDeletionTimestamp() == nil {
		t.Error("The namespace stayed")
	}
}

func upgradeResets(t *testing.T, s *shell) {
	s.succeeds(create("--expose", "--values", s.file("a.yaml", "controlPlane: {service: {labels: {team: a}}}"))...)
	s.host.WaitField("Service", "dev", "spec.type", "LoadBalancer")
	s.host.WaitField("Service", "dev", "metadata.labels.team", "a")
	s.succeeds(create("--upgrade")...)
	s.host.WaitField("Service", "dev", "spec.type", "ClusterIP")
	s.host.WaitField("Service", "dev", "metadata.labels.team", "")

	s.host.Delete("Secret", "vc-config-dev")
	s.fails("not found", create("--upgrade")...)
	if state := readRelease(t, s.host); len(state.History) != 2 || state.Latest().ChartVersion != programs.version {
		t.Errorf("Got %d revisions, the last %+v", len(state.History), state.Latest())
	}
}

func overwritesAnotherRelease(_ *testing.T, s *shell) {
	s.host.Helm("install", "dev", otherChart(s.t))
	s.succeeds(create()...)
	s.host.WaitGone("ConfigMap", "precious")
}

func oldOptionsAreGone(t *testing.T, s *shell) {
	for _, flag := range []string{"--isolate=false", "--distro=k8s", "--kubernetes-version=v1.34", "--disable-ingress-sync"} {
		s.fails("unknown flag", create(flag)...)
	}
	out := s.fails("merge values", create("--values", s.file("a.yaml", "controlPlane: {distro: {k3s: {enabled: true}}}"))...)
	framework.Check(t, framework.Contains(out, "\x1b[", "fatal"))
	if readRelease(t, s.host).Exists() {
		t.Error("It installed something")
	}
}

func ownVersionIgnoresRepository(t *testing.T, s *shell) {
	empty := chartRepository(t, s.host, "other", "1.0.0")
	s.fails("not found in "+empty, create("--chart-repo="+empty, "--chart-version=v"+programs.version)...)
	s.succeeds(create("--chart-repo="+empty, "--chart-version="+programs.version)...)
}

func killedHelmBlocks(t *testing.T, s *shell) {
	proxy := s.host.Proxy()
	s.kubeconfig = proxy.Kubeconfig
	hang := proxy.Inject(faultproxy.Match{Method: http.MethodPost, Path: "/statefulsets"}, faultproxy.Hang())
	cmd := s.command(create()...)
	framework.Check(t, cmd.Start())
	awaitHit(t, hang)
	framework.Check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	_ = cmd.Wait()
	hang.Remove()
	s.fails("another operation", create("--upgrade")...)

	site := vclusterhost.Client{API: s.host.Client(), Namespace: s.host.Namespace, Name: "dev"}
	framework.Check(t, site.Unlock(t.Context(), readRelease(t, s.host).Latest()))
	s.succeeds(create("--upgrade")...)
	s.host.Get("StatefulSet", "dev")
}

func awaitHit(t *testing.T, rule *faultproxy.Rule) {
	t.Helper()
	for deadline := time.Now().Add(2 * framework.Timeout); rule.Hits() == 0; time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("The request never came")
		}
	}
}

func needsAWorkload(_ *testing.T, s *shell) {
	s.succeeds(create()...)
	s.host.Delete("StatefulSet", "dev")
	s.host.WaitGone("StatefulSet", "dev")
	s.fails("couldn't find vcluster dev", "delete", "dev")
	s.succeeds(create("--upgrade")...)
	s.host.WaitExists("PersistentVolumeClaim", "data-dev-0")
	s.succeeds("delete", "dev", "--auto-delete-namespace=false")
	s.host.WaitGone("PersistentVolumeClaim", "data-dev-0")
}

func upgradeHalfWakes(t *testing.T, s *shell) {
	s.succeeds(create()...)
	s.fails("couldn't find a paused", "resume", "dev")
	s.succeeds("pause", "dev")
	s.host.WaitField("StatefulSet", "dev", "spec.replicas", "0")
	s.succeeds(create("--upgrade")...)
	if state := readRelease(t, s.host); !state.Paused() || state.Workload.DesiredReplicas != 1 {
		t.Errorf("Got %+v, want it marked as paused with one replica", state.Workload)
	}
}

func flagAsChart(t *testing.T, s *shell) {
	s.succeeds(create("--local-chart-dir=--help")...)
	if readRelease(t, s.host).Exists() {
		t.Error("It installed something")
	}
}
