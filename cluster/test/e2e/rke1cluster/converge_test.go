package rke1cluster

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

func TestFieldsAreSetRepairedAndRemoved(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools + `, description: first, labels: {a: "1", b: "2"}, annotations: {note: x},
  rkeConfig: {addons: "kind: X\n", network: {mtu: 1400}, services: {kubeApi: {alwaysPullImages: true, extraArgs: {v: 2}}}}`)
	s.expectRest()

	labels := s.cluster().Labels
	labels["theirs"] = "kept"
	s.edit(map[string]any{"labels": labels, configKey: map[string]any{
		"network":  map[string]any{"mtu": 9000},
		"services": map[string]any{"etcd": map[string]any{"backupConfig": map[string]any{"retention": 30}}},
	}})
	s.Reconcile(kind, name)
	s.WaitEvent(kind, name, "UpdatedCluster", "Changed rkeConfig.network.mtu")
	s.expect("the repaired field", "1400", s.stored("network.mtu"))
	s.expect("counted repairs", 1.0, s.Provider.Metric("provider_clusters_drift_repairs_total", `namespace="`+s.Namespace+`"`))

	s.converge(twoPools + `, name: renamed, labels: {a: "9"}`)
	cluster := s.cluster()
	s.expect("the configuration", []string{"", "", "", "", "30"}, []string{
		s.stored("addons"), s.stored("network.mtu"), s.stored("services.kubeApi.alwaysPullImages"),
		s.stored("services.kubeApi.extraArgs"), s.stored("services.etcd.backupConfig.retention"),
	})
	s.expect("the rest", []any{"renamed", nil, "9", nil, "kept", nil}, []any{
		cluster.Name, cluster.Spec["description"], cluster.Labels["a"], cluster.Labels["b"], cluster.Labels["theirs"], cluster.Annotations["note"],
	})
	s.expect("token mints", 1, s.countWrites("POST /v3/tokens"))
	s.expectRest()
}

// After a replace, Rancher shows the default of an absent field and acts on zero.
func TestRemovedFieldsAreStoredWithTheirDefaults(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	settings := func() []any {
		const backups, drain = "services.etcd.backupConfig.", "upgradeStrategy.nodeDrainInput."
		spec := s.cluster().Spec
		return []any{
			spec["dockerRootDir"], spec["enableNetworkPolicy"],
			s.stored(backups + "enabled"), s.stored(backups + "retention"), s.stored(drain + "gracePeriod"), s.stored(drain + "timeout"),
		}
	}
	s.converge(twoPools + `, dockerRootDir: /data, enableNetworkPolicy: true, rkeConfig: {
  services: {etcd: {backupConfig: {enabled: false, retention: 30}}},
  upgradeStrategy: {nodeDrainInput: {gracePeriod: 5, timeout: 9, ignoreDaemonSets: true}}}`)
	s.expect("as set", []any{"/data", true, "false", "30", "5", "9"}, settings())
	s.converge(twoPools)
	s.expect("once removed", []any{"/var/lib/docker", false, "true", "6", "-1", "120"}, settings())
	s.expectRest()
}

func TestARefusedChangeBacksOffAndHoldsNoPoolUp(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools)
	began := time.Now()
	s.apply(`rkeConfig: {upgradeStrategy: {maxUnavailableWorker: "0"}}, ` + strings.Replace(twoPools, "quantity: 2", "quantity: 3", 1))
	s.WaitNotSynced(kind, name, "RancherRefused", "maxUnavailableWorker is invalid")
	s.expect("pools", []string{"control=1", "work=3"}, s.pools())
	s.waitUntil("the fifth attempt", func() bool { return s.countWrites("PUT /v3/clusters") >= 5 })
	if took := time.Since(began); took < 7*time.Second {
		t.Errorf("five attempts in %s", took)
	}
	s.converge(twoPools)
}

func TestReadyWaitsForAChangeToBeApplied(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{Step: 1500 * time.Millisecond})
	expectApplied := func(parts ...string) {
		live, err := s.admin.Cluster(t.Context(), s.cluster().ID)
		framework.Check(t, err)
		framework.Check(t, framework.Contains(fmt.Sprint(live.Document["appliedSpec"]), parts...))
	}
	s.converge(twoPools + `, kubernetesVersion: v1.31.6-rancher1-1`)
	// Rancher has a newer patch, which a short version must not bring in.
	s.converge(twoPools + `, kubernetesVersion: "1.31", rkeConfig: {addons: a}`)
	expectApplied("addons:a", "v1.31.6")
	s.converge(twoPools + `, kubernetesVersion: "1.31", rkeConfig: {addons: a}, localClusterAuthEndpoint: {enabled: true}`)
	expectApplied("x509|webhook")

	upgraded := s.converge(twoPools + `, kubernetesVersion: v1.32.3-rancher1-1`)
	s.expect("the running version", "v1.32.3", upgraded.Str("status.atProvider.kubernetesVersion"))
	s.apply(twoPools + `, kubernetesVersion: v1.31.7-rancher1-1`)
	s.WaitNotSynced(kind, name, "InvalidRKEConfig", "no downgrades")
}

