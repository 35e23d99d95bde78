package render

import (
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"fmt"
	"io"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/values"
)

var sharedRenderer = newRendererWithoutCPULimit()

// newRendererWithoutCPULimit keeps renders in the small pool, however slow the race detector makes them.
func newRendererWithoutCPULimit() *Renderer {
	r := NewRenderer()
	r.small.budget.CPU = time.Minute
	return r
}

func configMap(name string) string {
	return "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func inputOf(texts ...string) Input {
	var in Input
	for i, text := range texts {
		in.Sources = append(in.Sources, Source{Name: fmt.Sprintf("templates[%d]", i), Data: []byte(text)})
	}
	return in
}

func mustRender(t *testing.T, in Input) Result {
	t.Helper()
	result, err := sharedRenderer.Render(t.Context(), in)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func gzipped(t *testing.T, data []byte) []byte {
	t.Helper()
	var out bytes.Buffer
	w, _ := gzip.NewWriterLevel(&out, gzip.BestSpeed)
	if _, err := w.Write(data); err != nil || w.Close() != nil {
		t.Fatal(err)
	}
	return out.Bytes()
}

func TestObjects(t *testing.T) {
	in := Input{
		Namespace: "apps",
		Values:    []values.Layer{{Data: []byte("namespace: ignored\nttl: 9007199254740993\nalert: '{{ .x }}'")}},
		Sources: []Source{
			{Name: "a", Data: []byte(configMap("{{ .namespace }}") + "data: {ttl: '{{ .ttl }}', alert: {{ quote .alert }}}\n")},
			{Name: "b", Raw: true, Keep: true, Wave: 2, Data: []byte("# c\n" + configMap("raw") + "data: {a: '{{ $labels.pod }} <b>'}\n---\n" + configMap("own") + `  namespace: other
  annotations: {clusters.m.crossplane.io/keep: "false", clusters.m.crossplane.io/wave: "-1", clusters.m.crossplane.io/recreate: "true"}`)},
		},
	}
	want := []Object{
		{APIVersion: "v1", Kind: "ConfigMap", Name: "apps", Source: "a", Line: 1,
			JSON: []byte(`{"apiVersion":"v1","data":{"alert":"{{ .x }}","ttl":"9007199254740993"},"kind":"ConfigMap","metadata":{"name":"apps"}}`)},
		{APIVersion: "v1", Kind: "ConfigMap", Name: "raw", Source: "b", Line: 2, Keep: true, Wave: 2,
			JSON: []byte(`{"apiVersion":"v1","data":{"a":"{{ $labels.pod }} <b>"},"kind":"ConfigMap","metadata":{"name":"raw"}}`)},
		{APIVersion: "v1", Kind: "ConfigMap", Namespace: "other", Name: "own", Source: "b", Line: 8, Wave: -1, Recreate: true,
			JSON: []byte(`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"annotations":{"clusters.m.crossplane.io/keep":"false",` +
				`"clusters.m.crossplane.io/recreate":"true","clusters.m.crossplane.io/wave":"-1"},"name":"own","namespace":"other"}}`)},
	}
	if diff := cmp.Diff(want, mustRender(t, in).Objects); diff != "" {
		t.Error(diff)
	}
}

func TestObjectsAreNormalized(t *testing.T) {
	cases := map[string]struct{ text, want string }{
		"Export": {configMap("a") + `  uid: "1"
  resourceVersion: "2"
  generation: 3
  creationTimestamp: "2020-01-01T00:00:00Z"
  managedFields: [{manager: kubectl}]
  ownerReferences: [{name: b}]
  namespace: ""
  labels: {clusters.m.crossplane.io/owner-id: x, empty: }
  annotations: {kubectl.kubernetes.io/last-applied-configuration: "{}", clusters.m.crossplane.io/owner: x}
status: {phase: Active}`, `{"apiVersion":"v1","kind":"ConfigMap","metadata":{"labels":{"empty":""},"name":"a"}}`},
		"ExportedJob": {`{apiVersion: batch/v1, kind: Job, metadata: {name: a, labels: &l {batch.kubernetes.io/controller-uid: u, controller-uid: u, app: a}},
  spec: {manualSelector: false, selector: {matchLabels: {batch.kubernetes.io/controller-uid: u}}, template: {metadata: {labels: *l}}}}`,
			`{"apiVersion":"batch/v1","kind":"Job","metadata":{"labels":{"app":"a"},"name":"a"},"spec":{"manualSelector":false,"template":{"metadata":{"labels":{"app":"a"}}}}}`},
		"JobWithItsOwnSelector": {"{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {manualSelector: true, selector: {matchLabels: {controller-uid: u}}}}",
			`{"apiVersion":"batch/v1","kind":"Job","metadata":{"name":"a"},"spec":{"manualSelector":true,"selector":{"matchLabels":{"controller-uid":"u"}}}}`},
		"BoundClaim": {"{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a, annotations: {pv.kubernetes.io/bind-completed: 'yes'}}, spec: {volumeName: v}}",
			`{"apiVersion":"v1","kind":"PersistentVolumeClaim","metadata":{"name":"a"},"spec":{"volumeName":"v"}}`},
		"StringData": {"{apiVersion: v1, kind: Secret, metadata: {name: a}, data: {a: eA==, b: eA==}, stringData: {b: hi}}",
			`{"apiVersion":"v1","data":{"a":"eA==","b":"aGk="},"kind":"Secret","metadata":{"name":"a"}}`},
		"KindEndingInList": {"{apiVersion: x.io/v1, kind: AllowList, metadata: {name: 'a:b'}, items: [9007199254740993]}",
			`{"apiVersion":"x.io/v1","items":[9007199254740993],"kind":"AllowList","metadata":{"name":"a:b"}}`},
		"TypedList": {`{"apiVersion": "v1", "kind": "ConfigMapList", "metadata": {}, "items": [{"metadata": {"name": "a"}}]}`,
			`{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"a"}}`},
	}
	for name, tc := range cases {
		if got := mustRender(t, inputOf(tc.text)).Objects; len(got) != 1 || string(got[0].JSON) != tc.want {
			t.Errorf("%s: got %+v, want %s", name, got, tc.want)
		}
	}
}

func TestObjectLinesReferToTheSource(t *testing.T) {
	text := `{{- /* three
lines of
comment */ -}}
{{- range until 2 }}
---
{{ "# a\n# b" }}
{apiVersion: v1, kind: A, metadata: {name: a{{ . }}}}
{{- end }}
---
kind: List
items:
- {kind: List, items: []}
- kind: List
  items:
  - {apiVersion: v1, kind: A, metadata: {name: nested}}
- {kind: List}
---
{{ dict "apiVersion" "v1" "kind" "A" "metadata" (dict "name" "printed") | toYaml }}
---
[{"apiVersion": "v1", "kind": "A", "metadata": {"name": "array"}}]`
	var got []string
	for _, o := range mustRender(t, inputOf(text)).Objects {
		got = append(got, fmt.Sprint(o.Name, ":", o.Line))
	}
	if diff := cmp.Diff([]string{"a0:7", "a1:7", "nested:15", "printed:18", "array:20"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestEncodingsAndSeparatorsGiveTheSameObjects(t *testing.T) {
	clean := configMap("a") + "data:\n  text: |\n    ---\n    żółć 日本語 🚀\n---\n" + configMap("b")
	wide, _ := binary.Append(nil, binary.LittleEndian, utf16.Encode([]rune("\uFEFF"+strings.ReplaceAll(clean, "\n", "\r\n"))))
	want := mustRender(t, inputOf(clean))
	for name, data := range map[string]string{
		"marks":    "\uFEFF" + strings.Replace(clean, "\n---\n", "\n\uFEFF---\n", 1),
		"utf-16":   string(wide),
		"comments": "---\n# a\n---\n" + strings.Replace(clean, "\n---\n", "\n--- # b\n\n---  \n", 1) + "---\n",
		"dots":     strings.Replace(clean, "\n---\n", "\n...\n", 1),
		"a.gz":     string(gzipped(t, wide)),
	} {
		for _, raw := range []bool{false, true} {
			got := mustRender(t, Input{Sources: []Source{{Name: name, Data: []byte(data), Raw: raw}}})
			if len(got.Objects) != 2 || got.Revision != want.Revision {
				t.Errorf("%s, raw %t: got %+v", name, raw, got)
			}
		}
	}
}

func TestErrorsNameSourceAndLine(t *testing.T) {
	annotated := func(entry string) string {
		return configMap("b") + "  annotations:\n    clusters.m.crossplane.io/" + entry
	}
	cases := map[string]struct{ text, want string }{
		"NoSeparator":  {configMap("b") + configMap("c"), "line 5: duplicate key apiVersion"},
		"NoKind":       {"\napiVersion: v1\nknid: A\nmetadata: {name: b}", "line 2: the object is incomplete: it has no kind"},
		"NoVersion":    {"kind: A\nmetadata: {name: b}", "line 1: the object is incomplete: it has no apiVersion"},
		"NoName":       {configMap(""), "line 1: the object is incomplete: it has no metadata.name"},
		"GenerateName": {"{apiVersion: v1, kind: A, metadata: {generateName: b}}", "line 1: the object is incomplete: it has no metadata.name, and generateName"},
		"NumericName":  {configMap("12"), "line 4: metadata.name must be a string"},
		"PathAsName":   {configMap("../b"), "line 4: metadata.name is not valid"},
		"DotsAsName":   {configMap(".."), "line 4: metadata.name is not valid"},
		"BadNamespace": {configMap("b") + "  namespace: a/b", "line 5: metadata.namespace is not valid"},
		"Prose":        {configMap("b") + "---\n404: Not Found", "line 6: the object is incomplete"},
		"Scalar":       {"hello", "line 1: the document is not an object"},
		"ItemsTypo":    {"kind: List\nitmes: []", `line 2: a List holds its objects in items and has no such field: "itmes"`},
		"ItemsAsMap":   {"kind: List\nitems: {a: b}", "line 2: items must be a list"},
		"BrokenItem":   {"kind: List\nitems:\n- {kind: A}", "line 3: the object is incomplete"},
		"Twice":        {"\n" + configMap("a") + "  namespace: default", "line 2: duplicate object: ConfigMap default/a is defined twice, first in templates[0] at line 1"},
		"TwoVersions":  {"{apiVersion: x/v1, kind: A, metadata: {name: b}}\n---\n{apiVersion: x/v2, kind: A, metadata: {name: b}}", "line 3: duplicate object"},
		"NumericLabel": {configMap("b") + "  labels:\n    version: 1.10", `line 6: a value in labels must be a string; put it in quotes: "version"`},
		"DoubtfulKeep": {annotated(`keep: "yes"`), `line 6: the annotation clusters.m.crossplane.io/keep must be "true" or "false"`},
		"BadWave":      {annotated(`wave: first`), "line 6: the annotation clusters.m.crossplane.io/wave must be a whole number"},
		"AfterALoop":   {"{{ range until 9 }}\n# c\n{{ end }}\na: b: c", "line 4: invalid YAML"},
		"Missing":      {configMap("{{ .hots }}"), "line 4: missing value: .hots"},
		"UnnamedGzip":  {string(gzipped(t, nil)), "it is compressed with gzip"},
	}
	for name, tc := range cases {
		result, err := sharedRenderer.Render(t.Context(), inputOf(configMap("a"), tc.text))
		if err == nil || !strings.HasPrefix(err.Error(), "cannot render templates[1]: "+tc.want) || result.Objects != nil {
			t.Errorf("%s: got %v, want %s", name, err, tc.want)
		}
	}
}

func TestLongErrorIsTruncated(t *testing.T) {
	_, err := sharedRenderer.Render(t.Context(), inputOf("{{ .namespace."+strings.Repeat("k", 50_000)+" }}"))
	if err == nil || len(err.Error()) != maxErrorLength {
		t.Errorf("got %.100v", err)
	}
}

func TestTruncatedGzipIsAnError(t *testing.T) {
	data := gzipped(t, []byte(configMap("a")+"---\n"+configMap("b")))
	for cut := range data {
		if _, err := sharedRenderer.Render(t.Context(), Input{Sources: []Source{{Name: "a.gz", Data: data[:cut]}}}); err == nil || !strings.Contains(err.Error(), "cannot unpack") {
			t.Fatalf("cut at %d: got %v", cut, err)
		}
	}
}

func TestErrorsContainNoSecret(t *testing.T) {
	secret := values.Layer{Name: "Secret prod", Secret: true, Data: []byte("pw: canary-7\nstar: '*canary,7'\ntag: '!canary'")}
	for _, text := range []string{
		"apiVersion: v1\nknid: Secret\nmetadata: {name: a}\nstringData: {pw: {{ .pw }}}", "a: {{ .star }}", "a: {{ .tag }}", "{{ .pw }}",
		"{{ .pw }}: 1\n{{ .pw }}: 2", configMap("a") + "  labels: { {{ .pw }}: 1}", configMap("a") + "  annotations: {clusters.m.crossplane.io/wave: {{ .pw }}}",
	} {
		fromValues := inputOf(text)
		fromValues.Values = []values.Layer{secret}
		literal := strings.NewReplacer("{{ .pw }}", "canary-7", "{{ .star }}", "*canary", "{{ .tag }}", "!canary").Replace(text)
		for _, in := range []Input{fromValues, {Sources: []Source{{Name: "Secret private", Secret: true, Data: []byte(literal)}}}} {
			if _, err := sharedRenderer.Render(t.Context(), in); err == nil || strings.Contains(err.Error(), "canary") || !strings.Contains(err.Error(), "line ") {
				t.Errorf("%q: got %v", in.Sources[0].Data, err)
			}
		}
	}
}

func TestEverySecretIsReported(t *testing.T) {
	in := Input{
		Values: []values.Layer{{Secret: true, Data: []byte("pw: canary-7\n...\ndb: {pin: 0x7B, big: 1e7, tls: true}")}},
		Sources: []Source{
			{Data: []byte(configMap("a") + "data: {short: {{ trunc 5 .pw }}, public: text}")},
			{Secret: true, Data: []byte(configMap("b") + "  finalizers: [a/b]\ndata: {token: in-{{ .namespace }}}")},
		},
	}
	if diff := cmp.Diff([]string{"10000000", "123", "1e+07", "a/b", "canar", "canary-7", "in-default"}, mustRender(t, in).Secrets); diff != "" {
		t.Error(diff)
	}
}

func TestDigestAndRevision(t *testing.T) {
	base := func() Input {
		in := inputOf(configMap("a") + "data: {keys: '{{ keys . }}', values: '{{ values . }}'}")
		in.Values = []values.Layer{{Data: []byte("{a: 1, b: 2, c: 3, d: [4]}")}, {Data: []byte("d: [5]")}}
		return in
	}
	want := mustRender(t, base())
	for range 10 {
		if diff := cmp.Diff(want, mustRender(t, base())); diff != "" {
			t.Fatal(diff)
		}
	}
	for name, tc := range map[string]struct {
		change      func(*Input)
		newRevision bool
	}{
		"Comment":   {func(in *Input) { in.Sources[0].Data = append([]byte("# c\n"), in.Sources[0].Data...) }, false},
		"Name":      {func(in *Input) { in.Sources[0].Name = "other" }, false},
		"Secret":    {func(in *Input) { in.Sources[0].Secret = true }, false},
		"Raw":       {func(in *Input) { in.Sources[0].Raw = true }, true},
		"Keep":      {func(in *Input) { in.Sources[0].Keep = true }, true},
		"Wave":      {func(in *Input) { in.Sources[0].Wave = 1 }, true},
		"Value":     {func(in *Input) { in.Values[1].Data = []byte("d: [6]") }, true},
		"Lists":     {func(in *Input) { in.Lists = values.Append }, true},
		"Namespace": {func(in *Input) { in.Namespace = "apps" }, true},
	} {
		in := base()
		tc.change(&in)
		if in.Digest() == base().Digest() || (mustRender(t, in).Revision != want.Revision) != tc.newRevision {
			t.Errorf("%s: the digest must change, and the revision only if the objects do", name)
		}
	}
}

// FuzzSource checks that rendered objects can be read back, and that no text
// makes the documents before and after it disappear.
func FuzzSource(f *testing.F) {
	for _, seed := range []string{configMap("a") + "data: {a: 1.5e30, b: !!binary aGk=}", "kind: List\nitems: [{apiVersion: v1, kind: Secret, metadata: {name: a}, stringData: {a: b}}]", "# c\r\n..."} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		render := func(text string) ([]Object, error) {
			result, err := runSession(Input{Sources: []Source{{Raw: true, Data: []byte(text)}}}, &progress{stderr: io.Discard}, nil)
			return result.Objects, err
		}
		objects, err := render(configMap("first") + "---\n" + text + "\n---\n" + configMap("last"))
		if err != nil {
			return
		}
		if objects[0].Name != "first" || objects[len(objects)-1].Name != "last" {
			t.Fatalf("a neighbour was lost: %+v", objects)
		}
		for _, o := range objects {
			if again, err := render(string(o.JSON)); err != nil || len(again) != 1 || again[0].Name != o.Name {
				t.Fatalf("%s reads back as %+v, %v", o.JSON, again, err)
			}
		}
	})
}
