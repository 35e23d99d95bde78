package manifestbundle

import (
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// putExternalCluster registers c as an ExternalCluster with the label env.
func (f *fixture) putExternalCluster(name, env string, c *framework.Cluster) {
	f.t.Helper()
	f.PutSecret(name+"-source", "kubeconfig", c.Kubeconfig())
	f.Applyf(`{kind: ExternalCluster, metadata: {name: %[1]s, labels: {env: %[2]s}},
  spec: {forProvider: {secretRef: {name: %[1]s-source}}, writeConnectionSecretToRef: {name: %[1]s}}}`, name, env)
}

func (f *fixture) relabel(name, env string) {
	f.t.Helper()
	f.Patch("ExternalCluster", name, "metadata: {labels: {env: "+env+"}}")
}

func TestRefWaitsForItsClusterAndAbandonsADeletedOne(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", configMaps("left-behind"), "cluster: {ref: {kind: ExternalCluster, name: prod}}")
	want(t, "Synced", "True", f.WaitNotReady(kind, "app", "WaitingForCluster", "prod").Condition("Synced").Status)
	f.putExternalCluster("prod", "prod", f.target)
	f.WaitReady(kind, "app")

	f.Delete("ExternalCluster", "prod")
	f.WaitGone("ExternalCluster", "prod")
	f.WaitNotReady(kind, "app", "WaitingForCluster")
	f.deleteBundle("app")
	f.WaitEvent(kind, "app", "Abandoned", "left-behind")
	f.wantConfigMaps("left-behind")
}

func TestRefToAClusterWithoutAConnectionSecretSaysSo(t *testing.T) {
	f := newFixture(t)
	f.Apply("{kind: ExternalCluster, metadata: {name: prod}, spec: {forProvider: {secretRef: {name: target}}}}")
	f.putBundle("app", configMaps("a"), "cluster: {ref: {kind: ExternalCluster, name: prod}}")
	f.WaitNotSynced(kind, "app", "InvalidReference", "writeConnectionSecretToRef")
}

const selectProd = "cluster: {selector: {matchLabels: {env: prod}}}"

func TestSelectorStaysBoundToItsFirstCluster(t *testing.T) {
	f := newFixture(t)
	second := framework.Bind(t, otherCluster(t), f.Namespace)
	f.putBundle("app", configMaps("a"), selectProd)
	f.WaitNotReady(kind, "app", "WaitingForCluster", "selector")
	f.putExternalCluster("first", "prod", f.target)
	framework.Check(t, framework.Contains(f.WaitReady(kind, "app").GetAnnotations()[prefix+"bound-to"], "ExternalCluster/first"))

	f.putExternalCluster("second", "prod", second)
	f.WaitNotSynced(kind, "app", "InvalidReference", "first", "second")
	f.relabel("first", "retired")
	f.putBundle("app", configMaps("b"), selectProd)
	f.WaitNotSynced(kind, "app", "BoundElsewhere", prefix+"bound-to")
	f.wantConfigMaps("a")
	framework.Check(t, hasOnlyConfigMaps(second))

	f.Annotate(kind, "app", prefix+"bound-to", "")
	f.WaitReady(kind, "app")
	framework.Check(t, hasOnlyConfigMaps(second, "b"))

	// A deletion goes to the bound cluster, even if the selector now matches another.
	f.relabel("second", "retired")
	f.relabel("first", "prod")
	f.deleteBundle("app")
	framework.Check(t, hasOnlyConfigMaps(second))
	f.wantConfigMaps("a")
}

func TestClusterUnderANewNameIsStillWatched(t *testing.T) {
	f := newFixture(t)
	f.putExternalCluster("first", "prod", f.target)
	f.putReady("app", configMaps("a"), selectProd)
	f.relabel("first", "retired")
	f.putExternalCluster("second", "prod", f.target)
	f.WaitNotSynced(kind, "app", "BoundElsewhere")
	labels := f.target.Get("ConfigMap", "a").Str("metadata.labels")
	f.Annotate(kind, "app", prefix+"bound-to", "")
	f.WaitReady(kind, "app")
	if f.target.Get("ConfigMap", "a").Str("metadata.labels") == labels {
		t.Error("it still has the label of the first name")
	}
	f.wantWatched()
}

func (f *fixture) editKubeconfig(edit func(config *clientcmdapi.Config, current *clientcmdapi.Context)) {
	f.t.Helper()
	config, err := clientcmd.Load(f.target.Kubeconfig())
	framework.Check(f.t, err)
	edit(config, config.Contexts[config.CurrentContext])
	data, err := clientcmd.Write(*config)
	framework.Check(f.t, err)
	f.PutSecret("edited", "config", data)
}

func TestOnlyTheChosenContextIsValidated(t *testing.T) {
	f := newFixture(t)
	marker := filepath.Join(t.TempDir(), "ran")
	f.editKubeconfig(func(config *clientcmdapi.Config, current *clientcmdapi.Context) {
		config.Contexts["plain"] = current.DeepCopy()
		current.AuthInfo = "plugin"
		config.AuthInfos["plugin"] = &clientcmdapi.AuthInfo{Exec: &clientcmdapi.ExecConfig{
			APIVersion: "client.authentication.k8s.io/v1", Command: "touch", Args: []string{marker}, InteractiveMode: "Never",
		}}
	})
	f.putBundle("refused", configMaps("never"), "cluster: {secretRef: {name: edited, key: config}}")
	f.WaitNotSynced(kind, "refused", "InvalidKubeconfig", "exec")
	f.putReady("app", configMaps("a"), "cluster: {secretRef: {name: edited, key: config}, context: plain}")
	f.wantConfigMaps("a")
	if _, err := os.Stat(marker); err == nil {
		t.Error("the plugin has run")
	}
}

func TestReferencesStayInTheBundlesNamespace(t *testing.T) {
	f := newFixture(t)
	f.NewNamespace().PutConfigMap("elsewhere", "a.yaml", configMaps("a"))
	f.putBundle("app", "", "templates: [{configMapRef: {name: elsewhere}}]")
	f.WaitNotReady(kind, "app", "WaitingForInput", "elsewhere")
}
