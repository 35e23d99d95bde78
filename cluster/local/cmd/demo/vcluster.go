package main

import (
	"context"
	"fmt"
	"net/url"
	"strings"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/standin"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

// createVirtualCluster is the first step, because it shows a cluster, its kubeconfig and a bundle with little to compile.
func createVirtualCluster(ctx context.Context, d *demo) error {
	programs := "The vcluster CLI and its chart were stand-ins (VCLUSTER_BIN names a real one); helm was real."
	if standin.HasRealCLI() {
		programs = "The vcluster CLI, its chart and helm were real."
	}
	d.simulated = append(d.simulated, programs+" A stand-in kubelet reported the virtual cluster's pod ready, issued its certificates and led the port-forward to a plain API server.")
	var host vclusterHost
	if err := host.start(ctx, d); err != nil {
		return err
	}
	heading("Creating a virtual cluster, with a bundle inside it")
	if err := d.applyExamples(ctx, "providerconfig.yaml", "vcluster.yaml"); err != nil {
		return err
	}
	return host.readInside(ctx, d)
}

// A vclusterHost is the cluster that examples/vcluster.yaml installs on.
type vclusterHost struct {
	cluster *stack.Cluster
	node    *kubelet.Kubelet
}

func (h *vclusterHost) start(ctx context.Context, d *demo) error {
	heading("Starting a host for virtual clusters")
	var (
		inside *stack.Cluster
		all    errgroup.Group
	)
	all.Go(func() (err error) {
		h.cluster, err = d.stack.StartCluster(ctx, stack.ClusterOptions{Name: "host", Controllers: kubelet.Controllers()})
		return err
	})
	all.Go(func() (err error) {
		inside, err = d.stack.StartCluster(ctx, stack.ClusterOptions{Name: "inside", NoControllers: true})
		return err
	})
	err := all.Wait()
	if err != nil {
		return err
	}
	if h.node, err = kubelet.Start(ctx, h.cluster, inside); err != nil {
		return err
	}
	if err := d.saveKubeconfig("The virtual clusters' host", "host.kubeconfig", h.cluster.Kubeconfig()); err != nil {
		return err
	}
	return d.putSecret(ctx, "default", "host-kubeconfig", "kubeconfig", h.cluster.Kubeconfig())
}

func (h *vclusterHost) readInside(ctx context.Context, d *demo) error {
	heading("Reading the virtual cluster's host, and then what the bundle put inside by port-forward")
	if _, err := d.kubectl(ctx, h.cluster.Kubeconfig(), "get", "statefulsets", "--all-namespaces"); err != nil {
		return err
	}
	published, err := d.publishedKubeconfig(ctx, "sandbox-kubeconfig")
	if err != nil {
		return err
	}
	local, err := h.withLoopbackAddress(published)
	if err != nil {
		return err
	}
	if err := d.expect(ctx, local, "data.stage", "sandbox", "configmap/settings"); err != nil {
		return err
	}
	proven("the virtual cluster's kubeconfig works, and the bundle's ConfigMap is inside.")
	return d.saveKubeconfig("The virtual cluster", "sandbox.kubeconfig", local)
}

// withLoopbackAddress points a kubeconfig at the stand-in pod's loopback address, in place of the
// host's DNS. TLS is still verified against the Service's name.
func (h *vclusterHost) withLoopbackAddress(published []byte) ([]byte, error) {
	config, err := clientcmd.Load(published)
	if err != nil {
		return nil, errors.Wrap(err, "cannot parse the published kubeconfig")
	}
	for _, cluster := range config.Clusters {
		server, err := url.Parse(cluster.Server)
		if err != nil {
			return nil, errors.Wrap(err, "cannot parse the published address")
		}
		name, namespace, _ := strings.Cut(server.Hostname(), ".")
		cluster.Server, cluster.TLSServerName = "https://"+h.node.Address(namespace, name), server.Hostname()
		fmt.Printf("  The published address is %s, which here is %s.\n", server, cluster.Server)
	}
	return clientcmd.Write(*config)
}
