package isolation

import (
	"fmt"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// occupyWorkers makes bundles hang on all three workers that the cluster of the Secret "proxy" gets at a reconcile rate of 4.
func (n *tenant) occupyWorkers(proxy *framework.Proxy) *faultproxy.Rule {
	n.t.Helper()
	hang := proxy.Inject(busyWrites, faultproxy.Hang())
	// Only a single, recent change gets the spare worker.
	for i := 0; hang.Hits() < 3 && i < 30; i++ {
		n.putBundle(fmt.Sprint("busy-", i), "proxy", smallConfigMap(fmt.Sprint("busy-", i)))
		time.Sleep(1500 * time.Millisecond)
	}
	framework.WaitHits(n.t, 3*framework.Timeout, hang, 3)
	return hang
}

// occupyLargeTurns makes bundles hang that together leave the namespace's other large resources less than 500 KiB.
func (n *tenant) occupyLargeTurns(proxy *framework.Proxy) *faultproxy.Rule {
	n.t.Helper()
	const count = 7
	hang := proxy.Inject(busyWrites, faultproxy.Hang())
	for i := range count {
		n.createPadded(fmt.Sprintf(`{kind: ManifestBundle, metadata: {name: busy-%d, labels: {%s: %s}},
  spec: {forProvider: {cluster: {secretRef: {name: proxy}}, namespace: %[3]s, templates: [%s]}}}`, i, framework.ShardLabel, n.Namespace, inputObject(fmt.Sprint("busy-", i))),
			1100<<10, "spec", "forProvider", "values", "padding")
	}
	framework.WaitHits(n.t, 3*framework.Timeout, hang, count)
	return hang
}

// occupyReceiver makes the running reconcile of the bundle "new" hang, on a repair.
func (n *tenant) occupyReceiver(proxy *framework.Proxy) *faultproxy.Rule {
	n.t.Helper()
	hang := proxy.Inject(faultproxy.Match{Writes: true, Path: "/configmaps/new"}, faultproxy.Hang())
	n.target.Delete("ConfigMap", "new")
	framework.WaitHits(n.t, 3*framework.Timeout, hang, 1)
	return hang
}

func TestAnObjectMovesToABundleThatWaitsForItsTurn(t *testing.T) {
	t.Parallel()
	// Each holds up the next reconcile of the bundle "new", whose template starts with prelude, until the rule is removed.
	waits := map[string]struct {
		prelude string
		begin   func(*tenant, *framework.Proxy) *faultproxy.Rule
		flags   []string
		// reported means that the bundle says in its conditions that it waits.
		reported bool
	}{
		"Memory":           {prelude: renderConfigMaps(renderLarge, "new", 1), begin: (*tenant).occupyMemory, reported: true},
		"Worker":           {begin: (*tenant).occupyWorkers, flags: []string{"--max-reconcile-rate=4"}},
		"LargeResource":    {prelude: inputComment[:600<<10], begin: (*tenant).occupyLargeTurns},
		"RunningReconcile": {begin: (*tenant).occupyReceiver},
	}
	removals := map[string]func(*tenant){
		"Prune":    func(n *tenant) { n.putBundle("old", "same", smallConfigMap("stays")) },
		"Deletion": func(n *tenant) { n.Delete(bundleKind, "old") },
	}
	for waitName, wait := range waits {
		for removalName, remove := range removals {
			t.Run(waitName+"/"+removalName, func(t *testing.T) {
				n := newFixture(t, wait.flags...).tenant
				proxy, template := n.answerProxy("proxy"), wait.prelude+smallConfigMap("new")
				// The two bundles name the cluster in different ways.
				n.PutSecret("same", "kubeconfig", proxy.Kubeconfig)
				n.putBundle("old", "same", smallConfigMap("stays")+smallConfigMap("moves"))
				n.putBundle("new", "proxy", template)
				n.waitForBundles(framework.Object.Ready)
				uid := n.target.Get("ConfigMap", "moves").GetUID()

				start := time.Now()
				hang := wait.begin(n, proxy)
				n.putBundle("new", "proxy", template+smallConfigMap("moves"))
				if wait.reported {
					n.WaitNotReady(bundleKind, "new", "Applying", queuedMessage)
				}
				remove(n)
				// A prune first waits 5 s for its own inputs to stand still.
				time.Sleep(6 * time.Second)
				// The provider gives up a request after 35 s, so on a busy machine the wait may be over.
				if wait.reported || time.Since(start) < 30*time.Second {
					n.WaitNotReady(bundleKind, "old", "", "an object may be moving")
				}
				hang.Remove()
				n.WaitReady(bundleKind, "new")
				n.wantSameObject("moves", uid)
			})
		}
	}
}

func TestAnObjectMovesFromABundleThatIsDeletedWithItsTemplatesWhileTheProviderIsDown(t *testing.T) {
	f := newFixture(t)
	n := f.tenant
	n.PutConfigMap("templates", "a.yaml", smallConfigMap("moves"))
	n.putInputBundle("old", "templates: [{configMapRef: {name: templates}}]")
	n.WaitReady(bundleKind, "old")
	uid := n.target.Get("ConfigMap", "moves").GetUID()

	f.Provider.Kill()
	// This takes about a fifth of the CPU time that a render may use.
	const slowLoop = `{{ range until 400 }}{{ range until 1000 }}{{ $_ := sha256sum "x" }}{{ end }}{{ end }}`
	n.putBundle("new", "target", slowLoop+smallConfigMap("moves"))
	n.Delete("ConfigMap", "templates")
	n.Delete(bundleKind, "old")
	f.Provider.Start()
	n.WaitGone(bundleKind, "old")
	n.WaitReady(bundleKind, "new")
	n.wantSameObject("moves", uid)
}

func TestAnObjectMovesToABundleThatIsStillConnectingToAnotherAddress(t *testing.T) {
	n := newFixture(t).tenant
	n.putBundle("old", "target", smallConfigMap("moves"))
	n.WaitReady(bundleKind, "old")
	uid := n.target.Get("ConfigMap", "moves").GetUID()

	n.answerProxy("proxy").Inject(faultproxy.Match{}, faultproxy.Delay(time.Second))
	n.putBundle("new", "proxy", smallConfigMap("moves"))
	n.Delete(bundleKind, "old")
	n.WaitGone(bundleKind, "old")
	n.WaitReady(bundleKind, "new")
	n.wantSameObject("moves", uid)
}

func (n *tenant) wantSameObject(name string, uid types.UID) {
	n.t.Helper()
	if got := n.target.Get("ConfigMap", name).GetUID(); got != uid {
		n.t.Errorf("The object was deleted and created again: %s, then %s", uid, got)
	}
}
