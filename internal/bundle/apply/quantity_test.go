package apply

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

func TestCostlyQuantitiesAreNotCompared(t *testing.T) {
	for _, text := range []string{"1e999999999", "1e-999999999", "+.5E-999999999", strings.Repeat("9", 1<<20)} {
		if isSameQuantity("/resources/limits/cpu", text, "1") {
			t.Errorf("%.20s equals 1", text)
		}
		limits := jsontree.Object{"limits": jsontree.Object{"cpu": text}}
		pod := jsontree.Object{"spec": jsontree.Object{"containers": []any{jsontree.Object{"resources": limits}}}}
		if usage := podUsage(pod, "limits.cpu"); !usage.IsZero() {
			t.Errorf("%.20s counts as a usage", text)
		}
	}
	if !isSameQuantity("/resources/limits/cpu", "1e3", "1k") {
		t.Error("1e3 differs from 1k")
	}
}
