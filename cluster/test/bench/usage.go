package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const (
	clockTick      = 10 * time.Millisecond
	sampleInterval = 50 * time.Millisecond
)

// A subject is a running provider whose use of the machine is followed.
type subject struct {
	*stack.Provider

	profiler string
	peak     atomic.Int64
}

func (s *subject) follow(ctx context.Context) {
	for ; ctx.Err() == nil; time.Sleep(sampleInterval) {
		s.peak.Store(max(s.peak.Load(), s.memory()))
	}
}

func (s *subject) children() []string {
	var pids []string
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", s.PID()))
	for _, list := range lists {
		text, _ := os.ReadFile(list)
		pids = append(pids, strings.Fields(string(text))...)
	}
	return pids
}

// statusBytes returns a line of a process's status. One that has ended has none.
func statusBytes(pid, name string) int64 {
	status, _ := os.ReadFile("/proc/" + pid + "/status")
	_, rest, _ := strings.Cut(string(status), name+":")
	number, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
	kibibytes, _ := strconv.ParseInt(number, 10, 64)
	return kibibytes << 10
}

// memory is the provider's resident set and its children's own pages. They run the same binary, whose pages count once.
func (s *subject) memory() int64 {
	total := statusBytes(strconv.Itoa(s.PID()), "VmRSS")
	for _, child := range s.children() {
		total += statusBytes(child, "RssAnon")
	}
	return total
}

func (s *subject) peakMemory() int64 {
	return max(s.peak.Load(), statusBytes(strconv.Itoa(s.PID()), "VmHWM"))
}

// processorTime covers the provider and its children, running and ended.
func (s *subject) processorTime() time.Duration {
	const userTime, endedChildrenSystemTime = 11, 14
	var ticks int64
	for _, pid := range append(s.children(), strconv.Itoa(s.PID())) {
		stat, err := os.ReadFile("/proc/" + pid + "/stat")
		if err != nil {
			continue
		}
		fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:]))
		for _, field := range fields[userTime : endedChildrenSystemTime+1] {
			count, _ := strconv.ParseInt(field, 10, 64)
			ticks += count
		}
	}
	return time.Duration(ticks) * clockTick
}

// saveProfile stores one of Go's profiles, such as "heap" or "profile?seconds=5".
func (s *subject) saveProfile(ctx context.Context, profile, path string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.profiler+"/debug/pprof/"+profile, nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(path, data, 0o600)
}
