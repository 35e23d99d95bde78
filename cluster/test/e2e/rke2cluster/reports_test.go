package rke2cluster

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	standin "github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// Each test here is about a fault that users have reported in Rancher or its Terraform provider.

// https://github.com/rancher/terraform-provider-rancher2/issues/1583
func TestAPodSecurityTemplateCausesNoDrift(t *testing.T) {
	f := newFixture(t, standin.Standard)
	template := "defaultPodSecurityAdmissionConfigurationTemplateName: " + provisioning.PodSecurityTemplate + ", "
	settings := func(args string) string {
		return "rkeConfig: {machineGlobalConfig: {kube-apiserver-arg: " + args + "}, machineSelectorFiles: [{fileSources: [{configMap: {name: audit}}]}]}, " + basic
	}
	stored := func() []any {
		o := f.stored()
		return []any{o.Field("spec.rkeConfig.machineGlobalConfig.kube-apiserver-arg"), len(o.Field("spec.rkeConfig.machineSelectorFiles").([]any))}
	}
	f.applyAndWait(template + settings("[v=2, audit-log-maxage=30]"))
	f.expect("the lists", []any{[]any{provisioning.PodSecurityArg, "audit-log-maxage=30", "v=2"}, 2}, stored())
	f.expectNoMoreWrites()
	f.expect("the updates", []string(nil), f.writes("PUT"))

	f.applyAndWait(template + settings("v=4"))
	f.expect("the lists", []any{[]any{provisioning.PodSecurityArg, "v=4"}, 2}, stored())
	f.expectNoMoreWrites()
	f.applyAndWait(settings("v=4"))
	f.expect("the lists", []any{[]any{"v=4"}, 1}, stored())
	f.expectNoMoreWrites()
}

// https://github.com/rancher/terraform-provider-rancher2/issues/1254
func TestRemovingOrReorderingPoolsLeavesTheOthersAlone(t *testing.T) {
	f := newFixture(t, standin.Standard)
	first, second := pool("first", 1, "workerRole: true, labels: {pool: first}"), pool("second", 1, "workerRole: true, labels: {pool: second}")
	f.applyAndWait(pools(control, first, second))
	before := f.storedPool("second")
	f.applyAndWait(pools(second, first, control))
	f.expect("the updates", []string(nil), f.writes("PUT"))
	f.applyAndWait(pools(control, second))
	f.expect("the pool that stays", before, f.storedPool("second"))
	f.expect("the removals", []provisioning.Removal{{Pool: "first", Etcd: 1, ControlPlane: 1, Workers: 1, EtcdMembers: 1}}, f.rancher.MachineRemovals(f.cluster))
}

// https://github.com/rancher/terraform-provider-rancher2/issues/1430
func TestACustomClusterHasItsCommandEarlyAndIsReadyLate(t *testing.T) {
	f := newFixture(t, standin.Standard)
	command := func() string {
		text := string(f.WaitSecret(secret, "nodeCommand"))
		f.Protect(text[strings.LastIndex(text, " ")+1:])
		return text
	}
	f.apply(version)
	first := command()
	framework.Check(t, framework.Contains(first, "system-agent-install.sh"))
	o := f.WaitNotReady(kind, name, "ClusterNotActive", "waiting for at least one control plane, etcd, and worker node")
	f.expect("the secret's keys and the tokens", []int{1, 0}, []int{len(f.Secret(secret)), len(f.liveTokens())})

	f.control(func(c *provisioning.Controls) { c.Joined = true })
	f.waitReady()
	token := f.token()
	f.expect("the command", first, command())
	f.rancher.RotateRegistration(o.Str("status.atProvider.id"))
	f.Reconcile(kind, name)
	f.waitUntil("the new command is published", func() bool { return command() != first })
	f.expect("the token", token, f.token())
	f.deleteAndExpectNothingLeft()
}

// https://github.com/rancher/terraform-provider-rancher2/issues/841
func TestReadingMintsNoToken(t *testing.T) {
	f := newFixture(t, standin.Standard)
	provider := f.OwnProvider()
	f.applyAndWait(basic)
	f.expectNoMoreWrites()
	provider.Restart()
	f.expectNoMoreWrites()
	f.expect("the tokens", []string{"POST /v3/tokens"}, f.writes("/v3/"))
}

// https://github.com/rancher/terraform-provider-rancher2/issues/993
func TestAnEditIsOneWriteThatChangesOnlyItsField(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait("rkeConfig: {machineGlobalConfig: {cni: calico}}, " + basic)
	want, writes := f.stored().Field("spec").(jsontree.Object), len(f.writes())
	jsontree.Set(want, []any{"max-pods=200"}, "rkeConfig", "machineGlobalConfig", "kubelet-arg")
	f.applyAndWait("rkeConfig: {machineGlobalConfig: {cni: calico, kubelet-arg: [max-pods=200]}}, " + basic)
	f.expect("the spec and the writes", []any{want, writes + 1}, []any{f.stored().Field("spec"), len(f.writes())})
}

// https://github.com/rancher/rancher/issues/53458
func TestAnUnrelatedEditTouchesNeitherMachineConfigsNorTheirSchema(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait(basic)
	// An upgrade of Rancher gives the machine configs a new default.
	f.local.Patch(configKind, f.machineConfig("work").GetName(), "{volumeType: gp3}")
	untouched := func() []any {
		return []any{f.machineConfig("work").GetResourceVersion(), f.storedPool("work")["dynamicSchemaSpec"]}
	}
	before := untouched()
	f.applyAndWait("labels: {team: a}, " + pools(control, pool("work", 3, "workerRole: true, labels: {a: b}")))
	f.expect("the machine config and its schema", before, untouched())
	f.expect("the removals", 0, len(f.rancher.MachineRemovals(f.cluster)))
}

// https://github.com/rancher/rancher/issues/56286
func TestACreateDoesNotRestOnADryRun(t *testing.T) {
	f := newFixture(t, standin.Standard)
	cluster, err := stack.Parse("{apiVersion: provisioning.cattle.io/v1, kind: Cluster, metadata: {name: " + f.cluster + "}, spec: {}}")
	framework.Check(t, err)
	err = f.local.ApplyObject(t.Context(), provisioning.Namespace, cluster[0], client.DryRunAll)
	framework.Check(t, framework.Contains(fmt.Sprint(err), "creatorID"))
	// The fixture fails the test on a dry run.
	f.applyAndWait(basic)
}

// https://github.com/rancher/rancher/issues/36294
func TestADeletionThatLacksItsCloudCredentialShowsRanchersMessage(t *testing.T) {
	f := newFixture(t, standin.Standard)
	f.applyAndWait("cloudCredentialSecretName: " + f.credential + ", " + basic)
	f.local.In(provisioning.GlobalNamespace).Delete("Secret", "cc-"+f.cluster)
	f.Delete(kind, name)
	f.WaitNotReady(kind, name, "Deleting", "cannot delete the machines", "cc-"+f.cluster)
	f.expect("the deletes", 1, len(f.writes("DELETE")))
	_, err := f.rancher.AddCredential(t.Context(), f.user.ID, "cc-"+f.cluster)
	framework.Check(t, err)
	f.expectNothingLeft()
	f.local.In(provisioning.GlobalNamespace).Get("Secret", "cc-"+f.cluster)
}
