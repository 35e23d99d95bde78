package main

import (
	"bytes"
	"context"
	"os"
	"path/filepath"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

const chartExample = "packaged-chart.yaml"

// installChart packages a chart as a user would, and has a bundle install it on the virtual cluster.
func installChart(ctx context.Context, d *demo) error {
	heading("Installing a Helm chart on the virtual cluster")
	chart := filepath.Join(d.stack.Root, "cluster", "local", "cmd", "demo", "guestbook")
	if _, err := d.stack.Run(ctx, d.control.Kubeconfig(), "helm", "package", chart, "--destination", d.stack.Dir); err != nil {
		return err
	}
	if err := d.copyChartExample(); err != nil {
		return err
	}
	if err := d.onControlPlane(ctx,
		[]string{"create", "configmap", "guestbook", "--from-file", filepath.Join(d.stack.Dir, "guestbook-0.1.0.tgz")},
		[]string{"apply", "-f", filepath.Join(d.stack.Dir, chartExample)},
		[]string{"wait", "manifestbundle/guestbook", "--for=condition=Ready", "--timeout=" + waitTimeout.String()},
		[]string{"get", "secret/guestbook-generated"},
	); err != nil {
		return err
	}
	sandbox, err := d.savedKubeconfig("sandbox")
	if err != nil {
		return err
	}
	if _, err := d.kubectl(ctx, sandbox, "get", "--namespace=guestbook", "configmap/guestbook-schema", "secret/guestbook", "--output=name"); err != nil {
		return err
	}
	if err := d.expect(ctx, sandbox, "data.title", "Guestbook of sandbox", "--namespace=guestbook", "configmap/guestbook"); err != nil {
		return err
	}
	proven("the chart's hook, its Secret and its values are on the cluster.")
	return nil
}

// copyChartExample points a copy of the example at the virtual cluster, so that it needs no Gardener.
func (d *demo) copyChartExample() error {
	text, err := os.ReadFile(filepath.Join(d.stack.Root, "examples", "manifestbundle", chartExample))
	if err != nil {
		return errors.Wrap(err, "cannot read the chart's example")
	}
	text = bytes.Replace(text, []byte("{kind: Shoot, name: prod}"), []byte("{kind: VCluster, name: sandbox}"), 1)
	return stack.WriteFiles(d.stack.Dir, map[string][]byte{chartExample: text})
}
