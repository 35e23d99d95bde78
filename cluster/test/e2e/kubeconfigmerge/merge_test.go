package kubeconfigmerge

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestACredentialIsReplacedWholeAndNeverByARefusedOne(t *testing.T) {
	f := newFleet(t)
	f.putKubeconfig("prod", f.edit(f.kubeconfigFor(f.target, "first"), func(c *api.Cluster, _ *api.AuthInfo) {
		c.InsecureSkipTLSVerify, c.CertificateAuthorityData = true, nil
	}))
	f.merge("sources: [{secretRef: {name: prod}}]")
	f.WaitReady(kind, "fleet")

	for _, next := range []struct {
		user       string
		life       time.Duration
		kubeconfig []byte
	}{
		{"second", time.Hour, f.kubeconfigFor(f.target, "second")},
		{"certificate", 5 * time.Hour, f.target.CertKubeconfig(5*time.Hour, "certificate")},
		{"third", time.Hour, f.kubeconfigFor(f.target, "third")},
	} {
		f.putKubeconfig("prod", next.kubeconfig)
		f.waitCredential("prod", next.kubeconfig)
		f.expectUser("prod", next.user)
		f.WaitFor(kind, "fleet", func(o framework.Object) error {
			expiry, _ := time.Parse(time.RFC3339, o.Str("status.atProvider.sources.0.credentialExpiresAt"))
			return differs(next.life, time.Until(expiry).Round(time.Hour))
		})
	}
	framework.Check(t, f.hasContexts("prod"))
	framework.Check(t, differs(false, f.merged().Clusters["prod"].InsecureSkipTLSVerify))

	f.expectNoWrite(func() {
		f.putKubeconfig("prod", f.target.TokenKubeconfig(f.Canary()))
		f.WaitNotSynced(kind, "fleet", "CredentialRefused", "Secret/prod")
	})

	// No API server takes a password any more, so this one is published only with waitForHealthy: false.
	password := f.edit(f.target.Kubeconfig(), func(_ *api.Cluster, u *api.AuthInfo) { *u = api.AuthInfo{Username: "ann", Password: f.Canary()} })
	f.putKubeconfig("prod", password)
	f.merge("waitForHealthy: false, sources: [{secretRef: {name: prod}}]")
	f.waitCredential("prod", password)
}

func TestEveryFieldOfAnEntrySurvives(t *testing.T) {
	f := newFleet(t)
	note := map[string]runtime.Object{"note": &runtime.Unknown{Raw: []byte(`{"owner":"ops"}`), ContentType: runtime.ContentTypeJSON}}
	source := f.edit(f.target.Kubeconfig(), func(c *api.Cluster, u *api.AuthInfo) {
		c.Server, c.TLSServerName, c.DisableCompression, c.Extensions = f.URL(), "localhost", true, note
		u.Impersonate, u.ImpersonateGroups, u.Extensions = "viewer", []string{"ops"}, note
	})
	f.putKubeconfig("prod", source)
	f.merge(fmt.Sprintf("sources: [{secretRef: {name: prod}, server: %q}]", f.target.URL()))
	f.WaitReady(kind, "fleet")
	want := f.parse(source).Clusters["target"]
	want.Server = f.target.URL()
	framework.Check(t, differs(want, f.merged().Clusters["prod"]))
	f.waitCredential("prod", source)
	f.expectUser("prod", "viewer")
}

func TestTheBaseKeepsItsOwnEntries(t *testing.T) {
	f := newFleet(t)
	// The base's context uses a cluster and a user that are named like a source.
	base := bytes.ReplaceAll(f.kubeconfigFor(f.Cluster, "owner"), []byte("control-plane"), []byte("prod"))
	base = bytes.Replace(base, []byte("  name: prod\ncurrent-context: prod"), []byte("  name: mine\ncurrent-context: mine"), 1)
	oidc := f.parse(f.kubeconfigFor(f.target, "person")).AuthInfos["target"].Token
	base = fmt.Appendf(base, "- {name: oidc, user: {token: %s}}\n- {name: laptop, user: {tokenFile: token.txt}}\n", oidc)
	admin := f.kubeconfigFor(f.target, "admin")
	f.putKubeconfig("prod", f.kubeconfigFor(f.target, "ann"))
	f.putKubeconfig("shared", admin)

	f.merge("base: {secretRef: {name: team}}, sources: [{secretRef: {name: prod}}, {secretRef: {name: shared}, user: oidc}]")
	f.waitSource("prod", true)
	f.WaitNotReady(kind, "fleet", "WaitingForInput", "team")
	framework.Check(t, f.hasContexts())

	f.putKubeconfig("team", base)
	f.WaitReady(kind, "fleet")
	for context, user := range map[string]string{"": "owner", "mine": "owner", "prod": "ann", "shared": "person"} {
		f.expectUser(context, user)
	}
	framework.Check(t, differs("token.txt", f.merged().AuthInfos["laptop"].TokenFile))
	if bytes.Contains(f.Secret("fleet")["kubeconfig"], []byte(f.parse(admin).AuthInfos["target"].Token)) {
		t.Error("The credential of a source with a user was copied")
	}

	f.putKubeconfig("team", []byte("users: ["+f.Canary()))
	f.WaitNotSynced(kind, "fleet", "InvalidKubeconfig", "base", "team")
	rotated := f.kubeconfigFor(f.target, "ann2")
	f.putKubeconfig("prod", rotated)
	f.waitCredential("prod", rotated)
	f.expectUser("mine", "owner")
	f.expectUser("shared", "person")
}

