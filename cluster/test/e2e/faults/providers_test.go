package faults

import (
	"path/filepath"
	"strings"
	"syscall"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// Resources belong to the home shard. Some are moved to the other shard for one operation.
const (
	homeShard  = "home"
	otherShard = "other"
)

// providers are the replicas of both shards. The suite restarts them as a kubelet would.
type providers struct {
	bed *testbed
	// leader and standby serve the home shard. The standby is off except during a failover and the checks after a cycle.
	leader, standby, other *framework.Provider
	lease                  string
	// orphans are the child processes that a provider had when it was stopped.
	orphans []process.Stat
}

func startProviders(bed *testbed, kubeconfig []byte) *providers {
	dir := bed.t.TempDir()
	framework.Check(bed.t, stack.WriteFiles(dir, map[string][]byte{"kubeconfig": kubeconfig}))
	replica := func(shard string) *framework.Provider {
		return bed.NewProvider(stack.ProviderOptions{
			Env:   []string{"KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "LEASE_DURATION=15s"},
			Flags: []string{"--leader-election", "--leader-election-namespace=" + bed.Namespace, "--watch-selector=" + framework.ShardLabel + "=" + shard},
		})
	}
	p := &providers{bed: bed, leader: replica(homeShard), standby: replica(homeShard), other: replica(otherShard)}
	p.leader.Start()
	p.lease = awaitLeases(bed.t, bed.Cluster, 1)[0].GetName()
	p.other.Start()
	return p
}

func (p *providers) all() []*framework.Provider {
	return []*framework.Provider{p.leader, p.standby, p.other}
}

// supervise restarts a replica that has lost its lease. Any other exit fails the test.
func (p *providers) supervise() {
	for _, replica := range []*framework.Provider{p.leader, p.other} {
		if replica.Process().Running() {
			continue
		}
		if end := process.Tail(replica.Log(), 100); !strings.Contains(end, "leader election lost") {
			p.bed.t.Fatalf("A provider has ended by itself:\n%s", end)
		}
		p.bed.t.Log("A provider has lost its lease, and is started again")
		replica.Start()
	}
}

// killLeader kills the leader. If container is true, it also kills the
// leader's child processes, as the end of a container would.
func (p *providers) killLeader(container bool) {
	children := process.Descendants(p.leader.PID())
	p.orphans = append(p.orphans, children...)
	p.leader.Kill()
	for _, c := range children {
		if container && c.Running() {
			_ = syscall.Kill(c.PID, syscall.SIGKILL) // It may just have ended.
		}
	}
}

// restartLeader clears the lease first, to save the 15 s that it would take to expire.
func (p *providers) restartLeader() {
	p.bed.Patch("Lease", p.lease, `spec: {holderIdentity: ""}`)
	p.leader.Start()
}

// failOver ends the leader, and leaves the lease for the running standby to win.
func (p *providers) failOver(graceful bool) {
	if graceful {
		p.orphans = append(p.orphans, process.Descendants(p.leader.PID())...)
		p.leader.Terminate()
	} else {
		p.killLeader(true)
	}
	p.leader, p.standby = p.standby, p.leader
}
