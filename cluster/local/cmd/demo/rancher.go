package main

import (
	"context"
	"fmt"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/rancher"
)

func createRancherCluster(ctx context.Context, d *demo) error {
	d.simulated = append(d.simulated, "Rancher was a stand-in that follows recordings of a real one. It made no machine, and its proxy led to a plain API server, not to RKE.")
	if err := startRancher(ctx, d); err != nil {
		return err
	}
	heading("Creating a cluster on Rancher")
	if err := d.applyExamples(ctx, "rke1cluster.yaml"); err != nil {
		return err
	}
	return readThroughRancher(ctx, d)
}

func startRancher(ctx context.Context, d *demo) error {
	heading("Starting a stand-in Rancher")
	cluster, err := d.stack.StartCluster(ctx, stack.ClusterOptions{Name: "edge", NoControllers: true})
	if err != nil {
		return err
	}
	if err := cluster.Apply(ctx, "", "{kind: Namespace, metadata: {name: behind-rancher}}"); err != nil {
		return err
	}
	server, err := rancher.Start(rancher.Options{Kubernetes: cluster.Config(), Step: 700 * time.Millisecond})
	if err != nil {
		return err
	}
	context.AfterFunc(d.stack.Context(), server.Close)
	user := server.AddUser(rancher.Standard)
	server.AddNodeTemplate(user, "medium")
	if err := d.putSecret(ctx, corev1.NamespaceDefault, "rancher", "token", []byte(user.Token)); err != nil {
		return err
	}
	return d.control.Apply(ctx, corev1.NamespaceDefault, fmt.Sprintf(`
kind: ProviderConfig
metadata: {name: rancher}
spec:
  rancher: {url: %q, caBundle: %q, credentials: {secretRef: {name: rancher}}}
`, server.URL, server.CA))
}

func readThroughRancher(ctx context.Context, d *demo) error {
	heading("Reading the RKE1Cluster through Rancher's proxy, with the Secret \"edge-kubeconfig\"")
	if _, err := d.kubectl(ctx, d.control.Kubeconfig(), "get", "rke1cluster/edge", "--namespace=default"); err != nil {
		return err
	}
	kubeconfig, err := d.publishedKubeconfig(ctx, "edge-kubeconfig")
	if err != nil {
		return err
	}
	if _, err := d.kubectl(ctx, kubeconfig, "get", "namespace/behind-rancher", "--output=name"); err != nil {
		return errors.Wrap(err, "cannot read the cluster behind Rancher")
	}
	proven("the RKE1Cluster's kubeconfig reaches the cluster behind Rancher.")
	return d.saveKubeconfig("The RKE1Cluster", "edge.kubeconfig", kubeconfig)
}
