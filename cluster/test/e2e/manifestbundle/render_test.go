package manifestbundle

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

func TestSourcesAreReadAndWatched(t *testing.T) {
	f := newFixture(t)
	f.PutConfigMap("addons", "_helpers.tpl", `{{ define "greeting" }}hello {{ .who }}{{ end }}`)
	f.PutConfigMap("addons", "a.yaml", configMap("a", `v: "{{ include "greeting" . }}"`))
	f.Applyf("{kind: ConfigMap, metadata: {name: addons}, binaryData: {b.yaml.gz: %s}}", base64.StdEncoding.EncodeToString(gzipped(t, configMaps("packed"))))
	f.PutSecret("private", "app.yaml", []byte(configMap("private", "v: first")))
	f.PutSecret("private", "unused.yaml", []byte(configMaps("unused")))
	f.putBundle("app", "", "valuesFrom: [{configMapRef: {name: values}}]", fmt.Sprintf(
		"templates: [{inline: %q}, {configMapRef: {name: addons}}, {secretRef: {name: private, key: app.yaml}}]", configMap("inline", `v: "{{ template "greeting" . }}"`)))
	want(t, "Synced", "True", f.WaitNotReady(kind, "app", "WaitingForInput", "values").Condition("Synced").Status)
	f.PutConfigMap("values", "values.yaml", "who: world")
	f.WaitReady(kind, "app")
	f.wantConfigMaps("a", "inline", "packed", "private")
	want(t, "a shared define", "hello world", f.target.Get("ConfigMap", "inline").Str("data.v"))

	f.PutConfigMap("values", "values.yaml", "who: again")
	f.target.WaitField("ConfigMap", "a", "data.v", "hello again")
	f.PutSecret("private", "app.yaml", []byte(configMap("private", "v: second")))
	f.target.WaitField("ConfigMap", "private", "data.v", "second")
	f.PutConfigMap("addons", "c.yaml", configMaps("added"))
	f.waitConfigMaps("a", "added", "inline", "packed", "private")
}

func TestSourceSetsTheWaveOfItsObjects(t *testing.T) {
	f := newFixture(t)
	f.putBundle("app", "", fmt.Sprintf("templates: [{inline: %q, wave: 1}, {inline: %q}]", configMaps("late", wave("early", 0)), deployment("db", 1, "image: db")))
	f.WaitNotReady(kind, "app", "", "db")
	f.wantConfigMaps("early")
	f.target.CompleteRollout("db")
	f.waitConfigMaps("early", "late")
}

func TestValuesAreLayeredExactly(t *testing.T) {
	f := newFixture(t)
	f.PutConfigMap("base", "values.yaml", "{lim: {cpu: 1, mem: 2}, on_call: true, list: [a], a: 21600000, last: base}")
	f.PutSecret("prod", "other.yaml", []byte("{b: 9007199254740993, list: [b], last: prod}"))
	const layers = `valuesFrom: [{configMapRef: {name: base}}, {secretRef: {name: prod, key: other.yaml}}, {secretRef: {name: absent}, optional: true},
  {inline: "{lim: {cpu: null}, on_call: false}"}]`
	template := configMap("a", `all: {{ omit . "namespace" | toJson | quote }}, plain: "{{ .a }} {{ .b }} {{ .c }} {{ toYaml .b }}"`)
	for mode, list := range map[string]string{"Replace": `["b"]`, "Append": `["a","b"]`} {
		f.putReady("app", template, layers, "values: {last: values, c: 86400000}", "listMerge: "+mode)
		want[any](t, "data", map[string]any{
			"all":   `{"a":21600000,"b":9007199254740993,"c":86400000,"last":"values","lim":{"mem":2},"list":` + list + `,"on_call":false}`,
			"plain": "21600000 9007199254740993 86400000 9007199254740993",
		}, f.target.Get("ConfigMap", "a").Field("data"))
	}
}

func TestLargeIntegerReachesTheClusterDigitForDigit(t *testing.T) {
	f := newFixture(t)
	version := func(v string) string {
		return f.crd() + object(f.group()+"/v1", "Widget", "name: w", "spec: {big: 9007199254740993, held: 9007199254740995, v: "+v+"}")
	}
	for _, v := range []string{"one", "two"} {
		f.putReady("app", version(v), "ignoreFields: [{kind: Widget, paths: [/spec/held]}]")
		w := f.target.Get(f.widgetKind(), "w")
		want(t, "integers", []int64{9007199254740993, 9007199254740995}, []int64{w.Int("spec.big"), w.Int("spec.held")})
	}
}

