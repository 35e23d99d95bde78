package faults

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/provisioning"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

const (
	provisioningCluster = "Cluster.provisioning.cattle.io"
	machineConfig       = "Amazonec2Config"
)

// Each revision of an RKE2Cluster changes a setting and its token, replaces its etcd machine by a change of the machine config, and renames a pool.
var rke2Kind = &kind{
	name: "RKE2Cluster", prefix: "rancher",
	prepare: func(s *subject) {
		s.proxyRancher(s.bed.provisioning.Server)
		s.remote = framework.Bind(s.bed.t, s.bed.provisioning.Local, provisioning.Namespace)
	},
	spec: func(s *subject) string {
		return publishes + fmt.Sprintf(`forProvider: {kubernetesVersion: v1.33.5+rke2r1, rkeConfig: {etcd: {snapshotRetention: %[1]d}}, kubeconfig: {ttl: 1h%[1]dm, overlap: 1s},
  machinePools: [{name: control, etcdRole: true, controlPlaneRole: true, workerRole: true, machineConfig: {kind: %[2]s, fields: {rootSize: %[1]d}}},
    {name: temporary%[1]d, workerRole: true, machineConfig: {kind: %[2]s}}]}`, s.revision.Load(), machineConfig)
	},
	whileWaiting: confirmClusterGone,
	checkReady: func(s *subject) error {
		state := s.bed.provisioning.State(s.name)
		got := []string{fmt.Sprint("retention ", jsontree.Get(state.Applied, "etcd", "snapshotRetention")), fmt.Sprint("changing ", state.Changing)}
		for pool, machines := range state.Machines {
			for _, values := range machines {
				got = append(got, fmt.Sprint(pool, " of ", values["rootSize"]))
			}
		}
		revision := fmt.Sprint(s.revision.Load())
		return cmp.Or(s.checkObject(s.remote, provisioningCluster, s.name), s.published(), checkRemovals(s),
			exactly(got, "retention "+revision, "changing false", "control of "+revision, "temporary"+revision+" of 16"))
	},
	checkReadyCleanup: func(s *subject) error {
		if configs := machineConfigsOf(s); len(configs) != 2 {
			return errors.Errorf("want two machine configs, got %v", configs)
		}
		return onlyThePublishedToken(s)
	},
	checkDeleted: func(s *subject) error {
		return cmp.Or(absent(s.remote, provisioningCluster, s.name), exactly(mintedTokens(s)), checkRemovals(s))
	},
	checkDeletedCleanup: func(s *subject) error { return exactly(machineConfigsOf(s)) },
	mayDelete: func(s *subject, path string) bool {
		return mayRevoke(s, path) || strings.Contains(path, "/amazonec2configs/") && s.isOutdated(path)
	},
	lateWrite: write{http.MethodPost, "/tokens"},
}

func checkRemovals(s *subject) error {
	removals := s.bed.provisioning.MachineRemovals(s.name)
	if i := slices.IndexFunc(removals, provisioning.Removal.Unsafe); i >= 0 {
		return errors.Errorf("a machine was removed that the cluster needed: %+v", removals[i])
	}
	return nil
}

// machineConfigsOf leaves out those of an edit that a restore of etcd has undone, as the provider then has no record of them.
func machineConfigsOf(s *subject) []string {
	return slices.DeleteFunc(s.remote.Names(machineConfig), func(name string) bool { return !strings.HasPrefix(name, "nc-"+s.name+"-") || isOfUndoneEdit(name) })
}

// confirmClusterGone does what the resource asks if a restore has lost the record of its deletion: a standard user's 403 then proves nothing.
func confirmClusterGone(op *operation, resource *framework.Object) error {
	s := op.subject
	if op.action != remove || !strings.Contains(resource.Condition("Synced").Message, "Rancher answers 403") || s.remote.Exists(provisioningCluster, s.name) {
		return nil
	}
	if !op.restored {
		return errors.New("the deletion does not end by itself, although nothing was restored")
	}
	s.controlPlane.Annotate(s.kind.name, s.name, "clusters.m.crossplane.io/rke2", "")
	return nil
}
