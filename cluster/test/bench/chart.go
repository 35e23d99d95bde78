package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
)

// ownChart has 120 objects, with the helpers, checksums and generated passwords that vendors' charts have.
var ownChart = map[string][]byte{
	"Chart.yaml":  []byte("{apiVersion: v2, name: shop, version: 1.0.0}"),
	"values.yaml": []byte(`{services: 30, greeting: "Hello from {{ .Release.Name }}", resources: {requests: {cpu: 10m, memory: 32Mi}, limits: {memory: 64Mi}}}`),
	"templates/_helpers.tpl": []byte(`{{ define "labels" }}
app.kubernetes.io/instance: {{ .Release.Name }}
helm.sh/chart: {{ printf "%s-%s" .Chart.Name .Chart.Version | trunc 63 }}
{{ end }}`),
	"templates/services.yaml": []byte(`{{ range $i := until (int .Values.services) }}
{{ $metadata := dict "name" (printf "service-%d" $i) "labels" (include "labels" $ | fromYaml) | toJson }}
---
{apiVersion: v1, kind: Secret, metadata: {{ $metadata }}, data: {password: {{ randAlphaNum 24 | b64enc }} }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {{ $metadata }}, data: {greeting: {{ tpl $.Values.greeting $ | quote }} }}
---
{apiVersion: v1, kind: Service, metadata: {{ $metadata }}, spec: {clusterIP: None, selector: {service: "{{ $i }}"}, ports: [{port: 80}]}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {{ $metadata }}
spec:
  selector: {matchLabels: {service: "{{ $i }}"}}
  template:
    metadata:
      labels: {service: "{{ $i }}"}
      annotations: {checksum: {{ tpl $.Values.greeting $ | sha256sum | quote }} }
    spec:
      containers:
      - name: service
        image: service
        resources: {{- toYaml $.Values.resources | nindent 10 }}
{{ end }}`),
}

// chartRender compares helm template with the time from an edit of a chart's values until the bundle reports its new revision.
// That includes reading the cluster's APIs, and saving the generated values and the status, none of which helm template does.
func chartRender(ctx context.Context, e *benchEnv) error {
	archive, err := e.packageChart(ctx)
	if err != nil {
		return err
	}
	if _, err := e.startProvider(ctx); err != nil {
		return err
	}
	if err := e.putKubeconfig(ctx, "target", e.target.Kubeconfig()); err != nil {
		return err
	}
	if err := e.installChart(ctx, archive); err != nil {
		return err
	}
	const edits = 5
	revision := ""
	for run := range edits {
		if revision, err = e.awaitRevision(ctx, "chart", revision); err != nil {
			return err
		}
		time.Sleep(settleTime)
		helmTook, helmErr := timed(func() error {
			_, err := e.stack.Run(ctx, nil, "helm4", "template", "chart", archive, "--include-crds", fmt.Sprint("--set=global.run=", run))
			return err
		})
		renderTook, renderErr := e.timeUntilNewRevision(ctx, revision, run)
		if err := cmp.Or(helmErr, renderErr); err != nil {
			return err
		}
		e.addTime("helm template", helmTook)
		e.checkRatio("An edit until the new revision", renderTook, helmTook, "helm", 1.5)
	}
	return nil
}

// packageChart returns the path of the chart's archive.
func (e *benchEnv) packageChart(ctx context.Context) (string, error) {
	dir, err := e.stack.NewDir("chart")
	if err != nil {
		return "", err
	}
	chart := cmp.Or(e.chart, filepath.Join(dir, "own"))
	if err := os.MkdirAll(filepath.Join(dir, "own", "templates"), 0o700); err != nil {
		return "", err
	}
	if err := stack.WriteFiles(filepath.Join(dir, "own"), ownChart); err != nil {
		return "", err
	}
	if _, err := e.stack.Run(ctx, nil, "helm4", "package", chart, "--destination", dir); err != nil {
		return "", err
	}
	archives, _ := filepath.Glob(filepath.Join(dir, "*.tgz")) // The pattern is valid.
	if len(archives) != 1 {
		return "", errors.New("helm package has written no archive")
	}
	return archives[0], nil
}

// installChart makes a bundle with the chart and with a ConfigMap that changes in every run, so that each has a new revision.
func (e *benchEnv) installChart(ctx context.Context, archive string) error {
	data, err := os.ReadFile(archive) //nolint:gosec // It has just been packaged.
	if err != nil {
		return err
	}
	bundle := newResource("ManifestBundle", "chart")
	bundle.Object["spec"] = map[string]any{"forProvider": map[string]any{
		"cluster": map[string]any{"secretRef": map[string]any{"name": "target"}}, "namespace": "chart", "createNamespace": true, "wait": false,
		"values": map[string]any{"global": map[string]any{"run": "first"}},
		"templates": []any{
			map[string]any{"configMapRef": map[string]any{"name": "chart"}, "helm": map[string]any{}},
			map[string]any{"inline": `{apiVersion: v1, kind: ConfigMap, metadata: {name: run}, data: {run: "{{ .global.run }}"}}`},
		},
	}}
	return e.create(ctx, []client.Object{
		&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: resourceNamespace, Name: "chart"}, BinaryData: map[string][]byte{"chart.tgz": data}}, bundle,
	})
}

func (e *benchEnv) timeUntilNewRevision(ctx context.Context, old string, run int) (time.Duration, error) {
	changes, err := watchKind(ctx, e.control, "ManifestBundle", resourceNamespace, false)
	if err != nil {
		return 0, err
	}
	edit := client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"spec": {"forProvider": {"values": {"global": {"run": %d}}}}}`, run))
	if err := e.control.Client().Patch(ctx, newResource("ManifestBundle", "chart"), edit); err != nil {
		return 0, err
	}
	return timed(func() error {
		return watchUntil(ctx, changes, func(event watch.Event) bool {
			o, ok := event.Object.(*unstructured.Unstructured)
			return ok && stack.Object{Unstructured: o}.Str("status.atProvider.revision") != old
		})
	})
}
