package faults

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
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
	orphans []child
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
	children := descendants(p.leader.PID())
	p.orphans = append(p.orphans, children...)
	p.leader.Kill()
	for _, c := range children {
		if container && c.running() {
			_ = syscall.Kill(c.pid, syscall.SIGKILL) // It may just have ended.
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
		p.orphans = append(p.orphans, descendants(p.leader.PID())...)
		p.leader.Terminate()
	} else {
		p.killLeader(true)
	}
	p.leader, p.standby = p.standby, p.leader
}

// A child is a process. Its start time is part of its identity, because process IDs are reused.
type child struct {
	pid, parent   int
	name, started string
	zombie        bool
}

func readChild(pid int) (child, bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid)) // It may have ended.
	nameEnd := strings.LastIndexByte(string(stat), ')') + 1
	fields := strings.Fields(string(stat[nameEnd:]))
	if len(fields) < 20 {
		return child{}, false
	}
	parent, _ := strconv.Atoi(fields[1])
	return child{pid: pid, parent: parent, name: string(stat[:nameEnd]), started: fields[19], zombie: fields[0] == "Z"}, true
}

func (c child) running() bool {
	now, found := readChild(c.pid)
	return found && now.started == c.started && !now.zombie
}

// descendants returns the processes below pid, zombies included.
func descendants(pid int) []child {
	entries, _ := os.ReadDir("/proc")
	children := map[int][]child{}
	for _, entry := range entries {
		id, _ := strconv.Atoi(entry.Name())
		if c, found := readChild(id); found {
			children[c.parent] = append(children[c.parent], c)
		}
	}
	found := children[pid]
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i].pid]...)
	}
	return found
}
