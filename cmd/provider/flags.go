package main

import (
	"crypto/sha256"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/internal/reconciler"
)

// runCommand holds the flags of provider run, the default command.
type runCommand struct {
	Debug bool `short:"d" env:"DEBUG" help:"Log each step."`

	Poll             time.Duration `default:"1m" env:"POLL" help:"How often a resource is checked when no watch has triggered a reconcile."`
	Sync             time.Duration `default:"1h" env:"SYNC" help:"How often the caches of the control plane are resynced."`
	ProbeTimeout     time.Duration `default:"5s" env:"PROBE_TIMEOUT" help:"Deadline of each request of a health probe. A cluster that has answered slowly gets longer."`
	MaxReconcileRate int           `default:"100" env:"MAX_RECONCILE_RATE" help:"Most reconciles a second, over all kinds."`

	LeaderElection          bool          `short:"l" env:"LEADER_ELECTION" help:"Run the controllers in only one replica of each shard."`
	LeaderElectionNamespace string        `env:"LEADER_ELECTION_NAMESPACE,POD_NAMESPACE" help:"Namespace of the lease. Default: the pod's, or that of the kubeconfig's context."`
	LeaseDuration           time.Duration `default:"15s" env:"LEASE_DURATION" help:"How long a standby waits for a silent leader. A leader that cannot renew for five sixths of it exits."`
	WatchSelector           string        `env:"WATCH_SELECTOR" help:"Label selector of the resources that this replica reconciles: its shard."`
	ControlPlaneID          string        `default:"default" env:"CONTROL_PLANE_ID" help:"Names this control plane in owner marks. Those that share a backend need different IDs."`

	MetricsBindAddress     string `default:":8080" env:"METRICS_BIND_ADDRESS" help:"Address of /metrics; 0 turns it off."`
	HealthProbeBindAddress string `default:":8081" env:"HEALTH_PROBE_BIND_ADDRESS" help:"Address of /healthz and /readyz; 0 turns them off."`
	ProfilerBindAddress    string `default:"0" env:"PROFILER_BIND_ADDRESS" help:"Address of Go's profiler; 0 turns it off."`

	VClusterBinary string `name:"vcluster-binary" default:"vcluster" env:"VCLUSTER_BINARY" help:"Path of the vcluster CLI, or its name on PATH."`
	HelmBinary     string `default:"helm" env:"HELM_BINARY" help:"Path of helm, or its name on PATH."`
	ChartRoot      string `env:"CHART_ROOT" help:"Folder that holds the local charts that VClusters may name."`

	DownloadDir           string `env:"DOWNLOAD_DIR" help:"Folder for the charts and files that bundles download. Default: the one for temporary files."`
	AllowLinkLocalSources bool   `env:"ALLOW_LINK_LOCAL_SOURCES" help:"Let bundles download from link-local addresses, where clouds serve a node's credentials."`
}

// options checks the flags and returns those that controllers need.
func (c *runCommand) options() (reconciler.Options, error) {
	for _, flag := range []struct {
		name  string
		value int64
	}{
		{"--poll", int64(c.Poll)}, {"--sync", int64(c.Sync)}, {"--probe-timeout", int64(c.ProbeTimeout)}, {"--max-reconcile-rate", int64(c.MaxReconcileRate)},
	} {
		if flag.value <= 0 {
			return reconciler.Options{}, errors.Errorf("%s must be above zero", flag.name)
		}
	}
	if c.LeaseDuration < minLeaseDuration {
		return reconciler.Options{}, errors.Errorf("--lease-duration must be at least %s", minLeaseDuration)
	}
	if problems := validation.IsValidLabelValue(c.ControlPlaneID); len(problems) > 0 || c.ControlPlaneID == "" {
		return reconciler.Options{}, errors.New("--control-plane-id must be 1 to 63 letters, digits, '-', '_' or '.', and start and end with a letter or digit")
	}
	shard, err := labels.Parse(c.WatchSelector)
	if err != nil {
		return reconciler.Options{}, errors.Wrap(err, "cannot parse --watch-selector")
	}
	return reconciler.Options{
		Poll: c.Poll, ProbeTimeout: c.ProbeTimeout, MaxReconcileRate: c.MaxReconcileRate, ControlPlaneID: c.ControlPlaneID, Shard: shard,
		VClusterBinary: c.VClusterBinary, HelmBinary: c.HelmBinary, ChartRoot: c.ChartRoot, DownloadDir: c.DownloadDir, AllowLinkLocalSources: c.AllowLinkLocalSources,
	}, nil
}

// leaseName returns the name of a shard's leader election lease. Equivalent selectors get the same name.
// The name must not change between releases, or an old and a new replica would both lead during an upgrade.
func leaseName(shard labels.Selector) string {
	const name = "crossplane-leader-election-provider-clusters"
	if shard.Empty() {
		return name
	}
	digest := sha256.Sum256([]byte(strings.ReplaceAll(shard.String(), "==", "=")))
	return fmt.Sprintf("%s-%x", name, digest[:5])
}
