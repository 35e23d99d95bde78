// Package goldentest compares what the code writes with the frozen files in a package's testdata/golden.
// It never writes those files: they hold what earlier releases stored.
package goldentest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Read returns the content of a golden file.
func Read(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "golden", name)) //nolint:gosec // The test names the file.
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Check fails the test unless written equals a golden file, which may have one more newline at its end.
// It returns the stored text, so that the test can also decode it.
func Check(t *testing.T, name, written string) string {
	t.Helper()
	stored := Read(t, name)
	if !strings.HasSuffix(written, "\n") {
		stored = strings.TrimSuffix(stored, "\n")
	}
	if diff := cmp.Diff(stored, written); diff != "" {
		t.Errorf("%s (-earlier releases +today):\n%s", name, diff)
	}
	return stored
}
