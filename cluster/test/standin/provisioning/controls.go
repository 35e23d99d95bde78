package provisioning

import (
	"context"
	"slices"
)

// Controls make one cluster misbehave. They apply to every cluster of a name, and may be set before there is one.
type Controls struct {
	// HoldRights keeps the creator from getting rights on new objects, and RevokeRights takes away those on the cluster.
	HoldRights, RevokeRights bool
	// HoldGeneration stops the controller that generates the control plane and the MachineDeployments.
	HoldGeneration bool
	// HoldPlanner stops the controller that applies the control plane's spec, so that its status stays as it is.
	HoldPlanner bool
	// HoldDeployments stops Cluster API, so that a MachineDeployment's status stays as it is.
	HoldDeployments bool
	// HoldDrain keeps the machines that are being deleted.
	HoldDrain bool
	// BootLimit caps, by pool, how many machines come up. Down is how many of the newest stop answering.
	BootLimit, Down map[string]int
	// Joined means that a machine of each role has run a custom cluster's node command.
	Joined bool
	// Snapshot is the part of a cluster's spec that a restore brings back.
	Snapshot object

	removals []Removal
}

// A Removal is a working machine whose deletion began while its cluster was to stay.
type Removal struct {
	Pool    string
	Drained bool
	// Etcd, ControlPlane and Workers count the working machines that were left.
	Etcd, ControlPlane, Workers int
	// EtcdMembers includes those that are down.
	EtcdMembers int
	// Overlapped means that it ran etcd, and that another etcd machine was still being deleted.
	Overlapped bool
}

// Unsafe reports whether the removal took the last machine of a role, a second etcd machine, or etcd's majority.
func (r Removal) Unsafe() bool {
	return r.Overlapped || min(r.Etcd, r.ControlPlane, r.Workers) == 0 || r.Etcd <= r.EtcdMembers/2
}

// Control changes the controls of the cluster of a name.
func (r *Rancher) Control(name string, edit func(*Controls)) {
	r.locked(func() { edit(r.controlsOf(name)) })
}

func (r *Rancher) controlsOf(name string) *Controls {
	if r.controls[name] == nil {
		r.controls[name] = &Controls{BootLimit: map[string]int{}, Down: map[string]int{}}
	}
	return r.controls[name]
}

// MachineRemovals returns those of the clusters of a name, oldest first.
func (r *Rancher) MachineRemovals(name string) (removals []Removal) {
	r.locked(func() { removals = slices.Clone(r.controlsOf(name).removals) })
	return removals
}

// State is what a cluster's machines really do, whatever its objects say.
type State struct {
	// Version and Applied are the version and the control plane's spec that are in effect.
	Version string
	Applied object
	// Machines has, by pool, the values of the machine config that each working machine was made from.
	Machines map[string][]object
	// Changing means that a machine is booting or being deleted.
	Changing bool
	// Operations counts the snapshots, restores and rotations that have run.
	Operations int
}

// State returns that of a cluster, or the zero value.
func (r *Rancher) State(name string) (state State) {
	r.locked(func() {
		for _, c := range r.clusters {
			if c.name != name || c.removed {
				continue
			}
			state = State{Applied: c.applied, Machines: map[string][]object{}, Operations: c.operations}
			state.Version, _ = c.applied["kubernetesVersion"].(string)
			for _, d := range c.deployments {
				for _, m := range d.machines {
					if state.Changing = state.Changing || !m.working(); m.working() {
						state.Machines[d.pool.Name] = append(state.Machines[d.pool.Name], m.values)
					}
				}
			}
		}
	})
	return state
}

// AddCredential creates a cloud credential that a user may read, and returns the name by which clusters refer to it.
func (r *Rancher) AddCredential(ctx context.Context, userID, name string) (string, error) {
	secret := "{apiVersion: v1, kind: Secret, metadata: {name: " + name + "}, stringData: {amazonec2credentialConfig-accessKey: example}}"
	if err := r.Local.Apply(ctx, GlobalNamespace, secret); err != nil {
		return "", err
	}
	return GlobalNamespace + ":" + name, r.applyRole(ctx, GlobalNamespace, name, []string{userID}, rule("", "secrets", name))
}

// AddOwner gives another user the creator's rights on a cluster.
func (r *Rancher) AddOwner(name, userID string) {
	r.locked(func() {
		for _, c := range r.clusters {
			if c.name == name {
				c.owners = append(c.owners, userID)
			}
		}
	})
}
