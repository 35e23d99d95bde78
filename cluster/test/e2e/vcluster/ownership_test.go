package vcluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestAnotherReleaseIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.host.Helm("install", "dev", otherChart(t))
	w.dev("")
	w.WaitNotSynced(kind, "dev", "NotOwned", "chart shop")
	w.Annotate(kind, "dev", annotation+"adopt", "true")
	w.Reconcile(kind, "dev")
	w.WaitNotSynced(kind, "dev", "NotOwned", "chart shop")
	w.remove()
	w.host.Get("ConfigMap", "precious")
	w.wantRevision(1)
}

func TestImport(t *testing.T) {
	w := newWorld(t)
	s := newShell(t, w.host)
	s.succeeds(create("--values", s.file("a.yaml", "controlPlane: {service: {labels: {theirs: kept}}}"))...)

	t.Log("A matching name gives no claim and no credential")
	w.dev("")
	w.WaitNotSynced(kind, "dev", "NotOwned", annotation+"adopt")
	if secret, err := w.Find("Secret", "dev"); err == nil && secret.Str("data.kubeconfig") != "" {
		t.Error("A kubeconfig was published")
	}

	t.Log("Observe gives a credential and changes nothing")
	w.Patch(kind, "dev", "spec: {managementPolicies: [Observe]}")
	w.ready()
	w.wantEndpoint("https://dev." + w.Namespace + ":443")
	w.wantRevision(1)

	t.Log("Adoption keeps what the resource does not name")
	w.Patch(kind, "dev", `{metadata: {annotations: {`+annotation+`adopt: "true"}}, spec: {managementPolicies: ["*"], forProvider: {disableIngressSync: false}}}`)
	w.ready()
	w.wantConfig(map[string]string{"controlPlane.service.labels.theirs": "kept", "sync.toHost.ingresses.enabled": "true"})
	w.wantRevision(2)

	t.Log("Another resource must name the owner, and the loser deletes nothing")
	w.Applyf(`{kind: VCluster, metadata: {name: heir, annotations: {crossplane.io/external-name: dev, %sadopt: "true"}},
  spec: {forProvider: {host: {secretRef: {name: host}}, namespace: %s}}}`, annotation, w.Namespace)
	w.WaitNotSynced(kind, "heir", "NotOwned", w.Namespace+"/dev")
	w.Annotate(kind, "heir", annotation+"adopt", w.Namespace+"/dev")
	w.WaitReady(kind, "heir")
	w.WaitNotSynced(kind, "dev", "NotOwned", w.Namespace+"/heir")
	w.remove()
	w.wantRevision(3)
}

func TestOneNamespaceTakesOneCluster(t *testing.T) {
	w := newWorld(t)
	for _, name := range []string{"one", "two"} {
		w.Apply(manifest(name, "host: {secretRef: {name: host}}, namespace: "+w.Namespace))
	}
	framework.Eventually(t, func() error {
		return framework.Contains(w.Get(kind, "one").Summary()+w.Get(kind, "two").Summary(), "Ready=True", "already a virtual cluster")
	})
	if got := w.host.Names("StatefulSet"); len(got) != 1 {
		t.Errorf("Got %v", got)
	}
}

func TestPolicies(t *testing.T) {
	w := newWorld(t)
	w.dev("")
	w.ready()
	w.Patch(kind, "dev", "spec: {managementPolicies: [Observe, Create], forProvider: {isolate: true}}")
	w.WaitNotReady(kind, "dev", "HeldByPolicy")

	w.Annotate(kind, "dev", "crossplane.io/external-name", "other")
	w.WaitNotSynced(kind, "dev", "BoundElsewhere")
	w.remove()
	w.wantRevision(1)
}

