package render_test

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// printValues is a template that shows a chart's or a subchart's whole values.
const printValues = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: {{ .Chart.Name }}}\ndata: {values: {{ toJson .Values | quote }}}\n"

// chartYAML returns a Chart.yaml with more fields.
func chartYAML(name, more string) string {
	return "apiVersion: v2\nname: " + name + "\nversion: 1.2.3\n" + more
}

// chartWith returns a chart whose ConfigMap app has the given lines as its data.
func chartWith(data ...string) tarball.Files {
	return tarball.Files{"Chart.yaml": chartYAML("app", ""), "templates/app.yaml": configMap("app") + "data:\n  " + strings.Join(data, "\n  ") + "\n"}
}

func crd(plural, kind string) string {
	return "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: " + plural + ".example.com, annotations: {note: '{{ as it is }}'}}\n" +
		"spec: {group: example.com, scope: Namespaced, names: {kind: " + kind + ", plural: " + plural + "}, versions: [{name: v1, served: true, storage: true}]}\nstatus: {}\n"
}

func hook(name, annotations string) string {
	return configMap(name) + "  annotations: {" + annotations + "}\n"
}

var (
	family = tarball.Files{
		"Chart.yaml": chartYAML("app", `dependencies:
- {name: db, version: 1.x, alias: primary, import-values: [ports, {child: limits, parent: imported}]}
- {name: db, version: 1.x, alias: replica, condition: replica.enabled}
- {name: cache, version: 1.x, tags: [fast]}
- {name: lib, version: 1.x}
`),
		"values.yaml":           "global: {region: eu}\nreplica: {enabled: true, size: 2}\ntags: {fast: true}\n",
		"templates/values.yaml": printValues,
		"templates/lib.yaml":    `{{ include "lib.map" . }}`,

		"charts/db/Chart.yaml":            chartYAML("db", ""),
		"charts/db/values.yaml":           "size: 1\nglobal: {region: none, tier: db}\nlimits: {cpu: 2}\nexports: {ports: {port: 5432}}\n",
		"charts/db/templates/values.yaml": printValues,
		"charts/db/templates/NOTES.txt":   "Not: an: object",

		"charts/lib/Chart.yaml":         chartYAML("lib", "type: library\n"),
		"charts/lib/templates/_map.tpl": `{{ define "lib.map" }}` + configMap("from-lib") + "data: {chart: {{ .Chart.Name }}}{{ end }}",

		"charts/cache-1.2.3.tgz": string(tarball.Files{
			"Chart.yaml": chartYAML("cache", ""), "templates/values.yaml": printValues, "crds/caches.yaml": crd("caches", "Cache"),
			"charts/disk/Chart.yaml": chartYAML("disk", ""), "charts/disk/templates/values.yaml": printValues,
		}.Pack("cache")),
	}

	withSchema = chartWith("replicas: {{ quote .Values.replicas }}").With(tarball.Files{
		"values.yaml":        "replicas: 1",
		"values.schema.json": `{"properties": {"replicas": {"$ref": "#/definitions/count"}}, "definitions": {"count": {"type": "integer", "minimum": 1}}}`,
	})

	withHooks = chartWith("a: b").With(tarball.Files{
		"templates/hooks.yaml": hook("migrate", `helm.sh/hook: "pre-install,pre-upgrade", helm.sh/hook-weight: "-5"`) +
			hook("clean", "helm.sh/hook: pre-delete") + hook("clean", "helm.sh/hook: post-install") + hook("odd", "helm.sh/hook: some-day"),
		"templates/tests/ping.yaml": hook("ping", "helm.sh/hook: test") + hook("old-ping", "helm.sh/hook: test-success"),
		"templates/NOTES.txt":       "Thanks for {{ .Release.Name }}: it: runs",
	})

	numbers = "million: 10000000\nratio: 0.25\nwhole: 2.0\ntiny: 1e-7\nnegative: -1234567\noctal: 0644\nedge: 9007199254740992\n"
)

