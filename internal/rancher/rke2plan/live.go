package rke2plan

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	rancher "github.com/providerclusters/provider-clusters/internal/rancher/client"
)

// Live is what Rancher has of one cluster. The maps are by pool, and lack what Rancher does not show.
type Live struct {
	// Cluster is nil before it is created, and ControlPlane until Rancher shows it.
	Cluster      *rancher.ProvisioningCluster
	ControlPlane *rancher.ControlPlane
	Deployments  map[string]*rancher.MachineDeployment
	// Configs has those of Desired.ConfigRefs.
	Configs map[string]*rancher.MachineConfig
	// Nodes are needed only if NeedsNodes says so.
	Nodes []rancher.Node
	// Stable is the result of ReadyTimers.Observe.
	Stable map[string]int
	// Replacements are those that Rancher has yet to show in a MachineDeployment.
	Replacements map[string]Replacement
}

// controlPlaneFields are those that Rancher copies from a cluster's spec, or its rkeConfig, to the control plane.
var controlPlaneFields = slices.Concat(operationFields, []string{
	"kubernetesVersion", "localClusterAuthEndpoint", "agentEnvVars", "upgradeStrategy", "chartValues", "machineGlobalConfig", "machineSelectorConfig",
	"machineSelectorFiles", "additionalManifest", "registries", "etcd", "networking", "dataDirectories", "provisionGeneration",
})

// controlPlaneSpec returns, in canonical form, what Rancher will copy of a cluster.
func controlPlaneSpec(cluster jsontree.Object) jsontree.Object {
	spec := jsontree.GetAs[jsontree.Object](cluster, "spec")
	return pickControlPlaneFields(spec, jsontree.GetAs[jsontree.Object](spec, "rkeConfig"))
}

func pickControlPlaneFields(sources ...jsontree.Object) jsontree.Object {
	picked := jsontree.Object{}
	for _, source := range sources {
		for _, field := range controlPlaneFields {
			if value, found := source[field]; found {
				picked[field] = value
			}
		}
	}
	return withoutGenerationEdits(picked)
}

// withoutGenerationEdits is canonical for the spec of a control plane, so that the cluster's, the generated and the applied one can be compared.
// Rancher updates the control plane by a merge patch, which loses nulls. Its planner writes the cluster's ID into each chart's applied values.
func withoutGenerationEdits(spec jsontree.Object) jsontree.Object {
	spec = canonical(spec)
	charts := jsontree.GetAs[jsontree.Object](spec, "chartValues")
	for name := range charts {
		chart := jsontree.GetAs[jsontree.Object](charts, name)
		global := jsontree.GetAs[jsontree.Object](chart, "global")
		delete(jsontree.GetAs[jsontree.Object](global, "cattle"), "clusterId")
		if isZero(global["cattle"]) {
			delete(global, "cattle")
		}
		if isZero(chart["global"]) {
			delete(chart, "global")
		}
	}
	dropNulls(spec)
	return canonical(spec)
}

func dropNulls(value any) {
	switch value := value.(type) {
	case jsontree.Object:
		for key, child := range value {
			if dropNulls(child); child == nil {
				delete(value, key)
			}
		}
	case []any:
		for _, item := range value {
			dropNulls(item)
		}
	}
}

func (l Live) document() jsontree.Object {
	if l.Cluster == nil {
		return nil
	}
	return l.Cluster.Document
}

func (l Live) pools() []rancher.MachinePool { return l.Cluster.MachinePools() }

// deployment returns a pool's MachineDeployment, unless that name is taken by another cluster's.
func (l Live) deployment(pool string) *rancher.MachineDeployment {
	if deployment := l.Deployments[pool]; deployment != nil && l.Cluster != nil && !deployment.BelongsToOtherThan(l.Cluster.Name) {
		return deployment
	}
	return nil
}

// Pool returns the pool of a name.
func (l Live) Pool(name string) (rancher.MachinePool, bool) {
	pools := l.pools()
	if i := slices.IndexFunc(pools, func(pool rancher.MachinePool) bool { return pool.Name == name }); i >= 0 {
		return pools[i], true
	}
	return rancher.MachinePool{}, false
}

func (l Live) appliedSpec() jsontree.Object {
	if l.ControlPlane == nil {
		return nil
	}
	return l.ControlPlane.Status.AppliedSpec
}

