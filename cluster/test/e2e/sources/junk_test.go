package sources

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// pushFile pushes an artifact with one layer, which has no name if title is empty.
func (o *origin) pushFile(tag, title, content string) {
	o.t.Helper()
	for _, blob := range []string{"{}", content} {
		o.callRegistry(http.MethodPost, "/v2/file/blobs/uploads/?digest="+digestOf(blob), blob)
	}
	o.callRegistry(http.MethodPut, "/v2/file/manifests/"+tag, fmt.Sprintf(`{"schemaVersion":2,"mediaType":%q,
"config":{"mediaType":"application/vnd.oci.empty.v1+json","digest":%q,"size":2},
"layers":[{"mediaType":"application/yaml","digest":%q,"size":%d,"annotations":{"org.opencontainers.image.title":%q}}]}`,
		manifestType, digestOf("{}"), digestOf(content), len(content), title))
}

func TestNewContentThatDoesNotRenderPrunesNothingAndStopsNoRepair(t *testing.T) {
	t.Parallel()
	for name, junk := range map[string]string{"Blank": "\n", "Comment": "---\n# moved\n", "EmptyGzip": gzipped(""), "Message": `{"message":"rate limit"}`} {
		t.Run(name, func(t *testing.T) {
			n, o := start(t)
			put := func(refresh string) {
				n.putOn("app", "secretRef: {name: target}", fmt.Sprintf("templates: [{%s}, {%s%s}]", inline(configMap("a", "1")+configMap("b", "1")), o.artifact("file:v1"), refresh))
			}
			o.pushFile("v1", "", configMap("app", "1"))
			put(", refresh: 1h")
			recorded := n.WaitReady(kind, "app").GetAnnotations()[annotationSources]

			o.pushFile("v1", "", junk)
			n.Reconcile(kind, "app")
			want(t, "the record", recorded, n.WaitNotSynced(kind, "app", "RenderFailed", "the origin of templates[1] has new content").GetAnnotations()[annotationSources])
			n.target.Patch("ConfigMap", "app", "data: {value: drifted}")
			n.waitValue("app", "1")

			put("")
			n.WaitReady(kind, "app")
			n.wantConfigMaps("a", "app", "b")
		})
	}
}

func TestContentIsRecordedOnlyOnceItHasRendered(t *testing.T) {
	n, o := start(t)
	o.serve("/app.yaml", "Down for maintenance")
	n.put("app", o.file("/app.yaml"))
	n.WaitNotSynced(kind, "app", "RenderFailed", "templates[0]")
	n.Reconcile(kind, "app")
	o.serve("/app.yaml", configMap("app", "1"))
	n.Reconcile(kind, "app")
	n.WaitReady(kind, "app")
	n.wantAtRest(o, "app")

	// The way back from a broken upgrade leads to the former content.
	o.serve("/app.yaml", configMap("app", "moved"))
	o.serve("/broken.yaml", "[")
	n.put("app", o.file("/broken.yaml"))
	n.WaitNotSynced(kind, "app", "RenderFailed")
	n.putReady("app", o.file("/app.yaml"))
	n.wantValue("app", "1")
}

func TestAPathNamesTheOnlyFileOfAnArtifact(t *testing.T) {
	n, o := start(t)
	o.pushFile("v1", "app.yaml", configMap("app", "1"))
	for _, path := range []string{", path: app.yaml", ""} {
		n.putReady("app", o.artifact("file:v1")+path)
		n.wantValue("app", "1")
	}
}

func TestWhatAnIndexNoLongerHasIsNamed(t *testing.T) {
	n, o := start(t)
	provider, p := n.OwnProvider(), o.publish("1.0.0")
	n.putReady("app", o.chart("1.x"))
	provider.Kill()
	p.serve("/charts/index.yaml", "{apiVersion: v1, entries: {app: [{name: app, version: 1.1.0, urls: [gone.tgz]}]}}")
	provider.Start()
	n.WaitNotSynced(kind, "app", "FetchFailed", "the recorded version 1.0.0 has left the repository", "set refresh")
	n.put("app", o.chart("1.1.0"))
	n.WaitNotSynced(kind, "app", "FetchFailed", "404 Not Found for gone.tgz")
}

func TestASecondBundleOfAChartIsToldToLeaveItsCRDsOut(t *testing.T) {
	n, o := start(t)
	o.serve("/app.tgz", string(tarball.Files{
		"Chart.yaml": "{apiVersion: v2, name: app, version: 1.0.0}", "templates/app.yaml": configMap("{{ .Release.Name }}", "1"),
		"crds/parts.yaml": `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: parts.twice.example.com}, spec: {group: twice.example.com,
  scope: Namespaced, names: {kind: Part, plural: parts}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`,
	}.Pack("app")))
	entry, leftOut := o.file("/app.tgz")+", helm: {}", `patches: [{target: {kind: CustomResourceDefinition}, patch: "$patch: delete"}]`
	n.putReady("first", entry)
	n.put("second", entry)
	n.WaitNotSynced(kind, "second", "Conflict", "$patch: delete")
	n.putReady("second", entry, leftOut)

	n.Delete(kind, "first")
	n.WaitGone(kind, "first")
	n.target.Delete("CustomResourceDefinition", "parts.twice.example.com")
	n.target.WaitGone("CustomResourceDefinition", "parts.twice.example.com")
}
