package cli

import (
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"
)

func TestAChartIsReadAgainOnlyAfterAChange(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		root, cache, past := t.TempDir(), &ChartCache{}, time.Now().Add(-time.Hour)
		write := func(name, content string, at time.Time) {
			path := filepath.Join(root, name)
			if os.WriteFile(path, []byte(content), 0o600) != nil || os.Chtimes(path, at, at) != nil {
				t.Fatalf("Cannot write %s", name)
			}
		}
		wantCurrent := func(step string, want bool) {
			t.Helper()
			current, _ := LoadChart(root, ".")
			if got, err := cache.Load(root, "."); err != nil || got == current != want {
				t.Errorf("%s: got %v and %v, and the files give %v", step, got, err, current)
			}
		}
		write("Chart.yaml", "{name: a, version: 1.0.0}", past)
		write("values.yaml", "a: 1", past)
		wantCurrent("the first read", true)
		write("values.yaml", "a: 2", past)
		wantCurrent("an edit that only the content shows", false)
		time.Sleep(maxChartAge)
		wantCurrent("the same edit, later", true)
		write("more.yaml", "", past)
		wantCurrent("a new file", true)
		write("values.yaml", "a: 3", time.Now())
		wantCurrent("an edit", true)
		write("values.yaml", "a: 4", time.Now())
		wantCurrent("another in the same instant", true)
		if err := os.Symlink(t.TempDir(), filepath.Join(root, "outside")); err != nil {
			t.Fatal(err)
		}
		if _, err := cache.Load(root, "."); err == nil {
			t.Error("A link out of the root was accepted")
		}
	})
}
