package render_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func TestFolders(t *testing.T) {
	t.Parallel()
	files := tarball.Files{
		"a.YAML": bundle("a", inline(configMap("a"))), "deep/er/b.yml": bundle("b", "templates: [{configMapRef: {name: b}}]"),
		"inputs.json": `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "b"}, "data": {"b": "{apiVersion: v1, kind: Namespace, metadata: {name: b}}"}}`,
		// None of these could be read as manifests.
		"kustomization.yaml": "patches: [{target: {kind: ConfigMap}}]", "values.yaml": "a: b", "notes.txt": "kind: Secret", ".git/c.yaml": "kind: Secret",
		"chart/Chart.yaml": "name: a", "chart/templates/a.yaml": "kind: ConfigMap\n{{ .Values }}",
	}
	dir := files.Write(t)
	if diff := cmp.Diff("v1 ConfigMap a\nv1 Namespace b\n", mustRender(t, "", dir, filepath.Join(dir, "a.YAML"), "-o", "name").stdout); diff != "" {
		t.Error(diff)
	}
	broken := files.With(tarball.Files{"deep/c.yaml": bundle("c", "templates: [")}).Write(t)
	wantRefusal(t, render(t, "", broken), filepath.Join(broken, "deep", "c.yaml"), "invalid YAML")
	wantRefusal(t, render(t, "", t.TempDir()), "has no YAML or JSON file with a bundle")
}

func TestPlaceholderSecrets(t *testing.T) {
	t.Parallel()
	template := `{apiVersion: v1, kind: ConfigMap, metadata: {name: app}, data: {token: {{ .token }}, user: {{ required "no user" .db.user }},
  password: {{ b64enc .db.password }}, tier: {{ .tier | default "web" }}, given: {{ .given }}}}`
	files := bundle("app", strings.Replace(inline(template), "}]", "}, {secretRef: {name: private}}]", 1)+`
    valuesFrom: [{secretRef: {name: api, key: token}, targetPath: token}, {secretRef: {name: db}}, {secretRef: {name: given}}]`) +
		"---\n{apiVersion: v1, kind: Secret, metadata: {name: given}, stringData: {values.yaml: 'given: canary-7'}}"
	wantRefusal(t, render(t, files, "-"), "Secret api does not exist in the files")

	got := mustRender(t, files, "-", "--placeholder-secrets", "-o", "json")
	want := map[string]any{"token": "placeholder0", "user": "placeholder0", "password": "cGxhY2Vob2xkZXIw", "tier": "web", "given": "[redacted]"}
	if diff := cmp.Diff(want, ours(t, got.stdout).at("ConfigMap app", "data")); diff != "" {
		t.Error(diff)
	}
	for _, note := range []string{"Secret api is not in the files", "the objects of templates[1] are left out", "used a placeholder for .db.user", ".db.password"} {
		if !strings.Contains(got.stderr, note) {
			t.Errorf("want a note with %q, got %s", note, got.stderr)
		}
	}
	// A misspelt key stays an error unless a missing Secret could set it.
	typo := bundle("app", inline("{{ .tokne }}")+"\n    valuesFrom: [{secretRef: {name: api, key: token}, targetPath: token}]")
	wantRefusal(t, render(t, typo, "-", "--placeholder-secrets"), "missing value: .tokne")
}
