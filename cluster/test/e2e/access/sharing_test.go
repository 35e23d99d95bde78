package access

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

const bundleKind = "ManifestBundle"

func sharedWith(teams ...*framework.Cluster) string {
	var namespaces []string
	for _, team := range teams {
		namespaces = append(namespaces, team.Namespace)
	}
	return adminOfOneNamespace + ", shareWith: [" + strings.Join(namespaces, ", ") + "]"
}

func TestUnsharingStopsANamespaceAndEndsItsTokens(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	// The teams' resources are served by another replica than the access.
	leaving, staying := framework.Bind(t, f.Cluster.Cluster, f.Namespace+"-a"), framework.Bind(t, f.Cluster.Cluster, f.Namespace+"-b")
	first := f.applyReady(sharedWith(staying))
	f.expect("the kubeconfig after a namespace was added", first, f.applyReady(sharedWith(leaving, staying)))
	for _, team := range []*framework.Cluster{leaving, staying} {
		f.deploy(team, name)
		team.WaitReady(bundleKind, name)
		f.expect("the team's Secrets", []string{}, team.Names("Secret"))
	}
	leaving.Applyf(`{kind: KubeconfigMerge, metadata: {name: copy}, spec: {writeConnectionSecretToRef: {name: copy}, forProvider: {
  sources: [{ref: {kind: ClusterAccess, name: shop, namespace: %s}}]}}}`, f.Namespace)
	leaving.WaitReady("KubeconfigMerge", "copy")
	copied := leaving.Secret("copy")["kubeconfig"]
	f.wantAnswer("yes", copied, "create secrets --namespace=NS")

	t.Log("The record on the cluster is enough, after a restart without a status")
	provider.Kill()
	f.PatchStatus(kind, name, "status: {atProvider: null}")
	f.apply(sharedWith(staying))
	leaving.WaitNotReady(bundleKind, name, "WaitingForCluster", "shareWith")
	provider.Start()
	f.WaitReady(kind, name)
	f.wantAnswer("Unauthorized", copied, "create secrets --namespace=NS")
	f.wantAnswer("Unauthorized", first, "create secrets")
	f.wantAnswer("yes", f.Secret(name)["kubeconfig"], "create secrets")
	if strings.Contains(string(leaving.Secret("copy")["kubeconfig"]), string(f.Secret(name)["token"])) {
		t.Error("The namespace that has left got the new token")
	}

	for _, team := range []*framework.Cluster{leaving, staying} {
		f.target.Patch("ConfigMap", team.Namespace, "data: {value: drifted}")
	}
	f.target.WaitField("ConfigMap", staying.Namespace, "data.value", "wanted")
	leaving.Delete(bundleKind, name)
	leaving.WaitGone(bundleKind, name)
	leaving.WaitEvent(bundleKind, name, "Abandoned")
	f.expect("the object of the namespace that has left", "drifted", f.target.Get("ConfigMap", leaving.Namespace).Str("data.value"))
}

func TestNeitherAnOutageNorAHangingWriteSavesATokenFromUnsharing(t *testing.T) {
	f := newFixture(t)
	team := f.NewNamespace()
	first := f.applyReady(sharedWith(team))
	outage := f.proxy.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
	f.proxy.Cut()
	f.WaitNotReady(kind, name, "ClusterUnreachable")
	f.apply(sharedWith())
	f.WaitField(kind, name, "status.atProvider.sharedWith", "")
	f.apply(sharedWith(team))
	outage.Remove()
	f.wantAnswer("Unauthorized", first, "create secrets")
	f.expect("the request to end the tokens", "", f.WaitReady(kind, name).GetAnnotations()["clusters.m.crossplane.io/end-tokens"])

	second := f.applyReady("shareWith: [" + team.Namespace + "], grants: [{clusterRole: admin, namespaces: [NS-1, NS-2, NS-3], createNamespaces: true}]")
	f.proxy.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "/rolebindings/", When: func(r *http.Request) bool {
		return !strings.Contains(r.URL.Path, f.Namespace+"-3/")
	}}, faultproxy.Hang())
	since := time.Now()
	f.apply("")
	f.target.In(f.Namespace+"-3").WaitGone("RoleBinding", f.bindings()[f.Namespace+"-1/admin"])
	f.wantAnswer("Unauthorized", second, "create secrets")
	f.NextKubeconfig(name, second)
	if took := time.Since(since); took > 30*time.Second {
		t.Errorf("The token lasted for %s", took)
	}
}

