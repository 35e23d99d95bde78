package main

import (
	"context"
	"path/filepath"

	"github.com/pkg/errors"
)

// installChart packages a chart as a user would, and has a bundle install it on the Shoot.
func installChart(ctx context.Context, d *demo) error {
	heading("Installing a Helm chart on the Shoot")
	chart := filepath.Join(d.stack.Root, "cluster", "local", "cmd", "demo", "guestbook")
	if _, err := d.stack.Run(ctx, d.control.Kubeconfig(), "helm", "package", chart, "--destination", d.stack.Dir); err != nil {
		return err
	}
	for _, args := range [][]string{
		{"create", "configmap", "guestbook", "--from-file", filepath.Join(d.stack.Dir, "guestbook-0.1.0.tgz")},
		{"apply", "--filename", filepath.Join(d.stack.Root, "examples", "manifestbundle", "packaged-chart.yaml")},
		{"wait", "manifestbundle/guestbook", "--for=condition=Ready", "--timeout=" + waitTimeout.String()},
		{"get", "secret/guestbook-generated"},
	} {
		if _, err := d.kubectl(ctx, d.control.Kubeconfig(), args...); err != nil {
			return err
		}
	}
	fleet, err := d.publishedKubeconfig(ctx, "fleet")
	if err != nil {
		return err
	}
	onShoot := []string{"--context=prod", "--namespace=guestbook", "get"}
	if _, err := d.kubectl(ctx, fleet, append(onShoot, "configmap/guestbook-schema", "secret/guestbook", "--output=name")...); err != nil {
		return err
	}
	title, err := d.kubectl(ctx, fleet, append(onShoot, "configmap/guestbook", "--output=jsonpath={.data.title}")...)
	if want := "Guestbook of prod"; err == nil && title != want {
		return errors.Errorf("the title is %q, but the chart's values should give %q", title, want)
	}
	return err
}
