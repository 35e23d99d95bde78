// Command bench measures the real provider, with default flags, on real API servers, and compares it with kubectl
// and a bare apply (one server-side apply request per object, and nothing else). It prints the median of each
// figure with its target. It fails only if a measurement cannot be made, not if a target is missed.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

type options struct {
	runs     int
	clusters int
	rest     time.Duration
	source   string
	profiles string
	chart    string
}

// A scenario is run several times, each time on new servers.
type scenario struct {
	name, title string
	// runFactor multiplies the runs of a scenario whose times are short, and so vary most.
	runFactor int
	run       func(context.Context, *benchEnv) error
}

var scenarios = []scenario{
	{"bundle", "One bundle of 1,000 objects", 3, oneBundle},
	{"rest", "One bundle of 1,000 objects at rest", 1, bundleAtRest},
	{"large", "One bundle of 10,000 objects", 1, largeBundle},
	{"chart", "A chart's render", 1, chartRender},
	{"set", "A set over a fleet, with 10 objects for each cluster", 1, bundleSet},
	{"shards", "The same set on two shards", 1, shardedSet},
	{"selectors", "Ten times the clusters, with a selector bundle each", 1, selectors},
	{"shoots", "500 Shoots at rest", 1, shootsAtRest},
	{"unrelated", "One bundle of 1,000 objects among 40,000 unrelated ones", 1, amongUnrelated},
}

func main() {
	var o options
	only := flag.String("only", "", "comma-separated scenarios to run: "+strings.Join(scenarioNames(), ", "))
	flag.IntVar(&o.runs, "runs", 3, "runs of each scenario, or a third of the runs of a short one")
	flag.IntVar(&o.clusters, "clusters", 1000, "clusters of the scenarios set and shards, and of the larger fleet of selectors; the smaller has a tenth")
	flag.DurationVar(&o.rest, "rest", 2*time.Minute, "how long to watch a provider at rest")
	flag.StringVar(&o.source, "source", "configmap", "where a bundle's text is: configmap, inline or template")
	flag.StringVar(&o.profiles, "profiles", "", "folder for the provider's processor and heap profiles")
	flag.StringVar(&o.chart, "chart", "", "folder of a chart without Job hooks, for the scenario chart; default: one of its own")
	flag.Parse()
	log.SetLogger(logr.Discard())

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, *only, o)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "The benchmark failed:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, only string, o options) error {
	if runtime.GOOS != "linux" {
		return errors.New("it reads memory and processor time from /proc, so it needs Linux")
	}
	if o.runs < 1 || o.rest <= 0 || !slices.Contains([]string{"configmap", "inline", "template"}, o.source) {
		return errors.New("-runs and -rest must be above zero, and -source one of configmap, inline and template")
	}
	if o.clusters < selectorGrowth {
		return errors.Errorf("-clusters must be at least %d", selectorGrowth)
	}
	chosen := scenarios
	if only != "" {
		chosen = nil
		for name := range strings.SplitSeq(only, ",") {
			i := slices.IndexFunc(scenarios, func(s scenario) bool { return s.name == name })
			if i < 0 {
				return errors.Errorf("there is no scenario %q", name)
			}
			chosen = append(chosen, scenarios[i])
		}
	}
	fmt.Printf("%d processors, %s\n", runtime.NumCPU(), runtime.Version())
	for _, s := range chosen {
		fmt.Printf("\n%s\n", s.title)
		if err := s.measure(ctx, o); err != nil {
			return errors.Wrap(err, s.name)
		}
	}
	return nil
}

func scenarioNames() (names []string) {
	for _, s := range scenarios {
		names = append(names, s.name)
	}
	return names
}

// measure prints what it has measured even if a run fails.
func (s scenario) measure(ctx context.Context, o options) error {
	figures, runs := &report{}, o.runs*s.runFactor
	defer figures.print(os.Stdout)
	for run := range runs {
		fmt.Fprintf(os.Stderr, "  run %d of %d\r", run+1, runs)
		if err := withEnv(ctx, o, figures, s.run); err != nil {
			return err
		}
	}
	fmt.Printf("  The median and range of %d runs:\n", runs)
	return nil
}
