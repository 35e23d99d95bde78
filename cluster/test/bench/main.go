// Command bench measures the real provider, with default flags, on real API servers, and compares it with kubectl
// and a bare apply (one server-side apply request per object, and nothing else). It prints each figure with its
// target. It fails only if a measurement cannot be made, not if a target is missed.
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

type scenario struct {
	name, title string
	run         func(context.Context, *benchEnv) error
}

var scenarios = []scenario{
	{"bundle", "One bundle of 1,000 objects", oneBundle},
	{"large", "One bundle of 10,000 objects", largeBundle},
	{"chart", "A chart's render", chartRender},
	{"fleet", "200 clusters with a bundle of 50 objects each", fleet},
	{"set", "A set over 1,000 clusters, with 10 objects each", bundleSet},
	{"selectors", "Ten times the clusters, with a selector bundle each", selectors},
	{"shoots", "500 Shoots at rest", shootsAtRest},
	{"unrelated", "One bundle of 1,000 objects among 40,000 unrelated ones", amongUnrelated},
}

func main() {
	var o options
	only := flag.String("only", "", "comma-separated scenarios to run: bundle, large, chart, fleet, set, selectors, shoots, unrelated")
	flag.IntVar(&o.runs, "runs", 3, "runs of each timing of the 1,000 objects, of the chart, and of the smaller fleet of selectors; the median counts")
	flag.IntVar(&o.clusters, "clusters", 1000, "clusters of the scenario set, and of the larger fleet of selectors; the smaller has a tenth")
	flag.DurationVar(&o.rest, "rest", time.Minute, "how long to watch a provider at rest")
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
		if err := withEnv(ctx, o, s.run); err != nil {
			return errors.Wrap(err, s.name)
		}
	}
	return nil
}
