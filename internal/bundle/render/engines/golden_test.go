package engines

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// emptyCluster stands in for a cluster that has no objects.
type emptyCluster struct{ render.Cluster }

func (emptyCluster) Version(context.Context) (string, error)            { return "v1.34.3", nil }
func (emptyCluster) APIs(context.Context) (render.APIs, error)          { return render.APIs{}, nil }
func (emptyCluster) Lookup(context.Context, render.Ref) ([]byte, error) { return nil, nil }

// If a release's digests changed, every chart would be upgraded, and run its hooks, with the provider.
func TestGoldenReleaseDigests(t *testing.T) {
	chart, err := archive.Tree{
		"Chart.yaml": []byte("{apiVersion: v2, name: app, version: 1.0.0}"),
		"templates/all.yaml": []byte(`{apiVersion: v1, kind: ConfigMap, metadata: {name: main}, data: {a: "{{ .Values.a }} {{ now | unixEpoch }}"}}
---
{apiVersion: batch/v1, kind: Job, metadata: {generateName: migrate-, annotations: {helm.sh/hook: pre-install}}}`),
	}.Pack()
	if err != nil {
		t.Fatal(err)
	}
	result, err := NewRenderer().Render(t.Context(), render.Input{
		Sources: []render.Source{{Name: "chart", Data: chart, Chart: &render.ChartOptions{ReleaseName: "web"}}},
		Values:  []values.Layer{{Data: []byte("a: 1")}},
		Cluster: emptyCluster{}, History: render.History{Now: time.Unix(1700000000, 0)},
	})
	if err != nil {
		t.Fatal(err)
	}
	r := result.Outcome.Releases[0]
	goldentest.Check(t, "release.v1.txt", fmt.Sprintln(r.Key(), r.Input, r.Output, result.Revision, result.Objects[1].Name))
}
