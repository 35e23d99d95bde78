package main

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
)

func init() {
	backends = append(backends, backend{
		simulated: "Gardener was real but for its gardenlet and scheduler: a stand-in reported progress and started the Shoot's API server. No cloud was called.",
		start:     startGarden,
		verify:    readThroughMergedKubeconfig,
	})
}

func startGarden(ctx context.Context, d *demo) error {
	heading("Starting Gardener")
	g, err := garden.Start(ctx, d.stack, garden.Options{APIServers: true, ProgressInterval: 700 * time.Millisecond})
	if err != nil {
		return err
	}
	project, err := g.NewProject(ctx, "demo")
	if err != nil {
		return err
	}
	if err := d.saveKubeconfig("The Gardener project", "garden.kubeconfig", project.Kubeconfig); err != nil {
		return err
	}
	return d.putSecret(ctx, "crossplane-system", "garden", "kubeconfig", project.Kubeconfig)
}

func readThroughMergedKubeconfig(ctx context.Context, d *demo) error {
	heading("Reading the Shoot's cluster with the merged kubeconfig from the Secret \"fleet\"")
	fleet, err := d.publishedKubeconfig(ctx, "fleet")
	if err != nil {
		return err
	}
	if _, err := d.kubectl(ctx, fleet, "--context=prod", "--namespace=team-a", "get", "configmap/welcome", "resourcequota/pods", "--output=name"); err != nil {
		return err
	}
	greeting, err := d.kubectl(ctx, fleet, "--context=prod", "--namespace=team-a", "get", "configmap/welcome", "--output=jsonpath={.data.greeting}")
	if err != nil {
		return err
	}
	if want := "Hello, Team A"; greeting != want {
		return errors.Errorf("the greeting is %q, but examples/manifestbundle.yaml should give %q", greeting, want)
	}
	return d.saveKubeconfig("The merged kubeconfig", "fleet.kubeconfig", fleet)
}