func TestTheSecretPartIsSentWhenItChanges(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	put := func(password string) {
		s.PutSecret("rke", "config.yaml", []byte("\ufeffprivateRegistries:\r\n- {url: images.example.org, user: robot, password: "+password+"}\r\n"))
	}
	s.apply(twoPools + `, rkeConfig: {addons: a}, rkeConfigSecretRef: {name: rke}`)
	s.WaitNotReady(kind, name, "WaitingForInput", "Secret rke")
	first, second := s.Canary(), s.Canary()
	put(first)
	s.WaitReady(kind, name)
	framework.Check(t, framework.Contains(s.stored("privateRegistries"), first))
	s.expectRest()

	s.rancher.FailRKE(s.cluster().ID, "cannot log in with "+second+" or "+first)
	put(second)
	s.WaitNotReady(kind, name, "ClusterNotActive", "cannot log in with")
	framework.Check(t, framework.Contains(s.stored("privateRegistries"), second))
	s.NoLeak(first, second)

	put("012345")
	s.WaitNotSynced(kind, name, "InvalidRKEConfig", "rkeConfig.privateRegistries.0.password", "put it in quotes")
	s.PutSecret("rke", "config.yaml", []byte("\n"))
	s.WaitNotSynced(kind, name, "InvalidRKEConfig", "is empty")
	s.PutSecret("rke", "config.yaml", []byte("password: ["+second))
	s.WaitNotSynced(kind, name, "InvalidRKEConfig", "Secret rke key config.yaml")
	s.WaitNotReady(kind, name, "ClusterNotActive", "message is withheld")
	s.expect("replaces", 1, s.countWrites("PUT /v3/clusters"))
}

func TestUnknownKeysAreReportedAndTriggersFireOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	got := s.converge(twoPools + `, rkeConfig: {network: {plugn: calico}, enableCriDockerd: false}, kubernetesVersion: "1.31"`)
	s.expect("status", []string{"rkeConfig.network.plugn", "rkeConfig.enableCriDockerd"},
		[]string{got.Str("status.atProvider.unknownFields.0"), got.Str("status.atProvider.overriddenFields.0")})
	s.WaitEvent(kind, name, "Warning", "rkeConfig.network.plugn")
	s.expectRest()

	const triggers = `rotateEncryptionKey: true, rotateCertificates: {services: etcd}`
	s.converge(twoPools + `, rkeConfig: {` + triggers + `}`)
	s.expectRest()
	got = s.converge(twoPools + `, rkeConfig: {addons: a, ` + triggers + `}`)
	s.expect("rotations", 1, s.cluster().Operations)
	s.expect("unknown fields", "", got.Str("status.atProvider.unknownFields.0"))
}

func TestAChangeMadeWhileWePlanIsNotUndone(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools + `, kubernetesVersion: "1.31"`)
	id := s.cluster().ID
	s.proxy.Inject(faultproxy.Match{Path: "k8s-versions-current", Times: 1}, faultproxy.Before(func(r *http.Request) {
		if _, err := s.admin.MergeCluster(r.Context(), id, map[string]any{"name": name, "description": "theirs"}); err != nil {
			t.Error(err)
		}
	}))
	s.converge(twoPools + `, kubernetesVersion: "1.32"`)
	s.expect("the description", "theirs", s.cluster().Spec["description"])
}

func TestPoolsConverge(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(twoPools)
	theirs := rancher.NodePool{ClusterID: s.cluster().ID, Object: rancher.Object{Name: "theirs"}}
	theirs.PoolSettings = rancher.PoolSettings{HostnamePrefix: "theirs", NodeTemplateID: s.template, Roles: rancher.Roles{Worker: true}}
	framework.Check(t, s.admin.CreateNodePool(t.Context(), theirs))
	s.rancher.AddNodeTemplate(s.user, "large")

	const gpu = `{name: gpu, nodeTemplateName: medium, worker: true, quantity: %d, nodeTaints: [{key: gpu, effect: NoSchedule}]}`
	got := s.converge(`nodePools: [` + control + `, ` + strings.Replace(workers, "medium", "large", 1) + `, ` + fmt.Sprintf(gpu, 0) + `]`)
	s.expect("pools", []string{"control=1", "gpu=0", "theirs=0", "work=2"}, s.pools())
	s.expect("outdated nodes", "2", got.Str("status.atProvider.nodePools.3.outdatedNodes"))

	s.converge(`nodePools: [` + control + `, ` + fmt.Sprintf(gpu, 1) + `]`)
	s.expect("pools", []string{"control=1", "gpu=1", "theirs=0"}, s.pools())
	s.expect("removals", []standin.Removal{
		{Hostname: "prod-work-2", Drained: true, EtcdLeft: 1}, {Hostname: "prod-work-1", Drained: true, EtcdLeft: 1},
	}, s.rancher.Removals())

	s.converge(`nodePools: [` + control + `, ` + fmt.Sprintf(gpu, 0) + `]`)
	s.expect("pools", []string{"control=1", "gpu=0", "theirs=0"}, s.pools())
	// A template name is resolved once.
	s.rancher.AddNodeTemplate(s.user, "medium")
	s.expectRest()
	s.WaitReady(kind, name)

	s.apply(`rkeConfig: {addons: a}, nodePools: [` + control + `, ` + fmt.Sprintf(gpu, 0) + `]`)
	s.WaitNotReady(kind, name, "WaitingForNodes", "needs a worker node to apply rkeConfig.addons")
}

