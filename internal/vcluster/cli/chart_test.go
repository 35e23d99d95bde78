package cli

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/Masterminds/semver/v3"
)

func TestChartFlags(t *testing.T) {
	const repository = "https://charts.invalid"
	for want, chart := range map[string]Chart{
		"--chart-name=vcluster --chart-version=0.35.3":                             {Name: "vcluster", Version: "v0.35.3"},
		"--chart-name=vcluster --chart-version=0.36.1":                             {Name: "vcluster"},
		"--chart-name=vcluster --chart-version=v0.36.1 --chart-repo=" + repository: {Name: "vcluster", Version: "0.36.1", Repository: repository},
		"--chart-name=fork --chart-version= --chart-repo=" + repository:            {Name: "fork", Repository: repository},
		"--local-chart-dir=/charts/a":                                              {Name: "vcluster", Version: "1.0.0", Dir: "/charts/a"},
	} {
		if flags, err := chart.flags(semver.MustParse("0.36.1")); err != nil || strings.Join(flags, " ") != want {
			t.Errorf("got %q, %v; want %s", flags, err, want)
		}
	}
}

// chartRoot returns a --chart-root that holds a valid chart, and links that escape from it or form a loop.
func chartRoot(t *testing.T) string {
	t.Helper()
	top := t.TempDir()
	for _, dir := range []string{"root/good", "root/leaky", "root/loop", "outside"} {
		wantError(t, os.MkdirAll(filepath.Join(top, dir), 0o700), "")
		wantError(t, os.WriteFile(filepath.Join(top, dir, "Chart.yaml"), []byte("name: fork\nversion: 1.2.3\n"), 0o600), "")
	}
	for link, to := range map[string]string{"alias": "good", "escape": "../outside", "leaky/values.yaml": "../../outside/Chart.yaml", "loop/again": "."} {
		wantError(t, os.Symlink(to, filepath.Join(top, "root", link)), "")
	}
	return filepath.Join(top, "root")
}

func TestLoadChartStaysUnderItsRoot(t *testing.T) {
	root := chartRoot(t)
	for dir, want := range map[string]string{
		"good": "", "alias": "", "../outside": "not a folder under", root + "/good": "not a folder under",
		"escape": "escapes", "leaky": "escapes", "loop": "link", "missing": "no such file",
	} {
		t.Run(dir, func(t *testing.T) {
			chart, err := LoadChart(root, dir)
			wantError(t, err, want)
			if err == nil && (chart.Name != "fork" || chart.Version != "1.2.3" || chart.Dir != filepath.Join(root, dir)) {
				t.Errorf("got %+v", chart)
			}
		})
	}
	_, err := LoadChart("", "good")
	wantError(t, err, "start the provider with --chart-root")
}

func TestChartDigestFollowsContent(t *testing.T) {
	root := chartRoot(t)
	digest := func() string {
		chart, err := LoadChart(root, "good")
		wantError(t, err, "")
		return chart.Digest
	}
	before := digest()
	wantError(t, os.WriteFile(filepath.Join(root, "good", "..data"), nil, 0o600), "")
	if digest() != before {
		t.Error("a mounted volume's own files changed the digest")
	}
	wantError(t, os.WriteFile(filepath.Join(root, "good", "values.yaml"), nil, 0o600), "")
	if digest() == before {
		t.Error("a new file did not change the digest")
	}
}
