package kubeconfigmerge

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestASourceIsAddedOnceItIsReadyAndAcceptsItsCredential(t *testing.T) {
	f := newFleet(t)
	silent, starting := f.target.Proxy(), f.target.Proxy()
	hang := silent.Inject(faultproxy.Match{}, faultproxy.Hang())
	notReady := starting.Inject(faultproxy.Match{Path: "/readyz"}, faultproxy.Answer(http.StatusInternalServerError))
	f.putKubeconfig("silent", f.kubeconfigVia(silent, "silent"))
	f.putKubeconfig("starting", f.kubeconfigVia(starting, "starting"))
	f.putKubeconfig("good", f.kubeconfigFor(f.target, "good"))
	f.merge("sources: [{secretRef: {name: silent}}, {secretRef: {name: starting}}, {secretRef: {name: good}}, {secretRef: {name: later}, optional: true}]")

	f.waitContexts("good")
	f.WaitNotReady(kind, "fleet", "ClusterUnreachable", `"silent"`, `"starting"`)
	f.expectUser("good", "good")

	hang.Remove()
	notReady.Remove()
	f.WaitReady(kind, "fleet")
	framework.Check(t, f.hasContexts("good", "silent", "starting"))
	f.waitSource("later", false, "later")
}

func TestHealthIsReadinessPlusAuthentication(t *testing.T) {
	f := newFleet(t)
	open := f.target.Proxy()
	open.Inject(faultproxy.Match{Path: "/readyz"}, func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = w.Write([]byte("ok")) })
	revoked, err := open.Front(f.target.TokenKubeconfig(f.Canary()))
	framework.Check(t, err)
	f.putKubeconfig("revoked", revoked)
	f.putKubeconfig("expired", f.target.CertKubeconfig(-time.Hour, "old"))
	f.putKubeconfig("anonymous", f.target.TokenKubeconfig(""))
	f.putKubeconfig("powerless", f.kubeconfigFor(f.target, "powerless"))
	f.merge("sources: [{secretRef: {name: revoked}}, {secretRef: {name: expired}}, {secretRef: {name: anonymous}}, {secretRef: {name: powerless}}]")

	for _, name := range []string{"revoked", "expired", "anonymous"} {
		framework.Eventually(t, func() error { return differs(v1alpha1.ReasonCredentialRefused, f.waitSource(name, false).Reason) })
	}
	// ComponentStatus reports the target cluster as unhealthy, as it has no scheduler. The probe must not care.
	framework.Check(t, framework.Contains(f.target.Kubectl("get", "componentstatus", "scheduler"), "Unhealthy"))
	f.waitContexts("powerless")
}

func TestWithoutWaitForHealthyAnUnhealthySourceIsAdded(t *testing.T) {
	f := newFleet(t)
	down := f.target.Proxy()
	down.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
	f.putKubeconfig("down", f.kubeconfigVia(down, "down"))
	f.merge("waitForHealthy: false, sources: [{secretRef: {name: down}}]")
	framework.Eventually(t, func() error { return differs(v1alpha1.ReasonClusterUnreachable, f.waitSource("down", false).Reason) })
	f.WaitReady(kind, "fleet")
	framework.Check(t, f.hasContexts("down"))
}

func TestOutagesAndRestartsRemoveNothing(t *testing.T) {
	f := newFleet(t)
	provider, down := f.OwnProvider(), f.target.Proxy()
	f.putKubeconfig("down", f.kubeconfigVia(down, "down"))
	f.putKubeconfig("missing", f.kubeconfigFor(f.target, "missing"))
	f.putKubeconfig("good", f.kubeconfigFor(f.target, "good"))
	f.merge("sources: [{secretRef: {name: down}}, {secretRef: {name: missing}}, {secretRef: {name: good}}]")
	f.WaitReady(kind, "fleet")

	f.expectNoWrite(func() {
		down.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
		f.Delete("Secret", "missing")
		f.waitSource("down", false, "503")
		f.waitSource("missing", false, "stays")
	})
	f.expectNoWrite(func() {
		provider.Kill()
		f.PatchStatus(kind, "fleet", "status: {atProvider: null}")
		provider.Start()
		framework.Eventually(t, func() error { return differs(v1alpha1.ReasonClusterUnreachable, f.waitSource("down", false).Reason) })
	})
	for name, rotated := range map[string][]byte{"down": f.kubeconfigVia(down, "down2"), "good": f.kubeconfigFor(f.target, "good2")} {
		f.putKubeconfig(name, rotated)
		f.waitCredential(name, rotated)
	}
	f.expectUser("missing", "missing")

	f.expectNoWrite(func() {
		f.putKubeconfig("down", f.edit(f.kubeconfigVia(down, "down3"), func(c *api.Cluster, _ *api.AuthInfo) { c.Server += "/typo" }))
		f.Reconcile(kind, "fleet")
	})
}

