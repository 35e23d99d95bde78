package framework

import (
	"bufio"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/pkg/errors"
)

// ErrNoSample means that the provider exports no sample with the given name and
// labels. Prometheus omits a labelled metric until its first use, so the
// response cannot tell a metric that is still unused from a misspelled one.
var ErrNoSample = errors.New("the provider exports no such sample")

// Metric returns the sum of the samples that have the name and all the labels,
// each written as `kind="Shoot"`. It fails the test if no sample matches.
func (p *Provider) Metric(name string, labels ...string) float64 {
	p.tb.Helper()
	sum, err := p.FindMetric(name, labels...)
	Check(p.tb, err)
	return sum
}

// FindMetric is Metric for a sample that may not exist yet: it returns ErrNoSample.
// A test that expects ErrNoSample should also show that the name exists somewhere else.
func (p *Provider) FindMetric(name string, labels ...string) (float64, error) {
	req, err := http.NewRequestWithContext(p.tb.Context(), http.MethodGet, p.MetricsURL+"/metrics", nil)
	if err != nil {
		return 0, errors.Wrap(err, "cannot read the metrics")
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return 0, errors.Wrap(err, "cannot read the metrics")
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return 0, errors.Errorf("cannot read the metrics: the provider answered %s", resp.Status)
	}
	return sumSamples(resp.Body, name, labels)
}

// WantStandby fails the test if p has reconciled anything. A standby has not started
// its controllers and exports no counter at all, so the leader proves the counter's name.
func (p *Provider) WantStandby(leader *Provider) {
	p.tb.Helper()
	const counter = "controller_runtime_reconcile_total"
	if leader.Metric(counter) == 0 {
		p.tb.Error("The leader has counted no reconcile")
	}
	reconciles, err := p.FindMetric(counter)
	if !errors.Is(err, ErrNoSample) {
		Check(p.tb, err)
	}
	if reconciles != 0 {
		p.tb.Errorf("The standby has run %v reconciles", reconciles)
	}
}

// sumSamples adds up the matching samples of a page in Prometheus's text format.
func sumSamples(page io.Reader, name string, labels []string) (float64, error) {
	sum, found := 0.0, false
	lines := bufio.NewScanner(page)
	for lines.Scan() {
		line := lines.Text()
		hasName := strings.HasPrefix(line, name+" ") || strings.HasPrefix(line, name+"{")
		if !hasName || Contains(line[len(name):], labels...) != nil {
			continue
		}
		value, err := strconv.ParseFloat(line[strings.LastIndexByte(line, ' ')+1:], 64)
		if err != nil {
			return 0, errors.Wrapf(err, "cannot parse the sample %q", line)
		}
		sum, found = sum+value, true
	}
	if err := lines.Err(); err != nil {
		return 0, errors.Wrap(err, "cannot read the metrics")
	}
	if !found {
		return 0, errors.Wrapf(ErrNoSample, "cannot find %s with labels %v", name, labels)
	}
	return sum, nil
}