func TestANamespaceThatIsNotListedLearnsNothing(t *testing.T) {
	f := newFixture(t)
	outsider := f.NewNamespace()
	f.applyReady(sharedWith(f.NewNamespace()))
	seen := map[string]string{}
	// A busy machine can cause this event for either bundle.
	slowRender := regexp.MustCompile(`.*waiting for its turn.*\n`)
	for _, access := range []string{name, "nothing"} {
		f.deploy(outsider, access)
		bundle := outsider.WaitNotReady(bundleKind, access, "WaitingForCluster")
		outsider.WaitEvent(bundleKind, access, "WaitingForCluster")
		events := slowRender.ReplaceAllString(outsider.Events(bundleKind, access), "")
		seen[access] = strings.ReplaceAll(bundle.Summary()+events+bundle.Str("status.atProvider.inventory"), access, "NAME")
	}
	f.expect("what is shown of one that exists", seen["nothing"], seen[name])

	before := outsider.Get(bundleKind, name).GetResourceVersion()
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("the bundle's version after the deletion", before, outsider.Get(bundleKind, name).GetResourceVersion())
}

func TestADeletionWaitsForItsUsersInEveryNamespace(t *testing.T) {
	f := newFixture(t)
	team := framework.New(t)
	f.proxy.ShortenTokens(5 * time.Second)
	f.applyReady(sharedWith(team.Cluster))
	own := f.DeployUsers(f.target, map[string]string{"by-ref": "ref: {kind: ClusterAccess, name: shop}", "by-secret": "secretRef: {name: shop}"})
	theirs := team.DeployUsers(f.target, map[string]string{"theirs": "ref: {kind: ClusterAccess, name: shop, namespace: " + f.Namespace + "}"})

	f.Delete("ExternalCluster", "prod")
	f.Delete(kind, name, client.PropagationPolicy(metav1.DeletePropagationForeground))
	own.Delete()
	theirs.Delete()
	own.WaitDeleting()
	theirs.WaitDeleting()
	own.Release()
	own.WantCleanedUp()
	f.WaitNotReady(kind, name, "Deleting", "ManifestBundle/"+team.Namespace+"/theirs", "take it out of shareWith")
	f.NextKubeconfig(name, f.WaitSecret(name, "kubeconfig"))
	f.WaitNotReady("ExternalCluster", "prod", "Deleting", "ClusterAccess/shop")
	theirs.Release()
	theirs.WantCleanedUp()
	f.WaitGone("ExternalCluster", "prod")
	f.WaitGone("Secret", name)
	f.wantBindings()
	f.expect("the account", false, f.accounts.Exists("ServiceAccount", f.account.Name))
}

func TestATeamCannotHoldUpADeletion(t *testing.T) {
	f := newFixture(t)
	stuck, idle := framework.New(t), f.NewNamespace()
	f.applyReady(sharedWith(stuck.Cluster, idle))
	users := stuck.DeployUsers(f.target, map[string]string{"stuck": "ref: {kind: ClusterAccess, name: shop, namespace: " + f.Namespace + "}"})
	f.deploy(idle, name)
	idle.WaitReady(bundleKind, name)
	users.Delete()
	users.WaitDeleting()

	f.Delete("Namespace", f.Namespace)
	f.WaitNotReady(kind, name, "Deleting", "ManifestBundle/"+stuck.Namespace+"/stuck")
	f.Patch(kind, name, "spec: {forProvider: {shareWith: ["+idle.Namespace+"]}}")
	f.WaitGone(kind, name)
	f.wantBindings()
	idle.WaitNotReady(bundleKind, name, "WaitingForCluster")
	f.target.Get("ConfigMap", idle.Namespace)
}