func TestPoolsAreChangedAndRepaired(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	live := func() rancher.NodePool {
		pools, err := s.admin.NodePools(t.Context(), s.cluster().ID)
		framework.Check(t, err)
		return pools[len(pools)-1]
	}
	settings := func() []any {
		p := live()
		return []any{p.HostnamePrefix, p.ControlPlane, p.DeleteNotReadyAfterSecs, p.Labels["a"], p.Annotations["b"], len(p.NodeTaints)}
	}
	s.converge(twoPools)
	plain := settings()
	s.converge(strings.Replace(twoPools, "quantity: 2", `quantity: 2, hostnamePrefix: w, controlPlane: true, deleteNotReadyAfterSecs: 60,
  labels: {a: x}, annotations: {b: z}, nodeTaints: [{key: k, value: v, effect: NoExecute}]`, 1))
	s.expect("as set", []any{"w", true, int64(60), "x", "z", 1}, settings())
	s.expectRest()
	s.converge(twoPools)
	s.expect("once removed", plain, settings())

	scaled := live()
	scaled.Quantity = 1
	framework.Check(t, s.admin.UpdateNodePool(t.Context(), scaled))
	s.Reconcile(kind, name)
	s.WaitReady(kind, name)
	s.expect("pools", []string{"control=1", "work=2"}, s.pools())
	framework.Check(t, s.admin.DeleteNodePool(t.Context(), scaled.ID))
	s.Reconcile(kind, name)
	s.WaitReady(kind, name)
	s.expect("pools", []string{"control=1", "work=2"}, s.pools())
}

func TestTheControlPlaneSurvivesChangesToItsPools(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.converge(`nodePools: [` + strings.Replace(control, "quantity: 1", "quantity: 3", 1) + `, ` + workers + `]`)
	before := s.writes()
	s.apply(`description: held, nodePools: [` + workers + `]`)
	s.WaitNotSynced(kind, name, "InvalidNodePools", "last etcd node")
	s.expect("writes", before, s.writes())

	broken := s.rancher.AddNodeTemplate(s.user, "next")
	s.rancher.FailMachines(broken, "no capacity")
	s.apply(`nodePools: [{name: next, nodeTemplateName: next, etcd: true, controlPlane: true}, ` + workers + `]`)
	s.WaitNotReady(kind, name, "WaitingForNodes", "pool control keeps its nodes until another etcd node is active", "no capacity")
	s.expect("pools", []string{"control=3", "next=1", "work=2"}, s.pools())

	s.rancher.FailMachines(broken, "")
	s.WaitReady(kind, name)
	s.expect("removals", []standin.Removal{
		{Hostname: "prod-control-3", EtcdLeft: 3}, {Hostname: "prod-control-2", EtcdLeft: 2}, {Hostname: "prod-control-1", EtcdLeft: 1},
	}, s.rancher.Removals())
}

func TestEachWriteNeedsItsPolicy(t *testing.T) {
	t.Parallel()
	s := newSite(t, standin.Standard, standin.Options{})
	s.Apply(manifest("", "managementPolicies: [Observe, Create]", twoPools))
	s.WaitReady(kind, name)
	before := s.writes()
	for _, tc := range [][3]string{
		{"Observe, Create", twoPools + ", description: new", "lacks Update to change"},
		{"Observe, Create, Update", "nodePools: [" + control + "]", "lacks Delete to empty pool work"},
		{"Observe, Update, Delete", "nodePools: [" + control + ", " + workers + ", {name: x, nodeTemplateName: medium, worker: true}]", "lacks Create to create pool x"},
	} {
		s.Apply(manifest("", "managementPolicies: ["+tc[0]+"]", tc[1]))
		s.WaitNotReady(kind, name, "HeldByPolicy", tc[2])
	}
	s.expect("writes", before, s.writes())
}
