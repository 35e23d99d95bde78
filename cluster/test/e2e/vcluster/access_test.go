package vcluster

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestAClusterAccessUsesThePortForwardFromAnotherNamespace(t *testing.T) {
	f := newFixture(t)
	inside, team := f.innerCluster(), f.NewNamespace()
	f.applyDev("")
	f.waitDevReady()
	f.Applyf(`{kind: ClusterAccess, metadata: {name: shop}, spec: {writeConnectionSecretToRef: {name: shop}, forProvider: {
  cluster: {ref: {kind: VCluster, name: dev}}, grants: [{clusterRole: cluster-admin, namespaces: [%s]}], shareWith: [%s]}}}`, inside.Namespace, team.Namespace)
	f.WaitReady("ClusterAccess", "shop")
	team.Applyf(`{kind: ManifestBundle, metadata: {name: app}, spec: {forProvider: {cluster: {ref: {kind: ClusterAccess, name: shop, namespace: %s}}, namespace: %s,
  templates: [{inline: "{apiVersion: v1, kind: ConfigMap, metadata: {name: app}}"}]}}}`, f.Namespace, inside.Namespace)
	team.WaitReady("ManifestBundle", "app")
	inside.Get("ConfigMap", "app")

	binary, err := framework.BuildProvider(t.Context())
	framework.Check(t, err)
	tree, err := exec.CommandContext(t.Context(), binary, "tree", "bundle/app", "-n", team.Namespace, "--kubeconfig", f.KubeconfigPath()).CombinedOutput()
	if err != nil || !strings.Contains(string(tree), "Healthy") {
		t.Errorf("provider tree does not use the port-forward: %v: %s", err, tree)
	}

	f.applyDev("paused: true")
	team.WaitNotReady("ManifestBundle", "app", "ClusterAsleep", "ClusterAccess/"+f.Namespace+"/shop")
}
