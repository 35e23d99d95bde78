package cli

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

// The chart's digest goes into the release annotation. If it changed, every release of a local chart would be upgraded.
func TestGoldenChartDigest(t *testing.T) {
	root := t.TempDir()
	for name, content := range map[string]string{
		"Chart.yaml": "name: fork\nversion: 1.2.3\n", "values.yaml": "a: b\n", "templates/a.yaml": "kind: Secret\n", "..data/ignored": "x",
	} {
		file := filepath.Join(root, "team", "fork", name)
		wantError(t, os.MkdirAll(filepath.Dir(file), 0o700), "")
		wantError(t, os.WriteFile(file, []byte(content), 0o600), "")
	}
	chart, err := LoadChart(root, "team/fork")
	wantError(t, err, "")
	goldentest.Check(t, "chart-digest.v1.txt", chart.Digest)
}