func TestChartsGiveHelmsObjects(t *testing.T) {
	cases := map[string]struct {
		chart        tarball.Files
		values, helm string
		// flags are the provider's, and helmFlags the same for Helm.
		flags, helmFlags []string
		// count guards against both rendering nothing.
		count int
	}{
		"Subcharts":         {chart: family, count: 7},
		"Condition":         {chart: family, values: "replica: {enabled: false}", count: 6},
		"Tags":              {chart: family, values: "tags: {fast: false}", count: 4},
		"GlobalsAndImports": {chart: family, values: "global: {region: us}\nprimary: {size: 9, limits: {cpu: 4}}\nport: 1", count: 7},
		"NullInSubchart":    {chart: family, values: "replica: {limits: null}", count: 7},
		"NullRemovesDefault": {
			chart:  chartWith("values: {{ toJson .Values | quote }}").With(tarball.Files{"values.yaml": "probe: {http: {port: 80}, delay: 3}\nlist: [a]\n"}),
			values: "probe: {http: null, exec: [ok]}\nlist: [b]\n", count: 1,
		},
		"Numbers": {
			chart: chartWith(`{{- range $key, $n := merge (omit .Values "own") .Values.own }}`, `{{ $key }}: "{{ $n }} {{ kindOf $n }} {{ int64 $n }} {{ toYaml $n }} {{ toJson $n }}"`, "{{- end }}").
				With(tarball.Files{"values.yaml": "own: {default: 10000000, hugeDefault: 9007199254740993}"}),
			values: numbers, count: 1,
		},
		"NumbersInManifests": {
			chart: chartWith("a: b").With(tarball.Files{"templates/w.yaml": "{apiVersion: example.com/v1, kind: Widget, metadata: {name: w}, spec: [10000000, 1e+07, 0.25, 2.0, 9007199254740993, 0644, yes]}"}),
			count: 2,
		},
		"BooleanKeys": {
			chart:  chartWith("axis: {{ toJson .Values.axis | quote }}").With(tarball.Files{"values.yaml": "axis: {y: 1}"}),
			values: "base: &base {off: 0}\naxis: {y: 2, 'n': 3, list: [{on: 4}, {<<: *base}]}", count: 1,
		},
		"DuplicateKeys": {chart: chartWith("a: first", "a: {{ .Values.a }}").With(tarball.Files{"values.yaml": "a: one\na: two\n"}), count: 1},
		"SchemaPasses":  {chart: withSchema, values: "replicas: 3", count: 1},
		"SchemaSkipped": {chart: withSchema, values: "replicas: many", helm: "skipSchema: true", helmFlags: []string{"--skip-schema-validation"}, count: 1},
		"KubeVersion":   {chart: chartWith("a: b").With(tarball.Files{"Chart.yaml": chartYAML("app", "kubeVersion: '>=1.35.0-0 <1.36.0'")}), count: 1},
		"CRDs": {
			chart: chartWith("a: b").With(tarball.Files{"crds/two.yaml": crd("as", "A") + "---\n" + crd("bs", "B"), "crds/deep/c.yml": crd("cs", "C"), "crds/README.md": "Not: an: object"}),
			count: 4,
		},
		"Files": {
			chart: chartWith(`{{- (.Files.Glob "conf/**").AsConfig | nindent 2 }}`, `lines: {{ .Files.Lines "conf/a.ini" | toJson | quote }}`, `binary: {{ .Files.Get "logo.bin" | b64enc }}`, `none: {{ .Files.Get "none" | quote }}`).
				With(tarball.Files{"conf/a.ini": "a=1\nb={{ 2 }}\n", "conf/sub/b.ini": "\ufeffc=é\r\n", "logo.bin": "\x00\xff\x1f"}),
			count: 1,
		},
		"Helmignore": {
			chart: chartWith(`files: "{{ range $name, $_ := .Files }}{{ $name }} {{ end }}"`).With(tarball.Files{
				".helmignore": "# drafts\n*.bak\ndocs/\n/top.txt\ntemplates/draft.yaml\n", "a.bak": "a", "conf/b.bak": "b", "docs/c.md": "c", "top.txt": "d", "conf/top.txt": "e",
				"templates/draft.yaml": configMap("draft"), "templates/.hidden.yaml": configMap("hidden"),
				"charts/sub/Chart.yaml": chartYAML("sub", ""), "charts/sub/templates/old.yaml.bak": "{{ nothing }}",
			}),
			count: 1,
		},
		"Tpl": {
			chart: chartWith("url: {{ tpl .Values.url . }}", `sum: {{ include (print .Template.BasePath "/other.yaml") . | sha256sum | quote }}`, "template: {{ .Template.Name }}").
				With(tarball.Files{"templates/_names.tpl": `{{ define "name" }}{{ .Release.Name }}-{{ .Chart.Version }}{{ end }}`, "templates/other.yaml": "{{- /* first */ -}}\n" + configMap("other") + "{{- /* last */ -}}\n"}),
			values: `url: '{{ include "name" . }}.{{ .Release.Namespace }}'`, count: 2,
		},
		"ListsAndEmptyDocuments": {
			chart: chartWith("a: b").With(tarball.Files{
				"templates/list.yaml":  "apiVersion: v1\nkind: List\nitems:\n{{- range until 2 }}\n- {apiVersion: v1, kind: ConfigMap, metadata: {name: item{{ . }}}}\n{{- end }}\n",
				"templates/empty.yaml": "---\n# nothing\n---\n{{ if false }}a: b{{ end }}\n---\n",
			}),
			count: 3,
		},
		"DocumentEndings": {
			chart: chartWith("a: |+", "  kept").With(tarball.Files{"templates/cut.yaml": configMap("cut") + "data:\n  a: |\n    no line break"}),
			count: 2,
		},
		"Normalized": {
			chart: chartWith("a: b").With(tarball.Files{"templates/secret.yaml": "apiVersion: v1\nkind: Secret\nmetadata:\n  name: s\n  labels:\n  annotations: {a: }\ndata: {a: YQ==}\nstringData: {b: b}\n"}),
			count: 2,
		},
		"Capabilities": {
			chart: chartWith(`version: "{{ with .Capabilities.KubeVersion }}{{ . }} {{ .Major }} {{ .Minor }} {{ .GitVersion }}{{ end }}"`, `helm: "{{ semverCompare ">=4" .Capabilities.HelmVersion.Version }}"`,
				`has: "{{ range list "v1" "apps/v1" "policy/v1" "apiextensions.k8s.io/v1" "example.com/v1" }}{{ $.Capabilities.APIVersions.Has . }} {{ end }}"`),
			count: 1,
		},
		"Install":       {chart: chartWith("release: {{ toJson .Release | quote }}", `found: {{ lookup "v1" "Secret" "apps" "s" | toJson | quote }}`), count: 1},
		"Upgrade":       {chart: chartWith(`release: "{{ .Release.IsInstall }} {{ .Release.IsUpgrade }}"`), flags: []string{"--upgrade"}, helmFlags: []string{"--is-upgrade"}, count: 1},
		"HooksAndTests": {chart: withHooks, count: 4},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := tc.chart.Write(t)
			printed, err := helmTemplate(t, dir, tc.values, tc.helmFlags...)
			check(t, err)
			got := ours(t, mustRender(t, chartBundle("{"+tc.helm+"}", tc.values), append(localArgs(t, dir), tc.flags...)...).stdout)
			if diff := cmp.Diff(theirs(t, printed), got); diff != "" || len(got) != tc.count {
				t.Errorf("got %q, want %d objects; -helm +provider:\n%s", got.names(), tc.count, diff)
			}
		})
	}
}

