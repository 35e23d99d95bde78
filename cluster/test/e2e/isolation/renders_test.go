package isolation

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	// renderRepeated and renderNoise set $text to nearly 1 MiB. The noise does not compress.
	renderRepeated = `{{ $text := repeat 1040000 "x" }}`
	renderNoise    = `{{ $text := "" }}{{ range $i := 125 }}{{ $part := "" }}{{ range 125 }}{{ $part = print $part (sha256sum (print $i " " .)) }}{{ end }}` +
		`{{ $text = print $text $part }}{{ end }}`

	renderSpin     = "{{ range 2000000000 }}{{ range 2000000000 }}{{ end }}{{ end }}"
	renderDoubling = `{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`
	// renderHoard spins while it holds too much memory to be suspended.
	renderHoard = `{{ $a := repeat 60000000 "x" }}{{ $b := repeat 60000000 "y" }}` + renderSpin + "{{ len $a }}{{ len $b }}"
)

// renderConfigMaps returns a five-line template of so many ConfigMaps. prelude sets their $text.
func renderConfigMaps(prelude, prefix string, count int) string {
	return fmt.Sprintf("%s{{ range %d }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-{{ . }}},\n data: {text: \"{{ $text }}\"}}\n{{ end }}", prelude, count, prefix)
}

// waitForBundles waits until check accepts every bundle of the tenant.
func (n *tenant) waitForBundles(check func(framework.Object) bool) {
	n.t.Helper()
	framework.Within(n.t, framework.TimeCap, func() error {
		for _, bundle := range n.List(bundleKind) {
			if !check(bundle) {
				time.Sleep(200 * time.Millisecond)
				return errors.New(bundle.Summary())
			}
		}
		return nil
	})
}

func TestLargeRendersWithNoClusterAndThenAHangingOne(t *testing.T) {
	framework.LoadTest(t)
	cases := map[string]string{
		// 64 objects of nearly 1 MiB. Aliases save the time of parsing each text.
		"FewLargeObjects": renderNoise + `{{ range $i := 8 }}
---
- {apiVersion: v1, kind: ConfigMap, metadata: {name: PREFIX-{{ $i }}}, data: &data {text: "{{ $text }}"}}{{ range 7 }}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: PREFIX-{{ $i }}-{{ . }}}, data: *data}{{ end }}
{{ end }}`,
		"ManyTinyObjects": "{{ range 10000 }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: PREFIX-{{ . }}}}\n{{ end }}",
	}
	for name, template := range cases {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			other := f.newTenant()
			for i := range 25 {
				f.tenant.putBundle(fmt.Sprint("large-", i), "later", strings.ReplaceAll(template, "PREFIX", fmt.Sprint("b", i)))
			}
			f.tenant.waitForBundles(func(b framework.Object) bool { return b.Str("status.atProvider.revision") != "" })

			proxy := f.tenant.target.Proxy()
			hanging := proxy.Inject(faultproxy.Match{Method: http.MethodPatch}, faultproxy.Hang())
			f.PutSecret("later", "kubeconfig", proxy.Kubeconfig)
			framework.WaitHits(t, 3*framework.Timeout, hanging, 1)
			other.putBundle("large", "target", renderConfigMaps(renderRepeated, "large", 3))
			other.WaitReady(bundleKind, "large")
			other.edit()
			time.Sleep(2 * time.Second) // The cap watches whether the other bundles pile up.
		})
	}
}

func TestDroppedRendersAreAppliedRepairedAndLeftAtRest(t *testing.T) {
	t.Parallel()
	e := framework.New(t)
	pid := e.CappedProvider().PID()
	n := (&fixture{Env: e, t: t}).tenantOn(e.Cluster)
	// Each is held in two parts, and together they are more than is held at all.
	const bundles, objects = 4, 12
	for i := range bundles {
		n.putBundle(fmt.Sprint("b", i), "target", renderConfigMaps(renderNoise, fmt.Sprint("b", i), objects))
	}
	n.waitForBundles(framework.Object.Ready)
	if writes := n.target.Requests().In(n.Namespace).Writes(); len(writes) != bundles*objects {
		t.Errorf("got %d writes, want one for each object", len(writes))
	}

	text := n.target.Get("ConfigMap", "b0-0").Str("data.text")
	n.target.Patch("ConfigMap", "b0-0", `{"data": {"text": "changed"}}`)
	n.target.WaitField("ConfigMap", "b0-0", "data.text", text)
	n.waitForBundles(framework.Object.Ready)

	framework.Eventually(t, func() error { return renderChildOf(pid) })
	start := time.Now()
	for i := range bundles {
		n.Annotate(bundleKind, fmt.Sprint("b", i), "crossplane.io/poll-interval", "1s")
	}
	framework.Consistently(t, 3*time.Second, func() error { return renderChildOf(pid) })
	if writes := n.target.Requests().In(n.Namespace).Since(start).Writes(); len(writes) > 0 {
		t.Errorf("got %d writes at rest", len(writes))
	}
}

