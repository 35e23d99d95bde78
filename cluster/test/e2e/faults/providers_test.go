package faults

import (
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// Resources belong to the home shard. Some are moved to the other shard for one operation.
const (
	homeShard  = "home"
	otherShard = "other"
	// unelectedShard is served by two replicas at once.
	unelectedShard = "unelected"
)

// providers are the replicas of both shards. The suite restarts them as a kubelet would.
type providers struct {
	bed *testbed
	// leader and standby serve the home shard. The standby is off except during a failover and the checks after a cycle.
	leader, standby, other *framework.Provider
	lease                  string
	// pair serves the unelected shard while unelected is true. Until lagUntil, the second learns of no change to a resource.
	pair      [2]*framework.Provider
	unelected atomic.Bool
	lagUntil  atomic.Pointer[time.Time]
	// orphans are the child processes that a provider had when it was stopped.
	orphans    []process.Stat
	proxies    []*framework.Proxy
	peakMemory int64
}

func startProviders(bed *testbed) *providers {
	p := &providers{bed: bed}
	election := []string{"--leader-election", "--leader-election-namespace=" + bed.Namespace}
	p.leader, p.standby = p.newReplica(homeShard, bed.serveControlPlane, election...), p.newReplica(homeShard, bed.serveControlPlane, election...)
	p.other = p.newReplica(otherShard, bed.serveControlPlane, election...)
	for i, serve := range []faultproxy.Fault{bed.serveControlPlane, p.serveWithLag} {
		p.pair[i] = p.newReplica(unelectedShard, serve, "--poll="+unelectedPoll.String())
	}
	p.leader.Start()
	p.lease = awaitLeases(bed.t, bed.Cluster, 1)[0].GetName()
	p.other.Start()
	return p
}

// newReplica returns a provider that reaches the control plane through a proxy of its own.
func (p *providers) newReplica(shard string, serve faultproxy.Fault, flags ...string) *framework.Provider {
	proxy, dir := p.bed.Proxy(), p.bed.t.TempDir()
	proxy.Inject(faultproxy.Match{}, serve)
	p.proxies = append(p.proxies, proxy)
	framework.Check(p.bed.t, stack.WriteFiles(dir, map[string][]byte{"kubeconfig": proxy.Kubeconfig}))
	return p.bed.NewProvider(stack.ProviderOptions{
		Env:   []string{"KUBECONFIG=" + filepath.Join(dir, "kubeconfig")},
		Flags: append([]string{"--watch-selector=" + framework.ShardLabel + "=" + shard}, flags...),
	})
}

func (p *providers) all() []*framework.Provider {
	return []*framework.Provider{p.leader, p.standby, p.other, p.pair[0], p.pair[1]}
}

// running returns the replicas that must be running.
func (p *providers) running() []*framework.Provider {
	if p.unelected.Load() {
		return []*framework.Provider{p.leader, p.other, p.pair[0], p.pair[1]}
	}
	return []*framework.Provider{p.leader, p.other}
}

// supervise restarts a replica that has lost its lease. Any other exit fails the test, and so does too much memory.
func (p *providers) supervise() {
	for _, replica := range p.running() {
		if replica.Process().Running() {
			p.checkMemory(replica)
			continue
		}
		if end := process.Tail(replica.Log(), 100); !strings.Contains(end, "leader election lost") {
			p.bed.t.Fatalf("A provider has ended by itself:\n%s", end)
		}
		p.bed.t.Log("A provider has lost its lease, and is started again")
		replica.Start()
	}
}

func (p *providers) checkMemory(replica *framework.Provider) {
	used := max(process.TreeMemoryBytes(replica.PID()), process.MemoryBytes(replica.PID(), "VmHWM"))
	// The race detector multiplies memory.
	if p.peakMemory = max(p.peakMemory, used); used > framework.MemoryCap && !replica.Race {
		p.bed.t.Fatalf("A provider uses %d MiB", used>>20)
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
