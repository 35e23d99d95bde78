package vcluster

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/chart"
)

// localChart writes the stand-in chart under --chart-root and returns its folder there.
func localChart(t *testing.T, name, version string) string {
	t.Helper()
	dir := "chart-" + framework.Random(8)
	framework.Check(t, chart.Write(filepath.Join(programs.chartRoot, dir), name, version))
	return dir
}

// chartRepository serves the stand-in chart under a name in several versions, and returns its URL.
func chartRepository(t *testing.T, host *framework.Cluster, name string, versions ...string) string {
	t.Helper()
	dir := t.TempDir()
	args := []string{"package", "--destination", dir}
	for _, version := range versions {
		args = append(args, filepath.Join(programs.chartRoot, localChart(t, name, version)))
	}
	host.Helm(args...)
	host.Helm("repo", "index", dir)
	server := httptest.NewServer(http.FileServer(http.Dir(dir)))
	t.Cleanup(server.Close)
	return server.URL
}

// otherChart writes a chart that is not a virtual cluster. It renders the ConfigMap "precious".
func otherChart(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	framework.Check(t, os.Mkdir(filepath.Join(dir, "templates"), 0o700))
	framework.Check(t, stack.WriteFiles(dir, map[string][]byte{
		"Chart.yaml":       []byte("{apiVersion: v2, name: shop, version: 1.0.0}"),
		"templates/a.yaml": []byte("{apiVersion: v1, kind: ConfigMap, metadata: {name: precious}}"),
	}))
	return dir
}
