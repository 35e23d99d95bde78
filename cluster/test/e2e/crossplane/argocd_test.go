package crossplane_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// The ApplicationSet is not synced, because no server here has its kind.
func TestArgoCDRecipe(t *testing.T) {
	e, b := withBackends(t)
	application := exampleObject(t, e, "argocd/application.yaml")
	argo := framework.Bind(t, e.Cluster.Cluster, application.GetNamespace())
	e.Cluster = framework.Bind(t, e.Cluster.Cluster, application.Str("spec.destination.namespace"))
	claimFile, registrationFile := example(e, "argocd/team-a/claim.yaml"), example(e, "argocd/team-a/registration.yaml")
	e.Kubectl("apply", "-f", example(e, "argocd/providerconfig.yaml"))

	claim := composite{e, t, claimKind, "prod", "Shoot"}
	git := newRepository(t, e)
	claimText, registration := exampleText(t, e, "argocd/team-a/claim.yaml"), exampleText(t, e, "argocd/team-a/registration.yaml")
	withParameters := func(parameters string) string { return strings.Replace(claimText, "{nodes: 3}", parameters, 1) }
	git.sync(mendTimeout, claimText, registration)
	framework.Check(t, isHealth(t, "Progressing")(e.Get(claim.kind, claim.name)))
	name := claim.waitHealth("Healthy").Str("status.cluster.name")

	e.WaitField("KubeconfigMerge", "argocd", "status.atProvider.sources.0.healthy", "true")
	e.WaitFor("KubeconfigMerge", "argocd", isHealth(t, "Healthy"))
	framework.Check(t, framework.Contains(e.Kubectl("get", "managed"), "kubeconfigmerge.", "PUBLISHED"))
	registered := generatedClusters(t, argo, exampleObject(t, e, "argocd/team-a/applicationset.yaml"))
	if len(registered) != 1 || string(registered[0]["name"]) != "team-a.prod-claim" {
		t.Fatalf("Want the ApplicationSet to find team-a.prod-claim alone, got %d clusters", len(registered))
	}
	framework.Check(t, connect(t, registered[0]))
	e.Kubectl("diff", "-f", claimFile, "-f", registrationFile)
	if generation := e.Reconcile("KubeconfigMerge", "argocd").GetGeneration(); generation != 1 {
		t.Errorf("The merge's spec was written to: it is at generation %d", generation)
	}

	t.Log("While Gardener is slow, the example's commits still arrive, and a later wave waits")
	shoot := b.garden.Gardenlet.Shoot(b.project.Namespace, name).Hold()
	git.sync(mendTimeout, withParameters("{nodes: 5}"), registration)
	git.sync(mendTimeout, withParameters("{nodes: 4}"), registration)
	git.stall([]string{withParameters("{nodes: 4}"), registration, lastWave}, "waiting for ClusterClaim prod")
	framework.Consistently(t, 5*time.Second, func() error { return framework.Contains(fmt.Sprint(git.step()), "which is Progressing") })
	shoot.Release()
	eventuallySlow(t, git.step)

	t.Log("The cluster hibernates and wakes")
	git.sync(mendTimeout, withParameters("{nodes: 4, hibernated: true}"), registration, lastWave)
	framework.Check(t, isHealth(t, "Healthy", "hibernated")(e.Get(claim.kind, claim.name)))
	git.sync(slowTimeout, withParameters("{nodes: 4, hibernated: false}"), registration, lastWave)
	e.WaitReady("Shoot", claim.resourceName())

	t.Log("The claim's file is removed by mistake, and brought back")
	uid := e.Get(claim.kind, claim.name).GetUID()
	git.sync(mendTimeout, registration)
	git.sync(mendTimeout, withParameters("{nodes: 4, hibernated: false}"), registration)
	if live := e.Get(claim.kind, claim.name); live.GetUID() != uid || live.GetDeletionTimestamp() != nil {
		t.Error("The claim was deleted")
	}
}

// The checks share their scripts through YAML anchors, which kubectl has to expand.
func TestHealthChecksPatchArgoCDsConfigMap(t *testing.T) {
	t.Parallel()
	e := onCrossplane(t)
	e.PutConfigMap("argocd-cm", "url", "https://argocd.example.com")
	e.Kubectl("patch", "configmap", "argocd-cm", "--patch-file", example(e, "argocd/health.yaml"))
	patched := e.Get("ConfigMap", "argocd-cm")
	if patched.Str("data.url") == "" {
		t.Error("The patch removed another setting")
	}
	for _, kind := range []string{"clusters.m.crossplane.io_VCluster", "clusters.m.crossplane.io_ManifestBundleSet", "platform.example.org_TeamCluster"} {
		framework.Check(t, framework.Contains(patched.Str("data", "resource.customizations.health."+kind), "observedGeneration"))
	}
}

// generatedClusters returns the data of the Secrets that an ApplicationSet's cluster generator selects.
func generatedClusters(t *testing.T, argo *framework.Cluster, applicationSet framework.Object) []map[string][]byte {
	t.Helper()
	selector, _ := applicationSet.Field("spec.generators.0.clusters.selector.matchLabels").(map[string]any)
	if len(selector) == 0 {
		t.Fatal("The ApplicationSet selects no clusters")
	}
	var clusters []map[string][]byte
	for _, secret := range argo.List("Secret") {
		matches := secret.GetLabels()["argocd.argoproj.io/secret-type"] == "cluster"
		for key, value := range selector {
			matches = matches && secret.GetLabels()[key] == value
		}
		if matches {
			clusters = append(clusters, argo.Secret(secret.GetName()))
		}
	}
	return clusters
}

func connect(t *testing.T, cluster map[string][]byte) error {
	t.Helper()
	var config struct {
		Token string               `json:"bearerToken"`
		TLS   rest.TLSClientConfig `json:"tlsClientConfig"`
	}
	framework.Check(t, json.Unmarshal(cluster["config"], &config))
	client, err := kubernetes.NewForConfig(&rest.Config{Host: string(cluster["server"]), BearerToken: config.Token, TLSClientConfig: config.TLS})
	framework.Check(t, err)
	return errors.Wrap(client.CoreV1().RESTClient().Get().Resource("secrets").Do(t.Context()).Error(), "cannot use the registered credential")
}
