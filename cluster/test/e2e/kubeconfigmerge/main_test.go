// Package kubeconfigmerge tests KubeconfigMerge with the real provider, and checks what it
// publishes with real kubectl against real API servers.
package kubeconfigmerge

import (
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const kind = v1alpha1.KubeconfigMergeKind

func TestMain(m *testing.M) { framework.Main(m, framework.Options{Shards: true}) }

// A fleet is a test's namespace with a merge called fleet, which publishes a Secret of that name.
type fleet struct {
	*framework.Env

	t      testing.TB
	target *framework.Cluster
}

func newFleet(t *testing.T) fleet {
	t.Helper()
	t.Parallel()
	e := framework.New(t)
	return fleet{e, t, e.Target()}
}

// merge applies the merge with the given fields of forProvider, in flow style.
func (f fleet) merge(forProvider string) {
	f.t.Helper()
	f.Applyf("{kind: %s, metadata: {name: fleet}, spec: {writeConnectionSecretToRef: {name: fleet}, forProvider: {%s}}}", kind, forProvider)
}

// kubeconfigFor returns a kubeconfig for a cluster, with the token of the service account of that name.
func (f fleet) kubeconfigFor(c *framework.Cluster, account string) []byte {
	f.t.Helper()
	token, err := c.ServiceAccountToken(f.t.Context(), c.Namespace, account, time.Hour)
	framework.Check(f.t, err)
	f.Protect(token)
	return c.TokenKubeconfig(token)
}

// kubeconfigVia is kubeconfigFor on the shared target cluster, with the address of a proxy.
func (f fleet) kubeconfigVia(p *framework.Proxy, account string) []byte {
	f.t.Helper()
	kubeconfig, err := p.Front(f.kubeconfigFor(f.target, account))
	framework.Check(f.t, err)
	return kubeconfig
}

func (f fleet) putKubeconfig(secret string, kubeconfig []byte) {
	f.t.Helper()
	f.PutSecret(secret, "kubeconfig", kubeconfig)
}

// cluster applies an ExternalCluster that reads the Secret <name>-in and publishes <name>-out. labels are in YAML flow style.
func (f fleet) cluster(name, labels string, kubeconfig []byte) {
	f.t.Helper()
	f.putKubeconfig(name+"-in", kubeconfig)
	f.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {%[2]s}},
  spec: {writeConnectionSecretToRef: {name: %[1]s-out}, forProvider: {secretRef: {name: %[1]s-in}}}}`, name, labels)
}

func (f fleet) parse(kubeconfig []byte) *api.Config {
	f.t.Helper()
	config, err := clientcmd.Load(kubeconfig)
	framework.Check(f.t, err)
	return config
}

// edit changes the current context's entries.
func (f fleet) edit(kubeconfig []byte, change func(*api.Cluster, *api.AuthInfo)) []byte {
	f.t.Helper()
	config := f.parse(kubeconfig)
	context := config.Contexts[config.CurrentContext]
	change(config.Clusters[context.Cluster], config.AuthInfos[context.AuthInfo])
	edited, err := clientcmd.Write(*config)
	framework.Check(f.t, err)
	return edited
}

// merged returns the merged kubeconfig, which is empty until it is published.
func (f fleet) merged() *api.Config {
	f.t.Helper()
	if !f.Exists("Secret", "fleet") {
		return api.NewConfig()
	}
	return f.parse(f.Secret("fleet")["kubeconfig"])
}

// differs returns the difference as an error, or nil if there is none.
func differs(want, got any) error {
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		return errors.Errorf("(-want +got):\n%s", diff)
	}
	return nil
}

func (f fleet) hasContexts(want ...string) error {
	return differs(want, slices.Sorted(maps.Keys(f.merged().Contexts)))
}

func (f fleet) waitContexts(want ...string) {
	f.t.Helper()
	framework.Eventually(f.t, func() error { return f.hasContexts(want...) })
}

// waitCredential waits until a context has the credential of a kubeconfig, and no other.
func (f fleet) waitCredential(context string, kubeconfig []byte) {
	f.t.Helper()
	source := f.parse(kubeconfig)
	want := source.AuthInfos[source.Contexts[source.CurrentContext].AuthInfo]
	framework.Eventually(f.t, func() error {
		if !cmp.Equal(want, f.merged().AuthInfos[context]) {
			return errors.Errorf("context %s has another credential", context)
		}
		return nil
	})
}

// expectUser checks the user that kubectl auth whoami reports for a context.
func (f fleet) expectUser(context, want string) {
	f.t.Helper()
	user := f.KubectlWith(f.Secret("fleet")["kubeconfig"], "--context="+context, "auth", "whoami", "-o=jsonpath={.status.userInfo.username}")
	if got := user[strings.LastIndex(user, ":")+1:]; got != want {
		f.t.Errorf("Context %s is the user %s, want %s", context, user, want)
	}
}

// waitSource waits for a row of the status with that health and all parts in its message.
func (f fleet) waitSource(name string, healthy bool, parts ...string) (row v1alpha1.MergeSourceObservation) {
	f.t.Helper()
	f.WaitFor(kind, "fleet", func(o framework.Object) error {
		var merge v1alpha1.KubeconfigMerge
		o.Into(&merge)
		for _, row = range merge.Status.AtProvider.Sources {
			if row.Name == name && row.Healthy == healthy && framework.Contains(row.Message, parts...) == nil {
				return nil
			}
		}
		return errors.Errorf("want source %s with healthy=%t and %q, got %+v", name, healthy, parts, merge.Status.AtProvider.Sources)
	})
	return row
}

// expectNoWrite runs action and one more reconcile, neither of which may write the merged kubeconfig.
func (f fleet) expectNoWrite(action func()) {
	f.t.Helper()
	before := f.Get("Secret", "fleet").GetResourceVersion()
	action()
	f.Reconcile(kind, "fleet")
	if f.Get("Secret", "fleet").GetResourceVersion() != before {
		f.t.Errorf("The merged kubeconfig was written; it has the contexts %v", slices.Sorted(maps.Keys(f.merged().Contexts)))
	}
}
