package vcluster

import (
	"fmt"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestAnotherReleaseIsLeftAlone(t *testing.T) {
	f := newFixture(t)
	f.host.Helm("install", "dev", otherChart(t))
	f.applyDev("")
	f.WaitNotSynced(kind, "dev", "NotOwned", "chart shop")
	f.Annotate(kind, "dev", annotationPrefix+"adopt", "true")
	f.Reconcile(kind, "dev")
	f.WaitNotSynced(kind, "dev", "NotOwned", "chart shop")
	f.deleteDev()
	f.host.Get("ConfigMap", "precious")
	f.wantRevision(1)
}

func TestImport(t *testing.T) {
	f := newFixture(t)
	s := newShell(t, f.host)
	s.succeeds(create("--values", s.file("a.yaml", "controlPlane: {service: {labels: {theirs: kept}}}"))...)

	t.Log("A matching name alone gives neither ownership nor a kubeconfig")
	f.applyDev("")
	f.WaitNotSynced(kind, "dev", "NotOwned", annotationPrefix+"adopt")
	if secret, err := f.Find("Secret", "dev"); err == nil && secret.Str("data.kubeconfig") != "" {
		t.Error("A kubeconfig was published")
	}

	t.Log("Observe publishes the kubeconfig and changes nothing")
	f.Patch(kind, "dev", "spec: {managementPolicies: [Observe]}")
	f.waitDevReady()
	f.wantEndpoint("https://dev." + f.Namespace + ":443")
	f.wantRevision(1)

	t.Log("An import keeps the values that the resource does not set")
	f.Patch(kind, "dev", `{metadata: {annotations: {`+annotationPrefix+`adopt: "true"}}, spec: {managementPolicies: ["*"], forProvider: {disableIngressSync: false}}}`)
	f.waitDevReady()
	f.wantConfig(map[string]string{"controlPlane.service.labels.theirs": "kept", "sync.toHost.ingresses.enabled": "true"})
	f.wantRevision(2)

	t.Log("A takeover must name the owner, and the former owner then deletes nothing")
	f.Applyf(`{kind: VCluster, metadata: {name: successor, annotations: {crossplane.io/external-name: dev, %sadopt: "true"}},
  spec: {forProvider: {host: {secretRef: {name: host}}, namespace: %s}}}`, annotationPrefix, f.Namespace)
	f.WaitNotSynced(kind, "successor", "NotOwned", f.Namespace+"/dev")
	f.Annotate(kind, "successor", annotationPrefix+"adopt", f.Namespace+"/dev")
	f.WaitReady(kind, "successor")
	f.WaitNotSynced(kind, "dev", "NotOwned", f.Namespace+"/successor")
	f.deleteDev()
	f.wantRevision(3)
}

func TestOnlyOneClusterPerNamespace(t *testing.T) {
	f := newFixture(t)
	for _, name := range []string{"one", "two"} {
		f.Apply(manifest(name, "host: {secretRef: {name: host}}, namespace: "+f.Namespace))
	}
	framework.Eventually(t, func() error {
		return framework.Contains(f.Get(kind, "one").Summary()+f.Get(kind, "two").Summary(), "Ready=True", "already a virtual cluster")
	})
	if got := f.host.Names("StatefulSet"); len(got) != 1 {
		t.Errorf("Got %v", got)
	}
}

func TestManagementPoliciesAndBinding(t *testing.T) {
	f := newFixture(t)
	f.applyDev("")
	f.waitDevReady()
	f.Patch(kind, "dev", "spec: {managementPolicies: [Observe, Create], forProvider: {isolate: true}}")
	f.WaitNotReady(kind, "dev", "HeldByPolicy")

	f.Annotate(kind, "dev", "crossplane.io/external-name", "other")
	f.WaitNotSynced(kind, "dev", "BoundElsewhere")
	f.deleteDev()
	f.wantRevision(1)
}

func TestUntrustedNamespaceOnTheConfigsHost(t *testing.T) {
	f := newFixture(t)
	f.Applyf(`{kind: ClusterProviderConfig, metadata: {name: %[1]s}, spec: {vcluster: {credentials: {secretRef: {namespace: %[1]s, name: host, key: kubeconfig}}}}}`, f.Namespace)
	apply := func(name, fields string) {
		f.Applyf("{kind: VCluster, metadata: {name: %s}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %s}, forProvider: {%s}}}", name, f.Namespace, fields)
	}
	for field, value := range map[string]string{"namespace": f.Namespace, "chart": "{version: 0.35.0}", "values": "{a: b}", "valuesFrom": "[{inline: 'a: b'}]"} {
		name := "try-" + framework.Random(5)
		apply(name, fmt.Sprintf("%s: %s", field, value))
		f.WaitNotSynced(kind, name, "NamespaceNotTrusted", field, "trustedNamespaces")
		f.Delete(kind, name)
		f.WaitGone(kind, name)
	}
	apply("dev", "isolate: true")
	f.host = f.host.In(f.waitDevReady().Str("status.atProvider.namespace"))

	t.Log("The host itself refuses its privileged pods, whatever isolate says")
	err := f.host.TryApply(fmt.Sprintf("{kind: Pod, metadata: {name: root}, spec: {serviceAccountName: %q, containers: [{name: a, image: a, securityContext: {privileged: true}}]}}",
		f.host.Get("Pod", "dev-0").Str("spec.serviceAccountName")))
	framework.Check(t, framework.Contains(fmt.Sprint(err), "violates PodSecurity", "baseline"))

	apply("dev", "values: {controlPlane: {service: {labels: {a: b}}}}")
	f.WaitNotSynced(kind, "dev", "NamespaceNotTrusted")
	f.wantRevision(1)
	f.Patch("ClusterProviderConfig", f.Namespace, "spec: {trustedNamespaces: ["+f.Namespace+"]}")
	f.host.WaitField("Service", "dev", "metadata.labels.a", "b")
	f.waitDevReady()

	t.Log("Pointing the config at another address does not move the release")
	f.useProxy()
	f.WaitNotSynced(kind, "dev", "BoundElsewhere", f.host.URL())
	f.Annotate(kind, "dev", annotationPrefix+"bound-to", "")
	f.waitDevReady()
	f.wantRevision(2)
}

func TestUntrustedNamespaceCannotImport(t *testing.T) {
	f := newFixture(t)
	newShell(t, f.host).succeeds(create()...)
	f.Applyf("{kind: ClusterProviderConfig, metadata: {name: %s}, spec: {}}", f.Namespace)
	for _, policy := range []string{"*", "Observe"} {
		f.Applyf(`{kind: VCluster, metadata: {name: dev, annotations: {%sadopt: "true"}}, spec: {managementPolicies: [%q], writeConnectionSecretToRef: {name: dev},
  providerConfigRef: {kind: ClusterProviderConfig, name: %s}, forProvider: {host: {secretRef: {name: host}}, namespace: %[3]s}}}`, annotationPrefix, policy, f.Namespace)
		f.WaitNotSynced(kind, "dev", "NamespaceNotTrusted", "import", "trustedNamespaces")
	}
	if f.Exists("Secret", "dev") {
		t.Error("A kubeconfig was published")
	}
	f.deleteDev()
	f.wantRevision(1)
}

func TestRestoreFromABackup(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.applyDev("")
	f.waitDevReady()
	f.Patch(kind, "dev", "spec: {managementPolicies: [Observe, Create, Update]}")
	f.deleteDev()

	t.Log("A resource on another control plane does not own it")
	provider.Kill()
	other := f.OwnProvider("--control-plane-id=other")
	f.applyDev("")
	f.WaitNotSynced(kind, "dev", "NotOwned", "default/VCluster/"+f.Namespace+"/dev")
	f.deleteDev()
	other.Kill()

	t.Log("The same control plane finds it again with no status, and writes nothing to the host")
	start := time.Now()
	provider.Start()
	f.applyDev("")
	framework.Check(t, framework.Contains(f.waitDevReady().GetAnnotations()[annotationPrefix+"bound-to"], `"cluster":"Secret/host"`))
	f.WaitSecret("dev", "kubeconfig")
	if writes := f.host.Requests().In(f.Namespace).Since(start).Writes(); len(writes) > 0 {
		t.Errorf("Got writes: %s", writes)
	}
	f.wantRevision(1)
}
