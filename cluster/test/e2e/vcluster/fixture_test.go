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
	vclusterhost "github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

const (
	kind             = "VCluster"
	annotationPrefix = "clusters.m.crossplane.io/"
)

// A fixture is a test namespace on the control plane, whose Secret "host" holds a kubeconfig for the shared host.
type fixture struct {
	*framework.Env

	t    *testing.T
	host *framework.Cluster
	node node
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	return newSerialFixture(t)
}

// newSerialFixture is for a test that must not run in parallel with others.
func newSerialFixture(t *testing.T) *fixture {
	t.Helper()
	f := &fixture{Env: framework.New(t), t: t}
	f.host, f.node = newHost(t, f.Env)
	f.PutSecret("host", "kubeconfig", f.host.Kubeconfig())
	return f
}

// useProxy puts a fault proxy between the provider and the host.
func (f *fixture) useProxy() *framework.Proxy {
	proxy := f.host.Proxy()
	f.PutSecret("host", "kubeconfig", proxy.Kubeconfig)
	return proxy
}

// applyDev applies the VCluster "dev", with f.host's namespace as its host namespace.
// fields is a format string for more of forProvider, in YAML flow style.
func (f *fixture) applyDev(fields string, args ...any) {
	f.t.Helper()
	f.Apply(manifest("dev", fmt.Sprintf("host: {secretRef: {name: host}}, namespace: %s, ", f.host.Namespace)+fmt.Sprintf(fields, args...)))
}

func manifest(name, fields string) string {
	return fmt.Sprintf("{kind: VCluster, metadata: {name: %[1]s}, spec: {writeConnectionSecretToRef: {name: %[1]s}, forProvider: {%[2]s}}}", name, fields)
}

func (f *fixture) waitDevReady() framework.Object {
	f.t.Helper()
	return f.WaitReady(kind, "dev")
}

func (f *fixture) deleteDev() {
	f.t.Helper()
	f.Delete(kind, "dev")
	f.WaitGone(kind, "dev")
}

// wantRevision checks the number of the latest Helm revision. Zero means that there is no release.
func (f *fixture) wantRevision(want int) {
	f.t.Helper()
	got := 0
	if latest := readRelease(f.t, f.host).Latest(); latest != nil {
		got = latest.Number
	}
	if got != want {
		f.t.Fatalf("The release is at revision %d, want %d", got, want)
	}
}

// wantConfig checks the values that the control plane runs with, by path.
func (f *fixture) wantConfig(want map[string]string) {
	f.t.Helper()
	config := f.host.Get("Secret", "vc-config-dev")
	framework.Check(f.t, yaml.Unmarshal(f.host.Secret("vc-config-dev")["config.yaml"], &config.Object))
	for path, value := range want {
		if got := config.Str(path); got != value {
			f.t.Errorf("%s is %q, want %q", path, got, value)
		}
	}
}

// wantEndpoint waits for the published address, and then checks that the published kubeconfig works.
// It connects to the stand-in pod directly, but verifies TLS against the name that a real client would.
func (f *fixture) wantEndpoint(want string) {
	f.t.Helper()
	f.WaitField(kind, "dev", "status.atProvider.endpoint", want)
	framework.Eventually(f.t, func() error { return framework.Contains(string(f.Secret("dev")["endpoint"]), want) })
	config, err := clientcmd.Load(f.Secret("dev")["kubeconfig"])
	framework.Check(f.t, err)
	cluster := config.Clusters[config.Contexts[config.CurrentContext].Cluster]
	if cluster.Server != want || cluster.InsecureSkipTLSVerify {
		f.t.Fatalf("The kubeconfig has server %s and insecure %t", cluster.Server, cluster.InsecureSkipTLSVerify)
	}
	if cluster.TLSServerName == "" {
		cluster.TLSServerName, _, _ = strings.Cut(strings.TrimPrefix(want, "https://"), ":")
	}
	cluster.Server = "https://" + f.node.Address(f.host.Namespace, "dev")
	data, err := clientcmd.Write(*config)
	framework.Check(f.t, err)
	f.innerCluster()
	framework.Check(f.t, framework.Contains(f.KubectlWith(data, "get", "--raw=/readyz"), "ok"))
}

// innerCluster starts and returns the API server that stands in for the virtual clusters, with the test's namespace on it.
func (f *fixture) innerCluster() *framework.Cluster {
	f.t.Helper()
	framework.Check(f.t, f.node.inside.Start(f.t.Context()))
	return framework.Bind(f.t, f.node.inside, f.Namespace)
}

// hostRequests returns the requests that the provider, the CLI and helm have sent for the host namespace.
func (f *fixture) hostRequests() stack.Requests {
	f.t.Helper()
	all, err := f.host.AuditLog()
	framework.Check(f.t, err)
	return all.In(f.host.Namespace).Where(func(r stack.Request) bool { return r.UserAgent != stack.UserAgent })
}

// withInvalidCurrentContext adds a context whose token the server rejects, and makes it the current one.
func withInvalidCurrentContext(t *testing.T, kubeconfig []byte) []byte {
	t.Helper()
	config, err := clientcmd.Load(kubeconfig)
	framework.Check(t, err)
	invalid := config.Contexts[config.CurrentContext].DeepCopy()
	invalid.AuthInfo, config.CurrentContext = "invalid", "invalid"
	config.Contexts["invalid"], config.AuthInfos["invalid"] = invalid, &clientcmdapi.AuthInfo{Token: "refused"}
	data, err := clientcmd.Write(*config)
	framework.Check(t, err)
	return data
}

// readRelease reads the state of the virtual cluster "dev" from the host.
func readRelease(t *testing.T, host *framework.Cluster) *vclusterhost.State {
	t.Helper()
	state, err := vclusterhost.Client{API: host.Client(), Namespace: host.Namespace, Name: "dev"}.Read(t.Context(), nil)
	framework.Check(t, err)
	return state
}
