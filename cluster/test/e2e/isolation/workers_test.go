package isolation

import (
	"fmt"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	sickBundles     = 100
	reconcilesTotal = "controller_runtime_reconcile_total"
)

// putBehindWebhook creates a bundle whose one object has the label that the dead webhook selects.
func (n *tenant) putBehindWebhook(i int, secret, label string) {
	n.t.Helper()
	name := fmt.Sprint("sick-", i)
	n.putBundle(name, secret, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, labels: {webhook: %s}}}`, name, label))
}

func TestADeadWebhookDelaysNobodyElse(t *testing.T) {
	for name, place := range map[string]func(f *fixture, i int) (owner *tenant, secret string){
		"OneCluster": func(f *fixture, _ int) (*tenant, string) { return f.tenant, "target" },
		"ManyClusters": func(f *fixture, i int) (*tenant, string) {
			secret := fmt.Sprint("cluster-", i)
			f.PutSecret(secret, "kubeconfig", f.tenant.target.TokenKubeconfig(f.tenant.target.AdminToken()))
			return f.tenant, secret
		},
		"ManyNamespaces": func(f *fixture, _ int) (*tenant, string) { return f.newTenant(), "target" },
	} {
		t.Run(name, func(t *testing.T) {
			f := newSerialFixture(t)
			other := f.newTenant()
			other.edit()
			f.tenant.edit()
			webhook := f.tenant.target.DeadWebhook()
			for i := range sickBundles {
				owner, secret := place(f, i)
				owner.putBehindWebhook(i, secret, f.Namespace)
			}
			framework.Eventually(t, func() error {
				if calls := webhook.Calls(); calls < 16 {
					return errors.Errorf("the webhook holds only %d requests", calls)
				}
				return nil
			})
			for range 3 {
				time.Sleep(500 * time.Millisecond)
				other.wantPromptEdit()
				f.tenant.wantPromptEdit()
			}
		})
	}
}

func TestThePollIntervalHasAFloor(t *testing.T) {
	f := newFixture(t)
	f.tenant.edit()
	f.Annotate(bundleKind, "bystander", "crossplane.io/poll-interval", "1ms")
	f.Reconcile(bundleKind, "bystander")
	count := func() float64 { return f.Provider.Metric(reconcilesTotal, `controller="managed/ManifestBundle"`) }
	start, before := time.Now(), count()
	framework.Eventually(t, func() error {
		if polls := count() - before; polls < 6 {
			return errors.Errorf("only %v polls", polls)
		}
		return nil
	})
	if took := time.Since(start); took < 2*time.Second {
		t.Errorf("Six polls took %s", took)
	}
}