func renderChildOf(pid int) error {
	if len(process.Children(pid)) > 0 {
		return errors.New("the provider has a render child")
	}
	return nil
}

// slowEdit is edit for a bundle that needs the large budget, for its memory and for its time.
func (n *tenant) slowEdit() time.Duration {
	n.t.Helper()
	n.edits++
	value, start := fmt.Sprint("edit-", n.edits), time.Now()
	n.putBundle("slow", "target", `{{ $_ := repeat 60000000 "x" }}{{ range 1000000 }}{{ end }}`+
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: slow}, data: {value: `+value+`}}`)
	n.target.WaitField("ConfigMap", "slow", "data.value", value)
	return time.Since(start)
}

func TestRunawayTemplatesDelayNoOtherTenant(t *testing.T) {
	cases := map[string]struct {
		namespaces int
		templates  []string
	}{
		"OneNamespace":      {1, []string{renderSpin}},
		"SeveralNamespaces": {10, []string{renderSpin, renderHoard, renderDoubling}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			f := newSerialFixture(t)
			other, noisy := f.newTenant(), []*tenant{f.tenant}
			for len(noisy) < tc.namespaces {
				noisy = append(noisy, f.newTenant())
			}
			other.edit()
			other.slowEdit()
			alone := other.slowEdit()
			for i := range 40 {
				noisy[i%len(noisy)].putBundle(fmt.Sprint("runaway-", i), "target", fmt.Sprint(tc.templates[i%len(tc.templates)], "# ", i))
			}
			for range 3 {
				other.wantPromptEdit()
				took := other.slowEdit()
				if t.Logf("The slow edit was live after %s, and alone after %s", took.Round(time.Millisecond), alone.Round(time.Millisecond)); took > alone+editLimit {
					t.Fatalf("want it to be delayed by at most %s", editLimit)
				}
				time.Sleep(500 * time.Millisecond)
			}
		})
	}
}

func TestEveryQueuedRunawayEndsInItsOwnError(t *testing.T) {
	f := newFixture(t)
	f.tenant.putBundle("spin", "target", renderSpin)
	for i := range 8 {
		f.tenant.putBundle(fmt.Sprint("doubling-", i), "target", fmt.Sprint(renderDoubling, "# ", i))
	}
	f.newTenant().slowEdit()
	f.tenant.waitForBundles(func(b framework.Object) bool {
		limit := "limit of 192 MiB of memory"
		if b.GetName() == "spin" {
			limit = "time limit of 5s"
		}
		return b.Condition("Synced").Reason == "RenderFailed" && strings.Contains(b.Condition("Synced").Message, limit)
	})
}

func TestWritesBehindADeadWebhookAreRetriedOneAtATime(t *testing.T) {
	f := newFixture(t)
	const objects = 30
	target := f.tenant.target
	// The API server finds no Service to call, so it dials nothing.
	target.Applyf(`{apiVersion: admissionregistration.k8s.io/v1, kind: ValidatingWebhookConfiguration, metadata: {name: %[1]s}, webhooks: [{
  name: dead.example.org, sideEffects: None, admissionReviewVersions: [v1], clientConfig: {service: {namespace: %[1]s, name: missing}},
  namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: %[1]s}},
  rules: [{apiGroups: [""], apiVersions: [v1], operations: [CREATE], resources: [configmaps]}]}]}`, f.Namespace)
	framework.Eventually(t, func() error {
		if target.TryApply(fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: probe-%d}}`, time.Now().UnixNano())) == nil {
			return errors.New("the webhook is not in force yet")
		}
		return nil
	})
	proxy := target.Proxy()
	writes := proxy.Inject(faultproxy.Match{Writes: true}, faultproxy.Before(func(*http.Request) {}))
	f.PutSecret("proxy", "kubeconfig", proxy.Kubeconfig)
	f.tenant.putBundle("app", "proxy", renderConfigMaps(`{{ $text := "x" }}`, "app", objects))
	f.WaitNotSynced(bundleKind, "app", "ApplyFailed", "dead.example.org")
	framework.Consistently(t, 2*time.Second, func() error {
		if writes.Hits() >= 2*objects {
			return errors.Errorf("got %d writes for %d objects", writes.Hits(), objects)
		}
		return nil
	})
	target.Delete("ValidatingWebhookConfiguration", f.Namespace)
	f.WaitReady(bundleKind, "app")
}
