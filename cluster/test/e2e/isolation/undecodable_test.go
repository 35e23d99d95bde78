package isolation

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// newOwnControlPlane returns a fixture without a provider, for resources that would be in the caches of all providers.
func newOwnControlPlane(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	e := framework.Bare(t)
	controlPlane, err := e.Stack.StartControlPlaneWith(t.Context(), stack.ClusterOptions{OwnEtcd: true, NoControllers: true})
	framework.Check(t, err)
	t.Cleanup(controlPlane.Stop)
	f := &fixture{Env: e.On(controlPlane), t: t}
	f.tenant = f.tenantOn(f.Cluster)
	return f
}

// loosenSchema removes the bounds that the first release lacked. It also removes the rules for durations, and the types
// of two fields of configs and usages, which stands for any other way in which a stored value can outlive its schema.
func loosenSchema(name string, node any) {
	switch node := node.(type) {
	case []any:
		for _, element := range node {
			loosenSchema(name, element)
		}
	case map[string]any:
		if node["format"] == "date-time" {
			delete(node, "pattern")
		}
		if fmt.Sprint(node["maximum"]) == fmt.Sprint(math.MaxInt32) {
			delete(node, "maximum")
		}
		if name == "abandonAfter" {
			delete(node, "x-kubernetes-validations")
		}
		if name == "argoCD" && node["required"] != nil || name == "resourceRef" {
			clear(node)
			node["x-kubernetes-preserve-unknown-fields"] = true
		}
		for name, field := range node {
			loosenSchema(name, field)
		}
	}
}

const waveBundle = `{kind: ManifestBundle, metadata: {name: %s}, spec: {forProvider: {cluster: {secretRef: {name: target}}, namespace: %s,
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: %[1]s}, data: {value: %[3]s}}", wave: %d}]}}}`

const hugeWave = 202612251100

func (f *fixture) tryWaveBundle(name, value string, wave int64) error {
	return f.TryApply(fmt.Sprintf(waveBundle, name, f.Namespace, value, wave))
}

// wantOneWarning checks that a resource has had exactly one event and one log line with a text.
func (f *fixture) wantOneWarning(kind, name, text string) {
	f.t.Helper()
	f.WaitEvent(kind, name, "Warning", text)
	var events, lines int64
	for _, event := range f.List("Event") {
		if event.Str("involvedObject.name") == name && strings.Contains(event.Str("message"), text) {
			events += event.Int("count")
		}
	}
	for line := range strings.Lines(f.Provider.Log()) {
		if framework.Contains(line, text, `"kind":"`+kind+`"`, `"name":"`+name+`"`) == nil {
			lines++
		}
	}
	if events != 1 || lines != 1 {
		f.t.Errorf("%s %s has %d events and %d log lines with %q, want one of each", kind, name, events, lines, text)
	}
}

// The steps share one control plane, whose CRDs are loose at first and are then upgraded.
func TestUndecodableResourcesFailAlone(t *testing.T) {
	f := newOwnControlPlane(t)
	crds, err := f.Stack.CRDs()
	framework.Check(t, err)
	var loose []*unstructured.Unstructured
	for _, crd := range crds {
		loose = append(loose, crd.DeepCopy())
		loosenSchema("", loose[len(loose)-1].Object)
	}
	framework.Check(t, f.InstallCRDs(t.Context(), loose...))

	f.undecodableAtStart()
	f.undecodableWhileRunning()
	f.undecodableCluster()
	f.undecodableConfig()
	framework.Check(t, f.InstallCRDs(t.Context(), crds...))
	f.undecodableAfterTheUpgrade()
}

