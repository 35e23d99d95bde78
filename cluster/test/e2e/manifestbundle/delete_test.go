package manifestbundle

import (
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

func TestDeletionNeedsNoRender(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.PutSecret("values", "values.yaml", []byte("name: from-values"))
	f.putReady("app", configMaps("{{ .name }}"), "valuesFrom: [{secretRef: {name: values}}]")
	f.putReady("broken", configMaps("b"))
	provider.Kill()
	f.Delete("Secret", "values")
	f.putBundle("broken", "{{ end }}")
	f.Delete(kind, "app")
	f.Delete(kind, "broken", client.PropagationPolicy(metav1.DeletePropagationForeground))
	provider.Start()
	f.WaitGone(kind, "app")
	f.WaitGone(kind, "broken")
	f.wantConfigMaps()
}

func TestBundleThatNeverWroteIsDeletedAtOnce(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", configMaps("a"), "cluster: {secretRef: {name: nowhere}}")
	want(t, "Synced", "True", f.WaitNotReady(kind, "app", "WaitingForInput", "nowhere").Condition("Synced").Status)
	f.deleteBundle("app")
}

// outage makes the proxy behave like a cluster that has dropped off the network.
func outage(p *framework.Proxy) *faultproxy.Rule {
	rule := p.Inject(faultproxy.Match{}, func(http.ResponseWriter, *http.Request, http.Handler) { panic(http.ErrAbortHandler) })
	p.Cut()
	return rule
}

func TestShortOutageOrphansNothing(t *testing.T) {
	f := newFixture(t)
	p := f.useProxy()
	f.putReady("app", configMaps("a"))
	f.putReady("patient", configMaps("b"), "onDelete: {abandonAfter: 1h}")
	rule := outage(p)
	want(t, "Synced", "True", f.WaitNotReady(kind, "app", "ClusterUnreachable").Condition("Synced").Status)
	for _, name := range []string{"app", "patient"} {
		f.Delete(kind, name)
		f.WaitNotReady(kind, name, "Deleting", "onDelete.abandonAfter")
	}
	rule.Remove()
	f.WaitGone(kind, "app")
	f.WaitGone(kind, "patient")
	f.wantConfigMaps()
}

func TestLostClusterIsAbandonedOnlyByPolicy(t *testing.T) {
	for name, lose := range map[string]func(*fixture, *framework.Proxy){
		"Unreachable":   func(_ *fixture, p *framework.Proxy) { outage(p) },
		"SecretDeleted": func(f *fixture, _ *framework.Proxy) { f.Delete("Secret", "target") },
		"SecretBroken":  func(f *fixture, _ *framework.Proxy) { f.PutSecret("target", "kubeconfig", []byte("[")) },
		"Revoked": func(_ *fixture, p *framework.Proxy) {
			p.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusUnauthorized))
			p.Cut()
		},
	} {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			p := f.useProxy()
			f.putReady("app", configMaps("left-behind"))
			lose(f, p)
			f.WaitNotReady(kind, "app", "")
			f.Delete(kind, "app")
			f.WaitNotReady(kind, "app", "Deleting", "onDelete.abandonAfter")
			f.Patch(kind, "app", "spec: {forProvider: {onDelete: {abandonAfter: 1s}}}")
			f.WaitGone(kind, "app")
			f.WaitEvent(kind, "app", "Abandoned", "left-behind")
			f.wantConfigMaps("left-behind")
		})
	}
}

func TestAbandonAfterCountsOnlyTheDeletionsOwnWait(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a"), "onDelete: {abandonAfter: 2s}")
	f.Delete("Secret", "target")
	f.WaitNotReady(kind, "app", "WaitingForInput")
	framework.Consistently(t, 2*time.Second, func() error { return hasOnlyConfigMaps(f.target, "a") })
	deleted := time.Now()
	f.deleteBundle("app")
	if waited := time.Since(deleted); waited < 2*time.Second {
		t.Errorf("let go after %s", waited)
	}
}

func TestReachableClusterIsNeverAbandoned(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("slow, finalizers: [example.org/hold]"), "onDelete: {abandonAfter: 0s}")
	f.Delete(kind, "app")
	f.WaitNotReady(kind, "app", "Deleting", "slow")
	f.Reconcile(kind, "app")
	f.target.Patch("ConfigMap", "slow", "metadata: {finalizers: null}")
	f.WaitGone(kind, "app")
}

func TestControlPlaneNamespaceCanBeDeleted(t *testing.T) {
	f := newFixture(t)
	f.putReady("app", configMaps("a"), "onDelete: {abandonAfter: 1s}")
	f.Delete("Namespace", f.Namespace)
	f.WaitGone(kind, "app")
	f.WaitGone("Secret", "target")
}
