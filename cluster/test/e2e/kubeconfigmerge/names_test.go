package kubeconfigmerge

import (
	"bytes"
	"net/http"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// named returns a kubeconfig whose only context has that name, and whose cluster and user are "default".
func (f fleet) named(kubeconfig []byte, context string) []byte {
	f.t.Helper()
	from, to := f.parse(kubeconfig), api.NewConfig()
	entries := from.Contexts[from.CurrentContext]
	to.Clusters["default"], to.AuthInfos["default"] = from.Clusters[entries.Cluster], from.AuthInfos[entries.AuthInfo]
	to.Contexts[context], to.CurrentContext = &api.Context{Cluster: "default", AuthInfo: "default"}, context
	renamed, err := clientcmd.Write(*to)
	framework.Check(f.t, err)
	return renamed
}

func TestEachServerSeesOnlyItsOwnToken(t *testing.T) {
	f := newFleet(t)
	contexts := map[string]string{"x": "default", "w": "default", "z": "default", "a-b": "c", "a": "b-c"}
	wrongToken := map[string]*faultproxy.Rule{}
	for name, context := range contexts {
		server := f.target.Proxy()
		source := f.named(f.kubeconfigVia(server, name), context)
		own := "Bearer " + f.parse(source).AuthInfos["default"].Token
		wrongToken[name] = server.Inject(faultproxy.Match{When: func(r *http.Request) bool { return r.Header.Get("Authorization") != own }},
			faultproxy.Answer(http.StatusUnauthorized))
		f.putKubeconfig(name, source)
	}
	f.merge(secretSources("x", "w", "z", "a-b", "a"))
	f.WaitReady(kind, "fleet")
	framework.Check(t, f.hasContexts("a", "a-b", "w", "x", "z"))
	for name := range contexts {
		f.expectUser(name, name)
	}
	for name, rule := range wrongToken {
		if rule.Hits() > 0 {
			t.Errorf("The server of %s got %d requests without its own token", name, rule.Hits())
		}
	}
}

func TestNamesAndBytesDoNotDependOnOtherSources(t *testing.T) {
	f := newFleet(t)
	f.putKubeconfig("dev", f.named(f.kubeconfigFor(f.target, "ann"), "default"))
	f.putKubeconfig("prod", f.named(f.kubeconfigFor(f.Cluster, "bob"), "default"))
	f.putKubeconfig("stage", f.named(f.kubeconfigFor(f.target, "cy"), "default"))
	f.merge(secretSources("dev", "prod") + ", currentContext: prod")
	f.WaitReady(kind, "fleet")
	f.expectUser("dev", "ann")
	f.expectUser("", "bob")
	first := f.Secret("fleet")["kubeconfig"]

	f.expectNoWrite(func() {
		f.merge(secretSources("prod", "dev") + ", currentContext: prod")
		f.WaitReady(kind, "fleet")
	})

	f.merge("sources: [{secretRef: {name: stage}, contextNamespace: apps}, {secretRef: {name: prod}}, {secretRef: {name: dev}}]")
	f.WaitReady(kind, "fleet")
	framework.Check(t, f.hasContexts("dev", "prod", "stage"))
	framework.Check(t, differs("apps", f.merged().Contexts["stage"].Namespace))
	f.expectUser("", "bob") // The default stays, though another source now comes first.

	f.merge(secretSources("dev", "prod") + ", currentContext: prod")
	f.WaitReady(kind, "fleet")
	if !bytes.Equal(first, f.Secret("fleet")["kubeconfig"]) {
		t.Error("The same sources gave other bytes")
	}

	f.merge(secretSources("dev", "prod") + ", currentContext: typo")
	f.WaitNotSynced(kind, "fleet", "UnknownContext", "typo")
	f.expectUser("", "bob")

	f.Delete(kind, "fleet")
	f.WaitGone(kind, "fleet")
	f.WaitGone("Secret", "fleet")
}

func TestAClashNamesBothSourcesAndRedirectsNoContext(t *testing.T) {
	f := newFleet(t)
	f.putKubeconfig("prod", f.kubeconfigFor(f.target, "ann"))
	f.putKubeconfig("other", f.kubeconfigFor(f.Cluster, "bob"))
	f.merge("sources: [{secretRef: {name: prod}}]")
	f.WaitReady(kind, "fleet")

	f.merge("sources: [{secretRef: {name: other}, name: prod}, {secretRef: {name: prod}}]")
	f.WaitNotSynced(kind, "fleet", "SourceClash", "Secret/other", "Secret/prod", `"prod"`)
	rotated := f.kubeconfigFor(f.target, "ann2")
	f.putKubeconfig("prod", rotated)
	f.waitCredential("prod", rotated)
	f.expectUser("prod", "ann2")
}

func TestRenamingLosesNoEntryWhoseSourceIsMissing(t *testing.T) {
	f := newFleet(t)
	f.putKubeconfig("prod", f.kubeconfigFor(f.target, "ann"))
	f.Applyf("{kind: %s, metadata: {name: fleet}, spec: {writeConnectionSecretToRef: {name: first}, forProvider: {%s}}}", kind, secretSources("prod"))
	f.WaitReady(kind, "fleet")
	f.Delete("Secret", "prod")
	f.waitSource("prod", false, "stays")

	f.merge(secretSources("prod"))
	f.waitContexts("prod")
	f.WaitGone("Secret", "first")

	f.merge("sources: [{secretRef: {name: prod}, name: live}]")
	f.waitContexts("live")
	f.expectUser("live", "ann")
}
