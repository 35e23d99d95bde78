package isolation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	// renderLarge sets $text so that a bundle of one object needs a reservation of memory.
	renderLarge   = `{{ $text := repeat 700000 "x" }}`
	queuedMessage = "waiting for its turn"
)

func smallConfigMap(name string) string {
	return "\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}}\n"
}

func waitForHits(t *testing.T, rule *faultproxy.Rule, want int) {
	t.Helper()
	framework.Within(t, 3*framework.Timeout, func() error {
		if rule.Hits() < want {
			return errors.Errorf("the fault has hit %d requests, want %d", rule.Hits(), want)
		}
		return nil
	})
}

// occupy makes a large bundle hang on the cluster of the Secret "proxy", so that the next large one is queued until the rule is removed.
func (n *tenant) occupy(proxy *framework.Proxy) *faultproxy.Rule {
	n.t.Helper()
	hang := proxy.Inject(faultproxy.Match{Writes: true, Path: "/busy-"}, faultproxy.Hang())
	n.putBundle("busy", "proxy", renderConfigMaps(renderRepeated, "busy", 5))
	waitForHits(n.t, hang, 1)
	return hang
}

func TestAnObjectMovesToAQueuedBundle(t *testing.T) {
	t.Parallel()
	for name, remove := range map[string]func(*tenant){
		"Prune":    func(n *tenant) { n.putBundle("old", "same", smallConfigMap("stays")) },
		"Deletion": func(n *tenant) { n.Delete(bundleKind, "old") },
	} {
		t.Run(name, func(t *testing.T) {
			n := newFixture(t).tenant
			proxy, large := n.answerProxy("proxy"), renderConfigMaps(renderLarge, "new", 1)
			// The two bundles name the cluster in different ways.
			n.PutSecret("same", "kubeconfig", proxy.Kubeconfig)
			n.putBundle("old", "same", smallConfigMap("stays")+smallConfigMap("moves"))
			n.putBundle("new", "proxy", large)
			n.waitForBundles(framework.Object.Ready)
			uid := n.target.Get("ConfigMap", "moves").GetUID()

			hang := n.occupy(proxy)
			n.putBundle("new", "proxy", large+smallConfigMap("moves"))
			n.WaitNotReady(bundleKind, "new", "Applying", queuedMessage)
			remove(n)
			n.WaitNotReady(bundleKind, "old", "", "an object may be moving")
			hang.Remove()
			n.WaitReady(bundleKind, "new")
			if got := n.target.Get("ConfigMap", "moves").GetUID(); got != uid {
				t.Errorf("The object was deleted and created again: %s, then %s", uid, got)
			}
		})
	}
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
			hang := n.occupy(proxy)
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