func TestBooleanKeysOfHelmValues(t *testing.T) {
	t.Parallel()
	dir := chartWith("axis: {{ toJson .Values.axis | quote }}").With(tarball.Files{"values.yaml": "axis: {y: 1}"}).Write(t)
	printed, err := helmTemplate(t, dir, "axis: {y: 2, 'n': 3}")
	check(t, err)
	got := ours(t, mustRender(t, chartBundle(`{values: "axis: {y: 2, 'n': 3}"}`, ""), localArgs(t, dir)...).stdout)
	if diff := cmp.Diff(theirs(t, printed), got); diff != "" {
		t.Error(diff)
	}
}

func TestHelmignoreCountsForAFolderAndForATarOfIt(t *testing.T) {
	t.Parallel()
	files := chartWith(`text: "{{ .Files.Get "notes/a.txt" }}"`).With(tarball.Files{".helmignore": "notes/\n.venv/\n", "notes/a.txt": "a"})
	folder := files.Write(t)
	check(t, os.Mkdir(folder+"/.venv", 0o750))
	check(t, os.Symlink(file(t, "python", ""), folder+"/.venv/python"))
	printed, err := helmTemplate(t, folder, "")
	check(t, err)
	for _, chart := range []string{folder, file(t, "app.tgz", string(files.Pack("app")))} {
		if diff := cmp.Diff(theirs(t, printed), ours(t, mustRender(t, chartBundle("{}", ""), localArgs(t, chart)...).stdout)); diff != "" {
			t.Errorf("%s: %s", chart, diff)
		}
	}
}

