package isolation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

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
	framework.WaitHits(n.t, 3*framework.Timeout, hang, 1)
	return hang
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
	framework.WaitHits(t, 3*framework.Timeout, slow, 1)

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