func TestUntrustedNamespaceOnTheConfigsHost(t *testing.T) {
	w := newWorld(t)
	w.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %[1]s}, spec: {vcluster: {credentials: {secretRef: {namespace: %[1]s, name: host, key: kubeconfig}}}}}`, w.Namespace)
	apply := func(name, fields string) {
		w.Applyf("{kind: VCluster, metadata: {name: %s}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %s}, forProvider: {%s}}}", name, w.Namespace, fields)
	}
	for field, value := range map[string]string{"namespace": w.Namespace, "chart": "{version: 0.35.0}", "values": "{a: b}", "valuesFrom": "[{inline: 'a: b'}]"} {
		name := "try-" + framework.Random(5)
		apply(name, fmt.Sprintf("%s: %s", field, value))
		w.WaitNotSynced(kind, name, "NamespaceNotTrusted", field, "trustedNamespaces")
		w.Delete(kind, name)
		w.WaitGone(kind, name)
	}
	apply("dev", "isolate: true")
	w.host = w.host.In(w.ready().Str("status.atProvider.namespace"))

	t.Log("The host itself refuses its privileged pods, whatever isolate says")
	err := w.host.TryApply(fmt.Sprintf("{kind: Pod, metadata: {name: root}, spec: {serviceAccountName: %q, containers: [{name: a, image: a, securityContext: {privileged: true}}]}}",
		w.host.Get("Pod", "dev-0").Str("spec.serviceAccountName")))
	framework.Check(t, framework.Contains(fmt.Sprint(err), "violates PodSecurity", "baseline"))

	apply("dev", "values: {controlPlane: {service: {labels: {a: b}}}}")
	w.WaitNotSynced(kind, "dev", "NamespaceNotTrusted")
	w.wantRevision(1)
	w.Patch("ClusterProviderConfig", w.Namespace, "spec: {trustedNamespaces: ["+w.Namespace+"]}")
	w.host.WaitField("Service", "dev", "metadata.labels.a", "b")
	w.ready()

	t.Log("A config that points elsewhere moves nothing")
	w.throughProxy()
	w.WaitNotSynced(kind, "dev", "BoundElsewhere", w.host.URL())
	w.Annotate(kind, "dev", annotation+"bound-to", "")
	w.ready()
	w.wantRevision(2)
}

func TestUntrustedNamespaceCannotImport(t *testing.T) {
	w := newWorld(t)
	newShell(t, w.host).succeeds(create()...)
	w.Applyf("{kind: ClusterProviderConfig, metadata: {name: %s}, spec: {}}", w.Namespace)
	for _, policy := range []string{"*", "Observe"} {
		w.Applyf(`{kind: VCluster, metadata: {name: dev, annotations: {%sadopt: "true"}}, spec: {managementPolicies: [%q], writeConnectionSecretToRef: {name: dev},
  providerConfigRef: {kind: ClusterProviderConfig, name: %s}, forProvider: {host: {secretRef: {name: host}}, namespace: %[3]s}}}`, annotation, policy, w.Namespace)
		w.WaitNotSynced(kind, "dev", "NamespaceNotTrusted", "import", "trustedNamespaces")
	}
	if w.Exists("Secret", "dev") {
		t.Error("A kubeconfig was published")
	}
	w.remove()
	w.wantRevision(1)
}

func TestRestoreFromABackup(t *testing.T) {
	w := newWorld(t)
	provider := w.OwnProvider()
	w.dev("")
	w.ready()
	w.Patch(kind, "dev", "spec: {managementPolicies: [Observe, Create, Update]}")
	w.remove()

	t.Log("Another control plane has no claim on it")
	provider.Kill()
	other := w.OwnProvider("--control-plane-id=other")
	w.dev("")
	w.WaitNotSynced(kind, "dev", "NotOwned", "default/VCluster/"+w.Namespace+"/dev")
	w.remove()
	other.Kill()

	t.Log("The same one finds it again with no status, and writes nothing to the host")
	start := time.Now()
	provider.Start()
	w.dev("")
	framework.Check(t, framework.Contains(w.ready().GetAnnotations()[annotation+"bound-to"], `"cluster":"Secret/host"`))
	w.WaitSecret("dev", "kubeconfig")
	if writes := w.host.Requests().In(w.Namespace).Since(start).Writes(); len(writes) > 0 {
		t.Errorf("Got writes: %s", writes)
	}
	w.wantRevision(1)
}
