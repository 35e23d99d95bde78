package render_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// secretChartBundle gives its chart a value from a Secret, and a password.
var secretChartBundle = bundle("app", `valuesFrom: [{secretRef: {name: s}}]
    templates: [{configMapRef: {name: chart}, helm: {values: '{given: {{ .pw }}, made: {{ password "db" 24 | quote }}}'}}]`) +
	"---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {values.yaml: 'pw: canary-7'}}"

func TestChartsSecretsAreRedacted(t *testing.T) {
	t.Parallel()
	args := []string{"-", "-o", "json", "--source=0=" + chartWith(
		"given: db://me:{{ .Values.given }}@db", "encoded: {{ b64enc .Values.given }}", "made: {{ quote .Values.made }}", "random: {{ randAlphaNum 16 | quote }}",
		"part: {{ trunc 20 .Values.made | quote }}", `key: {{ genPrivateKey "ecdsa" | b64enc }}`, "public: {{ .Release.Name }} {{ gt (now.Year) 2000 }}",
		`user: registry-user{{ $_ := htpasswd "registry-user" "x" }}`,
	).Write(t)}
	const mask = "[redacted]"
	want := map[string]any{"given": "db://me:" + mask + "@db", "encoded": mask, "made": mask, "random": mask, "part": mask, "key": mask, "public": "app true", "user": "registry-user"}
	for _, flags := range [][]string{nil, {"--upgrade"}} {
		got := mustRender(t, secretChartBundle, append(flags, args...)...)
		if diff := cmp.Diff(want, ours(t, got.stdout).at("ConfigMap app", "data")); diff != "" || !strings.Contains(got.stderr, "generated values are new on each run") {
			t.Error(flags, diff, got.stderr)
		}
	}
	show := func() map[string]any {
		return ours(t, mustRender(t, secretChartBundle, append(args, "--show-secrets")...).stdout).at("ConfigMap app", "data")
	}
	first, second := show(), show()
	for _, key := range []string{"made", "random", "key"} {
		if first[key] == second[key] {
			t.Errorf("%s is %s in two runs", key, first[key])
		}
	}
}

func TestChartsErrorsAreRedacted(t *testing.T) {
	cases := map[string]struct {
		chart tarball.Files
		want  string
	}{
		"Value":    {chartWith(`{{ fail (print "<" .Values.given ">") }}`), "<[redacted]>"},
		"Encoded":  {chartWith(`{{ fail (print "<" (b64enc .Values.given) ">") }}`), "<[redacted]>"},
		"Password": {chartWith(`{{ fail (print "<" .Values.made ">") }}`), "<[redacted]>"},
		"Random":   {chartWith(`{{ fail (print "<" (randAlphaNum 16) ">") }}`), "<[redacted]>"},
		"Derived":  {chartWith(`{{ fail (print "<" (printf "x%s" .Values.given | upper | sha256sum) (randAlpha 9 | b64enc | b64enc | b64enc) ">") }}`), "<[redacted]>"},
		"Schema":   {chartWith("a: b").With(tarball.Files{"values.schema.json": `{"properties": {"given": {"pattern": "^x"}}}`}), "/given"},
		"AsKey":    {chartWith("a: b").With(tarball.Files{"templates/b.yaml": configMap("b") + "  labels: { {{ .Values.given }}: 1}"}), "must be a string"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, render(t, secretChartBundle, "-", "--source=0="+tc.chart.Write(t)), tc.want)
		})
	}
}

func TestSourceInPlaceOfASecretIsRedacted(t *testing.T) {
	t.Parallel()
	got := mustRender(t, bundle("app", "templates: [{secretRef: {name: absent}}]"), "-", "--source=0="+file(t, "a.yaml", configMap("a")+"data: {a: canary-7}"))
	if strings.Contains(got.stdout, "canary") {
		t.Errorf("got %s", got.stdout)
	}
}