func TestMistakesAreCalledByTheirNames(t *testing.T) {
	t.Parallel()
	unclosed := chartWith("a: b").With(tarball.Files{"templates/open.yaml": "a: {{ .Values.a\n"}).Write(t)
	wantRefusal(t, render(t, chartBundle("{}", ""), localArgs(t, unclosed)...), "unclosed action")
	for _, start := range []string{"\xfd7zXZ\x00", "BZh91AY&SY", "\x28\xb5\x2f\xfd"} {
		source := file(t, "packed", start+"\xff\xfe")
		wantRefusal(t, render(t, chartBundle("{}", ""), localArgs(t, source)...), "not a .tar.gz")
		wantRefusal(t, render(t, bundle("app", inline("")), localArgs(t, source)...), "use gzip")
	}
}

func TestChartThatHelmPackaged(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, err := judge(t, "helm4", "package", family.Write(t), "--destination", dir)
	check(t, err)
	printed, err := helmTemplate(t, dir+"/app-1.2.3.tgz", "")
	check(t, err)
	if diff := cmp.Diff(theirs(t, printed), ours(t, mustRender(t, chartBundle("{}", ""), localArgs(t, dir+"/app-1.2.3.tgz")...).stdout)); diff != "" {
		t.Error(diff)
	}
}

func TestChartsThatHelmRefuses(t *testing.T) {
	cases := map[string]struct {
		chart        tarball.Files
		values, want string
	}{
		"Schema":            {withSchema, "replicas: 0", "replicas"},
		"KubeVersion":       {chartWith("a: b").With(tarball.Files{"Chart.yaml": chartYAML("app", "kubeVersion: <1.30.0")}), "", "kubeVersion is <1.30.0, and the cluster has Kubernetes " + kubeVersion},
		"MissingDependency": {family.With(tarball.Files{"charts/cache-1.2.3.tgz": ""}), "", "lacks the dependencies cache; run helm dependency build"},
		"Library":           {chartWith("a: b").With(tarball.Files{"Chart.yaml": chartYAML("app", "type: library")}), "", "app is a library chart"},
		"Required":          {chartWith(`a: {{ required "set a host" .Values.host }}`), "", "templates/app.yaml:7:8): set a host"},
		"FailingNotes":      {chartWith("a: b").With(tarball.Files{"templates/NOTES.txt": `{{ fail "two ports clash" }}`}), "", "NOTES.txt:1:3): two ports clash"},
		"Recursion":         {chartWith(`a: {{ define "loop" }}{{ include "loop" . }}{{ end }}{{ include "loop" . }}`), "", "nested reference name: loop"},
		"BrokenYAML":        {chartWith("a: b: c"), "", "templates/app.yaml gives no valid YAML"},
		"OnlyChildIsAChart": {tarball.Files{"app/Chart.yaml": chartYAML("app", "")}, "", "it has no Chart.yaml"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := tc.chart.Write(t)
			if _, err := helmTemplate(t, dir, tc.values); err == nil {
				t.Error("helm accepts it")
			}
			wantRefusal(t, render(t, chartBundle("{}", tc.values), localArgs(t, dir)...), "templates[0]", tc.want)
		})
	}
}

