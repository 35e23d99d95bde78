package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
)

const shoots = 500

func shootsAtRest(ctx context.Context, e *benchEnv) error {
	e.target.Stop()
	g, err := e.useGarden(ctx)
	if err != nil {
		return err
	}
	example, err := os.ReadFile(filepath.Join(e.stack.Root, "examples", "shoot.yaml"))
	if err != nil {
		return err
	}
	provider, err := e.startProvider(ctx)
	if err != nil {
		return err
	}
	idle := provider.memory()
	took, err := e.timeUntilReady(ctx, "Shoot", shoots, func(ctx context.Context) error {
		return eightAtATime(ctx, shoots, func(ctx context.Context, i int) error {
			return e.control.Apply(ctx, resourceNamespace, strings.ReplaceAll(string(example), "name: prod", fmt.Sprint("name: s", i)))
		})
	})
	if err != nil {
		return err
	}
	e.addTime("All Ready, with a stand-in gardenlet", took)
	rest, err := e.watchAtRest(ctx, "shoots", g.Cluster, provider)
	if err != nil {
		return err
	}
	e.checkCount("At rest, requests a minute to the garden", rest.requestsPerMinute, 20)
	e.checkCount("At rest, writes anywhere", rest.writes, 0)
	e.addTime("At rest, processor time a minute", rest.cpuPerMinute)
	e.addMemory("Peak memory for each Shoot", (provider.peakMemory()-idle)/shoots)
	e.profile(ctx, provider, "shoots-heap", "heap")
	// The provider watches all Shoots together, so only a request shows that it has reconciled each.
	return e.measureRestart(ctx, provider, g.Cluster, func(time.Time) error { return e.changeAll(ctx, "Shoot", "{}") })
}

func (e *benchEnv) useGarden(ctx context.Context) (*garden.Garden, error) {
	g, err := garden.Start(ctx, e.stack, garden.Options{})
	if err != nil {
		return nil, err
	}
	project, err := g.NewProject(ctx, "bench")
	if err != nil {
		return nil, err
	}
	if err := e.putKubeconfig(ctx, "garden", project.Kubeconfig); err != nil {
		return nil, err
	}
	return g, e.control.Apply(ctx, "", `{kind: ClusterProviderConfig, metadata: {name: default},
  spec: {gardener: {credentials: {secretRef: {namespace: `+resourceNamespace+`, name: garden, key: kubeconfig}}}}}`)
}
