package isolation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	// renderLarge sets $text so that a bundle of one object needs a reservation of memory.
	renderLarge   = `{{ $text := repeat 700000 "x" }}`
	queuedMessage = "waiting for its turn"
)

var busyWrites = faultproxy.Match{Writes: true, Path: "/busy-"}

func smallConfigMap(name string) string {
	return "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

// occupyMemory makes a large bundle hang on the cluster of the Secret "proxy", so that the next large one is queued until the rule is removed.
func (n *tenant) occupyMemory(proxy *framework.Proxy) *faultproxy.Rule {
	n.t.Helper()
	hang := proxy.Inject(busyWrites, faultproxy.Hang())
	n.putBundle("busy", "proxy", renderConfigMaps(renderRepeated, "busy", 5))
	framework.WaitHits(n.t, hang, 1)
	return hang
}

// occupyWorkers makes bundles hang on all three workers that the cluster of the Secret "proxy" gets at a reconcile rate of 4.
func (n *tenant) occupyWorkers(proxy *framework.Proxy) *faultproxy.Rule {
	n.t.Helper()
	hang := proxy.Inject(busyWrites, faultproxy.Hang())
	// Only a single, recent change gets the spare worker.
	for i := 0; hang.Hits() < 3 && i < 30; i++ {
		n.putBundle(fmt.Sprint("busy-", i), "proxy", smallConfigMap(fmt.Sprint("busy-", i)))
		time.Sleep(1500 * time.Millisecond)
	}
	framework.WaitHits(n.t, hang, 3)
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
	framework.WaitHits(n.t, hang, count)
	return hang
}

// occupyReceiver makes the running reconcile of the bundle "new" hang, on a repair.
func (n *tenant) occupyReceiver(proxy *framework.Proxy) *faultproxy.Rule {
	n.t.Helper()
	hang := proxy.Inject(faultproxy.Match{Writes: true, Path: "/configmaps/new"}, faultproxy.Hang())
	n.target.Delete("ConfigMap", "new")
	framework.WaitHits(n.t, hang, 1)
	return hang
}

func TestAnObjectMovesToABundleThatWaitsForItsTurn(t *testing.T) {
	t.Parallel()
	// Each holds up the next reconcile of the bundle "new", whose template starts with prelude, until the rule is removed.
	waits := map[string]struct {
		prelude string
		begin   func(*tenant, *framework.Proxy) *faultproxy.Rule
		flags   []string
	}{
		"Memory":           {prelude: renderConfigMaps(renderLarge, "new", 1), begin: (*tenant).occupyMemory},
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
				remove(n)
				// A prune first waits 5 s for its own inputs to stand still.
				time.Sleep(6 * time.Second)
				// The provider gives up a request after 35 s, so on a busy machine the wait may be over.
				if time.Since(start) < 30*time.Second {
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

func TestABundleWhoseRenderNeverEndsIsNamedAndCanBePaused(t *testing.T) {
	n := newFixture(t).tenant
	n.putBundle("goes", "target", smallConfigMap("goes"))
	n.WaitReady(bundleKind, "goes")
	edit := func() {
		n.PutConfigMap("templates", "a.yaml", `{{ range until 1000000 }}{{ range until 1000000 }}{{ end }}{{ end }}`+smallConfigMap("x"+framework.Random(8)))
	}
	edit()
	n.putInputBundle("runaway", "templates: [{configMapRef: {name: templates}}]")
	n.Delete(bundleKind, "goes")
	framework.Eventually(t, func() error {
		edit()
		return framework.Contains(n.Get(bundleKind, "goes").Summary(), "while the bundle runaway has a change")
	})
	n.Annotate(bundleKind, "runaway", "crossplane.io/paused", "true")
	n.waitGoneDuring("goes", edit)
}

// waitGoneDuring repeats an edit until a bundle and its ConfigMap of the same name are gone.
func (n *tenant) waitGoneDuring(name string, edit func()) {
	n.t.Helper()
	framework.Eventually(n.t, func() error {
		edit()
		if bundle, err := n.Find(bundleKind, name); err == nil {
			return errors.New(bundle.Summary())
		}
		return nil
	})
	n.target.WaitGone("ConfigMap", name)
}

func (n *tenant) wantSameObject(name string, uid types.UID) {
	n.t.Helper()
	if got := n.target.Get("ConfigMap", name).GetUID(); got != uid {
		n.t.Errorf("The object was deleted and created again: %s, then %s", uid, got)
	}
}

func TestABundleThatKeepsChangingHoldsUpNoDeletionForLong(t *testing.T) {
	n := newFixture(t).tenant
	slow := n.answerProxy("target").Inject(busyWrites, faultproxy.Delay(8*time.Second))
	n.putBundle("goes", "target", smallConfigMap("goes"))
	n.WaitReady(bundleKind, "goes")
	edit := func() {
		n.PutConfigMap("templates", "a.yaml", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: busy-0}, data: {a: x%s}}", framework.Random(8)))
	}
	edit()
	n.putInputBundle("busy", "templates: [{configMapRef: {name: templates}}]")
	framework.WaitHits(t, slow, 1)

	// From here on, each slow reconcile has another change waiting for it.
	edit()
	n.Delete(bundleKind, "goes")
	n.waitGoneDuring("goes", edit)
}

func TestAQueuedBundleThatIsSetAsideHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	for name, patch := range map[string]string{
		"Undecodable":         `spec: {forProvider: {prune: {maxPercent: 50.00000001}}}`,
		"UnsupportedPolicies": `spec: {managementPolicies: [Create]}`,
	} {
		t.Run(name, func(t *testing.T) {
			n := newFixture(t).tenant
			proxy := n.answerProxy("proxy")
			n.putBundle("small", "proxy", smallConfigMap("stays")+smallConfigMap("goes"))
			n.WaitReady(bundleKind, "small")
			hang := n.occupyMemory(proxy)
			n.putBundle("queued", "proxy", renderConfigMaps(renderRepeated, "queued", 5))
			n.WaitNotReady(bundleKind, "queued", "Applying", queuedMessage)
			n.Patch(bundleKind, "queued", patch)
			n.WaitNotSynced(bundleKind, "queued", "")
			hang.Remove()

			n.putBundle("small", "proxy", smallConfigMap("stays"))
			n.putBundle("later", "proxy", renderConfigMaps(renderLarge, "later", 1))
			n.target.WaitGone("ConfigMap", "goes")
			n.WaitReady(bundleKind, "later")
		})
	}
}

func TestAHangingBundleWithLargeSecretsDelaysNoOtherTenant(t *testing.T) {
	f := newSerialFixture(t)
	other, webhook := f.newTenant(), f.tenant.target.DeadWebhook()
	values := inputList(14, func(i int) string {
		f.PutSecret(fmt.Sprint("s", i), "v", []byte(strings.Repeat(framework.Random(10), 100_000)))
		return fmt.Sprintf("{secretRef: {name: s%d, key: v}, targetPath: v%[1]d}", i)
	})
	f.tenant.putInputBundle("sick", `valuesFrom: [%s], templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: sick, labels: {webhook: %s}}}"}]`, values, f.Namespace)
	framework.Eventually(t, func() error {
		if webhook.Calls() == 0 {
			return errors.New("no write hangs yet")
		}
		return nil
	})
	other.padding = 700_000
	other.wantPromptEdit()
}