// AppliedVersion is the last version that was in effect on every machine, or "".
func (l Live) AppliedVersion() string {
	return jsontree.GetAs[string](l.appliedSpec(), "kubernetesVersion")
}

// HasAPIServer reports whether the cluster has ever been reachable through Rancher.
func (l Live) HasAPIServer() bool {
	return l.Cluster != nil && l.Cluster.Status.HasConnected || len(l.appliedSpec()) > 0
}

// provisioned reports whether the cluster may hold anything that can be lost.
func (l Live) provisioned() bool {
	return l.HasAPIServer() || slices.ContainsFunc(l.pools(), func(pool rancher.MachinePool) bool { return l.machines(pool).ready > 0 })
}

// lacksRelease reports whether Rancher says that it does not know a version.
func (l Live) lacksRelease(version string) bool {
	return l.ControlPlane != nil && strings.HasSuffix(l.ControlPlane.Status.Conditions.Get("Ready").Message, "KDM release data is empty for "+version)
}

// GenerationError is why Rancher cannot generate the control plane and the MachineDeployments, or "". It stops all changes.
func (l Live) GenerationError() string {
	if l.Cluster == nil {
		return ""
	}
	if c := l.Cluster.Status.Conditions.Get("RKECluster"); c.Status == "False" {
		return cmp.Or(c.Message, "Rancher gives no reason")
	}
	return ""
}

// generated reports whether the control plane and the MachineDeployments were generated from the cluster as it is now.
func (l Live) generated() bool {
	if l.ControlPlane == nil || !reflect.DeepEqual(controlPlaneSpec(l.document()), pickControlPlaneFields(l.ControlPlane.Spec)) {
		return false
	}
	pools := func(spec jsontree.Object) jsontree.Object {
		config := jsontree.GetAs[jsontree.Object](spec, "rkeConfig")
		return jsontree.Object{"pools": config["machinePools"], "defaults": config["machinePoolDefaults"], "credential": spec[credentialField]}
	}
	source := l.ControlPlane.ClusterSpec
	return source == nil || equivalent(pools(source), pools(jsontree.GetAs[jsontree.Object](l.document(), "spec")))
}

// applied reports whether the control plane's spec is in effect on every machine.
func (l Live) applied() bool {
	plane := l.ControlPlane
	return plane != nil && reflect.DeepEqual(withoutGenerationEdits(plane.Spec), withoutGenerationEdits(plane.Status.AppliedSpec))
}

// Message is what Rancher says about the cluster, or "".
func (l Live) Message() string {
	conditions := l.Cluster.Status.Conditions
	switch {
	case l.Cluster.DeletionTimestamp != nil:
		return conditions.Get("Removed").Message
	case l.GenerationError() != "":
		return l.GenerationError()
	case l.ControlPlane != nil:
		conditions = l.ControlPlane.Status.Conditions
	}
	return cmp.Or(conditions.Get("Ready").Message, conditions.Get("Reconciled").Message, conditions.Get("Created").Message)
}

// ControlPlaneWait says why the cluster's version and settings are not in effect on every machine, or returns "".
// It does not go by the cluster's own status, which still says Ready just after a write.
func (l Live) ControlPlaneWait() string {
	plane := l.ControlPlane
	switch {
	case plane == nil:
		return "Rancher has yet to generate the control plane"
	case l.GenerationError() != "" || !l.generated() || plane.Status.ObservedGeneration < plane.Generation:
		return "Rancher has yet to take up the last change"
	case !l.applied():
		return "Rancher has yet to apply the spec to every machine"
	case !plane.Status.Conditions.IsTrue("Ready") || !plane.Status.Conditions.IsTrue("Reconciled"):
		return "the control plane is not ready"
	}
	return ""
}

// PoolStatus describes a pool and its machines.
type PoolStatus struct {
	Name, MachineConfig                                 string
	Quantity, Machines, ReadyMachines, UpToDateMachines int
}

// Pools describes every pool, and says of each that is not as it should be what it waits for.
func (l Live) Pools() (statuses []PoolStatus, waits []string) {
	for _, pool := range l.pools() {
		m := l.machines(pool)
		statuses = append(statuses, PoolStatus{pool.Name, pool.Config.String(), m.quantity, m.existing, m.ready, m.upToDate})
		if wait := m.wait(); wait != "" {
			waits = append(waits, fmt.Sprintf("pool %s %s", pool.Name, wait))
		}
	}
	return statuses, waits
}
