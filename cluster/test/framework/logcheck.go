package framework

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const (
	// maxDefectText is enough for both stacks of a race report.
	maxDefectText = 6000
	// shutdownTimeout is a pod's default grace period.
	shutdownTimeout = 30 * time.Second
)

// defectPattern finds data races, panics and fatal runtime errors. A test can pass despite any of them:
// the provider survives a race or a recovered panic, and many tests restart a provider that has ended.
var defectPattern = regexp.MustCompile(`(?m)WARNING: DATA RACE|Observed a panic|http: panic serving|^panic: |^fatal error: `)

// A logChecker reports each defect in a provider's log once, however many tests share that provider.
type logChecker struct {
	mu sync.Mutex
	// checked is how far each log has been searched. A shared provider's grows to megabytes, and every test checks it.
	checked map[*stack.Provider]int
}

// check returns an error if the provider's log has defects that no earlier call has returned.
func (c *logChecker) check(p *stack.Provider) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.checked == nil {
		c.checked = map[*stack.Provider]int{}
	}
	log, start := p.Log(), c.checked[p]
	log = log[start:]
	// An unfinished line is searched again next time, apart from what has been reported.
	c.checked[p] = start + strings.LastIndexByte(log, '\n') + 1
	unreported := defectPattern.FindAllStringIndex(log, -1)
	if len(unreported) == 0 {
		return nil
	}
	c.checked[p] = max(c.checked[p], start+unreported[len(unreported)-1][1])
	first, _, _ := strings.Cut(log[unreported[0][0]:], "\n==================") // That line ends a race report.
	return errors.Errorf("a provider's log has data races or panics (%d new); the first is:\n%.*s", len(unreported), maxDefectText, first)
}

// stopAndCheck ends the providers that still run, and then checks every log. It finds
// what happened after the last test, during shutdown, or in a provider that no Env knew of.
func (c *logChecker) stopAndCheck(providers []*stack.Provider) error {
	ctx, cancel := context.WithTimeout(context.Background(), shutdownTimeout)
	defer cancel()
	var defects []string
	for _, p := range providers {
		if p.Process().Running() {
			_ = p.Process().Terminate(ctx) // Only the log matters here. Other tests check the exit status.
			p.Kill()
		}
		if err := c.check(p); err != nil {
			defects = append(defects, fmt.Sprint("FAIL after the last test: ", err))
		}
	}
	if len(defects) > 0 {
		return errors.New(strings.Join(defects, "\n"))
	}
	return nil
}
