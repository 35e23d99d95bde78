package firstrun_test

import (
	"net/http"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestPauseHoldsChangesAndDeletion(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	e.PutSecret("target", "kubeconfig", e.Target().Kubeconfig())
	e.Apply(mergeText("app", ""))
	e.WaitReady(merge, "app")

	e.Annotate(merge, "app", "crossplane.io/paused", "true")
	e.WaitNotSynced(merge, "app", "ReconcilePaused")
	e.Patch(merge, "app", "spec: {writeConnectionSecretToRef: {name: renamed}}")
	if got := e.WaitNotSynced(merge, "app", "ReconcilePaused"); got.Condition("Ready").Current || e.Exists("Secret", "renamed") {
		t.Errorf("A change took effect, or is said to have, during a pause: %s", got.Summary())
	}

	e.Annotate(merge, "app", "crossplane.io/paused", "")
	e.WaitReady(merge, "app")
	e.Get("Secret", "renamed")
	e.WaitGone("Secret", "app")

	e.Patch(merge, "app", "spec: {managementPolicies: []}")
	e.Delete(merge, "app")
	e.WaitNotSynced(merge, "app", "ReconcilePaused")
	e.Patch(merge, "app", `spec: {managementPolicies: ["*"]}`)
	e.WaitGone(merge, "app")
}

func TestAControlPlaneFaultAbandonsNothing(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	target, proxy := e.Target(), e.Proxy()
	p := e.OwnProvider()
	e.PutSecret("target", "kubeconfig", target.Kubeconfig())
	e.Apply(bundleText(e, "app", ""))
	e.Patch(bundle, "app", "spec: {forProvider: {onDelete: {abandonAfter: 0s}}}")
	e.WaitReady(bundle, "app")
	p.Kill()

	outage := proxy.Inject(faultproxy.Match{Path: "/secrets/target"}, faultproxy.Answer(http.StatusServiceUnavailable))
	e.NewProvider(stack.ProviderOptions{
		Kubeconfig: proxy.Kubeconfig, Flags: []string{"--watch-selector=" + framework.ShardLabel + "=" + e.Namespace},
	}).Start()
	e.Delete(bundle, "app")
	e.WaitNotSynced(bundle, "app", "ReconcileError", "cannot read Secret target")

	outage.Remove()
	e.WaitGone(bundle, "app")
	if target.Exists("ConfigMap", "app") {
		t.Error("The bundle's object was left behind")
	}
}
