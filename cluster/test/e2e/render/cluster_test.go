package render_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func TestClusterFacts(t *testing.T) {
	files := bundle("app", inline(configMap("facts")+`data: {facts: {{ omit cluster "kubernetesVersion" | toJson | quote }}, version: {{ cluster.kubernetesVersion }}}`))
	const fromSecret = `{"annotations":{},"kind":"Secret","labels":{},"name":"target"}`
	cases := map[string]struct{ files, cluster, facts, version string }{
		"SecretRef": {files, "", fromSecret, `^v1\.\d\d\.0$`},
		"Ref":       {strings.Replace(files, "secretRef: {name: target}", "ref: {kind: Shoot, name: prod}", 1), "", `{"annotations":{},"kind":"Shoot","labels":{},"name":"prod"}`, ""},
		"Selector":  {strings.Replace(files, "secretRef: {name: target}", "selector: {matchLabels: {a: b}}", 1), "", `{"annotations":{},"labels":{}}`, ""},
		"Whole": {
			files, "name: edge\nkind: VCluster\nendpoint: https://api.example.com\nlabels: {region: eu}\nannotations: {example.com/on: 'true'}\nkubernetesVersion: v1.33.4-gke.12\n",
			`{"annotations":{"example.com/on":"true"},"endpoint":"https://api.example.com","kind":"VCluster","labels":{"region":"eu"},"name":"edge"}`, `^v1\.33\.4-gke\.12$`,
		},
		"WindowsJSON": {files, "\ufeff{\r\n\t\"kubernetesVersion\": \"1.30\",\r\n\t\"labels\": null\r\n}\r\n", fromSecret, `^v1\.30\.0$`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			args := []string{"-", "-o", "json"}
			if tc.cluster != "" {
				args = append(args, "--cluster", file(t, "cluster.yaml", tc.cluster))
			}
			got := mustRender(t, tc.files, args...)
			data := ours(t, got.stdout).at("ConfigMap facts", "data")
			if diff := cmp.Diff(tc.facts, data["facts"]); diff != "" || !regexp.MustCompile(tc.version).MatchString(data["version"].(string)) {
				t.Errorf("got the version %s, want %s; %s", data["version"], tc.version, diff)
			}
			if strings.Contains(got.stderr, "--cluster") != (tc.cluster == "") {
				t.Errorf("want a note only on defaults, got %q", got.stderr)
			}
		})
	}
}

func TestNotesOnDefaults(t *testing.T) {
	t.Parallel()
	if got := mustRender(t, bundle("app", inline(configMap("a"))), "-"); got.stderr != "" {
		t.Errorf("a bundle that asks for nothing got %q", got.stderr)
	}
	wantRefusal(t, render(t, bundle("app", inline("{{ cluster.labels.region }}")), "-"), "missing value: cluster.labels.region", "--cluster FILE gives the facts")
	old := chartWith("a: b").With(tarball.Files{"Chart.yaml": chartYAML("app", "kubeVersion: <1.30.0")}).Write(t)
	wantRefusal(t, render(t, chartBundle("{}", ""), "-", "--source=0="+old), "kubeVersion", "assuming Kubernetes v1.", "built-in APIs")
	got := mustRender(t, chartBundle("{}", ""), "-", "--source=0="+chartWith(`a: "{{ lookup "v1" "Node" "" "" }}"`).Write(t))
	if !strings.Contains(got.stderr, "lookup finds nothing") || strings.Contains(got.stderr, "generated") {
		t.Errorf("got %q", got.stderr)
	}
}

func TestCapabilitiesFollowTheVersion(t *testing.T) {
	cases := map[string]struct {
		cluster string
		want    map[string]any
	}{
		"Current": {"kubernetesVersion: v1.35.0\napiVersions: [example.com/v1/Widget, other.example.com/v2]", map[string]any{
			"v1": "true", "v1/Pod": "true", "apps/v1/Deployment": "true", "apiregistration.k8s.io/v1": "true", "apiextensions.k8s.io/v1/CustomResourceDefinition": "true",
			"v1/PodList": "false", "apps/v1/ListOptions": "false", "extensions/v1beta1": "false", "batch/v1beta1/CronJob": "false", "rbac.authorization.k8s.io/v1alpha1": "false",
			"example.com/v1": "true", "example.com/v1/Widget": "true", "other.example.com/v2": "true", "other.example.com/v2/Widget": "false", "example.com/v1/Own": "true",
		}},
		"Old": {"kubernetesVersion: v1.20.15", map[string]any{"batch/v1beta1/CronJob": "true", "batch/v1/CronJob": "false", "batch/v1/Job": "true", "apps/v1beta1": "false"}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			asked, err := json.Marshal(tc.want)
			check(t, err)
			chart := chartWith("{{- range $api, $_ := .Values }}", `{{ $api }}: "{{ $.Capabilities.APIVersions.Has $api }}"`, "{{- end }}").With(tarball.Files{"crds/own.yaml": crd("owns", "Own")})
			got := mustRender(t, chartBundle("{}", string(asked)), "-", "-o", "json", "--source=0="+chart.Write(t), "--cluster", file(t, "cluster.yaml", tc.cluster))
			if diff := cmp.Diff(tc.want, ours(t, got.stdout).at("ConfigMap app", "data")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMistakesInTheClusterFile(t *testing.T) {
	cases := map[string]struct{ cluster, want string }{
		"Empty":          {"# nothing", "it is empty"},
		"NoMap":          {"[a]", "it must be a map"},
		"TwoDocuments":   {"name: a\n---\nname: b", "line 3: a second document"},
		"UnknownField":   {"name: a\nkubeVersion: v1.30.0", "line 2: kubeVersion is an unknown field"},
		"RepeatedField":  {"name: a\nname: b", "line 2"},
		"VersionAsFloat": {"kubernetesVersion: 1.30", "line 1: kubernetesVersion must be a string; put it in quotes"},
		"NoVersion":      {"kubernetesVersion: latest", `must be a version such as v1.34.3, not "latest"`},
		"LabelAsBoolean": {"labels:\n  gpu: yes", "line 2: labels.gpu must be a string"},
		"LabelsAsList":   {"labels: [a=b]", "labels must be a map"},
		"LabelWithSpace": {"labels: {region: 'eu '}", `labels.region cannot be "eu "`},
		"NameWithTab":    {`name: "a\tb"`, `name cannot be "a\tb"`},
		"UnknownKind":    {"kind: shoot", "kind must be one of"},
		"APIsAsText":     {"apiVersions: a/v1", "apiVersions must be a list"},
		"APIsWithComma":  {"apiVersions:\n- v1\n- a/v1,b/v1", "line 3: apiVersions[1] must be group/version"},
		"NoBreakSpace":   {"name: prod\u00a0", "U+00A0"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, render(t, tc.cluster, "testdata/bundle.yaml", "--cluster=-"), "cannot read --cluster", tc.want)
		})
	}
	wantRefusal(t, render(t, "", "-", "--cluster=-"), "both a file and --cluster from standard input")
}
