package stack_test

import (
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/local/standinlog"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

// releaseText is what the pod of the virtual cluster "dev" needs in order to start.
const releaseText = `
{kind: Secret, metadata: {name: vc-config-dev}, stringData: {config.yaml: "{}"}}
---
{kind: Service, metadata: {name: dev}, spec: {ports: [{port: 443}]}}`

const podText = `
{kind: ServiceAccount, metadata: {name: default}}
---
kind: Pod
metadata: {name: dev-0, labels: {app: vcluster, release: dev}}
spec: {containers: [{name: syncer, image: stand-in.invalid/syncer}]}`

// newHost returns a cluster of the test's own, because any other test's pod would refresh the API server's pod cache.
func newHost(t *testing.T) (*framework.Env, *framework.Cluster) {
	t.Helper()
	t.Parallel()
	e := framework.Bare(t)
	return e, e.NewCluster(stack.ClusterOptions{NoControllers: true})
}

func startKubelet(t *testing.T, host *framework.Cluster) {
	t.Helper()
	_, err := kubelet.Start(t.Context(), host.Cluster, host.Cluster)
	framework.Check(t, err)
}

// A pod that is created between two of the kubelet's watches is in the same position as this one:
// it exists before the watch starts, and etcd has newer writes than the API server's pod cache.
func TestKubeletStartsAPodThatPrecedesItsWatch(t *testing.T) {
	_, host := newHost(t)
	host.Apply(podText)
	host.Apply(releaseText)
	startKubelet(t, host)
	host.WaitField("Pod", "dev-0", "status.phase", "Running")
}

func TestKubeletSaysWhyAPodCannotStart(t *testing.T) {
	start := time.Now()
	_, host := newHost(t)
	startKubelet(t, host)
	host.Apply(podText)
	framework.Eventually(t, func() error {
		return framework.Contains(standinlog.Since(start), "The kubelet stand-in is failing on pod "+host.Namespace+"/dev-0", `"vc-config-dev" not found`)
	})
	host.Apply(releaseText)
	host.WaitField("Pod", "dev-0", "status.phase", "Running")
}

func TestKubeletForwardsAPortUntilThePodIsDeleted(t *testing.T) {
	e, host := newHost(t)
	startKubelet(t, host)
	host.Apply(releaseText)
	host.Apply(podText)
	host.WaitField("Pod", "dev-0", "status.phase", "Running")
	kubeconfig := host.Secret("vc-dev")["config"]
	host.PutConfigMap("newer-than-the-pod", "a", "1")

	kubectl, err := tools.Path(t.Context(), "kubectl")
	framework.Check(t, err)
	address, err := process.ReserveAddress()
	framework.Check(t, err)
	forward, err := e.Stack.Start(process.Spec{
		Path: kubectl,
		Args: []string{"port-forward", "--namespace=" + host.Namespace, "pod/dev-0", fmt.Sprint(address.Port(), ":8443")},
		Env:  []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + host.KubeconfigPath()},
		Log:  filepath.Join(t.TempDir(), "port-forward.log"),
	})
	framework.Check(t, err)
	t.Cleanup(forward.Kill)
	reach := func() error {
		_, err := host.TryKubectl(kubeconfig, fmt.Sprint("--server=https://localhost:", address.Port()), "get", "--raw=/readyz")
		return err
	}
	framework.Eventually(t, reach)

	// The API server waits 3 s for its cache before it ends a watch. The connection must outlast that.
	time.Sleep(5 * time.Second)
	framework.Check(t, reach())

	host.Delete("Pod", "dev-0")
	framework.Eventually(t, func() error {
		if forward.Running() {
			return errors.New("kubectl still forwards to the deleted pod")
		}
		return nil
	})
}