func TestRenderErrorsNameTheirCause(t *testing.T) {
	f := newFixture(t)
	for _, tc := range []struct{ template, want string }{
		{"{{ .hots }}", "hots"},
		{"{{ .host }}", "host"},
		{`{{ required "set the tier" .tier }}`, "set the tier"},
		{"{{ randAlphaNum 20 }}", "randAlphaNum"},
		{"{{ now }}", "now"},
		{"{{ uuidv4 }}", "uuidv4"},
		{`{{ genCA "a" 1 }}`, "genCA"},
		{`{{ env "HOME" }}`, "env"},
		{`{{ getHostByName "localhost" }}`, "getHostByName"},
		{"{{ $labels.pod }}", "$labels"},
		{"\n\n{apiVersion: v1, metadata: {name: a}}", "kind"},
		{configMaps("twice", "twice"), "twice"},
		{configMaps(annotated("a", "wave", "soon")), "wave"},
	} {
		f.putBundle("app", configMaps("valid")+"---\n"+tc.template, `valuesFrom: [{inline: "host: null"}]`)
		f.WaitNotSynced(kind, "app", "RenderFailed", "templates[0]", tc.want)
	}
	f.wantConfigMaps()
}

func TestOptionalValuesAndLiteralBraces(t *testing.T) {
	f := newFixture(t)
	template := configMap("a", `tier: {{ .tier | default "web" }}, none: "{{ if .x }}1{{ end }}{{ with .x }}2{{ end }}{{ range .x }}3{{ end }}",
  alert: {{ quote .alert }}, keys: {{ keys .map | join "" }}, parsed: {{ (fromYaml "k: v").k }}`)
	f.putReady("app", "", `values: {alert: "{{ $labels.pod }} down", map: {d: 1, a: 1, c: 1, b: 1}}`,
		fmt.Sprintf("templates: [{inline: %q}, {inline: %q, raw: true}]", template, configMap("raw", `alert: "{{ .Labels.pod }}"`)))
	want[any](t, "data", map[string]any{"tier": "web", "none": "", "alert": "{{ $labels.pod }} down", "keys": "abcd", "parsed": "v"},
		f.target.Get("ConfigMap", "a").Field("data"))
	want(t, "the raw source", "{{ .Labels.pod }}", f.target.Get("ConfigMap", "raw").Str("data.alert"))
}

func TestDocumentsAreNeverLost(t *testing.T) {
	f := newFixture(t)
	const (
		first  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\ndata:\n  text: |\n    one\n    ---\n    два\n"
		second = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: b}\n"
	)
	revision := f.putReady("app", first+"---\n"+second).Str("status.atProvider.revision")
	want(t, "text", "one\n---\nдва\n", f.target.Get("ConfigMap", "a").Str("data.text"))
	for _, text := range []string{
		first + "---\r\n" + second, first + "---  \n" + second, first + "--- # c\n" + second, first + "...\n---\n# nothing\n---\n" + second,
		"\ufeff" + strings.ReplaceAll(first+"---\n"+second, "\n", "\r\n"),
	} {
		want(t, fmt.Sprintf("the revision of %q", text), revision, f.putReady("app", text).Str("status.atProvider.revision"))
	}
	f.putBundle("app", first+second)
	f.WaitNotSynced(kind, "app", "RenderFailed", "templates[0]")
	f.putBundle("app", first+"...\n"+second)
	want(t, "objects", 2, f.Reconcile(kind, "app").Int("status.atProvider.objects"))
	want(t, "writes", 2, len(f.requests().Writes()))
}

func TestExportOfAnotherBundlesObjectsCanBeApplied(t *testing.T) {
	f := newFixture(t)
	source := f.target.NewNamespace()
	f.putReady("source", configMaps("a", "b"), "namespace: "+source.Namespace)
	exported := strings.ReplaceAll(source.Kubectl("get", "configmap", "a", "b", "-o", "yaml", "--show-managed-fields"), source.Namespace, f.Namespace)
	f.putReady("app", "", fmt.Sprintf("templates: [{inline: %q, raw: true}]", exported))
	f.wantOwner(f.target.Get("ConfigMap", "a"), "app")
	f.wantAtRest("app")
	f.deleteBundle("app")
	f.wantConfigMaps()
}
