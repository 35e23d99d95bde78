package kustomize

import (
	"encoding/json"
	"maps"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
)

func TestMain(m *testing.M) {
	Isolate()
	m.Run()
}

type files = map[string]string

func treeOf(texts files) archive.Tree {
	tree := archive.Tree{}
	for name, text := range texts {
		tree[name] = []byte(text)
	}
	return tree
}

func object(kind, name string) string {
	return "{apiVersion: v1, kind: " + kind + ", metadata: {name: " + name + "}}"
}

const component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"

func checkBuild(t *testing.T, texts files, folder string, want ...string) {
	t.Helper()
	tree := treeOf(texts)
	objects, err := Build(tree, folder)
	if err != nil {
		t.Fatal(err)
	}
	got, wanted := make([]any, len(objects)), make([]any, len(want))
	for i := range objects {
		if err := json.Unmarshal(objects[i], &got[i]); err != nil {
			t.Fatal(err)
		}
	}
	for i := range want {
		if err := yaml.Unmarshal([]byte(want[i]), &wanted[i]); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(wanted, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(treeOf(texts), tree); diff != "" {
		t.Errorf("The build changed its files:\n%s", diff)
	}
}

func TestBuild(t *testing.T) {
	mixed := strings.Join([]string{object("Service", "s"), object("ConfigMap", "c"), object("Namespace", "n1")}, "\n---\n")
	cases := map[string]struct {
		files files
		want  []string
	}{
		"SortedAsByTheCommand": {
			files{"app/kustomization.yaml": "resources: [all.yaml]", "app/all.yaml": mixed},
			[]string{object("Namespace", "n1"), object("ConfigMap", "c"), object("Service", "s")},
		},
		"OwnSortOrder": {
			files{"app/kustomization.yml": "resources: [all.yaml]\nsortOptions: {order: fifo}", "app/all.yaml": mixed},
			[]string{object("Service", "s"), object("ConfigMap", "c"), object("Namespace", "n1")},
		},
		"BaseAndComponent": {
			files{
				"app/Kustomization":       "resources: [../base]\ncomponents: [../more]\nnamespace: prod",
				"base/kustomization.yaml": "resources: [c.yaml]", "base/c.yaml": object("ConfigMap", "c"),
				"more/kustomization.yaml": component + "namePrefix: x-",
			},
			[]string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: x-c, namespace: prod}}"},
		},
		"OddFileNames": {
			files{
				"app/kustomization.yaml": "resources: [me@host.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\nconfigMapGenerator: [{name: g, files: ['k=ü +(1).txt'], envs: [a b.env]}]",
				"app/me@host.yaml":       object("Service", "s"), "app/ü +(1).txt": "text", "app/a b.env": "E=1", "docs/[what?].md": "",
			},
			[]string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: g}, data: {k: text, E: '1'}}", object("Service", "s")},
		},
		"InlinePatchesAndTransformers": {
			files{
				"app/kustomization.yaml": `
resources: [c.yaml]
patchesStrategicMerge: ["{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {url: 'https://example.org'}}"]
transformers: ["{apiVersion: builtin, kind: SuffixTransformer, metadata: {name: t}, suffix: -x, fieldSpecs: [{path: metadata/name}]}"]`,
				"app/c.yaml": object("ConfigMap", "c"),
			},
			[]string{"{apiVersion: v1, kind: ConfigMap, metadata: {name: c-x}, data: {url: 'https://example.org'}}"},
		},
		"BuildMetadata": {
			files{"app/kustomization.yaml": "resources: [c.yaml]\nbuildMetadata: [managedByLabel, originAnnotations]", "app/c.yaml": object("ConfigMap", "c")},
			[]string{`{apiVersion: v1, kind: ConfigMap, metadata: {name: c, labels: {app.kubernetes.io/managed-by: kustomize-v5.8.1}, annotations: {config.kubernetes.io/origin: "path: c.yaml\n"}}}`},
		},
		"UnusedRemoteBase": {
			files{"app/kustomization.yaml": "resources: [c.yaml]", "app/c.yaml": object("ConfigMap", "c"), "other/kustomization.yaml": "resources: [https://example.invalid/a]"},
			[]string{object("ConfigMap", "c")},
		},
		"NoObjects": {files{"app/kustomization.yaml": "resources: []"}, nil},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) { checkBuild(t, tc.files, "app", tc.want...) })
	}
}

func TestASchemaDoesNotOutliveItsBuild(t *testing.T) {
	const widget = "{apiVersion: example.org/v1, kind: Widget, metadata: {name: w}, parts: "
	plain := files{
		"kustomization.yaml": "resources: [w.yaml]\npatches: [{path: p.yaml}]",
		"w.yaml":             widget + "[{name: a}]}",
		"p.yaml":             widget + "[{name: b}]}",
		"schema.json": `{"definitions": {"Widget": {
			"x-kubernetes-group-version-kind": [{"group": "example.org", "version": "v1", "kind": "Widget"}],
			"properties": {"parts": {"type": "array", "items": {"type": "object"}, "x-kubernetes-patch-merge-key": "name", "x-kubernetes-patch-strategy": "merge"}}}}}`,
	}
	withSchema := maps.Clone(plain)
	withSchema["kustomization.yaml"] += "\nopenapi: {path: schema.json}"
	checkBuild(t, withSchema, ".", widget+"[{name: b}, {name: a}]}")
	checkBuild(t, plain, ".", widget+"[{name: b}]}")
}

func TestDeprecatedFieldsPrintNothing(t *testing.T) {
	stderr, err := os.CreateTemp(t.TempDir(), "")
	if err != nil {
		t.Fatal(err)
	}
	defer stderr.Close()
	defer func(old *os.File) { os.Stderr = old }(os.Stderr)
	os.Stderr = stderr
	checkBuild(t, files{"kustomization.yaml": "bases: [a]", "a/kustomization.yaml": "resources: []"}, ".")
	if printed, _ := os.ReadFile(stderr.Name()); len(printed) > 0 || os.Stderr != stderr {
		t.Errorf("It printed %q, or did not restore os.Stderr", printed)
	}
}
