package isolation

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// createKubeconfig stores the target's kubeconfig with more fields in its cluster entry.
func (n *tenant) createKubeconfig(name, clusterField string) {
	n.t.Helper()
	text := strings.Replace(string(n.Secret("target")["kubeconfig"]), "    server:", "    "+clusterField+"\n    server:", 1)
	n.createInput(name, &corev1.Secret{Data: map[string][]byte{"kubeconfig": []byte(text)}})
}

func kubeconfigPadding(prefix string, bytes int) string {
	return "extensions: [{name: padding, extension: {text: " + prefix + strings.Repeat("x", bytes) + "}}]"
}

func (n *tenant) putExternalCluster(name, secret string) {
	n.t.Helper()
	n.Applyf(`{kind: ExternalCluster, metadata: {name: %s}, spec: {forProvider: {secretRef: {name: %s}}}}`, name, secret)
}

// waitReadyReasons waits until count resources have one of the reasons for Ready, and returns how many have each.
func (n *tenant) waitReadyReasons(kind string, count int, reasons ...string) map[string]int {
	n.t.Helper()
	var found map[string]int
	framework.Within(n.t, 3*framework.Timeout, func() error {
		found = map[string]int{}
		for _, o := range n.List(kind) {
			found[o.Condition("Ready").Reason]++
		}
		total := 0
		for _, reason := range reasons {
			total += found[reason]
		}
		if total < count {
			return errors.Errorf("got %v", found)
		}
		return nil
	})
	return found
}

func TestHundredsOfUsersOfLargeKubeconfigs(t *testing.T) {
	framework.LoadTest(t)
	const secrets, users = 84, 250
	f := newSerialFixture(t)
	n := f.tenant
	for i := range secrets {
		n.createKubeconfig(fmt.Sprint("large-", i), kubeconfigPadding(fmt.Sprint("n", i), 1_030_000))
	}
	n.Applyf(`{kind: KubeconfigMerge, metadata: {name: all}, spec: {writeConnectionSecretToRef: {name: all}, forProvider: {sources: [%s]}}}`,
		inputList(users, func(i int) string { return fmt.Sprintf("{secretRef: {name: large-%d}, name: source-%d}", i%secrets, i) }))
	for i := range users {
		n.putExternalCluster(fmt.Sprint("cluster-", i), fmt.Sprint("large-", i%secrets))
	}
	if found := n.waitReadyReasons("ExternalCluster", users, "Available", "LimitExceeded"); found["Available"] == 0 || found["LimitExceeded"] == 0 {
		t.Errorf("Got %v, want the first kubeconfigs to work and the others to be refused", found)
	}
	n.WaitNotSynced("KubeconfigMerge", "all", "LimitExceeded", "limit of 80 MiB")

	n.edit()
	other := f.newTenant()
	other.createKubeconfig("large", kubeconfigPadding("", 500_000))
	other.putExternalCluster("theirs", "large")
	other.WaitReady("ExternalCluster", "theirs")
}

func TestHundredsOfMergesOnALargeBase(t *testing.T) {
	framework.LoadTest(t)
	const merges = 200
	n := newSerialFixture(t).tenant
	n.createKubeconfig("base", kubeconfigPadding("", 800_000))
	t.Cleanup(func() {
		_ = n.Client().DeleteAllOf(context.Background(), &corev1.Secret{}, client.InNamespace(n.Namespace))
	})
	for i := range merges {
		n.Applyf(`{kind: KubeconfigMerge, metadata: {name: merge-%d}, spec: {writeConnectionSecretToRef: {name: merge-%[1]d},
  forProvider: {base: {secretRef: {name: base}}, sources: [{secretRef: {name: target}, name: small}]}}}`, i)
	}
	n.waitReadyReasons("KubeconfigMerge", merges, "Available")
}

func TestKubeconfigsThatGrowWhenParsedFailAlone(t *testing.T) {
	framework.LoadTest(t)
	const users = 32
	n := newFixture(t).tenant
	fields := []string{
		"a: &a " + strings.Repeat("x", 900_000) + "\n    b: [" + strings.Repeat("*a,", 900) + "]",
		"a: [" + strings.Repeat("x,", 500_000) + "]",
		"a: [" + strings.Repeat("{a},", 45_000) + "]",
	}
	for i := range users {
		n.createKubeconfig(fmt.Sprint("costly-", i), fmt.Sprintf("id: %d\n    %s", i, fields[min(i/4, 2)]))
	}
	for i := range users {
		n.putExternalCluster(fmt.Sprint("cluster-", i), fmt.Sprint("costly-", i))
	}
	if found := n.waitReadyReasons("ExternalCluster", users, "Available", "InvalidKubeconfig"); found["InvalidKubeconfig"] != 8 {
		t.Errorf("Got %v, want only those above the limit to be refused", found)
	}
	n.WaitNotSynced("ExternalCluster", "cluster-0", "InvalidKubeconfig", "limit of 2 MiB or 100000 entries")
}