func TestNamingAUserTakesTheCredentialOutOfAnEntryWhoseSourceIsMissing(t *testing.T) {
	f := newFleet(t)
	admin := f.kubeconfigFor(f.target, "admin")
	f.putKubeconfig("team", f.named(f.kubeconfigFor(f.target, "person"), "mine"))
	f.putKubeconfig("prod", admin)
	f.merge("base: {secretRef: {name: team}}, sources: [{secretRef: {name: prod}}]")
	f.WaitReady(kind, "fleet")
	f.Delete("Secret", "prod")

	f.merge("base: {secretRef: {name: team}}, sources: [{secretRef: {name: prod}, user: nobody, optional: true}]")
	f.WaitNotSynced(kind, "fleet", "CannotMerge", `no user "nobody"`)
	f.merge("base: {secretRef: {name: team}}, sources: [{secretRef: {name: prod}, user: default, optional: true}]")
	f.WaitReady(kind, "fleet")
	f.expectUser("prod", "person")
	if bytes.Contains(f.Secret("fleet")["kubeconfig"], []byte(f.parse(admin).AuthInfos["target"].Token)) {
		t.Error("The source's credential is still in the merged kubeconfig")
	}
}

func TestAReadyMergeHasItsSecretEvenIfItIsEmpty(t *testing.T) {
	f := newFleet(t)
	f.merge("sources: [{selector: {}}]")
	f.WaitNotReady(kind, "fleet", "WaitingForCluster", "no selector matches")
	framework.Check(t, differs(false, f.Exists("Secret", "fleet")))
	f.merge("sources: [{selector: {}, optional: true}]")
	f.WaitReady(kind, "fleet")
	framework.Check(t, differs("", strings.TrimSpace(f.KubectlWith(f.Secret("fleet")["kubeconfig"], "config", "get-contexts", "-o=name"))))
}

func TestClustersAreAddedAndRemoved(t *testing.T) {
	f := newFleet(t)
	f.merge("sources: [{selector: {matchLabels: {env: dev}}}, {ref: {kind: ExternalCluster, name: prod}}]")
	f.WaitNotReady(kind, "fleet", "WaitingForCluster", "prod")
	for name, labels := range map[string]string{"a": "env: dev", "b": "env: dev", "c": "env: test", "prod": "env: dev"} {
		f.cluster(name, labels, f.kubeconfigFor(f.target, name))
	}
	f.waitContexts("a", "b", "prod")
	f.WaitReady(kind, "fleet")
	f.expectUser("b", "b")

	rotated := f.kubeconfigFor(f.target, "a2")
	f.putKubeconfig("a-in", rotated)
	f.waitCredential("a", rotated)

	f.Patch("ExternalCluster", "a", "metadata: {labels: {env: test}}")
	f.Patch("ExternalCluster", "c", "metadata: {labels: {env: dev}}")
	f.waitContexts("b", "c", "prod")
	f.WaitEvent(kind, "fleet", "Published", "removed a")
	f.Delete("ExternalCluster", "b")
	f.Delete("ExternalCluster", "prod")
	f.waitContexts("c")
	f.WaitNotReady(kind, "fleet", "WaitingForCluster", "prod")
	f.expectUser("", "c")

	f.Patch("ExternalCluster", "c", "spec: {writeConnectionSecretToRef: null}")
	f.WaitNotSynced(kind, "fleet", "InvalidReference", "ExternalCluster/c", "writeConnectionSecretToRef")
	f.expectUser("c", "c")
}

func TestMatchControllerRefSelectsSiblings(t *testing.T) {
	f := newFleet(t)
	parent := f.Apply("{kind: ConfigMap, metadata: {name: composite}}")
	owned := fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: v1, kind: ConfigMap, name: composite, uid: %s, controller: true}]}", parent.GetUID())
	for _, name := range []string{"sibling", "stranger"} {
		f.cluster(name, "", f.kubeconfigFor(f.target, name))
		f.WaitReady("ExternalCluster", name)
	}
	f.Patch("ExternalCluster", "sibling", owned)
	f.Applyf("{kind: %s, %s, spec: {writeConnectionSecretToRef: {name: fleet}, forProvider: {sources: [{selector: {matchControllerRef: true}}]}}}",
		kind, strings.Replace(owned, "{", "{name: fleet, ", 1))
	f.WaitReady(kind, "fleet")
	framework.Check(t, f.hasContexts("sibling"))
}

func TestALostKubeconfigIsPublishedAgain(t *testing.T) {
	f := newFleet(t)
	f.putKubeconfig("prod", f.kubeconfigFor(f.target, "ann"))
	f.merge("sources: [{secretRef: {name: prod}}]")
	f.WaitReady(kind, "fleet")
	want := f.Secret("fleet")
	for _, damage := range []func(){func() { f.putKubeconfig("fleet", []byte("{")) }, func() { f.Delete("Secret", "fleet") }} {
		damage()
		f.WaitExists("Secret", "fleet")
		framework.Eventually(t, func() error { return differs(true, bytes.Equal(want["kubeconfig"], f.Secret("fleet")["kubeconfig"])) })
	}
	writes := func() stack.Requests { return f.Requests().In(f.Namespace).Resource("secrets").Writes() }
	f.Reconcile(kind, "fleet")
	before := len(writes())
	f.Reconcile(kind, "fleet")
	framework.Check(t, differs(before, len(writes())))
}
