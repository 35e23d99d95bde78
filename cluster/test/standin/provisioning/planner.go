package provisioning

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

var operationFields = []string{"etcdSnapshotCreate", "etcdSnapshotRestore", "rotateCertificates", "rotateEncryptionKeys"}

// plan applies the control plane's spec to the machines. It notices a generation after one step, and has applied it after three.
func (r *Rancher) plan(ctx context.Context, c *cluster) error {
	if c.plane.stored == nil || c.controls.HoldPlanner || !c.planning.elapsed(c.plane.generation, step) {
		return nil
	}
	spec := c.plane.spec()
	waiting := c.obstacle(jsontree.GetAs[string](spec, "kubernetesVersion"))
	if waiting == "" && !c.planning.elapsed(c.plane.generation, 3*step) {
		waiting = "configuring the nodes: waiting for the plan to be applied"
	}
	conditions := []any{condition("Ready", "Unknown", waiting), condition("Reconciled", "Unknown", "")}
	if waiting == "" {
		for _, field := range operationFields {
			if generation := jsontree.Get(spec, field, "generation"); generation != nil && !reflect.DeepEqual(generation, jsontree.Get(c.applied, field, "generation")) {
				c.operations++
			}
		}
		if !reflect.DeepEqual(c.applied, spec) {
			r.Connect(c.id, jsontree.GetAs[string](spec, "kubernetesVersion"))
		}
		c.applied, conditions = spec, []any{condition("Ready", "True", ""), condition("Reconciled", "True", "")}
	}
	c.planeStatus = object{"observedGeneration": c.plane.generation, "conditions": conditions}
	if c.applied != nil {
		// The planner writes the cluster's ID into the values of each chart, in place.
		applied := jsontree.Clone(c.applied)
		for _, chart := range jsontree.GetAs[object](applied, "chartValues") {
			if values, ok := chart.(object); ok {
				jsontree.Set(values, c.id, "global", "cattle", "clusterId")
			}
		}
		c.planeStatus["appliedSpec"] = applied
	}
	return r.writeStatus(ctx, &c.plane, planeResource, c.planeStatus)
}

// obstacle returns what the planner waits for, or "". Machines that have yet to boot are not among it: only their MachineDeployment shows them.
func (c *cluster) obstacle(version string) string {
	etcd, controlPlane, workers := c.working()
	switch {
	case !slices.Contains(rancher.Releases, version):
		return fmt.Sprintf("%s/%s: KDM release data is empty for %s", Namespace, c.name, version)
	case min(etcd, controlPlane, workers) == 0:
		return "waiting for at least one control plane, etcd, and worker node to be registered"
	case c.count(func(poolSpec) bool { return true }, func(m *machine) bool { return m.booted && m.down && !m.deleting() }) > 0:
		return "configuring the nodes: waiting for probes: kubelet"
	}
	return ""
}
