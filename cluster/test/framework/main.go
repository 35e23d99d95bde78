// Package framework is the base of the provider's end-to-end tests. The tests of a package share one stack, whose parts
// start on first use, and each test has its own namespace. Every helper fails the test instead of returning an error,
// unless its name starts with Try or Find. A data race or a panic in the log of any provider fails the package.
package framework

import (
	"context"
	"flag"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync"
	"testing"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// Options configure the stack that a package's tests share.
type Options struct {
	// Provider configures the shared provider. Every other provider starts from these options too.
	Provider stack.ProviderOptions
	// Target configures the shared target cluster.
	Target stack.ClusterOptions
	// Garden configures the shared garden.
	Garden garden.Options
	// Shards makes the shared provider ignore resources with ShardLabel, so that Env.OwnProvider can serve them.
	Shards bool
	// Alone says that the suite has the machine to itself, so its servers are tuned for latency and not for CPU time.
	Alone bool
	// Setup runs before the tests. It may change the options.
	Setup func(context.Context, *stack.Stack, *Options) error
}

// commitVariable names the commit whose provider the tests run, to show that a test fails without its fix.
const commitVariable = "E2E_COMMIT"

var suite struct {
	stack   *stack.Stack
	options Options
	race    bool
	logs    logChecker
}

// Main starts the stack, runs the tests and exits. A package's TestMain only has to call it.
func Main(m *testing.M, o Options) {
	// These tests mostly wait, so more can run at once than there are cores.
	_ = flag.Set("test.parallel", "12")
	flag.Parse()
	// The clients and proxies make much garbage and keep little, so the default would collect very often.
	debug.SetGCPercent(400)
	log.SetLogger(logr.Discard())
	code, err := run(m, o)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		code = 1
	}
	os.Exit(code)
}

func run(m *testing.M, o Options) (int, error) {
	dir, err := os.Getwd()
	if err != nil {
		return 0, err
	}
	race, err := raceSelected(os.Getenv(raceVariable), dir)
	if err != nil {
		return 0, err
	}
	var servers stack.Options
	if !o.Alone {
		servers = stack.SharedMachine()
	}
	s, err := stack.Start(context.Background(), servers)
	if err != nil {
		return 0, err
	}
	defer s.Close()
	if o.Setup != nil {
		if err := o.Setup(context.Background(), s, &o); err != nil {
			return 0, err
		}
	}
	if race {
		fmt.Println("The shared provider is built with the race detector.")
	}
	o.Provider.Race = race && os.Getenv(raceAllVariable) != ""
	o.Provider.Commit = os.Getenv(commitVariable)
	suite.stack, suite.options, suite.race = s, o, race
	code := m.Run()
	return code, suite.logs.stopAndCheck(s.Providers())
}

// Shared returns a function that gives every test of the package the same value. The first
// call runs start. Processes that start adds to the stack end with the stack.
func Shared[T any](start func(context.Context, *stack.Stack) (T, error)) func(testing.TB) T {
	once := sync.OnceValues(func() (T, error) { return start(context.Background(), suite.stack) })
	return func(tb testing.TB) T {
		tb.Helper()
		value, err := once()
		Check(tb, err)
		return value
	}
}

var sharedTarget = Shared(func(ctx context.Context, s *stack.Stack) (*stack.Cluster, error) {
	o := suite.options.Target
	o.Name = "target"
	return s.StartCluster(ctx, o)
})

type controlPlane struct {
	cluster  *stack.Cluster
	provider *stack.Provider
}

var sharedControlPlane = Shared(func(ctx context.Context, s *stack.Stack) (controlPlane, error) {
	o := stack.ProviderOptions{Race: suite.race}
	if suite.options.Shards {
		o.Flags = []string{"--watch-selector=!" + ShardLabel}
	}
	o = withSuiteOptions(o)
	go o.Build(ctx) //nolint:errcheck // This only starts the build early. NewProvider reports a failure.
	cluster, err := s.StartControlPlane(ctx)
	if err != nil {
		return controlPlane{}, err
	}
	provider, err := s.NewProvider(ctx, cluster, o)
	if err != nil {
		return controlPlane{}, err
	}
	return controlPlane{cluster, provider}, provider.Start(ctx)
})

func withSuiteOptions(o stack.ProviderOptions) stack.ProviderOptions {
	base := suite.options.Provider
	o.Flags, o.Env = slices.Concat(base.Flags, o.Flags), slices.Concat(base.Env, o.Env)
	o.Race, o.Commit = o.Race || base.Race, base.Commit
	return o
}

// Check fails the test at once unless err is nil.
func Check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func logTail(p *stack.Provider) string { return process.Tail(p.Log(), 30) }
