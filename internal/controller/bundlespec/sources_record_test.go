package bundlespec

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

// If the key of an origin changed, an upgrade of the provider would move every bundle to what its tags give today.
func TestSourcesRecordIsStoredAsReleased(t *testing.T) {
	const reference = "registry.example.com/addons:v3"
	access := v1alpha1.OriginAccess{SecretRef: &v1alpha1.SecretName{Name: "login"}, Insecure: true}
	record := SourcesRecord{Generated: 2}
	for _, entry := range []struct {
		v1alpha1.TemplateSource

		version, digest string
	}{
		{v1alpha1.TemplateSource{HTTP: &v1alpha1.HTTPOrigin{URL: "https://example.com/install.yaml", SHA256: strings.Repeat("ab", 32)}}, "", "ab"},
		{v1alpha1.TemplateSource{OCI: &v1alpha1.OCIOrigin{Reference: reference, OriginAccess: access}, Path: "crds"}, "v3", "01"},
		{v1alpha1.TemplateSource{OCI: &v1alpha1.OCIOrigin{Reference: reference}, Refresh: &metav1.Duration{Duration: 1}}, "v3", "02"},
		{v1alpha1.TemplateSource{Chart: &v1alpha1.ChartOrigin{Repository: "https://charts.example.com", Name: "app", Version: "1.x"}}, "1.2.3", "03"},
	} {
		origin, _, _ := originOf(entry.TemplateSource)
		record.Pins = append(record.Pins, Pin{pinKey(origin, entry.Refresh != nil), entry.version, "sha256:" + strings.Repeat(entry.digest, 32)})
	}
	decoded, err := sourcesFormat.Decode(goldentest.Check(t, "sources.v1.json", sourcesFormat.Encode(record)))
	if diff := cmp.Diff(record, decoded); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if want := "clusters.m.crossplane.io/sources"; AnnotationSources != want {
		t.Errorf("the annotation is %s, want %s", AnnotationSources, want)
	}
}
