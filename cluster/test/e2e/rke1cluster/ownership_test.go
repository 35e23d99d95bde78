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

// existing makes a cluster as someone would in Rancher's UI, and returns the annotation that names it.
func (s *site) existing(clusterName string) string {
	s.t.Helper()
	cluster, err := s.admin.CreateCluster(s.t.Context(), map[string]any{
		"name": clusterName, "description": "theirs", configKey: map[string]any{"addons": "theirs"},
	})
	framework.Check(s.t, err)
	for poolName, roles := range map[string]rancher.Roles{"np-aaaaa": {Etcd: true, ControlPlane: true, Worker: true}, "np-bbbbb": {Worker: true}} {
		framework.Check(s.t, s.admin.CreateNodePool(s.t.Context(), rancher.NodePool{
			Object: rancher.Object{Name: poolName}, ClusterID: cluster.ID,
			PoolSettings: rancher.PoolSettings{Roles: roles, HostnamePrefix: poolName, NodeTemplateID: s.template, Quantity: 1},
		}))
	}
	return externalName + ": " + cluster.ID
}

func TestAClusterWithoutOurMarkIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Admin, standin.Options{})
	named := s.existing(name)
	s.apply(twoPools)
	s.WaitNotSynced(kind, name, "NotOwned", "already has a cluster named prod")
	s.Apply(manifest(named, "", twoPools+", description: x"))
	s.WaitNotSynced(kind, name, "NotOwned", adopt)
	s.Delete(kind, name)
	s.WaitGone(kind, name)
	s.expect("writes", []string(nil), s.writes())
}

func TestAnotherControlPlanesNamesakeIsLeftAlone(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Admin, standin.Options{})
	named := s.existing(name)
	theirs := "other/RKE1Cluster/" + s.Namespace + "/" + name
	s.edit(map[string]any{"annotations": map[string]string{"clusters.m.crossplane.io/owner": "v1:" + theirs}})
	s.rancher.AddToken(s.user, "provider-clusters v1:"+theirs, s.cluster().ID, time.Hour)
	s.Apply(manifest(named+", "+adopt+`: "true"`, "", twoPools))
	s.WaitNotSynced(kind, name, "NotOwned", "owned by "+theirs)
	s.Delete(kind, name)
	s.WaitGone(kind, name)
	s.expect("writes", []string(nil), s.writes())
}

func TestImport(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Admin, standin.Options{})
	annotations := s.existing("legacy") + ", " + adopt + `: "true"`
	converge := func(forProvider string) {
		s.Apply(manifest(annotations, "", forProvider))
		s.WaitReady(kind, name)
	}
	converge("")
	cluster := s.cluster()
	s.expect("the cluster", []any{"legacy", "theirs", "theirs"}, []any{cluster.Name, cluster.Spec["description"], s.stored("addons")})
	s.expect("writes to pools", 0, s.countWrites("PUT /v3/nodepools"))

	converge(`nodePools: [{name: work, id: np-bbbbb, quantity: 2}]`)
	s.expect("pools", []string{"np-aaaaa=1", "np-bbbbb=2"}, s.pools())
	converge(`nodePools: [{name: work}]`)
	s.expectRest()
	converge("")
	s.expect("pools", []string{"np-aaaaa=1"}, s.pools())
	s.deleteAndExpectNothingLeft()
}

func TestObserveOnlyGetsATokenAndGivesItBack(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Admin, standin.Options{})
	s.Apply(manifest(s.existing("legacy"), "managementPolicies: [Observe]", ""))
	s.expect("ready nodes", "1", s.WaitReady(kind, name).Str("status.atProvider.nodePools.1.readyNodes"))
	token := rancher.TokenName(s.token())
	s.Delete(kind, name)
	s.WaitGone(kind, name)
	s.expect("writes", []string{"POST /v3/tokens", "DELETE /v3/tokens/" + token}, s.writes())
}

func TestImportsThatAreRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Admin, standin.Options{})
	hosted, err := s.admin.CreateCluster(t.Context(), map[string]any{"name": "hosted"})
	framework.Check(t, err)
	s.Apply(manifest(externalName+": "+hosted.ID+", "+adopt+`: "true"`, "", ""))
	s.WaitNotSynced(kind, name, "InvalidRKEConfig", "is not an RKE1 cluster")
	s.Annotate(kind, name, externalName, "c-nope")
	s.WaitNotSynced(kind, name, "ClusterNotVisible", "no cluster with the ID c-nope")

	s.Applyf(`
kind: ClusterProviderConfig
metadata: {name: %[1]s}
spec:
  rancher: {url: %[2]q, caBundle: %[3]q, credentials: {secretRef: {namespace: %[1]s, name: rancher, key: token}}}
`, s.Namespace, s.proxy.URL, s.proxy.CA)
	s.Patch(kind, name, fmt.Sprintf(`{metadata: {annotations: {%s}}, spec: {providerConfigRef: {kind: ClusterProviderConfig, name: %s}}}`, s.existing("legacy"), s.Namespace))
	s.WaitNotSynced(kind, name, "NamespaceNotTrusted", "trustedNamespaces")
	s.expect("writes", []string(nil), s.writes())
}

