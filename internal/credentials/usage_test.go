package credentials

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

func TestUsageLabel(t *testing.T) {
	fit := func(name string) string {
		labels := map[string]string{xpv2.LabelKeyProviderName: name}
		FitUsageLabel(labels)
		return labels[xpv2.LabelKeyProviderName]
	}
	longest := strings.Repeat("a", 63)
	label := fit(longest + "a")
	if fit(longest) != longest || fit(label) != label || fit(longest+"b") == label {
		t.Errorf("got %s for 63 characters, and %s and %s for 64", fit(longest), label, fit(longest+"b"))
	}
	goldentest.Check(t, "usage-label", label)
}
