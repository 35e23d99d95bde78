package crossplane_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

type dashboard struct {
	Templating struct {
		List []struct{ Name, Type, Query string }
	}
	Panels []struct {
		Title, Type string
		Targets     []struct{ Expr, LegendFormat string }
		// Transformations put a table's columns in order, by the names of labels.
		Transformations []struct {
			Options struct{ IndexByName map[string]int }
		}
	}
}

// A query is one of a panel or a variable, with values in place of Grafana's variables.
type query struct {
	title, expr string
	// shown has the labels that go into its legend, its columns or its menu.
	shown []string
}

var (
	legendLabel = regexp.MustCompile(`\{\{\s*(\w+)\s*\}\}`)
	labelValues = regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
)

func dashboardQueries(t *testing.T, e *framework.Env) (queries []query) {
	t.Helper()
	var d dashboard
	framework.Check(t, json.Unmarshal([]byte(exampleText(t, e, "monitoring/dashboard.json")), &d))
	chosen := map[string]string{"job": scrapeJob, "namespace": e.Namespace, "kind": ".*"}
	variables := []string{"$__rate_interval", "5m"}
	for _, v := range d.Templating.List {
		if match := labelValues.FindStringSubmatch(v.Query); match != nil {
			variables = append(variables, "$"+v.Name, chosen[v.Name])
			queries = append(queries, query{"$" + v.Name, match[1], match[2:]})
		} else if v.Type != "datasource" {
			t.Fatalf("Cannot check the variable %s", v.Name)
		}
	}
	for _, panel := range d.Panels {
		if panel.Type != "row" && len(panel.Targets) == 0 {
			t.Errorf("The panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			q := query{title: panel.Title, expr: target.Expr}
			for _, match := range legendLabel.FindAllStringSubmatch(target.LegendFormat, -1) {
				q.shown = append(q.shown, match[1])
			}
			for _, transformation := range panel.Transformations {
				delete(transformation.Options.IndexByName, "Value")
				q.shown = slices.AppendSeq(q.shown, maps.Keys(transformation.Options.IndexByName))
			}
			queries = append(queries, q)
		}
	}
	for i := range queries {
		if queries[i].expr = strings.NewReplacer(variables...).Replace(queries[i].expr); strings.Contains(queries[i].expr, "$") {
			t.Errorf("%s uses a variable that the dashboard lacks: %s", queries[i].title, queries[i].expr)
		}
	}
	return queries
}

func TestDashboardShowsTheFleet(t *testing.T) {
	t.Parallel()
	e := onCrossplane(t)
	target := applyFleet(t, e)
	down := target.Proxy()
	down.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
	e.PutSecret("down", "kubeconfig", down.Kubeconfig)
	e.Apply(`{kind: ManifestBundle, metadata: {name: cut-off}, spec: {forProvider: {cluster: {secretRef: {name: down}}}}}`)
	e.Apply(`{kind: ManifestBundleSet, metadata: {name: halted}, spec: {forProvider: {clusters: {}, bundle: {templates: [{inline: "{{ .missing }}"}]}}}}`)
	e.WaitNotReady("ManifestBundle", "cut-off", "ClusterUnreachable")
	e.WaitNotSynced("ManifestBundle", "broken", "RenderFailed")
	e.WaitNotSynced("ManifestBundleSet", "halted", "Halted")
	e.WaitNotReady("ManifestBundleSet", "gated", "AwaitingApproval")
	// The halted set has one bundle, which has failed. The gated set has none.
	counts := map[string]float64{"Resources": 8, "Not Synced": 3, "Not Ready": 5, "Unreachable clusters": 1, "Renewals overdue": 0, "Rollouts stopped": 1}

	// A rate needs two scrapes, and the panel of drift a repair between them.
	namespace := fmt.Sprintf("namespace=%q", e.Namespace)
	waitForMetric(t, e, 1, "provider_clusters_drift_repairs_total", namespace)
	waitForMetric(t, e, 3, "provider_clusters_resource_failed", namespace)
	waitForMetric(t, e, 2, "provider_clusters_set_clusters", namespace, `state="selected"`)
	// A series that began with the first repair would hide that repair from increase().
	waitForMetric(t, e, 0, "provider_clusters_drift_repairs_total", namespace, `name="cut-off"`)
	first := scrape(t, e.Provider)
	causeDrift(target)
	waitForMetric(t, e, 2, "provider_clusters_drift_repairs_total", namespace)
	second := scrape(t, e.Provider)

	queries := dashboardQueries(t, e)
	for _, q := range queries {
		if err := checkNames(q.expr, second); err != nil {
			t.Errorf("%s: %v", q.title, err)
		}
	}
	t.Run("Evaluate", func(t *testing.T) {
		cases, err := yaml.Marshal(map[string]any{"tests": []any{map[string]any{
			"interval": "1m", "input_series": inputSeries(first, second), "promql_expr_test": expectations(t, queries, counts),
		}}})
		framework.Check(t, err)
		runPromtool(t, map[string][]byte{"cases.yaml": cases})
	})
}

func waitForMetric(t *testing.T, e *framework.Env, least float64, name string, labels ...string) {
	t.Helper()
	eventuallySlow(t, func() error {
		sum, err := e.Provider.FindMetric(name, labels...)
		if err == nil && sum < least {
			return errors.Errorf("want %s with %v to reach %v, got %v", name, labels, least, sum)
		}
		return err
	})
}

// The parts of a file for promtool test rules.
type (
	promSeries struct {
		Series string `json:"series"`
		Values string `json:"values"`
	}
	promExpectation struct {
		Expr     string       `json:"expr"`
		EvalTime string       `json:"eval_time"`
		Samples  []promSample `json:"exp_samples"`
	}
	promSample struct {
		Labels string  `json:"labels"`
		Value  float64 `json:"value"`
	}
)

// inputSeries replays two scrapes. promtool's clock starts at zero, so times are moved there too.
func inputSeries(first, second model.Vector) (series []promSeries) {
	value := func(s *model.Sample) string {
		if strings.HasSuffix(string(s.Metric[model.MetricNameLabel]), "_timestamp_seconds") {
			return (s.Value - model.SampleValue(first[0].Timestamp.Unix())).String()
		}
		return s.Value.String()
	}
	earlier := map[model.Fingerprint]string{}
	for _, s := range first {
		earlier[s.Metric.Fingerprint()] = value(s)
	}
	for _, s := range second {
		series = append(series, promSeries{s.Metric.String(), cmp.Or(earlier[s.Metric.Fingerprint()], "_") + " " + value(s)})
	}
	return series
}

// expectations says that each query has a result, that each series of it has the labels that are shown,
// and that the panels in counts have those values.
func expectations(t *testing.T, queries []query, counts map[string]float64) (all []promExpectation) {
	t.Helper()
	expect := func(expr string, samples ...promSample) { all = append(all, promExpectation{expr, "1m", samples}) }
	for _, q := range queries {
		expect(fmt.Sprintf("absent(%s)", q.expr))
		for _, label := range q.shown {
			// vector(1) has no labels, so it matches the series that lack this one.
			expect(fmt.Sprintf("(%s) and on (%s) vector(1)", q.expr, label))
		}
	}
	for title, count := range counts {
		i := slices.IndexFunc(queries, func(q query) bool { return q.title == title })
		if i < 0 {
			t.Fatalf("The dashboard has no panel %q", title)
		}
		expect(queries[i].expr, promSample{"{}", count})
	}
	return all
}
