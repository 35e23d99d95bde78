package main

import (
	"context"
	"fmt"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/local/garden"
)

func createShoot(ctx context.Context, d *demo) error {
	d.simulated = append(d.simulated, "Gardener was real but for its gardenlet and scheduler: a stand-in reported progress and started the Shoot's API server. No cloud was called.")
	if err := startGarden(ctx, d); err != nil {
		return err
	}
	heading("Creating a Shoot on Gardener, with a bundle and a merged kubeconfig")
	if err := d.applyExamples(ctx, "shoot.yaml", "manifestbundle.yaml", "kubeconfigmerge.yaml"); err != nil {
		return err
	}
	// The set of the step before selects every cluster, so it now has a third.
	if err := d.onControlPlane(ctx, waitStatus("ready", "3")); err != nil {
		return err
	}
	return readThroughMergedKubeconfig(ctx, d)
}

func startGarden(ctx context.Context, d *demo) error {
	heading("Starting Gardener")
	fmt.Println("  Its first compile takes longer than all the rest. GARDENER=no leaves this last step out.")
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
	if err := d.control.Apply(ctx, "", "{kind: Namespace, metadata: {name: crossplane-system}}"); err != nil {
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
	if err := d.expect(ctx, fleet, "data.greeting", "Hello, Team A", "--context=prod", "--namespace=team-a", "configmap/welcome"); err != nil {
		return err
	}
	if err := d.expect(ctx, fleet, "data.pods", goodPods, "--context=prod", "--namespace=apps", "configmap/limits"); err != nil {
		return err
	}
	proven("the merged kubeconfig reaches the Shoot, which has its own bundle and has joined the set.")
	return d.saveKubeconfig("The merged kubeconfig", "fleet.kubeconfig", fleet)
}
