package vcluster

import "testing"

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

	f.applyDev("paused: true")
	team.WaitNotReady("ManifestBundle", "app", "ClusterAsleep", "ClusterAccess/"+f.Namespace+"/shop")
}