func (f *fixture) undecodableAtStart() {
	stored := []struct{ kind, name, field, fields string }{
		{bundleKind, "wave", "spec.forProvider.templates[0].wave", `spec: {forProvider: {cluster: {secretRef: {name: target}}, templates: [{inline: x, wave: 202612251100}]}}`},
		{"Shoot", "maximum", "workers[0].maximum", `spec: {forProvider: {region: r, cloudProfile: {name: aws}, credentialsBindingName: aws, kubernetes: {version: "1.34"},
  networking: {type: calico, nodes: 10.250.0.0/16},
  provider: {type: aws, workers: [{name: a, minimum: 1, maximum: 9999999999, zones: [a], machine: {type: m, image: {name: i}}}]}}}`},
		{"RKE1Cluster", "quantity", "nodePools[0].quantity", `spec: {forProvider: {
  nodePools: [{name: a, nodeTemplateName: t, quantity: 9999999999, etcd: true, controlPlane: true, worker: true}]}}`},
		{"VCluster", "duration", "onDelete.abandonAfter", `spec: {forProvider: {onDelete: {abandonAfter: 9999999h}}}`},
		{"ManifestBundleSet", "set", "bundle.templates[0].wave", `spec: {forProvider: {clusters: {}, bundle: {templates: [{inline: x, wave: 202612251100}]}}}`},
		{"ProviderConfig", "config", "spec.argoCD.namespace", `spec: {argoCD: {namespace: 1}}`},
		{"ProviderConfigUsage", "usage", "resourceRef.name", `providerConfigRef: {kind: ProviderConfig, name: other}, resourceRef: {name: 1}`},
	}
	for _, r := range stored {
		framework.Eventually(f.t, func() error {
			return f.TryApply(fmt.Sprintf("{kind: %s, metadata: {name: %s}, %s}", r.kind, r.name, r.fields))
		})
	}
	f.StartProvider().Cap()
	f.newTenant().edit()
	for _, r := range stored {
		if strings.Contains(r.fields, "forProvider") {
			f.WaitNotSynced(r.kind, r.name, "Undecodable", r.field)
			f.Annotate(r.kind, r.name, "touched", "true")
			f.WaitNotReady(r.kind, r.name, "Undecodable", r.field)
		}
	}
	f.tenant.edit()
	for _, r := range stored {
		f.wantOneWarning(r.kind, r.name, r.field)
	}
}

func (f *fixture) undecodableWhileRunning() {
	for _, name := range []string{"corrected", "deleted", "orphaned"} {
		framework.Check(f.t, f.tryWaveBundle(name, "old", 1))
		inventory := f.WaitReady(bundleKind, name).Str("status.atProvider.inventory")
		framework.Check(f.t, f.tryWaveBundle(name, "new", hugeWave))
		if got := f.WaitNotReady(bundleKind, name, "Undecodable").Str("status.atProvider.inventory"); got != inventory || got == "" {
			f.t.Errorf("The inventory changed from %q to %q", inventory, got)
		}
		f.tenant.target.WaitField("ConfigMap", name, "data.value", "old")
	}
	f.tenant.putBundle("dependent", "target", "{apiVersion: v1, kind: ConfigMap, metadata: {name: dependent}}")
	f.Patch(bundleKind, "dependent", "spec: {forProvider: {dependsOn: [{name: corrected}], templates: [{inline: '{apiVersion: v1, kind: ConfigMap, metadata: {name: later}}'}]}}")
	f.WaitNotReady(bundleKind, "dependent", "WaitingForDependency", "corrected, which is not Ready")

	// The provider corrects a status itself.
	inventory := f.WaitReady(bundleKind, "bystander").Str("status.atProvider.inventory")
	f.PatchStatus(bundleKind, "bystander", `status: {conditions: [{type: Ready, status: "False", reason: Edited, lastTransitionTime: "2026-01-01t00:00:00z"}]}`)
	if f.WaitReady(bundleKind, "bystander").Str("status.atProvider.inventory") != inventory {
		f.t.Error("The inventory changed with a status that could not be decoded")
	}
	f.wantOneWarning(bundleKind, "bystander", "status.conditions[0].lastTransitionTime")
}

