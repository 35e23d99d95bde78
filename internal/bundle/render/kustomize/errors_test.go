package kustomize

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
)

func checkFailure(t *testing.T, texts files, folder, want string) {
	t.Helper()
	_, err := Build(treeOf(texts), folder)
	if err == nil {
		t.Fatalf("got no error, want %q", want)
	}
	message := err.Error()
	if !strings.Contains(message, want) || len(message) > 2*maxMessageBytes {
		t.Errorf("got %q, want a short error with %q", message, want)
	}
	for _, unwanted := range []string{mountPoint, "\n", "hunter2", "accumulat", "not directory", "0xc"} {
		if strings.Contains(message, unwanted) {
			t.Errorf("%q has %q", message, unwanted)
		}
	}
}

func TestErrors(t *testing.T) {
	// Each is the kustomization of base, which app builds on.
	cases := map[string]struct{ kustomization, want string }{
		"UnknownField":   {"resourses: [c.yaml]", `base/kustomization.yaml: invalid Kustomization: json: unknown field "resourses"`},
		"Empty":          {"", "in base: kustomization.yaml is empty"},
		"MissingFile":    {"resources: [gone.yaml]", `base/kustomization.yaml: cannot find "base/gone.yaml" in the archive`},
		"MissingPatch":   {"patches: [{path: gone.yaml}]", `cannot find "base/gone.yaml"`},
		"PlainFolder":    {"resources: [../docs]", `cannot find kustomization.yaml in "docs"; there is one in "app", "bad", "base"`},
		"AboveArchive":   {"resources: [../../base]", `"../../base" is outside the archive`},
		"RealFile":       {fmt.Sprintf("configMapGenerator: [{name: c, files: [%q]}]", os.Args[0]), "is outside the archive"},
		"FileAboveBase":  {"resources: [../docs/c.yaml]", "file 'docs/c.yaml' is not in or below 'base'"},
		"Cycle":          {"resources: [../app]", "cycle detected"},
		"Duplicate":      {"resources: [c.yaml, ./c.yaml]", "in base: merging resources from './c.yaml': may not add resource with an already registered id"},
		"MalformedYAML":  {"resources: [broken.yaml]", "in base: broken.yaml: MalformedYAMLError: yaml: line 1"},
		"NoName":         {"resources: [nameless.yaml]", "in base: nameless.yaml: missing metadata.name"},
		"InComponent":    {"components: [../bad]", "in bad: no resource matches strategic merge patch"},
		"NothingToMerge": {"secretGenerator: [{name: s, behavior: merge, literals: [a=hunter2]}]", "does not exist; cannot merge or replace"},
		"BadInlinePatch": {"patches: [{patch: 'a: [', target: {kind: Secret}}]", "in base: trouble configuring builtin PatchTransformer: "},
		"HelmCharts":     {"helmCharts: [{name: a}]", "base/kustomization.yaml: helmCharts is not supported; add the chart"},
		"OldHelmField":   {"helmChartInflationGenerator: [{chartName: a}]", "helmCharts is not supported"},
		"HelmGenerator":  {"generators: ['{apiVersion: builtin, kind: HelmChartInflationGenerator, metadata: {name: a}, name: a}']", "in base: helmCharts is not supported"},
		"Plugin":         {"generators: [plugin.yaml]", `in base: "Sops" is a plugin, and a render runs no programs`},
		"Panic":          {"resources: [c.yaml]\nopenapi: {path: broken.yaml}\nnamespace: a\npatches: [{path: c.yaml}]", "Kustomize crashed"},
		"Fatal":          {"resources: [nokey.yaml]\nconfigMapGenerator: [{name: c, behavior: merge, literals: [a=b]}]", "Kustomize crashed"},
		"KeyIsAList":     {"resources: [keys.yaml]", `cannot convert ConfigMap "keys" to JSON`},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			checkFailure(t, files{
				"app/kustomization.yaml":  "resources: [../base]",
				"base/kustomization.yaml": tc.kustomization,
				"base/c.yaml":             object("ConfigMap", "c"),
				"base/broken.yaml":        "a: [",
				"base/nameless.yaml":      "{apiVersion: v1, kind: Secret, stringData: {a: hunter2}}",
				"base/nokey.yaml":         "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {'': b}}",
				"base/keys.yaml":          "{apiVersion: v1, kind: ConfigMap, metadata: {name: keys}, data: {[a]: b}}",
				"base/plugin.yaml":        "{apiVersion: example.org/v1, kind: Sops, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: ./sops}'}}}",
				"bad/kustomization.yaml":  component + "patches: [{patch: '" + object("Service", "gone") + "'}]",
				"docs/c.yaml":             object("ConfigMap", "c"),
			}, "app", tc.want)
		})
	}
}

