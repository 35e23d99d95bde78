package vcluster

import (
	"fmt"
	"strings"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	kind       = "VCluster"
	annotation = "clusters.m.crossplane.io/"
)

// A world is a control plane whose Secret "host" leads to the shared host.
type world struct {
	*framework.Env

	t    *testing.T
	host *framework.Cluster
	node node
}

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	return newQuietWorld(t)
}

// newQuietWorld is for a test that no other runs beside.
func newQuietWorld(t *testing.T) *world {
	t.Helper()
	w := &world{Env: framework.New(t), t: t}
	w.host, w.node = newHost(t, w.Env)
	w.PutSecret("host", "kubeconfig", w.host.Kubeconfig())
	return w
}

// throughProxy puts a fault proxy between the provider and the host.
func (w *world) throughProxy() *framework.Proxy {
	proxy := w.host.Proxy()
	w.PutSecret("host", "kubeconfig", proxy.Kubeconfig)
	return proxy
}

// dev applies the VCluster "dev" in w.host's namespace. fields are in flow style.
func (w *world) dev(fields string, args ...any) {
	w.t.Helper()
	w.Apply(manifest("dev", fmt.Sprintf("host: {secretRef: {name: host}}, namespace: %s, ", w.host.Namespace)+fmt.Sprintf(fields, args...)))
}

func manifest(name, fields string) string {
	return fmt.Sprintf("{kind: VCluster, metadata: {name: %[1]s}, spec: {writeConnectionSecretToRef: {name: %[1]s}, forProvider: {%[2]s}}}", name, fields)
}

func (w *world) ready() framework.Object {
	w.t.Helper()
	return w.WaitReady(kind, "dev")
}

func (w *world) remove() {
	w.t.Helper()
	w.Delete(kind, "dev")
	w.WaitGone(kind, "dev")
}

func (w *world) wantRevision(want int) {
	w.t.Helper()
	got := 0
	if latest := readRelease(w.t, w.host).Latest(); latest != nil {
		got = latest.Number
	}
	if got != want {
		w.t.Fatalf("The release is at revision %d, want %d", got, want)
	}
}

// wantConfig checks the values that the control plane runs with, by path.
func (w *world) wantConfig(want map[string]string) {
	w.t.Helper()
	config := w.host.Get("Secret", "vc-config-dev")
	framework.Check(w.t, yaml.Unmarshal(w.host.Secret("vc-config-dev")["config.yaml"], &config.Object))
	for path, value := range want {
		if got := config.Str(path); got != value {
			w.t.Errorf("%s is %q, want %q", path, got, value)
		}
	}
}

// wantEndpoint waits for the published address, and then uses the published
// kubeconfig as if that address led to the pod: TLS is verified as it would be.
func (w *world) wantEndpoint(want string) {
	w.t.Helper()
	w.WaitField(kind, "dev", "status.atProvider.endpoint", want)
	framework.Eventually(w.t, func() error { return framework.Contains(string(w.Secret("dev")["endpoint"]), want) })
	config, err := clientcmd.Load(w.Secret("dev")["kubeconfig"])
	framework.Check(w.t, err)
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	if cluster.Server != want || cluster.InsecureSkipTLSVerify {
		w.t.Fatalf("The kubeconfig has server %s and insecure %t", cluster.Server, cluster.InsecureSkipTLSVerify)
	}
	if cluster.TLSServerName == "" {
		cluster.TLSServerName, _, _ = strings.Cut(strings.TrimPrefix(want, "https://"), ":")
	}
	cluster.Server = "https://" + w.node.Address(w.host.Namespace, "dev")
	data, err := clientcmd.Write(*config)
	framework.Check(w.t, err)
	w.inside()
	framework.Check(w.t, framework.Contains(w.KubectlWith(data, "get", "--raw=/readyz"), "ok"))
}

// inside returns the API server behind the virtual clusters, with the test's namespace on it.
func (w *world) inside() *framework.Cluster {
	w.t.Helper()
	framework.Check(w.t, w.node.inside.Start(w.t.Context()))
	return framework.Bind(w.t, w.node.inside, w.Namespace)
}

// hostRequests returns what the provider, the CLI and helm have asked about the namespace.
func (w *world) hostRequests() stack.Requests {
	w.t.Helper()
	all, err := w.host.AuditLog()
	framework.Check(w.t, err)
	return all.In(w.host.Namespace).Where(func(r stack.Request) bool { return r.UserAgent != stack.UserAgent })
}

// withDecoyContext makes the current context one that no server accepts.
func withDecoyContext(t *testing.T, kubeconfig []byte) []byte {
	t.Helper()
	config, err := clientcmd.Load(kubeconfig)
	framework.Check(t, err)
	decoy := config.Contexts[config.CurrentContext].DeepCopy()
	decoy.AuthInfo, config.CurrentContext = "decoy", "decoy"
	config.Contexts["decoy"], config.AuthInfos["decoy"] = decoy, &clientcmdapi.AuthInfo{Token: "refused"}
	data, err := clientcmd.Write(*config)
	framework.Check(t, err)
	return data
}