func TestATakeOverNeedsTheOwnersName(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools)
	heir := strings.NewReplacer("name: prod", "name: heir").Replace(manifest(externalName+": "+s.cluster().ID+", "+adopt+`: "true"`, "", ""))
	s.Apply(heir)
	s.WaitNotSynced(kind, "heir", "NotOwned", s.Namespace+"/prod")
	s.Annotate(kind, "heir", adopt, s.Namespace+"/prod")
	s.WaitReady(kind, "heir")

	s.Delete(kind, name)
	s.WaitGone(kind, name)
	s.expect("pools", []string{"control=1", "work=2"}, s.pools())
	if tokens := s.rancher.Tokens(); len(tokens) != 1 || !strings.HasSuffix(tokens[0].Description, "/heir") {
		t.Errorf("live tokens: %+v", tokens)
	}
}

func TestARestoreFromGitFindsItsCluster(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.Apply(manifest("", "managementPolicies: [Observe, Create, Update]", twoPools))
	s.WaitReady(kind, name)
	s.Delete(kind, name)
	s.WaitGone(kind, name)
	s.expect("tokens of the orphan", 0, len(s.rancher.Tokens()))

	s.converge(`name: renamed, nodePools: [` + control + `]`)
	s.expect("pools", []string{"control=1"}, s.pools())
	s.waitOnlyThePublishedToken()
}

func TestAnotherClusterOrServerIsNotWrittenTo(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools)
	s.Annotate(kind, name, externalName, "c-other")
	s.WaitNotSynced(kind, name, "BoundElsewhere", "c-other")
	s.Annotate(kind, name, externalName, s.cluster().ID)
	s.WaitReady(kind, name)

	other := siteIn(t, s.Env, standin.Admin, standin.Options{})
	s.WaitNotSynced(kind, name, "BoundElsewhere", other.proxy.URL)
	s.expect("writes", []string(nil), other.writes())
}

func TestA403IsNoReasonToCreateOrToLetGo(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools)
	s.rancher.Transfer(s.cluster().ID, s.rancher.AddUser(standin.Standard))
	s.Annotate(kind, name, externalName, "")
	s.WaitNotSynced(kind, name, "ClusterNotVisible", "403")
	s.WaitNotReady(kind, name, "ClusterNotVisible")
	s.expectRest()

	s.rancher.Transfer(s.cluster().ID, s.user)
	s.WaitReady(kind, name)
	stranger := s.rancher.AddUser(standin.Standard)
	s.useToken(stranger.Token)
	s.WaitNotSynced(kind, name, "ClusterNotVisible")
	s.Delete(kind, name, client.PropagationPolicy(metav1.DeletePropagationForeground))
	s.WaitNotSynced(kind, name, "ClusterNotVisible", stranger.ID+" has never seen that cluster")

	s.useToken(s.user.Token)
	s.WaitGone(kind, name)
	s.expect("what is left", 0, len(s.rancher.Clusters())+len(s.rancher.Tokens()))
	s.expect("cluster creates", 1, s.countWrites("POST /v3/clusters"))
}

func TestAClusterThatIsStillInvisibleIsDeleted(t *testing.T) {
	t.Parallel()
	for label, loseReply := range map[string]bool{"with its ID": false, "after a lost reply": true} {
		t.Run(label, func(t *testing.T) {
			t.Parallel()
			s := newSite(t, standin.Standard, standin.Options{Invisible: 4 * time.Second})
			if loseReply {
				s.proxy.Inject(createCluster, faultproxy.DropReply())
			}
			s.apply(twoPools)
			s.waitUntil("the cluster exists", func() bool { return len(s.rancher.Clusters()) == 1 })
			s.deleteAndExpectNothingLeft()
		})
	}
}

func TestAClusterDeletedInRancher(t *testing.T) {
	t.Parallel()
	lose := func(t *testing.T, role standin.Role) (*site, string) {
		t.Helper()
		s := newSite(t, role, standin.Options{Invisible: 2 * time.Second})
		s.converge(twoPools + ", kubeconfig: {overlap: 0s}")
		id := s.cluster().ID
		framework.Check(t, s.admin.DeleteCluster(t.Context(), id))
		s.Reconcile(kind, name)
		return s, id
	}
	t.Run("is rebuilt for an admin", func(t *testing.T) {
		t.Parallel()
		s, id := lose(t, standin.Admin)
		s.WaitEvent(kind, name, "ClusterLost", id)
		s.waitUntil("there is a new one", func() bool { return len(s.rancher.Clusters()) == 1 })
		s.WaitField(kind, name, "status.atProvider.endpoint", s.proxy.URL+"/k8s/clusters/"+s.cluster().ID)
		s.waitOnlyThePublishedToken()
	})
	t.Run("is reported to a standard user", func(t *testing.T) {
		t.Parallel()
		s, _ := lose(t, standin.Standard)
		s.WaitNotSynced(kind, name, "ClusterNotVisible", "403")
		s.deleteAndExpectNothingLeft()
		s.expect("cluster creates", 1, s.countWrites("POST /v3/clusters"))
	})
}
