package render_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// untouchedServer returns an address that fails the test if it is asked for anything.
func untouchedServer(t *testing.T) string {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was requested", r.URL) }))
	t.Cleanup(server.Close)
	return server.URL
}

// archiveBomb returns a .tar.gz of about 1 MiB with a file of 1 GiB.
func archiveBomb(t *testing.T) string {
	t.Helper()
	compress := func(data []byte) string {
		var compressed bytes.Buffer
		w := gzip.NewWriter(&compressed)
		_, _ = w.Write(data)
		check(t, w.Close())
		return compressed.String()
	}
	var header bytes.Buffer
	check(t, tar.NewWriter(&header).WriteHeader(&tar.Header{Name: "bomb/zeros", Mode: 0o644, Size: 1 << 30}))
	return compress(header.Bytes()) + strings.Repeat(compress(make([]byte, 1<<20)), 1<<10+1)
}

func TestHostileSourcesAreRefusedQuickly(t *testing.T) {
	const quick = 4 * time.Second
	remote, bomb, chart := untouchedServer(t), archiveBomb(t), chartBundle("{}", "")
	kustomization := func(text string) string { return tarball.Files{"kustomization.yaml": text}.Write(t) }
	outside := file(t, "outside.yaml", configMap("canary"))
	linked := chartWith("a: b").Write(t)
	check(t, os.Symlink(outside, filepath.Join(linked, "templates", "link.yaml")))
	cases := map[string]struct{ files, source, want string }{
		"RemoteBase":      {kustomizeBundle(""), kustomization("resources: ['" + remote + "/org/repo.git//base?ref=v1']"), "is remote, and a render has no network"},
		"RemotePatch":     {kustomizeBundle(""), kustomization("patches: [{path: '" + remote + "/patch.yaml'}]"), "is remote, and a render has no network"},
		"BaseOutside":     {kustomizeBundle(""), kustomization("resources: [../../base]"), "is outside the archive"},
		"LocalFile":       {kustomizeBundle(""), kustomization("resources: ['" + outside + "']"), "archive"},
		"EscapingPath":    {kustomizeBundle("../base"), overlays.Write(t), `cannot use the path "../base"`},
		"EscapingArchive": {chart, file(t, "a.tgz", string(chartWith("a: b").Pack("../app"))), "../app/Chart.yaml"},
		"EscapingLink":    {chart, linked, "templates/link.yaml"},
		"Bomb":            {chart, file(t, "a.tgz", bomb), "64 MiB"},
		"BombAsSubchart":  {chart, chartWith("a: b").With(tarball.Files{"charts/bomb.tgz": bomb}).Write(t), "bomb.tgz"},
		"GrowingChart":    {chart, chartWith(`{{ $s := "x" }}{{ range until 40 }}{{ $s = print $s $s }}{{ end }}`).Write(t), "limit of 192 MiB of memory"},
		"EndlessChart":    {chart, chartWith(`{{ $l := until 9999 }}{{ range $l }}{{ range $l }}` + strings.Repeat("#", 1000) + `{{ end }}{{ end }}`).Write(t), "limit of 192 MiB of memory"},
		"RecursiveChart":  {chart, chartWith(`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`).Write(t), "templates/app.yaml"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got := render(t, tc.files, "-", "--source=0="+tc.source)
			wantRefusal(t, got, tc.want)
			if got.cpu > quick || got.peak > maxPeak || len(got.stderr) > 4000 {
				t.Errorf("it took %s of CPU and %d MiB, and its message has %d bytes", got.cpu, got.peak>>20, len(got.stderr))
			}
		})
	}
}

func TestExternalSchemaIsNeverFetched(t *testing.T) {
	t.Parallel()
	dir := chartWith("a: b").With(tarball.Files{"values.schema.json": `{"$ref": "` + untouchedServer(t) + `/schema.json"}`}).Write(t)
	wantRefusal(t, render(t, chartBundle("{}", ""), "-", "--source=0="+dir), "set helm.skipSchema")
	mustRender(t, chartBundle("{skipSchema: true}", ""), "-", "--source=0="+dir)
}

func TestRulesOfTheCRD(t *testing.T) {
	plain := untouchedServer(t)
	origin := "http: {url: '" + plain + "', insecure: true}"
	cases := map[string]struct{ entry, want string }{
		"NoOrigin":        {"raw: true", ": set exactly one of inline, configMapRef, secretRef, http, oci and chart"},
		"TwoOrigins":      {"inline: '', " + origin, ": set exactly one of"},
		"TwoFormats":      {"chart: {repository: '" + plain + "', name: a, insecure: true}, kustomize: true", ": set at most one of raw, kustomize and helm"},
		"InlineChart":     {"inline: '', helm: {}", ": inline is one file"},
		"InlinePath":      {"inline: '', path: a", ": inline is one file"},
		"LocalRefresh":    {"inline: '', refresh: 1m", ": refresh needs http, oci or chart"},
		"ZeroRefresh":     {origin + ", refresh: 0s", ".refresh: must be a duration such as 10m"},
		"OptionalOrigin":  {origin + ", optional: true", ": only a configMapRef or secretRef can be optional"},
		"PlainHTTP":       {"http: {url: '" + plain + "'}", ".http: plain HTTP needs insecure: true"},
		"PlainRepository": {"chart: {repository: '" + plain + "', name: a}", ".chart: plain HTTP needs insecure: true"},
		"ReleaseName":     {origin + ", helm: {releaseName: My_App}", ".helm.releaseName: must match"},
		"PasswordInURL":   {strings.Replace(origin, "//", "//me:canary@", 1), ""},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, render(t, bundle("app", "templates: [{"+tc.entry+"}]"), "-"), "templates[0]"+tc.want)
		})
	}
}
