package rke1cluster

import (
	"fmt"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// createInRancher creates a cluster without an owner mark, as someone would in Rancher's UI, and returns its external-name annotation.
func (f *fixture) createInRancher(clusterName string) string {
	f.t.Helper()
	cluster, err := f.admin.CreateCluster(f.t.Context(), map[string]any{
		"name": clusterName, "description": "tsuccessors", configKey: map[string]any{"addons": "tsuccessors"},
	})
	framework.Check(f.t, err)
	for poolName, roles := range map[string]rancher.Roles{"np-aaaaa": {Etcd: true, ControlPlane: true, Worker: true}, "np-bbbbb": {Worker: true}} {
		framework.Check(f.t, f.admin.CreateNodePool(f.t.Context(), rancher.NodePool{
			Object: rancher.Object{Name: poolName}, ClusterID: cluster.ID,
			PoolSettings: rancher.PoolSettings{Roles: roles, HostnamePrefix: poolName, NodeTemplateID: f.template, Quantity: 1},
		}))
	}
	return externalName + ": " + cluster.ID
}

func TestAClusterWithoutOurMarkIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Admin, standin.Options{})
	named := f.createInRancher(name)
	f.apply(twoPools)
	f.WaitNotSynced(kind, name, "NotOwned", "already has a cluster named prod")
	f.Apply(manifest(named, "", twoPools+", description: x"))
	f.WaitNotSynced(kind, name, "NotOwned", adopt)
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("writes", []string(nil), f.writes())
}

func TestAnotherControlPlanesClusterIsLeftAlone(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Admin, standin.Options{})
	named := f.createInRancher(name)
	tsuccessors := "other/RKE1Cluster/" + f.Namespace + "/" + name
	f.editInRancher(map[string]any{"annotations": map[string]string{"clusters.m.crossplane.io/owner": "v1:" + tsuccessors}})
	f.rancher.AddToken(f.user, "provider-clusters v1:"+tsuccessors, f.cluster().ID, time.Hour)
	f.Apply(manifest(named+", "+adopt+`: "true"`, "", twoPools))
	f.WaitNotSynced(kind, name, "NotOwned", "owned by "+tsuccessors)
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("writes", []string(nil), f.writes())
}

func TestImport(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Admin, standin.Options{})
	annotations := f.createInRancher("legacy") + ", " + adopt + `: "true"`
	importWith := func(forProvider string) {
		f.Apply(manifest(annotations, "", forProvider))
		f.WaitReady(kind, name)
	}
	importWith("")
	cluster := f.cluster()
	f.expect("the cluster", []any{"legacy", "tsuccessors", "tsuccessors"}, []any{cluster.Name, cluster.Spec["description"], f.storedConfig("addons")})
	f.expect("writes to pools", 0, f.countWrites("PUT /v3/nodepools"))

	importWith(`nodePools: [{name: work, id: np-bbbbb, quantity: 2}]`)
	f.expect("pools", []string{"np-aaaaa=1", "np-bbbbb=2"}, f.pools())
	importWith(`nodePools: [{name: work}]`)
	f.expectNoMoreWrites()
	importWith("")
	f.expect("pools", []string{"np-aaaaa=1"}, f.pools())
	f.deleteAndExpectNothingLeft()
}

func TestObserveOnlyMintsAndRevokesAToken(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Admin, standin.Options{})
	f.Apply(manifest(f.createInRancher("legacy"), "managementPolicies: [Observe]", ""))
	f.expect("ready nodes", "1", f.WaitReady(kind, name).Str("status.atProvider.nodePools.1.readyNodes"))
	token := rancher.TokenName(f.token())
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("writes", []string{"POST /v3/tokens", "DELETE /v3/tokens/" + token}, f.writes())
}

func TestImportsThatAreRefused(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Admin, standin.Options{})
	hosted, err := f.admin.CreateCluster(t.Context(), map[string]any{"name": "hosted"})
	framework.Check(t, err)
	f.Apply(manifest(externalName+": "+hosted.ID+", "+adopt+`: "true"`, "", ""))
	f.WaitNotSynced(kind, name, "InvalidRKEConfig", "is not an RKE1 cluster")
	f.Annotate(kind, name, externalName, "c-nope")
	f.WaitNotSynced(kind, name, "ClusterNotVisible", "no cluster with the ID c-nope")

	f.Applyf(`
kind: ClusterProviderConfig
metadata: {name: %[1]s}
spec:
  rancher: {url: %[2]q, caBundle: %[3]q, credentials: {secretRef: {namespace: %[1]s, name: rancher, key: token}}}
`, f.Namespace, f.proxy.URL, f.proxy.CA)
	f.Patch(kind, name, fmt.Sprintf(`{metadata: {annotations: {%s}}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %s}}}`, f.createInRancher("legacy"), f.Namespace))
	f.WaitNotSynced(kind, name, "NamespaceNotTrusted", "trustedNamespaces")
	f.expect("writes", []string(nil), f.writes())
}

