package vcluster

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

// waitInstalled is for hosts without workload controllers, where no release gets further.
func (w *world) waitInstalled(name string) {
	w.t.Helper()
	w.WaitNotReady(kind, name, "RollingOut", "has yet to act")
}

func TestSelectedHost(t *testing.T) {
	w := newWorld(t)
	external := func(name, role string) {
		w.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {role: %[2]s}},
  spec: {writeConnectionSecretToRef: {name: %[1]s}, forProvider: {secretRef: {name: host}}}}`, name, role)
	}
	external("first", "host")
	w.Apply(manifest("dev", "host: {selector: {matchLabels: {role: host}}}, namespace: "+w.Namespace))
	w.ready()

	t.Log("A label that moves takes nothing with it")
	external("first", "retired")
	external("second", "host")
	w.WaitNotSynced(kind, "dev", "BoundElsewhere", "ExternalCluster/first", "ExternalCluster/second")

	t.Log("Once its host's resource is gone, a deletion lets go")
	w.Delete("ExternalCluster", "first")
	w.WaitGone("ExternalCluster", "first")
	w.remove()
	w.WaitEvent(kind, "dev", "Abandoned", w.Namespace+"/dev")
	w.wantRevision(1)
}

func TestRebuiltHostIsFilledAfresh(t *testing.T) {
	w := newWorld(t)
	w.dev("")
	w.ready()
	rebuilt := w.inside()
	w.PutSecret("host", "kubeconfig", rebuilt.Kubeconfig())
	w.waitInstalled("dev")
	w.remove()
	if readRelease(t, rebuilt).Exists() {
		t.Error("The release is still on the new host")
	}
	w.wantRevision(1)
}

func TestControlPlaneAsHost(t *testing.T) {
	w := newWorld(t)
	w.Apply(`{kind: RoleBinding, metadata: {name: provider}, subjects: [{kind: User, name: provider-clusters}],
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin}}`)
	w.Applyf("{kind: ClusterProviderConfig, metadata: {name: %[1]s}, spec: {trustedNamespaces: [%[1]s], vcluster: {credentials: {source: InjectedIdentity}}}}", w.Namespace)
	w.Applyf("{kind: VCluster, metadata: {name: dev}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %[1]s}, forProvider: {namespace: %[1]s}}}", w.Namespace)
	w.waitInstalled("dev")
	w.Get("StatefulSet", "dev")
	w.remove()
	w.WaitGone("StatefulSet", "dev")
}

func TestUnexposedClusterIsProbedAndCanHostAnother(t *testing.T) {
	w := newWorld(t)
	inside := w.inside()
	w.dev("")
	w.ready()
	w.Apply("{kind: KubeconfigMerge, metadata: {name: all}, spec: {writeConnectionSecretToRef: {name: all}, forProvider: {sources: [{ref: {kind: VCluster, name: dev}}]}}}")
	w.WaitReady("KubeconfigMerge", "all")
	framework.Check(t, framework.Contains(string(w.Secret("all")["kubeconfig"]), "https://dev."+w.Namespace+":443"))

	w.Applyf("{kind: VCluster, metadata: {name: inner}, spec: {forProvider: {host: {ref: {kind: VCluster, name: dev}}, namespace: %s}}}", w.Namespace)
	w.waitInstalled("inner")
	inside.Get("StatefulSet", "inner")

	w.dev("paused: true")
	w.WaitNotReady(kind, "inner", "ClusterAsleep", "VCluster/dev is paused")
	w.Delete(kind, "inner")
	w.dev("")
	w.WaitGone(kind, "inner")
	inside.WaitGone("StatefulSet", "inner")
}

func TestOnAShootWhoseCredentialRotates(t *testing.T) {
	w := newWorld(t)
	inside := w.inside()
	project := w.NewProject()
	w.UseGarden("garden", project.Member.Kubeconfig)
	gardenlet := project.Shoot("prod").WithAPIServer()
	w.Apply(`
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
	onShoot := "host: {ref: {kind: Shoot, name: prod}}, namespace: " + w.Namespace
	w.Apply(manifest("dev", onShoot))
	w.WaitNotReady(kind, "dev", "WaitingForCluster", "Shoot/prod")
	framework.Within(t, 3*framework.Timeout, func() error { return framework.Contains(w.Get("Shoot", "prod").Summary(), "Ready=True") })
	w.host = project.ShootCluster("prod", w.Namespace)
	var err error
	w.node.Kubelet, err = kubelet.Start(t.Context(), w.host.Cluster, w.node.inside)
	framework.Check(t, err)
	w.ready()

	t.Log("A bundle reaches the unexposed cluster by port-forward")
	fill := func(stage string) {
		t.Helper()
		w.Applyf("{kind: ManifestBundle, metadata: {name: app}, spec: {forProvider: {cluster: {ref: {kind: VCluster, name: dev}}, namespace: %s, templates: [{inline: %q}]}}}",
			w.Namespace, "{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {stage: "+stage+"}}")
		w.WaitReady("ManifestBundle", "app")
		inside.WaitField("ConfigMap", "settings", "data.stage", stage)
	}
	fill("first")
	if w.node.Forwards() == 0 || w.host.Exists("ConfigMap", "settings") {
		t.Error("The bundle did not go through the kubelet")
	}

	t.Log("The Shoot's authorities are replaced, so its earlier credential is worthless")
	before := string(w.Secret("prod")["clusterCA"])
	gardenlet.RotateCA()
	framework.Eventually(t, func() error {
		if string(w.Secret("prod")["clusterCA"]) == before {
			return errors.New("the Shoot still has its first kubeconfig")
		}
		return nil
	})
	w.WaitReady("Shoot", "prod")
	w.Apply(manifest("dev", onShoot+", disableIngressSync: false"))
	w.ready()
	w.wantRevision(2)
	fill("second")

	t.Log("Its watches follow the restarted pod, so drift is repaired")
	inside.Patch("ConfigMap", "settings", "data: {stage: edited}")
	inside.WaitField("ConfigMap", "settings", "data.stage", "second")
	w.Delete("ManifestBundle", "app")
	w.WaitGone("ManifestBundle", "app")
	inside.WaitGone("ConfigMap", "settings")
	w.remove()
	w.wantRevision(0)
}