func TestTransformedSecretsAreRedacted(t *testing.T) {
	t.Parallel()
	const values = "---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {values.yaml: '{pw: Zq8&kfj3Xwv7, pin: 73914628}'}}\n"
	data := []string{
		`pin: {{ .Values.pin | quote }}`, `number: {{ .Values.pin }}`, `sum: {{ add .Values.pin 1 | quote }}`, `hash: {{ .Values.pin | toString | sha1sum | quote }}`,
		`wrapped: {{ wrapWith 3 "." .Values.pw | quote }}`, `joined: {{ splitList "" .Values.pw | join "-" | quote }}`, `html: {{ html .Values.pw | quote }}`,
		`reversed: {{ splitList "" .Values.pw | reverse | join "" | quote }}`, `ranged: "{{ range $i, $c := splitList "" .Values.pw }}{{ if $i }}-{{ end }}{{ $c }}{{ end }}"`,
		`mapped: "{{ range split "" .Values.pw }}{{ . }}{{ end }}"`, `included: {{ include "conf" . | b32enc | quote }}`, `json: {{ toJson .Values.pw | b64enc | quote }}`,
		`url: {{ urlJoin (dict "host" "db" "userinfo" (print "me:" (urlquery .Values.pw))) | quote }}`,
		`public: {{ print "web-" (add 1000 1) | upper }}{{ define "conf" }}password={{ .Values.pw }};{{ end }}`,
	}
	plain := strings.ReplaceAll(chartWith(data...)["templates/app.yaml"], ".Values", "")
	for entry, source := range map[string]string{"helm: {}": chartWith(data...).Write(t), "raw: false": file(t, "app.yaml", plain)} {
		files := bundle("app", "valuesFrom: [{secretRef: {name: s}}]\n    templates: [{configMapRef: {name: c}, "+entry+"}]") + values
		got := ours(t, mustRender(t, files, "-", "-o", "json", "--source=0="+source).stdout).at("ConfigMap app", "data")
		want := map[string]any{}
		for _, line := range data {
			key, _, _ := strings.Cut(line, ":")
			want[key] = "[redacted]"
		}
		want["public"] = "WEB-1001"
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(entry, diff)
		}
	}
}

func TestChartsErrorsHideANumber(t *testing.T) {
	t.Parallel()
	files := strings.Replace(secretChartBundle, "pw: canary-7", "pw: 73914628", 1)
	chart := chartWith(`{{ fail (include "pin" .) }}{{ define "pin" }}<{{ .Values.given }}>{{ end }}`)
	wantRefusal(t, render(t, files, "-", "--source=0="+chart.Write(t)), "<[redacted]>")
}

// The functions that are wrapped to track secrets must not bring back what Helm has taken out.
func TestChartsCannotReadTheEnvironment(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"env", "expandenv"} {
		wantRefusal(t, render(t, secretChartBundle, "-", "--source=0="+chartWith(`a: {{ `+name+` "HOME" }}`).Write(t)), `"`+name+`" not defined`)
	}
}

func TestSecretsThatYAMLAltersAreRedacted(t *testing.T) {
	t.Parallel()
	const values = `---
apiVersion: v1
kind: Secret
metadata: {name: s}
stringData:
  values.yaml: |
    {hash: "Jf4s #2", single: "Pk''Gm", double: 'Tn5\\Ls', quoted: '"Cy1u"', octal: "07314526", comma: "Zq8x,3Lm9", intact: "a, b: c",
      doc: "user: admin\npassword: hunter", kubeconfig: "kind: Config\npublic: shown\nusers: []"}
`
	data := []string{
		`hash: x{{ .Values.hash }}`, `single: '{{ .Values.single }}'`, `double: "{{ .Values.double }}"`, `quoted: {{ .Values.quoted }}`,
		`octal: {{ .Values.octal }}`, `list: [{{ .Values.comma }}]`, `map: {a: {{ .Values.comma }}}`, `doc: {{ .Values.doc | nindent 4 }}`,
		`intact: "url={{ .Values.intact }}"`, `public: shown # {{ .Values.hash }}`,
	}
	const hidden = "[redacted]"
	want := map[string]any{
		"hash": hidden, "single": hidden, "double": hidden, "quoted": hidden, "octal": hidden, "list": []any{hidden, hidden},
		"map": map[string]any{"a": hidden, hidden: nil}, "doc": map[string]any{"user": hidden, "password": hidden},
		"intact": "url=" + hidden, "public": "shown",
	}
	plain := strings.ReplaceAll(chartWith(data...)["templates/app.yaml"], ".Values", "")
	for entry, source := range map[string]string{"helm: {}": chartWith(data...).Write(t), "raw: false": file(t, "app.yaml", plain)} {
		files := bundle("app", "valuesFrom: [{secretRef: {name: s}}]\n    templates: [{configMapRef: {name: c}, "+entry+"}]") + values
		got := ours(t, mustRender(t, files, "-", "-o", "json", "--source=0="+source).stdout).at("ConfigMap app", "data")
		if diff := cmp.Diff(want, got); diff != "" {
			t.Error(entry, diff)
		}
	}
}

func TestNamesHideASecretAPIVersion(t *testing.T) {
	t.Parallel()
	files := bundle("app", `valuesFrom: [{secretRef: {name: s}}]
    templates: [{inline: "{apiVersion: {{ .pw }}, kind: ConfigMap, metadata: {name: a}}"}]`) +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {values.yaml: 'pw: Zq8xKw3'}}\n"
	if got := mustRender(t, files, "-", "-o", "name").stdout; got != "[redacted] ConfigMap a\n" {
		t.Errorf("got %q", got)
	}
}
