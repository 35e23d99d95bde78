package crossplane_test

import (
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const scrapeJob = "provider-clusters"

// scrape returns the provider's samples, with the labels that Prometheus adds.
func scrape(t *testing.T, p *framework.Provider) (samples model.Vector) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, p.MetricsURL+"/metrics", nil)
	framework.Check(t, err)
	response, err := http.DefaultClient.Do(request)
	framework.Check(t, err)
	defer response.Body.Close()
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(response.Body)
	framework.Check(t, err)
	for _, family := range families {
		extracted, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{Timestamp: model.Now()}, family)
		framework.Check(t, err)
		samples = append(samples, extracted...)
	}
	for _, sample := range samples {
		sample.Metric[model.JobLabel], sample.Metric[model.InstanceLabel] = scrapeJob, model.LabelValue(request.Host)
	}
	return samples
}

var (
	// PromQL's own parser would bring all of Prometheus into the module. promtool checks the syntax, so these only have to find names.
	literals    = regexp.MustCompile(`"[^"]*"|\[[^\]]*\]`)
	identifiers = regexp.MustCompile(`\b[a-zA-Z_]\w*`)
	// A term is a name, and what follows it: a list of labels, a function's arguments, or matchers.
	terms     = regexp.MustCompile(`\b(?:(?:by|without|on|ignoring)\s*\(([^)]*)\)|([a-zA-Z_][\w:]*)\s*(\(|\{[^}]*\})?)`)
	operators = []string{"and", "or", "unless", "bool", "count", "max", "min", "sum", "avg"}
)

// checkNames returns an error unless the samples have each metric of a query, with each label that the query
// matches it by. The labels of a grouping must be on the metric that comes next.
func checkNames(query string, samples model.Vector) error {
	var labels []string
	for _, term := range terms.FindAllStringSubmatch(literals.ReplaceAllString(query, ""), -1) {
		grouping, metric, rest := term[1], term[2], term[3]
		labels = append(labels, identifiers.FindAllString(grouping+rest, -1)...)
		if metric == "" || rest == "(" || slices.Contains(operators, metric) {
			continue
		}
		if !hasSeries(samples, metric, model.MetricNameLabel) {
			return errors.Errorf("the provider has no metric %s", metric)
		}
		for _, label := range labels {
			if !hasSeries(samples, metric, label) {
				return errors.Errorf("the metric %s has no label %s", metric, label)
			}
		}
		labels = nil
	}
	if len(labels) > 0 {
		return errors.Errorf("cannot tell which metric has the labels %s: put the grouping first", strings.Join(labels, ", "))
	}
	return nil
}

func hasSeries(samples model.Vector, metric, label string) bool {
	return slices.ContainsFunc(samples, func(s *model.Sample) bool {
		return string(s.Metric[model.MetricNameLabel]) == metric && s.Metric[model.LabelName(label)] != ""
	})
}

func TestWrongNamesInQueriesAreFound(t *testing.T) {
	samples := model.Vector{
		{Metric: model.Metric{model.MetricNameLabel: "ready", "kind": "Shoot"}},
		{Metric: model.Metric{model.MetricNameLabel: "total", "code": "200"}},
	}
	for query, want := range map[string]string{
		`sum by (kind) (ready{kind=~"a|b{2}"}) or rate(total{code!="x"}[5m]) > 1e3`: "",
		`count(redy) or vector(0)`:                      "the provider has no metric redy",
		`ready - rate(totl{code="200"}[5m])`:            "the provider has no metric totl",
		`ready{kind="a", code="200"}`:                   "the metric ready has no label code",
		`sum by (code) (max by (kind) (ready)) + total`: "the metric ready has no label code",
		`sum(ready) by (code)`:                          "cannot tell which metric has the labels code: put the grouping first",
	} {
		got := ""
		if err := checkNames(query, samples); err != nil {
			got = err.Error()
		}
		if got != want {
			t.Errorf("%s: want %q, got %q", query, want, got)
		}
	}
}
