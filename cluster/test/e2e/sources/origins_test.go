package sources

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// overlay returns a base, and an overlay that gives the ConfigMap "prod-<name>".
func overlay(name, value string) tarball.Files {
	return tarball.Files{
		"base/kustomization.yaml":          "resources: [app.yaml]",
		"base/app.yaml":                    configMap(name, value),
		"overlays/prod/kustomization.yaml": "{resources: [../../base], namePrefix: prod-}",
	}
}

func gzipped(text string) string {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_, _ = w.Write([]byte(text))
	_ = w.Close()
	return packed.String()
}

func TestFilesAreReadRawAsTemplatesOrCompressed(t *testing.T) {
	n, o := start(t)
	plain := startOrigin(t, (*httptest.Server).Start)
	raw, template, packed := configMap("raw", "{{ .word }}"), configMap("template", "{{ .word }}"), gzipped(configMap("packed", "{{ .word }}"))
	o.serve("/raw.yaml", raw)
	o.serve("/template.yaml", template)
	o.serve("/packed.yaml.gz", packed)
	plain.serve("/plain.yaml", configMap("plain", "plain"))
	n.putOn("app", "secretRef: {name: target}", fmt.Sprintf("values: {word: hello}, templates: [{%s}, {%s, raw: true}, {%s}, {%s}, {http: {url: %q, insecure: true}}]",
		inline(configMap("inline", "x")), o.file("/raw.yaml"), o.file("/template.yaml"), o.file("/packed.yaml.gz"), plain.server.URL+"/plain.yaml"))
	bundle := n.WaitReady(kind, "app")
	for name, value := range map[string]string{"raw": "{{ .word }}", "template": "hello", "packed": "hello", "plain": "plain"} {
		n.wantValue(name, value)
	}
	for i, content := range []string{raw, template, packed} {
		n.wantSource(bundle, i, fmt.Sprintf("templates[%d]", i+1), "", digestOf(content))
	}
	n.wantAtRest(o, "app")
	if got := n.Provider.Metric("provider_clusters_remote_requests_total", `backend="source"`, `code="200"`); got < 4 {
		t.Errorf("want at least 4 requests counted, got %v", got)
	}

	n.Patch(kind, "app", "spec: {forProvider: {values: {word: again}}}")
	n.waitValue("template", "again")
	want(t, "the downloads after new values", 3, len(o.requests("")))

	bundle = n.putReady("app", inline(configMap("inline", "x")))
	want(t, "the sources of a bundle without origins", nil, bundle.Field("status.atProvider.sources"))
	want(t, "its record", "", bundle.GetAnnotations()[annotationSources])
}

func TestPathPicksAFolderOrAFileOfAnArchive(t *testing.T) {
	n, o := start(t)
	o.serve("/release.tar.gz", string(tarball.Files{
		"deploy/a.yaml": configMap("a", "1"), "deploy/more/b.yml": configMap("b", "1"), "deploy/README.md": "Not YAML: [",
		"deploy/.ci/c.yaml": configMap("hidden", "1"), "extras/d.yaml": configMap("d", "1"), "extras/e.yaml": configMap("e", "1"),
	}.Pack("release-1.0")))
	release := o.file("/release.tar.gz") + ", raw: true"
	n.putOn("app", "secretRef: {name: target}", fmt.Sprintf("templates: [{%[1]s, path: deploy}, {%[1]s, path: extras/d.yaml}]", release))
	n.WaitReady(kind, "app")
	n.wantConfigMaps("a", "b", "d")

	n.put("app", release+", path: missing")
	n.WaitNotSynced(kind, "app", "RenderFailed", "templates[0]", "missing", "deploy")
	n.wantConfigMaps("a", "b", "d")
	want(t, "the downloads", 1, len(o.requests("")))
}

func TestSHA256IsChecked(t *testing.T) {
	n, o := start(t)
	content := configMap("app", "1")
	o.serve("/app.yaml", content)
	n.put("app", o.file("/app.yaml", fmt.Sprintf("sha256: %q", hexOf("other"))))
	n.WaitNotSynced(kind, "app", "FetchFailed", "templates[0]", digestOf(content), digestOf("other"))
	n.WaitNotReady(kind, "app", "FetchFailed")
	n.wantConfigMaps()

	n.putReady("app", o.file("/app.yaml", fmt.Sprintf("sha256: %q", strings.ToUpper(hexOf(content)))))
	n.wantValue("app", "1")
}

func TestArtifactIsPulledByTagAndByDigest(t *testing.T) {
	n, o := start(t)
	older := o.push("addons", "v1", overlay("digest", "older"))
	newer := o.push("addons", "v1", overlay("tag", "newer"))
	n.put("tag", o.artifact("addons:v1")+", kustomize: true, path: overlays/prod")
	n.put("digest", o.artifact("addons@"+older)+", kustomize: true, path: overlays/prod")
	n.wantSource(n.WaitReady(kind, "tag"), 0, "templates[0]", "v1", newer)
	n.wantSource(n.WaitReady(kind, "digest"), 0, "templates[0]", "", older)
	n.wantValue("prod-tag", "newer")
	n.wantValue("prod-digest", "older")
	n.wantAtRest(o, "tag", "digest")

	n.put("tag", o.artifact("addons:v1")+", path: overlays/prod")
	n.WaitNotSynced(kind, "tag", "RenderFailed", "set kustomize: true")
	n.wantConfigMaps("prod-digest", "prod-tag")
}

func TestChartsAreChosenByVersionOrRange(t *testing.T) {
	n, o := start(t)
	p := o.publish("1.0.0", "1.1.0", "2.0.0", "2.1.0-rc.1")
	cases := []struct{ name, asked, chosen string }{{"exact", "1.0.0", "1.0.0"}, {"range", "1.x", "1.1.0"}, {"newest", "", "2.0.0"}}
	for _, c := range cases {
		n.put("index-"+c.name, o.chart(c.asked), "values: {suffix: -index}")
		n.put("oci-"+c.name, o.registryChart(c.asked), "values: {suffix: -oci}")
	}
	for _, c := range cases {
		for from, digests := range map[string]map[string]string{"index": p.archives, "oci": p.manifests} {
			n.wantSource(n.WaitReady(kind, from+"-"+c.name), 0, "templates[0]", c.chosen, digests[c.chosen])
			n.wantValue(from+"-"+c.name, c.chosen+"-"+from)
		}
	}
	n.wantAtRest(o, "index-range", "oci-range")

	n.put("index-exact", o.chart("3.x"))
	n.put("oci-exact", o.registryChart("3.0.0"))
	n.WaitNotSynced(kind, "index-exact", "FetchFailed", "no version matches", "2.0.0")
	n.WaitNotSynced(kind, "oci-exact", "FetchFailed", "no version matches", "2.0.0")
}

func TestKeysOfAConfigMapAreAKustomization(t *testing.T) {
	n, o := start(t)
	n.PutConfigMap("folder", "kustomization.yaml", "{resources: [app.yaml], namePrefix: prod-}")
	n.PutConfigMap("folder", "app.yaml", configMap("app", "1"))
	n.PutConfigMap("folder", "unused.yaml", configMap("unused", "1"))
	n.putReady("app", "configMapRef: {name: folder}, kustomize: true")
	n.wantConfigMaps("prod-app")
	n.wantAtRest(o, "app")

	n.PutConfigMap("folder", "app.yaml", configMap("app", "2"))
	n.waitValue("prod-app", "2")
}
