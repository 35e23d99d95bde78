package isolation

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const (
	answerClusterKind = "ExternalCluster"
	answerReason      = "LimitExceeded"
	answerListStart   = `{"kind":"List","metadata":{"resourceVersion":"1"},"items":[`
)

func answerIsWatch(r *http.Request) bool { return r.URL.Query().Has("watch") }

func answerIsList(r *http.Request) bool { return r.URL.Query().Has("limit") }

// answerProxy returns a proxy for the target cluster, whose kubeconfig is in the Secret name.
func (n *tenant) answerProxy(name string) *framework.Proxy {
	n.t.Helper()
	proxy := n.target.Proxy()
	n.PutSecret(name, "kubeconfig", proxy.Kubeconfig)
	return proxy
}

// answerUser applies an ExternalCluster, or a bundle with a number of ConfigMaps, for the kubeconfig Secret of its own name.
func (n *tenant) answerUser(kind, name string, objects int) {
	n.t.Helper()
	if kind == answerClusterKind {
		n.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s}, spec: {forProvider: {secretRef: {name: %[1]s}}}}`, name)
		return
	}
	var template strings.Builder
	for i := range objects {
		fmt.Fprintf(&template, "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-%d}}\n", name, i)
	}
	n.putBundle(name, name, template.String())
}

func TestAnAnswerOverALimitFailsAloneAndRecovers(t *testing.T) {
	t.Parallel()
	type match = faultproxy.Match
	var (
		nodeList  = match{Path: "/nodes", When: answerIsList}
		nodeWatch = match{Path: "/nodes", When: answerIsWatch}
		write     = match{Path: "/configmaps", Writes: true}
		longName  = strings.Repeat("x", 8<<10)
		page      = `{"kind":"NodeList","metadata":{"continue":"more"},"items":[{"metadata":{"name":"a"}}]}`
		dense     = `{"kind":"ConfigMap","metadata":{"managedFields":[` + strings.Repeat("{},", 8<<20/3) + `{}]}}`
	)
	for name, tc := range map[string]struct {
		kind    string
		match   match
		fault   faultproxy.Fault
		message string
	}{
		"InflatingReadyz":  {answerClusterKind, match{Path: "/readyz"}, faultproxy.Inflating(), "/readyz: the answer is larger than 2 MiB"},
		"EndlessVersion":   {answerClusterKind, match{Path: "/version"}, faultproxy.Endless(), "/version: the answer is larger than 2 MiB"},
		"EndlessEvent":     {answerClusterKind, nodeWatch, faultproxy.Endless(), "cannot watch nodes: the answer is larger than 12 MiB"},
		"EndlessNewNodes":  {answerClusterKind, nodeWatch, faultproxy.Numbered("", `{"type":"ADDED","object":{"metadata":{"name":"%d`+longName+`"}}}`), "watched for this namespace"},
		"IgnoredPageSize":  {answerClusterKind, nodeList, faultproxy.Numbered(answerListStart, `{"metadata":{"name":"n%d"}},`), "more than 250000 objects"},
		"EndlessPaging":    {answerClusterKind, nodeList, faultproxy.Page(http.StatusOK, "application/json", page), "1000 pages"},
		"InflatingAPIs":    {bundleKind, match{When: func(r *http.Request) bool { return r.URL.Path == "/api/v1" }}, faultproxy.Inflating(), "larger than 12 MiB"},
		"InflatingList":    {bundleKind, match{Path: "/configmaps", When: answerIsList}, faultproxy.Inflating(), "larger than 12 MiB"},
		"EndlessNotFound":  {bundleKind, write, faultproxy.Repeating(http.StatusNotFound, "", "x"), "larger than 12 MiB"},
		"ManyEmptyObjects": {bundleKind, write, faultproxy.Page(http.StatusOK, "application/json", dense), "48 MiB to decode"},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			rule := f.tenant.answerProxy("sick").Inject(tc.match, tc.fault)
			f.tenant.answerUser(tc.kind, "sick", 16)
			f.tenant.answerWaitLimit(tc.kind, "sick", tc.message)
			f.WaitNotReady(tc.kind, "sick", answerReason)
			f.tenant.edit()
			rule.Remove()
			f.WaitReady(tc.kind, "sick")
		})
	}
}

// answerWaitLimit allows for a busy machine, on which the provider is slow to decode as much as a budget holds.
func (n *tenant) answerWaitLimit(kind, name, message string) {
	n.t.Helper()
	framework.Within(n.t, 3*framework.Timeout, func() error {
		synced := n.Get(kind, name).Condition("Synced")
		return framework.Contains(synced.Reason+": "+synced.Message, answerReason, message)
	})
}

// Each refusal is far below the limit of one answer, and a reconcile has one for each object.
func TestLargeRefusalsAreCountedTogether(t *testing.T) {
	f := newFixture(t)
	status := `{"kind":"Status","apiVersion":"v1","status":"Failure","code":403,"message":"denied","details":{"name":"` + strings.Repeat("x", 1<<20) + `"}}`
	rule := f.tenant.answerProxy("sick").Inject(faultproxy.Match{Writes: true}, faultproxy.Page(http.StatusForbidden, "application/json", status))
	f.tenant.answerUser(bundleKind, "sick", 600)
	f.tenant.answerWaitLimit(bundleKind, "sick", "the answers in use for this namespace")
	framework.WaitHits(t, 3*framework.Timeout, rule, 600)
}

// Half of the servers fail the probe. The others pass it, and answer each of their bundle's 16 writes without end.
func TestAHundredEndlessServersCostOthersNothing(t *testing.T) {
	const servers = 100
	f := newSerialFixture(t)
	other := f.newTenant()
	other.edit()
	kindOf := func(i int) string { return []string{answerClusterKind, bundleKind}[i%2] }
	for i := range servers {
		name := fmt.Sprint("sick-", i)
		f.tenant.answerProxy(name).Inject(faultproxy.Match{Writes: kindOf(i) == bundleKind}, faultproxy.Endless())
	}
	for i := range servers {
		f.tenant.answerUser(kindOf(i), fmt.Sprint("sick-", i), 16)
	}
	start := time.Now()
	for i := range servers {
		f.tenant.answerWaitLimit(kindOf(i), fmt.Sprint("sick-", i), "larger than")
	}
	t.Logf("All had failed after %s", time.Since(start).Round(time.Second))
	other.wantPromptEdit()
}

// The objects are close to what etcd stores, in the forms that take the most memory: escapes, many fields and many values.
func TestTheLargestObjectsAreWithinTheLimits(t *testing.T) {
	f := newFixture(t)
	group := f.Namespace + ".example.org"
	template := func(edit string) string {
		return fmt.Sprintf(`
{apiVersion: v1, kind: ConfigMap, metadata: {name: escapes, labels: {edit: %[2]s}}, data: {a: "{{ repeat 400000 "<" }}", b: "{{ repeat 200000 "x" }}"}}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s, labels: {edit: %[2]s}}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        x-kubernetes-preserve-unknown-fields: true
        properties: { {{- range until 2000 }}field{{ . }}: {type: string, description: {{ repeat 600 "x" }} }, {{ end -}} }
---
{apiVersion: %[1]s/v1, kind: Widget, metadata: {name: values, labels: {edit: %[2]s}}, spec: [{{ repeat 10000 (printf "{name: a, value: %%s}," (repeat 100 "x")) }}]}
`, group, edit)
	}
	for _, edit := range []string{"first", "second"} {
		f.tenant.putBundle("large", "target", template(edit))
		f.tenant.target.WaitField("ConfigMap", "escapes", "metadata.labels.edit", edit)
		f.WaitReady(bundleKind, "large")
	}
	f.Delete(bundleKind, "large")
	f.WaitGone(bundleKind, "large")
}