func (f *fixture) undecodableCluster() {
	f.Applyf(`
{kind: ExternalCluster, metadata: {name: prod, labels: {env: prod}}, spec: {forProvider: {secretRef: {name: target}}, writeConnectionSecretToRef: {name: prod}}}
---
{kind: KubeconfigMerge, metadata: {name: all}, spec: {forProvider: {sources: [{selector: {matchLabels: {env: prod}}}]}, writeConnectionSecretToRef: {name: all}}}`)
	f.WaitField("KubeconfigMerge", "all", "status.atProvider.published", "1")
	f.Patch("ExternalCluster", "prod", "spec: {forProvider: {onDelete: {abandonAfter: 9999999h}}}")
	f.WaitNotSynced("ExternalCluster", "prod", "Undecodable", "abandonAfter")
	if merge := f.Reconcile("KubeconfigMerge", "all"); merge.Int("status.atProvider.published") != 1 {
		f.t.Errorf("The merge dropped the cluster: %s", merge.Summary())
	}
	f.Applyf(`{kind: ManifestBundle, metadata: {name: user}, spec: {forProvider: {cluster: {selector: {matchLabels: {env: prod}}}, namespace: %s,
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: user}}"}]}}}`, f.Namespace)
	f.WaitReady(bundleKind, "user")

	// Even a cluster that is to stay outlasts the users that are deleted with it.
	f.Patch("ExternalCluster", "prod", "spec: {managementPolicies: [Observe]}")
	f.Delete("ExternalCluster", "prod")
	f.Delete(bundleKind, "user")
	f.tenant.target.WaitGone("ConfigMap", "user")
	f.WaitGone("ExternalCluster", "prod")
}

func (f *fixture) undecodableConfig() {
	f.Apply(`{kind: RKE1Cluster, metadata: {name: user}, spec: {providerConfigRef: {kind: ProviderConfig, name: config}, forProvider: {}}}`)
	f.WaitNotSynced("RKE1Cluster", "user", "Undecodable", "ProviderConfig config", "spec.argoCD.namespace")
	config := f.WaitField("ProviderConfig", "config", "status.users", "1")
	if config.Int("spec.argoCD.namespace") != 1 || config.Condition("Synced").Reason != "Undecodable" || len(config.GetFinalizers()) == 0 {
		f.t.Errorf("want the spec as it was, Synced=False and a finalizer, got %v", config.Object)
	}
	f.Patch("ProviderConfig", "config", "spec: {argoCD: {namespace: argocd}}")
	f.WaitNotSynced("RKE1Cluster", "user", "InvalidConfig", "spec.rancher")
	f.WaitField("ProviderConfig", "config", "status.conditions", "")
	f.Delete("ProviderConfigUsage", "usage")
}

func (f *fixture) undecodableAfterTheUpgrade() {
	framework.Eventually(f.t, func() error {
		if f.tryWaveBundle("refused", "x", hugeWave) == nil {
			f.Delete(bundleKind, "refused")
			return errors.New("the CRD accepts the wave")
		}
		return nil
	})
	// No schema refuses these two.
	f.Patch(bundleKind, "bystander", "spec: {forProvider: {prune: {maxPercent: 50.00000001}}}")
	f.WaitNotSynced(bundleKind, "bystander", "Undecodable", "prune.maxPercent")
	f.PatchStatus("ProviderConfig", "config", `status: {conditions: [{type: Ready, status: "False", reason: Edited, lastTransitionTime: [1]}]}`)
	f.wantOneWarning("ProviderConfig", "config", "status.conditions[0].lastTransitionTime")
	f.WaitField("ProviderConfig", "config", "status.conditions", "")

	for _, name := range []string{"deleted", "orphaned"} {
		f.Delete(bundleKind, name)
		f.WaitNotSynced(bundleKind, name, "Undecodable", "the deletion waits")
		f.tenant.target.WaitField("ConfigMap", name, "data.value", "old")
	}
	f.Provider.Restart()
	f.Patch(bundleKind, "orphaned", "spec: {managementPolicies: [Observe]}")
	f.WaitGone(bundleKind, "orphaned")
	f.tenant.target.WaitField("ConfigMap", "orphaned", "data.value", "old")
	framework.Check(f.t, f.tryWaveBundle("deleted", "new", 1))
	f.WaitGone(bundleKind, "deleted")
	f.tenant.target.WaitGone("ConfigMap", "deleted")
	framework.Check(f.t, f.tryWaveBundle("corrected", "new", 1))
	f.tenant.target.WaitField("ConfigMap", "corrected", "data.value", "new")
	f.WaitReady(bundleKind, "dependent")

	remaining := map[string]string{bundleKind: "wave", "Shoot": "maximum", "RKE1Cluster": "quantity", "ManifestBundleSet": "set"}
	for kind, name := range remaining {
		f.Patch(kind, name, "spec: {managementPolicies: [Observe]}")
		f.WaitNotSynced(kind, name, "Undecodable")
		f.Delete(kind, name)
	}
	for kind, name := range remaining {
		f.WaitGone(kind, name)
	}
}
