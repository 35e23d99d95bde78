package framework

import (
	"strings"
	"testing"

	"github.com/pkg/errors"
)

func TestSumSamples(t *testing.T) {
	const page = `# HELP requests_total Requests.
# TYPE requests_total counter
requests_total{code="200",method="GET"} 3
requests_total{code="200",method="PUT"} 4
requests_total{code="500",method="PUT"} 0
goroutines 1.2e+01
`
	cases := map[string]struct {
		name    string
		labels  []string
		want    float64
		wantErr error
	}{
		"AllSamples":   {name: "requests_total", want: 7},
		"TwoLabels":    {name: "requests_total", labels: []string{`code="200"`, `method="PUT"`}, want: 4},
		"RealZero":     {name: "requests_total", labels: []string{`code="500"`}},
		"Unlabelled":   {name: "goroutines", want: 12},
		"UnknownName":  {name: "request_total", wantErr: ErrNoSample},
		"NamePrefix":   {name: "requests", wantErr: ErrNoSample},
		"UnknownLabel": {name: "requests_total", labels: []string{`code="404"`}, wantErr: ErrNoSample},
		"LabelInName":  {name: "requests_total", labels: []string{"requests"}, wantErr: ErrNoSample},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := sumSamples(strings.NewReader(page), tc.name, tc.labels)
			if got != tc.want || !errors.Is(err, tc.wantErr) {
				t.Errorf("got %v, %v; want %v, %v", got, err, tc.want, tc.wantErr)
			}
		})
	}
}
