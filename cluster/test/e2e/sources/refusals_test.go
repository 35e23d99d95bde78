package sources

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func TestBadContentIsRefusedAndPrunesNothing(t *testing.T) {
	n, o := start(t)
	o.serve("/good.yaml", configMap("app", "1"))
	n.putReady("app", o.file("/good.yaml"))
	huge := "#" + strings.Repeat(" ", 65<<20)
	o.serve("/escape.tgz", string(tarball.Files{"../app.yaml": configMap("app", "2")}.Pack("")))
	o.serve("/absolute.tgz", string(tarball.Files{"/app.yaml": configMap("app", "2")}.Pack("")))
	o.serve("/bomb.tgz", string(tarball.Files{"app.yaml": huge}.Pack("")))
	o.serve("/bomb.yaml.gz", gzipped(huge))
	o.serve("/login.yaml", "<!DOCTYPE html><title>Sign in</title>")
	o.serve("/empty.yaml", "")
	o.handle("/announced.yaml", func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Length", "1000000000") })
	o.handle("/endless.yaml", func(w http.ResponseWriter, _ *http.Request) {
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, huge[:64<<10])
		}
	})
	for _, c := range []struct{ path, reason, message string }{
		{"/escape.tgz", "RenderFailed", "could leave the archive"},
		{"/absolute.tgz", "RenderFailed", "the path is absolute"},
		{"/bomb.tgz", "RenderFailed", "limit of 64 MiB"},
		{"/bomb.yaml.gz", "RenderFailed", "limit of 64 MiB"},
		{"/announced.yaml", "FetchFailed", "limit of 32 MiB"},
		{"/endless.yaml", "FetchFailed", "limit of 32 MiB"},
		{"/login.yaml", "FetchFailed", "HTML page"},
		{"/empty.yaml", "FetchFailed", "empty file"},
	} {
		n.put("app", o.file(c.path))
		n.WaitNotSynced(kind, "app", c.reason, "templates[0]", c.message)
	}
	n.wantValue("app", "1")
	n.wantNoDelete()
}

// Parsed whole, this index would take more than twice the provider's cap.
func TestLargeIndexIsReadInBoundedMemory(t *testing.T) {
	n, o := start(t)
	n.CappedProvider()
	head, entries, _ := strings.Cut(o.publish("1.0.0").index, "entries:\n")
	o.handle("/charts/index.yaml", func(w http.ResponseWriter, _ *http.Request) {
		out := bufio.NewWriterSize(w, 64<<10)
		_, _ = out.WriteString(head + "entries:\n")
		chart, _, _ := strings.Cut(entries, "generated:")
		for i := range 100<<20/len(chart) + 1 {
			_, _ = fmt.Fprintf(out, "  a%d:%s", i, strings.TrimPrefix(chart, "  app:"))
		}
		_, _ = out.WriteString(entries)
		_ = out.Flush()
	})
	n.putReady("app", o.chart("1.x"))
	n.wantValue("app", "1.0.0")
	want(t, "the reads of the index", 1, len(o.requests("index.yaml")))
}

func TestBadEntriesAreRefusedAtApply(t *testing.T) {
	n, o := start(t)
	file, plain, withPassword := o.file("/app.yaml"), "http://"+o.host(), "https://robot:secret@"+o.host()
	for entry, message := range map[string]string{
		fmt.Sprintf("http: {url: %q}", plain):                         "plain HTTP needs insecure: true",
		fmt.Sprintf("chart: {repository: %q, name: a}", plain):        "plain HTTP needs insecure: true",
		fmt.Sprintf("http: {url: %q}", withPassword):                  "http.url",
		fmt.Sprintf("chart: {repository: %q, name: a}", withPassword): "chart.repository",
		o.file("/app.yaml", "sha256: abc"):                            "http.sha256",
		file + ", " + o.artifact("addons:v1"):                         "exactly one of",
		"raw: true":                                                   "exactly one of",
		file + ", raw: true, helm: {}":                                "at most one of",
		o.chart("1.x") + ", kustomize: true":                          "at most one of",
		"inline: x, refresh: 1m":                                      "refresh needs",
		"inline: x, path: a":                                          "neither helm nor path",
		file + ", refresh: 0s":                                        "more than zero",
		file + ", refresh: daily":                                     "such as 10m",
		file + ", optional: true":                                     "can be optional",
	} {
		err := n.TryApply(n.manifest("app", "secretRef: {name: target}", "templates: [{"+entry+"}]"))
		if err := framework.Contains(fmt.Sprint(err), message); err != nil {
			t.Errorf("%s: %v", entry, err)
		}
	}
	want(t, "the bundles", nil, n.Names(kind))
}
