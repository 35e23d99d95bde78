package sources

import (
	"fmt"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// wantRepair edits and then deletes a ConfigMap on the target cluster, and waits for the repair of each.
func (n *tenant) wantRepair(name, value string) {
	n.t.Helper()
	n.target.Patch("ConfigMap", name, "data: {value: drifted}")
	n.waitValue(name, value)
	n.target.Delete("ConfigMap", name)
	n.waitValue(name, value)
}

func (n *tenant) wantNoDelete() {
	n.t.Helper()
	want(n.t, "the provider's deletes", stack.Requests{}, n.writes().Verb("delete"))
}

func TestHangingSourceDelaysNoOtherBundle(t *testing.T) {
	n, slow := start(t)
	// These outnumber the provider's workers and the downloads that one namespace may run from one host.
	const count = 24
	release := slow.hang()
	for i := range count {
		path := fmt.Sprintf("/%d.yaml", i)
		slow.serve(path, configMap(fmt.Sprint("slow-", i), "1"))
		n.put(fmt.Sprint("slow-", i), slow.file(path))
	}
	for i := range count {
		n.WaitNotReady(kind, fmt.Sprint("slow-", i), "Fetching")
	}

	quick := newOrigin(t)
	quick.serve("/app.yaml", configMap("quick", "1"))
	n.putReady("quick", quick.file("/app.yaml"))
	n.putReady("inline", inline(configMap("inline", "1")))
	// Had they waited for a slot or a worker, a download would have timed out by now.
	for i := range count {
		want(t, fmt.Sprint("the state of slow-", i), "Fetching", n.Get(kind, fmt.Sprint("slow-", i)).Condition("Ready").Reason)
	}

	n.Delete(kind, "slow-0")
	n.WaitGone(kind, "slow-0")
	release()
	for i := 1; i < count; i++ {
		n.WaitReady(kind, fmt.Sprint("slow-", i))
	}
}

func TestDriftIsRepairedWhileTheSourceIsDown(t *testing.T) {
	n, o := start(t)
	o.serve("/app.yaml", configMap("app", "1"))
	n.putReady("app", o.file("/app.yaml")+", refresh: 1s")
	o.fail()
	n.WaitEvent(kind, "app", "Warning RefreshFailed", "503")
	n.wantRepair("app", "1")
	n.WaitReady(kind, "app")

	o.serve("/app.yaml", configMap("app", "2"))
	o.open()
	n.waitValue("app", "2")
}

func TestEditThatCannotBeFetchedLeavesTheHeldRenderInForce(t *testing.T) {
	for name, reason := range map[string]string{"down": "FetchFailed", "hanging": "Fetching"} {
		t.Run(name, func(t *testing.T) {
			n, o := start(t)
			first := configMap("app", "1") + configMap("dropped", "1")
			o.serve("/v1.yaml", first)
			o.serve("/v2.yaml", configMap("app", "2"))
			n.putReady("app", o.file("/v1.yaml"))
			mend := o.open
			if o.fail(); name == "hanging" {
				mend = o.hang()
			}
			n.put("app", o.file("/v2.yaml"))
			n.wantSource(n.WaitNotReady(kind, "app", reason, "/v2.yaml"), 0, "templates[0]", "", digestOf(first))
			n.wantRepair("app", "1")
			n.wantRepair("dropped", "1")
			n.wantNoDelete()

			mend()
			n.WaitReady(kind, "app")
			n.wantValue("app", "2")
			n.target.WaitGone("ConfigMap", "dropped")
		})
	}
}

func TestChartIsRepairedWhileItsNextVersionIsMissing(t *testing.T) {
	n, o := start(t)
	p := o.publish("1.0.0")
	n.putReady("app", o.chart("1.0.0"))
	n.put("app", o.chart("1.1.0"))
	n.WaitNotSynced(kind, "app", "FetchFailed", "no version matches")
	n.wantRepair("app", "1.0.0")
	n.wantNoDelete()

	p.release("1.1.0")
	n.waitValue("app", "1.1.0")
	n.WaitReady(kind, "app")
}

// readyState changes whenever the condition Ready does.
func readyState(bundle framework.Object) any {
	conditions, _ := bundle.Field("status.conditions").([]any)
	for _, c := range conditions {
		if c.(map[string]any)["type"] == "Ready" {
			return c
		}
	}
	return nil
}

func TestRestartWhileTheSourceIsDown(t *testing.T) {
	n, o := start(t)
	provider := n.OwnProvider()
	o.serve("/app.yaml", configMap("{{ .name }}", "1"))
	n.putReady("doomed", o.file("/app.yaml"), "values: {name: doomed}")
	before := n.putReady("app", o.file("/app.yaml"), "values: {name: app}")
	writes := len(n.writes())

	provider.Kill()
	release := o.hang()
	provider.Start()
	o.waitRequests("/app.yaml", 1)
	want(t, "Ready while the download runs", readyState(before), readyState(n.Get(kind, "app")))

	o.handle("/app.yaml", nil)
	release()
	failed := n.WaitNotSynced(kind, "app", "FetchFailed", "404")
	want(t, "Ready after the download has failed", readyState(before), readyState(failed))
	want(t, "the sources", before.Field("status.atProvider.sources"), failed.Field("status.atProvider.sources"))
	want(t, "the writes since the restart", nil, n.writes()[writes:])

	n.Delete(kind, "doomed")
	n.WaitGone(kind, "doomed")
	n.wantConfigMaps("app")

	o.serve("/app.yaml", configMap("{{ .name }}", "1"))
	want(t, "Ready after the recovery", readyState(before), readyState(n.WaitReady(kind, "app")))
	n.wantRepair("app", "1")
}

func TestBundleIsDeletedWhileItsSourceHangs(t *testing.T) {
	n, o := start(t)
	for _, name := range []string{"held", "edited"} {
		o.serve("/"+name, configMap(name, "1"))
		n.putReady(name, o.file("/"+name))
	}
	o.hang()
	n.put("edited", o.file("/next"))
	n.WaitNotReady(kind, "edited", "Fetching")
	for _, name := range []string{"held", "edited"} {
		n.Delete(kind, name)
	}
	n.WaitGone(kind, "held")
	// This one waits for the download, which may bring delete hooks, until that times out after 30 s.
	n.WaitGone(kind, "edited")
	n.wantConfigMaps()
}

func TestDownloadsOutlastABrokenWatchOfTheControlPlane(t *testing.T) {
	n, o := start(t)
	controlPlane := n.Proxy()
	provider := n.OwnProviderBehind(controlPlane)
	o.serve("/app.yaml", configMap("app", "{{ .v }}"))
	n.putReady("app", o.file("/app.yaml"), "values: {v: one}")
	o.fail()
	provider.WhileFrozen(func() {
		controlPlane.Cut()
		n.put("app", o.file("/app.yaml"), "values: {v: two}")
	})
	n.waitValue("app", "two")
	want(t, "the requests to the origin", nil, o.requests(""))
}