// No provider serves the Shoot's shard: the test stands in for its controller.
func TestAHibernatedClusterStaysAndRotatesWithoutBeingDialled(t *testing.T) {
	f := newFleet(t)
	server := f.target.Proxy()
	shoot := f.Applyf(`{kind: Shoot, metadata: {name: night, labels: {%s: nobody}},
  spec: {managementPolicies: [Observe], forProvider: {}, writeConnectionSecretToRef: {name: night}}}`, framework.ShardLabel)
	f.putKubeconfig("night", f.kubeconfigVia(server, "evening"))
	f.merge("sources: [{selector: {}}]")
	f.WaitNotReady(kind, "fleet", "WaitingForCluster", "Shoot/night has not published")
	f.Patch("Secret", "night", fmt.Sprintf("metadata: {ownerReferences: [{apiVersion: %s, kind: Shoot, name: night, uid: %s, controller: true}]}",
		shoot.GetAPIVersion(), shoot.GetUID()))
	f.WaitReady(kind, "fleet")

	setReason := func(reason string) {
		f.PatchStatus("Shoot", "night", `status: {conditions: [{type: Ready, status: "False", lastTransitionTime: "2026-01-01T00:00:00Z", reason: `+reason+"}]}")
	}
	setReason("Hibernated")
	f.WaitNotReady(kind, "fleet", "ClusterAsleep", "hibernated")
	f.Reconcile(kind, "fleet")
	requests := server.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
	renewed := f.kubeconfigVia(server, "morning")
	f.putKubeconfig("night", renewed)
	f.waitCredential("night", renewed)
	framework.Check(t, differs(0, requests.Hits()))

	requests.Remove()
	setReason("Updating")
	f.WaitReady(kind, "fleet")
	f.expectUser("night", "morning")
}

func TestARestoreRemovesNothingButADeletionDoes(t *testing.T) {
	f := newFleet(t)
	provider := f.OwnProvider()
	const sources = "sources: [{selector: {}}, {ref: {kind: ExternalCluster, name: prod}}]"
	names := []string{"back", "deleted", "lost", "prod"}
	for _, name := range names {
		f.cluster(name, "", f.kubeconfigFor(f.target, name))
	}
	f.merge(sources)
	f.WaitField(kind, "fleet", "status.atProvider.published", "4")
	remove := func(kind, name string) {
		f.Patch(kind, name, "metadata: {finalizers: null}")
		f.Delete(kind, name, client.PropagationPolicy(metav1.DeletePropagationOrphan))
		f.WaitGone(kind, name)
	}

	provider.Kill()
	remove("ExternalCluster", "deleted")
	provider.Start()
	f.waitContexts("back", "lost", "prod")

	// Restore as from a backup: the Secrets come first, then the merge with a new UID and no status.
	provider.Kill()
	remove(kind, "fleet")
	for _, name := range []string{"back", "lost", "prod"} {
		remove("ExternalCluster", name)
	}
	f.merge(sources)
	provider.Start()
	f.WaitNotReady(kind, "fleet", "WaitingForCluster", "restore", `"lost"`, `"prod"`)
	f.expectUser("lost", "lost")

	rotated := f.kubeconfigFor(f.target, "back2")
	f.cluster("back", "", rotated)
	f.waitCredential("back", rotated)
	framework.Check(t, f.hasContexts("back", "lost", "prod"))
	f.Annotate(kind, "fleet", v1alpha1.AnnotationForgetSources, "lost")
	f.waitContexts("back", "prod")
}
