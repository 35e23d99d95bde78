package live

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func TestParseResource(t *testing.T) {
	for want, spellings := range map[string][]string{
		v1alpha1.ManifestBundleKind:    {"ManifestBundle/a", "manifestbundles/a", "bundle a", "manifestbundle.clusters.m.crossplane.io/a", "manifestbundles.v1alpha1.clusters.m.crossplane.io a"},
		v1alpha1.ManifestBundleSetKind: {"ManifestBundleSet/a", "manifestbundlesets.clusters/a", "set/a"},
		"":                             {"a", "bundle/", "/a", "bundle/team/a", "bundle a b", "shoot/a", "bundles.fleet.cattle.io/a"},
	} {
		for _, spelling := range spellings {
			if kind, name, err := ParseResource(strings.Fields(spelling)); kind != want || (err == nil) != (want != "") || err == nil && name != "a" {
				t.Errorf("%s: got %q, %q, %v", spelling, kind, name, err)
			}
		}
	}
}

// recordingTransport counts the requests that get through.
type recordingTransport struct{ sent *int }

func (t recordingTransport) RoundTrip(*http.Request) (*http.Response, error) {
	*t.sent++
	return &http.Response{Body: http.NoBody}, nil
}

func TestOnlyReadsAndDryRunsAreSent(t *testing.T) {
	for request, want := range map[string]int{
		"GET /a": 1, "PATCH /a?dryRun=All": 1, "POST /a?dryRun=All": 1, "PATCH /a": 0, "POST /a": 0, "PUT /a?dryRun=": 0, "DELETE /a?dryRun=All": 0,
	} {
		method, target, _ := strings.Cut(request, " ")
		sent := 0
		response, err := readOnlyTransport{recordingTransport{&sent}}.RoundTrip(httptest.NewRequestWithContext(t.Context(), method, target, nil))
		if err == nil {
			err = response.Body.Close()
		}
		if sent != want || (err == nil) != (want == 1) {
			t.Errorf("%s: %d sent, %v", request, sent, err)
		}
	}
}
