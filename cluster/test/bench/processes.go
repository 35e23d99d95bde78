package main

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
)

// A processorTime is what one of the benchmark's processes has used so far.
type processorTime struct {
	name string
	used time.Duration
}

// processorTimes covers all that shares the machine with the provider.
func (e *benchEnv) processorTimes() []processorTime {
	of := func(pid int) time.Duration {
		stat, _ := process.ReadStat(pid)
		return stat.CPU
	}
	var etcd time.Duration
	for _, child := range process.Descendants(os.Getpid()) {
		if child.Name == "etcd" {
			etcd += child.CPU
		}
	}
	return []processorTime{{"clusters", of(e.target.APIServerPID())}, {"proxies and clients", of(os.Getpid())}, {"etcd", etcd}, {"control plane", of(e.control.APIServerPID())}}
}

// describeUseSince says how much processor time each process has used since processorTimes returned before.
func (e *benchEnv) describeUseSince(before []processorTime) string {
	var parts []string
	for i, now := range e.processorTimes() {
		parts = append(parts, fmt.Sprintf("%s %.1f s", now.name, (now.used-before[i].used).Seconds()))
	}
	return strings.Join(parts, ", ")
}
