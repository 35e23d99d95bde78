package firstrun_test

import (
	"context"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// runAlone runs the provider without a control plane, so that it exits by itself.
func runAlone(t *testing.T, env []string, args ...string) (string, error) {
	t.Helper()
	path, err := framework.BuildProvider(t.Context())
	framework.Check(t, err)
	ctx, cancel := context.WithTimeout(t.Context(), framework.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = append([]string{"HOME=" + t.TempDir()}, env...)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

func TestEveryFlagHasAVariable(t *testing.T) {
	t.Parallel()
	help, err := runAlone(t, []string{"COLUMNS=400"}, "run", "--help")
	framework.Check(t, err)
	for _, flag := range []string{
		"poll", "sync", "max-reconcile-rate", "leader-election", "debug", "metrics-bind-address", "health-probe-bind-address",
		"watch-selector", "control-plane-id", "vcluster-binary", "helm-binary", "chart-root",
	} {
		variable := strings.ToUpper(strings.ReplaceAll(flag, "-", "_"))
		if !regexp.MustCompile(`--` + flag + `[= ].*\(\$` + variable + `\)`).MatchString(help) {
			t.Errorf("The help has no --%s with $%s:\n%s", flag, variable, help)
		}
	}
	if version, err := runAlone(t, nil, "--version"); err != nil || len(strings.Fields(version)) != 1 {
		t.Errorf("--version gave %q, %v", version, err)
	}
}

func TestBadFlagsAreNamed(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		env, args []string
		want      string
	}{
		"NoControlPlane":  {want: "set KUBECONFIG"},
		"UnknownFlag":     {args: []string{"--pol=1m"}, want: "--poll"},
		"NoDuration":      {args: []string{"--poll=soon"}, want: "--poll"},
		"ZeroRate":        {args: []string{"--max-reconcile-rate=0"}, want: "--max-reconcile-rate"},
		"BadSelector":     {args: []string{"--watch-selector=a in"}, want: "--watch-selector"},
		"ShortLease":      {args: []string{"--lease-duration=1s"}, want: "--lease-duration"},
		"BadID":           {args: []string{"--control-plane-id=a/b"}, want: "--control-plane-id"},
		"BadVariable":     {env: []string{"SYNC=-1h"}, want: "--sync"},
		"FlagWinsOverEnv": {env: []string{"SYNC=-1h"}, args: []string{"--sync=1h"}, want: "set KUBECONFIG"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if out, err := runAlone(t, tc.env, tc.args...); err == nil || !strings.Contains(out, tc.want) {
				t.Errorf("want a failure that says %q, got %v: %s", tc.want, err, out)
			}
		})
	}
}

func TestProbesAndMetrics(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	e.PutSecret("target", "kubeconfig", e.Target().Kubeconfig())
	e.Apply(mergeText("app", ""))
	e.WaitReady(merge, "app")

	for _, path := range []string{"/healthz", "/readyz"} {
		framework.Check(t, process.AnswersOK(http.DefaultClient, e.Provider.HealthURL+path)(t.Context()))
	}
	for name, label := range map[string]string{
		"controller_runtime_reconcile_total":                                merge,
		"crossplane_managed_resource_first_time_to_readiness_seconds_count": merge,
		"crossplane_managed_resource_ready":                                 merge,
		"provider_clusters_remote_requests_total":                           `code="200"`,
		"provider_clusters_cluster_healthy":                                 e.Namespace,
	} {
		framework.Eventually(t, func() error {
			sum, err := e.Provider.FindMetric(name, label)
			if err == nil && sum < 1 {
				return errors.Errorf("want %s with %s to be at least 1, got %v", name, label, sum)
			}
			return err
		})
	}
	wantNothingRefused(t, e)
}

// These steps share one control plane, because starting it is most of their cost.
func TestLateCRDsAndLeaderElection(t *testing.T) {
	t.Parallel()
	e := framework.Bare(t)
	e.On(e.NewCluster(stack.ClusterOptions{NoControllers: true}).Cluster)
	e.PutSecret("target", "kubeconfig", e.Target().Kubeconfig())
	replica := func(id string) *framework.Provider {
		p := e.NewProvider(stack.ProviderOptions{Env: []string{"LEADER_ELECTION=true", "POD_NAMESPACE=" + e.Namespace, "CONTROL_PLANE_ID=" + id}})
		p.Start()
		return p
	}
	// The owner mark tells which replica wrote a Secret.
	wantWrittenBy := func(name, id string) {
		t.Helper()
		e.Apply(mergeText(name, ""))
		e.WaitReady(merge, name)
		framework.Check(t, framework.Contains(e.Get("Secret", name).Str("metadata.annotations", stack.Group+"/owner"), ":"+id+"/"))
	}

	first := replica("first")
	framework.Check(t, framework.Contains(first.Log(), "Waiting for CRDs"))
	installCRDs(t, e, merge, "ProviderConfig", "ClusterProviderConfig", "ProviderConfigUsage")
	wantWrittenBy("early", "first")

	second := replica("second")
	e.Apply(`{kind: KubeconfigMerge, metadata: {name: late},
  spec: {forProvider: {sources: [{ref: {kind: ExternalCluster, name: late}}]}, writeConnectionSecretToRef: {name: late}}}`)
	e.WaitNotReady(merge, "late", "", "ExternalCluster/late does not exist")
	installCRDs(t, e, "ExternalCluster")
	e.Apply("{kind: ExternalCluster, metadata: {name: late}, spec: {forProvider: {secretRef: {name: target}}, writeConnectionSecretToRef: {name: external}}}")
	e.WaitReady(merge, "late")
	second.WantStandby(first)

	lease, early := e.List("Lease")[0], e.Get(merge, "early")
	if seconds := lease.Int("spec.leaseDurationSeconds"); seconds != 15 {
		t.Errorf("The lease lasts %d s, want 15", seconds)
	}
	first.Terminate()
	if holder := e.Get("Lease", lease.GetName()).Str("spec.holderIdentity"); holder == lease.Str("spec.holderIdentity") {
		t.Error("The leader ended without giving up its lease")
	}
	wantWrittenBy("after", "second")
	second.Terminate()
	if now := e.Get(merge, "early"); now.Str("status.conditions") != early.Str("status.conditions") {
		t.Errorf("A change of leader touched the conditions: %s", now.Summary())
	}
	wantNothingRefused(t, e)
}

// wantNothingRefused shows that Crossplane's RBAC is enough.
func wantNothingRefused(t *testing.T, e *framework.Env) {
	t.Helper()
	if refused := e.Requests().Where(func(r stack.Request) bool { return r.Code == http.StatusForbidden }); len(refused) > 0 {
		t.Errorf("The control plane refused:%s", refused)
	}
}

func installCRDs(t *testing.T, e *framework.Env, kinds ...string) {
	t.Helper()
	crds, err := e.Stack.CRDs()
	framework.Check(t, err)
	framework.Check(t, e.InstallCRDs(t.Context(), slices.DeleteFunc(slices.Clone(crds), func(crd *unstructured.Unstructured) bool {
		return !slices.Contains(kinds, stack.DefinedKind(crd))
	})...))
}

func TestSIGTERMDuringAWriteThatHangs(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	p := e.OwnProvider()
	proxy := e.Target().Proxy()
	hang := proxy.Inject(faultproxy.Match{Writes: true}, faultproxy.Hang())
	e.PutSecret("target", "kubeconfig", proxy.Kubeconfig)
	e.Apply(bundleText(e, "app", ""))
	framework.WaitHits(t, framework.Timeout, hang, 1)
	asked := time.Now()
	p.Terminate()
	if took := time.Since(asked); took > 15*time.Second {
		t.Errorf("Ending took %s, which is most of a pod's grace period", took)
	}
	got := e.Get(bundle, "app")
	if got.Condition("Synced").Status == "False" || got.Ready() || got.Condition("Ready").Reason == "ClusterUnreachable" {
		t.Errorf("The shutdown left %s", got.Summary())
	}

	hang.Remove()
	p.Spec.Args = append(p.Spec.Args, "--metrics-bind-address=0", "--health-probe-bind-address=0")
	framework.Check(t, p.Launch())
	e.WaitReady(bundle, "app")
	for _, url := range []string{p.HealthURL + "/healthz", p.MetricsURL + "/metrics"} {
		if process.AnswersOK(http.DefaultClient, url)(t.Context()) == nil {
			t.Errorf("%s answers although it is turned off", url)
		}
	}
}
