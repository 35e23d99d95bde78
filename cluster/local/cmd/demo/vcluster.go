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
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/standin"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

func init() {
	programs := "The vcluster CLI and its chart were stand-ins (VCLUSTER_BIN names a real one); helm was real."
	if standin.HasRealCLI() {
		programs = "The vcluster CLI, its chart and helm were real."
	}
	var host vclusterHost
	backends = append(backends, backend{
		simulated: programs + " A stand-in kubelet reported the virtual cluster's pod ready, issued its certificates and led the port-forward to a plain API server.",
		start:     host.start,
		verify:    host.readInside,
	})
}

// A vclusterHost is the cluster that examples/vcluster.yaml installs on.
type vclusterHost struct {
	cluster *stack.Cluster
	node    *kubelet.Kubelet
}

func (h *vclusterHost) start(ctx context.Context, d *demo) error {
	heading("Starting a host for virtual clusters")
	var (
		inside         *stack.Cluster
		vcluster, helm string
		all            errgroup.Group
	)
	all.Go(func() (err error) {
		h.cluster, err = d.stack.StartCluster(ctx, stack.ClusterOptions{Name: "host", Controllers: kubelet.Controllers()})
		return err
	})
	all.Go(func() (err error) {
		inside, err = d.stack.StartCluster(ctx, stack.ClusterOptions{Name: "inside", NoControllers: true})
		return err
	})
	all.Go(func() (err error) {
		if vcluster, err = standin.ChooseCLI(ctx); err == nil {
			helm, err = tools.Path(ctx, "helm")
		}
		return err
	})
	err := all.Wait()
	if err != nil {
		return err
	}
	if h.node, err = kubelet.Start(ctx, h.cluster, inside); err != nil {
		return err
	}
	d.providerOptions.Flags = append(d.providerOptions.Flags, "--vcluster-binary="+vcluster, "--helm-binary="+helm)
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
	stage, err := d.kubectl(ctx, local, "get", "configmap/settings", "--output=jsonpath={.data.stage}")
	if err != nil {
		return err
	}
	if want := "sandbox"; stage != want {
		return errors.Errorf("the stage is %q, but examples/vcluster.yaml should give %q", stage, want)
	}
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