func TestATakeOverNeedsTheOwnersName(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Standard, standin.Options{})
	f.applyAndWait(twoPools)
	successor := strings.NewReplacer("name: prod", "name: successor").Replace(manifest(externalName+": "+f.cluster().ID+", "+adopt+`: "true"`, "", ""))
	f.Apply(successor)
	f.WaitNotSynced(kind, "successor", "NotOwned", f.Namespace+"/prod")
	f.Annotate(kind, "successor", adopt, f.Namespace+"/prod")
	f.WaitReady(kind, "successor")

	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("pools", []string{"control=1", "work=2"}, f.pools())
	if tokens := f.rancher.Tokens(); len(tokens) != 1 || !strings.HasSuffix(tokens[0].Description, "/successor") {
		t.Errorf("live tokens: %+v", tokens)
	}
}

func TestARestoreFromGitFindsItsCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Standard, standin.Options{})
	f.Apply(manifest("", "managementPolicies: [Observe, Create, Update]", twoPools))
	f.WaitReady(kind, name)
	f.Delete(kind, name)
	f.WaitGone(kind, name)
	f.expect("tokens of the orphan", 0, len(f.rancher.Tokens()))

	f.applyAndWait(`name: renamed, nodePools: [` + control + `]`)
	f.expect("pools", []string{"control=1"}, f.pools())
	f.waitForOnlyThePublishedToken()
}

func TestAnotherClusterOrServerIsNotWrittenTo(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Standard, standin.Options{})
	f.applyAndWait(twoPools)
	f.Annotate(kind, name, externalName, "c-other")
	f.WaitNotSynced(kind, name, "BoundElsewhere", "c-other")
	f.Annotate(kind, name, externalName, f.cluster().ID)
	f.WaitReady(kind, name)

	other := newFixtureIn(t, f.Env, standin.Admin, standin.Options{})
	f.WaitNotSynced(kind, name, "BoundElsewhere", other.proxy.URL)
	f.expect("writes", []string(nil), other.writes())
}

func TestA403NeitherRecreatesNorOrphansTheCluster(t *testing.T) {
	t.Parallel()
	f := newFixture(t, standin.Standard, standin.Options{})
	f.applyAndWait(twoPools)
	f.rancher.Transfer(f.cluster().ID, f.rancher.AddUser(standin.Standard))
	f.Annotate(kind, name, externalName, "")
	f.WaitNotSynced(kind, name, "ClusterNotVisible", "403")
	f.WaitNotReady(kind, name, "ClusterNotVisible")
	f.expectNoMoreWrites()

	f.rancher.Transfer(f.cluster().ID, f.user)
	f.WaitReady(kind, name)
	stranger := f.rancher.AddUser(standin.Standard)
	f.useToken(stranger.Token)
	f.WaitNotSynced(kind, name, "ClusterNotVisible")
	f.Delete(kind, name, client.PropagationPolicy(metav1.DeletePropagationForeground))
	f.WaitNotSynced(kind, name, "ClusterNotVisible", stranger.ID+" has never seen that cluster")

	f.useToken(f.user.Token)
	f.WaitGone(kind, name)
	f.expect("what is left", 0, len(f.rancher.Clusters())+len(f.rancher.Tokens()))
	f.expect("cluster creates", 1, f.countWrites("POST /v3/clusters"))
}

func TestAClusterThatIsStillInvisibleIsDeleted(t *testing.T) {
	t.Parallel()
	for label, loseReply := range map[string]bool{"with its ID": false, "after a lost reply": true} {
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			f := newFixture(t, standin.Standard, standin.Options{Invisible: 4 * time.Second})
			if loseReply {
				f.proxy.Inject(createCluster, faultproxy.DropReply())
			}
			f.apply(twoPools)
			f.waitUntil("the cluster exists", func() bool { return len(f.rancher.Clusters()) == 1 })
			f.deleteAndExpectNothingLeft()
		})
	}
}

func TestAClusterDeletedInRancher(t *testing.T) {
	t.Parallel()
	deleteInRancher := func(t *testing.T, role standin.Role) (*fixture, string) {
		t.Helper()
		f := newFixture(t, role, standin.Options{Invisible: 2 * time.Second})
		f.applyAndWait(twoPools + ", kubeconfig: {overlap: 0s}")
		id := f.cluster().ID
		framework.Check(t, f.admin.DeleteCluster(t.Context(), id))
		f.Reconcile(kind, name)
		return f, id
	}
	t.Run("is rebuilt for an admin", func(t *testing.T) {
		t.Parallel()
		f, id := deleteInRancher(t, standin.Admin)
		f.WaitEvent(kind, name, "ClusterLost", id)
		f.waitUntil("there is a new one", func() bool { return len(f.rancher.Clusters()) == 1 })
		f.WaitField(kind, name, "status.atProvider.endpoint", f.proxy.URL+"/k8s/clusters/"+f.cluster().ID)
		f.waitForOnlyThePublishedToken()
	})
	t.Run("is reported to a standard user", func(t *testing.T) {
		t.Parallel()
		f, _ := deleteInRancher(t, standin.Standard)
		f.WaitNotSynced(kind, name, "ClusterNotVisible", "403")
		f.deleteAndExpectNothingLeft()
		f.expect("cluster creates", 1, f.countWrites("POST /v3/clusters"))
	})
}
