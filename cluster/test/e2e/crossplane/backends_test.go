package crossplane_test

import (
	"context"
	"net"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/local/crossplane"
	"github.com/providerclusters/provider-clusters/cluster/local/garden"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

// backends are the garden and the Rancher that the config "default" points to.
type backends struct {
	garden  *garden.Garden
	project *garden.Project
	rancher *provisioning.Rancher
}

var shared struct {
	sync.Once
	*backends
}

// withBackends is onCrossplane with a config for all three backends. The test runs in parallel.
func withBackends(t *testing.T) (*framework.Env, *backends) {
	t.Helper()
	t.Parallel()
	e := onCrossplane(t)
	shared.Do(func() { shared.backends = startBackends(t, e) })
	if shared.backends == nil {
		t.Fatal("The backends did not start")
	}
	return e, shared.backends
}

func startBackends(t *testing.T, e *framework.Env) *backends {
	t.Helper()
	b, ctx := &backends{}, context.WithoutCancel(t.Context())
	var err error
	b.garden, err = garden.Start(ctx, e.Stack, garden.Options{APIServers: true})
	framework.Check(t, err)
	// The longest possible project name leaves the least room for a Shoot's name.
	b.project, err = b.garden.NewProject(ctx, "tenletters")
	framework.Check(t, err)
	// This release builds both RKE1 and RKE2 clusters.
	b.rancher, err = provisioning.Start(ctx, e.Stack, provisioning.V211, installed(t).inside.Config())
	framework.Check(t, err)
	user := b.rancher.AddUser(rancher.Standard)
	b.rancher.AddNodeTemplate(user, "medium")
	_, err = b.rancher.AddCredential(ctx, user.ID, "cc-abcde")
	framework.Check(t, err)

	system := e.In(crossplane.Namespace)
	system.PutSecret("garden", "kubeconfig", b.project.Kubeconfig)
	system.PutSecret("rancher", "token", []byte(user.Token))
	system.PutSecret("host", "kubeconfig", e.Kubeconfig())
	e.Applyf(`
kind: ClusterProviderConfig
metadata: {name: default}
spec:
  allowedRancherSecrets: ["cattle-global-data:cc-abcde"]
  gardener: {credentials: {secretRef: {namespace: crossplane-system, name: garden}}}
  rancher: {url: %q, caBundle: %q, credentials: {secretRef: {namespace: crossplane-system, name: rancher}}}
  vcluster: {credentials: {source: Secret, secretRef: {namespace: crossplane-system, name: host}}}
`, b.rancher.URL, b.rancher.CA)
	return b
}

// inside returns the test's view of the API server behind the virtual clusters and the Rancher clusters.
func inside(t *testing.T, e *framework.Env) *framework.Cluster {
	t.Helper()
	return framework.Bind(t, installed(t).inside, e.Namespace)
}

// hasCluster reports whether the backend of a composite still has its cluster.
func (b *backends) hasCluster(t *testing.T, e *framework.Env, kind string, composite framework.Object) bool {
	t.Helper()
	name := composite.Str("status.cluster.name")
	switch kind {
	case "Shoot":
		return framework.Bind(t, b.garden.Cluster, b.project.Namespace).Exists("Shoot", name)
	case "RKE1Cluster", "RKE2Cluster":
		return slices.ContainsFunc(b.rancher.Clusters(), func(c rancher.Cluster) bool { return c.Name == name })
	default:
		return e.In(composite.Str("status.cluster.hostNamespace")).Exists("StatefulSet", name)
	}
}

// quotas returns a client for the ResourceQuotas on the cluster of o, which uses the developer's kubeconfig.
func (c composite) quotas(o framework.Object) corev1.ResourceQuotaInterface {
	c.t.Helper()
	config, err := clientcmd.RESTConfigFromKubeConfig(c.kubeconfig())
	framework.Check(c.t, err)
	if host := o.Str("status.cluster.hostNamespace"); host != "" {
		address := installed(c.t).kubelet.Address(host, o.Str("status.cluster.name"))
		config.Proxy = func(*http.Request) (*url.URL, error) { return nil, nil }
		config.Dial = func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, address)
		}
	}
	core, err := corev1.NewForConfig(config)
	framework.Check(c.t, err)
	return core.ResourceQuotas(c.Namespace)
}
