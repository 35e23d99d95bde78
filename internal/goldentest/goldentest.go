// Package goldentest compares what the code writes with the frozen files in a package's testdata/golden.
// It never writes those files: they hold what earlier releases stored.
package goldentest

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Check fails the test unless written equals the named file, apart from white space around the file's content.
// It returns that content, so that the test can also decode it.
func Check(t *testing.T, name, written string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", "golden", name)) //nolint:gosec // The test names the file.
	if err != nil {
		t.Fatal(err)
	}
	stored := strings.TrimSpace(string(data))
	if written != stored {
		t.Errorf("%s: the code writes\n%s\nbut earlier releases wrote\n%s", name, written, stored)
	}
	return stored
}