// Helm prints 9.007199254740992e+15.
func TestHugeIntegersInValuesStayExact(t *testing.T) {
	t.Parallel()
	dir := chartWith(`a: "{{ .Values.a }} {{ .Values.b }}"`).Write(t)
	got := ours(t, mustRender(t, chartBundle("{}", "a: 9007199254740993\nb: 123456789012345678901234567890"), localArgs(t, dir)...).stdout)
	if diff := cmp.Diff(map[string]any{"a": "9007199254740993 123456789012345678901234567890"}, got.at("ConfigMap app", "data")); diff != "" {
		t.Error(diff)
	}
}

func TestHelmValuesAndPatches(t *testing.T) {
	t.Parallel()
	files := bundle("other", `namespace: apps
    values: {size: 10000000, unused: true}
    templates:
    - configMapRef: {name: chart}
      helm:
        releaseName: app
        values: |
          global: {region: {{ cluster.labels.region }}, cluster: {{ cluster.kind }}/{{ cluster.name }}}
          primary: {size: {{ .size }}, password: {{ password "db" 24 | quote }}}
    - inline: '{apiVersion: v1, kind: ConfigMap, metadata: {name: client}, data: {password: {{ password "db" 24 | quote }}}}'
    patches:
    - {target: {name: replica}, patch: 'metadata: {labels: {region: {{ cluster.labels.region }}}}'}
    - {target: {name: disk}, patch: '$patch: delete'}`)
	dir, facts := family.Write(t), file(t, "cluster.yaml", "labels: {region: ap}")
	got := ours(t, mustRender(t, files, "-", "--source=0="+dir, "--cluster="+facts, "--show-secrets", "-o", "json").stdout)
	password, _ := got.at("ConfigMap client", "data")["password"].(string)
	delete(got, "ConfigMap client")

	printed, err := helmTemplate(t, dir, "global: {region: ap, cluster: Secret/target}\nprimary: {size: 10000000, password: '"+password+"'}")
	check(t, err)
	want := theirs(t, printed)
	want.at("ConfigMap replica", "metadata")["labels"] = map[string]any{"region": "ap"}
	delete(want, "ConfigMap disk")
	if diff := cmp.Diff(want, got); diff != "" || len(password) != 24 {
		t.Errorf("got the password %q; -helm +provider:\n%s", password, diff)
	}
}

func TestCommentsMarkHooksAndCRDs(t *testing.T) {
	t.Parallel()
	got := mustRender(t, chartBundle("{}", ""), "-", "--source=0="+withHooks.With(tarball.Files{"crds/a.yaml": crd("as", "A")}).Write(t))
	var comments []string
	for line := range strings.Lines(got.stdout) {
		if comment, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "# "); ok {
			comments = append(comments, comment)
		}
	}
	_, comments[0], _ = strings.Cut(comments[0], ", ")
	want := []string{
		"2 objects and 3 hooks, default namespace apps",
		"templates[0] templates/app.yaml",
		"templates[0] templates/hooks.yaml, hook pre-install pre-upgrade, weight -5",
		"templates[0] templates/hooks.yaml, hook pre-delete",
		"templates[0] templates/hooks.yaml, hook post-install",
		"templates[0] crds/a.yaml, keep",
	}
	if diff := cmp.Diff(want, comments); diff != "" || !strings.Contains(got.stderr, "hooks with an unknown event: ConfigMap odd") {
		t.Error(diff, got.stderr)
	}
}