func TestAnAmbiguousReferenceDoesNotShowSecrets(t *testing.T) {
	renameTo := func(name string) string {
		return "resources: [s.yaml]\npatches: [{target: {name: s}, patch: '- {op: replace, path: /metadata/name, value: " + name + "}'}]"
	}
	checkFailure(t, files{
		"kustomization.yaml":   "resources: [a, b, pod.yaml]",
		"a/kustomization.yaml": renameTo("a"),
		"b/kustomization.yaml": renameTo("b"),
		"a/s.yaml":             "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}",
		"b/s.yaml":             "{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {a: hunter2}}",
		"pod.yaml":             "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {volumes: [{secret: {secretName: s}}]}}",
	}, ".", "multiple possible referrals")
}

func TestWrongFolder(t *testing.T) {
	repo := files{"deploy/prod/kustomization.yaml": "", "deploy/test/Kustomization": "", "examples/kustomization.yaml": ""}
	checkFailure(t, repo, ".", `cannot find kustomization.yaml in "."; there is one in "deploy/prod", "deploy/test", "examples"`)
	checkFailure(t, repo, "deploy", `there is one in "deploy/prod", "deploy/test"`)
	checkFailure(t, repo, "examples/kustomization.yaml", "is a file; set path to the folder")
	checkFailure(t, files{"a.yaml": ""}, ".", "or anywhere else in the archive")
}

const cure = " is remote, and a render has no network; vendor it into the archive, or add it as another entry of templates"

func TestURLsAreRefusedWithoutAConnection(t *testing.T) {
	var connections atomic.Int32
	server := httptest.NewUnstartedServer(http.NotFoundHandler())
	server.Config.ConnState = func(net.Conn, http.ConnState) { connections.Add(1) }
	server.Start()
	defer server.Close()
	url := strings.Replace(server.URL, "://", "://user:hunter2@", 1) + "/a/b.yaml"

	for _, field := range []string{
		"resources: [URL]", "bases: [URL]", "components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}",
		"generators: [URL]", "transformers: [URL]", "validators: [URL]", "replacements: [{path: URL}]",
		"patches: [{path: URL}]", "patchesStrategicMerge: [URL]", "patchesJson6902: [{path: URL, target: {name: a}}]",
		"configMapGenerator: [{name: a, files: [key=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]",
		// Only the transport stops these.
		`transformers: ["{apiVersion: builtin, kind: PatchTransformer, metadata: {name: a}, path: URL}"]`,
		`generators: ["{apiVersion: builtin, kind: ConfigMapGenerator, metadata: {name: a}, files: [URL]}"]`,
	} {
		t.Run(field, func(t *testing.T) {
			checkFailure(t, files{"kustomization.yaml": strings.Replace(field, "URL", url, 1)}, ".", `"`+server.URL+`/a/b.yaml"`+cure)
		})
	}
	checkFailure(t, files{"kustomization.yaml": "resources: ['" + url + "?ref=v1&token=hunter2']"}, ".", "/a/b.yaml?ref=v1&token=...")
	if connections.Load() > 0 {
		t.Error("The server got a connection")
	}
}

func TestGitIsRefusedWithoutAProcess(t *testing.T) {
	if path, err := exec.LookPath("git"); err == nil {
		t.Fatalf("Isolate left %s within reach", path)
	}
	// Even with a git at hand, the references are refused before Kustomize sees them.
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "git"), []byte("#!/bin/sh\n: >\"$0.ran\"\nexit 1\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", dir)
	for _, reference := range []string{
		"https://example.invalid/org/repo//deploy?ref=v1", "HTTPS://example.invalid/org/_git/repo", "ssh://example.invalid/org/repo.git",
		"git@example.invalid:org/repo.git", "git::https://example.invalid/org/repo", "file://" + dir + "/repo",
		"github.com/org/repo/deploy?ref=v1", "GitHub.com:org/repo",
	} {
		for _, field := range []string{"resources", "bases", "components", "transformers"} {
			checkFailure(t, files{"kustomization.yaml": fmt.Sprintf("%s: [%q]", field, reference)}, ".", fmt.Sprintf("%q%s", reference, cure))
		}
	}
	// Kustomize would clone this although the folder is there.
	checkFailure(t, files{"kustomization.yaml": "resources: [github.com/org/repo]", "github.com/org/repo/kustomization.yaml": "resources: []"}, ".", cure)
	if _, err := os.Stat(filepath.Join(dir, "git.ran")); err == nil {
		t.Error("git ran")
	}
}

// Kustomize falls back to git for a file that it cannot parse, if its name could be a repository's.
func TestTheFallbackToGitMakesNoFolder(t *testing.T) {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	checkFailure(t, files{"kustomization.yaml": "resources: [a@example.invalid/b/c]", "a@example.invalid/b/c": "{kind: A}"}, ".", "missing metadata.name")
	if made, _ := os.ReadDir(dir); len(made) > 0 {
		t.Errorf("It made %v", made)
	}
}

func TestBuildNeedsIsolate(t *testing.T) {
	isolated.Store(false)
	defer isolated.Store(true)
	checkFailure(t, files{"kustomization.yaml": "resources: []"}, ".", "has not called Isolate")
}
