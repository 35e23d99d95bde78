package vcluster

import (
	"net/http"
	"syscall"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	vclusterhost "github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

// TestContract pins the CLI's behaviour that the provider relies on or guards
// against. The stand-in and the real CLI must both pass it.
func TestContract(t *testing.T) {
	t.Parallel()
	t.Log("Against", programs.description)
	for name, check := range map[string]func(*testing.T, *shell){
		"a 403 looks like not found":              forbiddenLooksLikeNotFound,
		"it creates and deletes namespaces":       createsAndDeletesNamespaces,
		"an upgrade resets what is omitted":       upgradeResets,
		"it overwrites another release":           overwritesAnotherRelease,
		"old flags and distros are gone":          oldOptionsAreGone,
		"its own version ignores the repository":  ownVersionIgnoresRepository,
		"a killed helm blocks the release":        killedHelmBlocks,
		"it sees only releases with a workload":   needsAWorkload,
		"an upgrade scales up a paused cluster":   upgradeScalesUpPausedCluster,
		"a flag in place of a chart does nothing": flagAsChart,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, _ := newHost(t, framework.Bare(t))
			check(t, newShell(t, host))
		})
	}
}

func forbiddenLooksLikeNotFound(t *testing.T, s *shell) {
	s.succeeds(create()...)
	s.fails("already exists", create()...)
	s.fails("there is already a virtual cluster", "create", "second", "--connect=false", "--add=false")
	s.kubeconfig = s.host.NewAccount("[]", "[]").Kubeconfig
	framework.Check(t, framework.Contains(s.succeeds("list", "--output=json"), "null", "Error retrieving vclusters"))
	s.succeeds("delete", "dev", "--ignore-not-found")
	s.host.Get("StatefulSet", "dev")
}

func createsAndDeletesNamespaces(t *testing.T, s *shell) {
	s.host = s.host.In(s.host.Namespace + "-new")
	s.succeeds(create("--create-namespace=false")...)
	s.succeeds("delete", "dev", "--keep-pvc", "--wait=false")
	if namespace, err := s.host.Find("Namespace", s.host.Namespace); err == nil && namespace.GetDeletionTimestamp() == nil {
		t.Error("The namespace was not deleted")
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
	framework.WaitHits(t, 2*framework.Timeout, hang, 1)
	framework.Check(t, syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL))
	_ = cmd.Wait()
	hang.Remove()
	s.fails("another operation", create("--upgrade")...)

	hostClient := vclusterhost.Client{API: s.host.Client(), Namespace: s.host.Namespace, Name: "dev"}
	framework.Check(t, hostClient.Unlock(t.Context(), readRelease(t, s.host).Latest()))
	s.succeeds(create("--upgrade")...)
	s.host.Get("StatefulSet", "dev")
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

func upgradeScalesUpPausedCluster(t *testing.T, s *shell) {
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
