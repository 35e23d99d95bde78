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

// Resources live in the home shard, and some are moved to the other for one step.
const (
	homeShard  = "home"
	otherShard = "other"
)

// providers are the replicas of both shards, with the kubelet's part of keeping them running.
type providers struct {
	w *world
	// leader and standby serve the home shard. The standby is off while other faults end the leader.
	leader, standby, other *framework.Provider
	lease                  string
	// orphans are the processes that a provider had when it was stopped.
	orphans []child
}

func startProviders(w *world, kubeconfig []byte) *providers {
	dir := w.t.TempDir()
	framework.Check(w.t, stack.WriteFiles(dir, map[string][]byte{"kubeconfig": kubeconfig}))
	replica := func(shard string) *framework.Provider {
		return w.NewProvider(stack.ProviderOptions{
			Env:   []string{"KUBECONFIG=" + filepath.Join(dir, "kubeconfig"), "LEASE_DURATION=15s"},
			Flags: []string{"--leader-election", "--leader-election-namespace=" + w.Namespace, "--watch-selector=" + framework.ShardLabel + "=" + shard},
		})
	}
	p := &providers{w: w, leader: replica(homeShard), standby: replica(homeShard), other: replica(otherShard)}
	p.leader.Start()
	p.lease = awaitLeases(w.t, w.Cluster, 1)[0].GetName()
	p.other.Start()
	return p
}

func (p *providers) all() []*framework.Provider {
	return []*framework.Provider{p.leader, p.standby, p.other}
}

// supervise restarts a replica that has lost its lease, which is the one good reason to end.
func (p *providers) supervise() {
	for _, replica := range []*framework.Provider{p.leader, p.other} {
		if replica.Process().Running() {
			continue
		}
		if end := process.Tail(replica.Log(), 100); !strings.Contains(end, "leader election lost") {
			p.w.t.Fatalf("A provider has ended by itself:\n%s", end)
		}
		p.w.t.Log("A provider has lost its lease, and is started again")
		replica.Start()
	}
}

// killLeader kills the process alone or, as the end of its container would, with all that it has started.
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

// restartLeader spares the run the 15 s in which a dead leader's lease runs out.
func (p *providers) restartLeader() {
	p.w.Patch("Lease", p.lease, `spec: {holderIdentity: ""}`)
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

// A child is a process, known by its start time as well, since IDs are used again.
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
