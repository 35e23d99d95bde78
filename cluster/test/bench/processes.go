package main

import (
	"os"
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
	return []processorTime{{"the clusters", of(e.target.APIServerPID())}, {"the proxies", of(os.Getpid())}, {"etcd", etcd}, {"the control plane", of(e.control.APIServerPID())}}
}

// addUseSince records how much processor time each process has used since processorTimes returned before.
func (e *benchEnv) addUseSince(what string, before []processorTime) {
	for i, now := range e.processorTimes() {
		e.addTime(what+", processor time of "+now.name, now.used-before[i].used)
	}
}
