package vcluster

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

// waitInstalled waits until the release is installed. It is for hosts without workload controllers, where nothing becomes Ready.
func (f *fixture) waitInstalled(name string) {
	f.t.Helper()
	f.WaitNotReady(kind, name, "RollingOut", "has yet to act")
}

func TestSelectedHost(t *testing.T) {
	f := newFixture(t)
	external := func(name, role string) {
		f.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {role: %[2]s}},
  spec: {writeConnectionSecretToRef: {name: %[1]s}, forProvider: {secretRef: {name: host}}}}`, name, role)
	}
	external("first", "host")
	f.Apply(manifest("dev", "host: {selector: {matchLabels: {role: host}}}, namespace: "+f.Namespace))
	f.waitDevReady()

	t.Log("Moving the label to another cluster does not move the release")
	external("first", "retired")
	external("second", "host")
	f.WaitNotSynced(kind, "dev", "BoundElsewhere", "ExternalCluster/first", "ExternalCluster/second")

	t.Log("Once its host's resource is gone, a deletion abandons the release")
	f.Delete("ExternalCluster", "first")
	f.WaitGone("ExternalCluster", "first")
	f.deleteDev()
	f.WaitEvent(kind, "dev", "Abandoned", f.Namespace+"/dev")
	f.wantRevision(1)
}

func TestRebuiltHostGetsANewRelease(t *testing.T) {
	f := newFixture(t)
	f.applyDev("")
	f.waitDevReady()
	rebuilt := f.innerCluster()
	f.PutSecret("host", "kubeconfig", rebuilt.Kubeconfig())
	f.waitInstalled("dev")
	f.deleteDev()
	if readRelease(t, rebuilt).Exists() {
		t.Error("The release is still on the new host")
	}
	f.wantRevision(1)
}

func TestControlPlaneAsHost(t *testing.T) {
	f := newFixture(t)
	f.Apply(`{kind: RoleBinding, metadata: {name: provider}, subjects: [{kind: User, name: provider-clusters}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`)
	f.Applyf("{kind: ClusterProviderConfig, metadata: {name: %[1]s}, spec: {trustedNamespaces: [%[1]s], vcluster: {credentials: {source: InjectedIdentity}}}}", f.Namespace)
	f.Applyf("{kind: VCluster, metadata: {name: dev}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %[1]s}, forProvider: {namespace: %[1]s}}}", f.Namespace)
	f.waitInstalled("dev")
	f.Get("StatefulSet", "dev")
	f.deleteDev()
	f.WaitGone("StatefulSet", "dev")
}

func TestUnexposedClusterIsProbedAndCanHostAnother(t *testing.T) {
	f := newFixture(t)
	inside := f.innerCluster()
	f.applyDev("")
	f.waitDevReady()
	f.Apply("{kind: KubeconfigMerge, metadata: {name: all}, spec: {writeConnectionSecretToRef: {name: all}, forProvider: {sources: [{ref: {kind: VCluster, name: dev}}]}}}")
	f.WaitReady("KubeconfigMerge", "all")
	framework.Check(t, framework.Contains(string(f.Secret("all")["kubeconfig"]), "https://dev."+f.Namespace+":443"))

	f.Applyf("{kind: VCluster, metadata: {name: inner}, spec: {forProvider: {host: {ref: {kind: VCluster, name: dev}}, namespace: %s}}}", f.Namespace)
	f.waitInstalled("inner")
	inside.Get("StatefulSet", "inner")

	f.applyDev("paused: true")
	f.WaitNotReady(kind, "inner", "ClusterAsleep", "VCluster/dev is paused")
	f.Delete(kind, "inner")
	f.applyDev("")
	f.WaitGone(kind, "inner")
	inside.WaitGone("StatefulSet", "inner")
}

func TestOnAShootWhoseCredentialRotates(t *testing.T) {
	f := newFixture(t)
	inside := f.innerCluster()
	project := f.NewProject()
	f.UseGarden("garden", project.Member.Kubeconfig)
	gardenlet := project.Shoot("prod").WithAPIServer()
	f.Apply(`
kind: Shoot
metadata: {name: prod}
spec:
  providerConfigRef: {kind: ProviderConfig, name: garden}
  writeConnectionSecretToRef: {name: prod}
  forProvider:
    region: eu-west-1
    cloudProfile: {name: aws}
    credentialsBindingName: aws
    kubernetes: {version: 1.34.1}
    networking: {type: calico, nodes: 10.250.0.0/16}
    provider:
      type: aws
      workers: [{name: cpu, minimum: 1, maximum: 1, zones: [eu-west-1a], machine: {type: m5.large}, volume: {type: gp3, size: 50Gi}}]
`)
	onShoot := "host: {ref: {kind: Shoot, name: prod}}, namespace: " + f.Namespace
	f.Apply(manifest("dev", onShoot))
	f.WaitNotReady(kind, "dev", "WaitingForCluster", "Shoot/prod")
	framework.Within(t, 3*framework.Timeout, func() error { return framework.Contains(f.Get("Shoot", "prod").Summary(), "Ready=True") })
	f.host = project.ShootCluster("prod", f.Namespace)
	var err error
	f.node.Kubelet, err = kubelet.Start(t.Context(), f.host.Cluster, f.node.inside)
	framework.Check(t, err)
	f.waitDevReady()

	t.Log("A bundle reaches the unexposed cluster by port-forward")
	applyBundle := func(stage string) {
		t.Helper()
		f.Applyf("{kind: ManifestBundle, metadata: {name: app}, spec: {forProvider: {cluster: {ref: {kind: VCluster, name: dev}}, namespace: %s, templates: [{inline: %q}]}}}",
			f.Namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {stage: "+stage+"}}")
		f.WaitReady("ManifestBundle", "app")
		inside.WaitField("ConfigMap", "settings", "data.stage", stage)
	}
	applyBundle("first")
	if f.node.Forwards() == 0 || f.host.Exists("ConfigMap", "settings") {
		t.Error("The bundle did not go through the kubelet")
	}

	t.Log("The Shoot's CAs are rotated, so its earlier credential stops working")
	before := string(f.Secret("prod")["clusterCA"])
	gardenlet.RotateCA()
	framework.Eventually(t, func() error {
		if string(f.Secret("prod")["clusterCA"]) == before {
			return errors.New("the Shoot still has its first kubeconfig")
		}
		return nil
	})
	f.WaitReady("Shoot", "prod")
	f.Apply(manifest("dev", onShoot+", disableIngressSync: false"))
	f.waitDevReady()
	f.wantRevision(2)
	applyBundle("second")

	t.Log("The bundle's watches follow the restarted pod, so drift is repaired")
	inside.Patch("ConfigMap", "settings", "data: {stage: edited}")
	inside.WaitField("ConfigMap", "settings", "data.stage", "second")
	f.Delete("ManifestBundle", "app")
	f.WaitGone("ManifestBundle", "app")
	inside.WaitGone("ConfigMap", "settings")
	f.deleteDev()
	f.wantRevision(0)
}
