package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const shoots = 500

func shootsAtRest(ctx context.Context, r *rig) error {
	r.target.Stop()
	g, err := r.useGarden(ctx)
	if err != nil {
		return err
	}
	example, err := os.ReadFile(filepath.Join(r.stack.Root, "examples", "shoot.yaml"))
	if err != nil {
		return err
	}
	provider, err := r.startProvider(ctx)
	if err != nil {
		return err
	}
	idle := provider.memory()
	took, err := r.timeUntilReady(ctx, "Shoot", shoots, func(ctx context.Context) error {
		return eightAtATime(ctx, shoots, func(ctx context.Context, i int) error {
			return r.control.Apply(ctx, home, strings.ReplaceAll(string(example), "name: prod", fmt.Sprint("name: s", i)))
		})
	})
	if err != nil {
		return err
	}
	note("All Ready, with a stand-in gardenlet", seconds(took))
	time.Sleep(10 * settle)
	before := provider.processorTime()
	if err := r.watchRest(ctx, g.Cluster); err != nil {
		return err
	}
	note("Processor time at rest, a minute", seconds(time.Duration(float64(provider.processorTime()-before)/r.rest.Minutes())))
	note("Peak memory for each Shoot", mebibytes((provider.peakMemory()-idle)/shoots))
	r.profile(ctx, provider, "shoots-heap", "heap")
	r.profiling.Wait()
	return r.restart(ctx, provider, "Shoot", g.Cluster)
}

func (r *rig) useGarden(ctx context.Context) (*garden.Garden, error) {
	g, err := garden.Start(ctx, r.stack, garden.Options{})
	if err != nil {
		return nil, err
	}
	project, err := g.NewProject(ctx, "bench")
	if err != nil {
		return nil, err
	}
	if err := r.putKubeconfig(ctx, "garden", project.Kubeconfig); err != nil {
		return nil, err
	}
	return g, r.control.Apply(ctx, "", `{kind: ClusterProviderConfig, metadata: {name: default},
  spec: {gardener: {credentials: {secretRef: {namespace: `+home+`, name: garden, key: kubeconfig}}}}}`)
}

// restart kills the provider, has the new one look at every resource of a kind, and counts its writes to a backend.
// Minting a credential is one.
func (r *rig) restart(ctx context.Context, provider *subject, kind string, backend *stack.Cluster) error {
	provider.Kill()
	since := time.Now()
	if err := provider.Start(ctx); err != nil {
		return err
	}
	if err := r.awaitPassOverAll(ctx, kind); err != nil {
		return err
	}
	time.Sleep(20 * settle)
	asked, err := requests(backend, stack.ProviderAgent, since)
	note("Requests after a restart", fmt.Sprint(len(asked)))
	judgeCount("  writes, minted credentials included", len(asked.Writes()), 0)
	return err
}
