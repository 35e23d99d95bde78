package render_test

import (
	"bytes"
	"compress/gzip"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func TestSourceReplacesAnEntry(t *testing.T) {
	remote := untouchedServer(t)
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	_, _ = w.Write([]byte(configMap("a")))
	check(t, w.Close())
	// folder returns a folder of that name.
	folder := func(name string, files tarball.Files) string {
		nested := tarball.Files{}
		for path, content := range files {
			nested[name+"/"+path] = content
		}
		return filepath.Join(nested.Write(t), name)
	}
	const ref = "configMapRef: {name: absent}"
	cases := map[string]struct{ entry, source, want string }{
		"Inline":        {"inline: broken", file(t, "a,b=c.yaml", configMap("{{ .namespace }}")), "default"},
		"Compressed":    {ref, file(t, "a.yaml.gz", compressed.String()), "a"},
		"Secret":        {"secretRef: {name: absent}, optional: true", file(t, "a.yaml", configMap("a")), "a"},
		"URL":           {"http: {url: '" + remote + "', insecure: true, secretRef: {name: absent}}, raw: true", file(t, "a.yaml", configMap("a")), "a"},
		"Repository":    {"chart: {repository: '" + remote + "', name: app, insecure: true}", chartWith("a: b").Write(t), "app"},
		"Folder":        {ref, folder("my files", tarball.Files{"b.yaml": configMap("b"), "a/a.yml": configMap("a"), "README.md": "?", ".github/c.yaml": "?"}), "a b"},
		"Archive":       {ref + ", path: a", file(t, "a.tgz", string(tarball.Files{"b.yaml": configMap("b"), "a/a.yaml": configMap("a")}.Pack("top"))), "a"},
		"OnlyChild":     {ref + ", path: deploy/a", folder("repo", tarball.Files{"deploy/a/a.yaml": configMap("a"), "deploy/b.yaml": configMap("b")}), "a"},
		"NamedAsParent": {ref + ", path: app", folder("app", tarball.Files{"app/a.yaml": configMap("a"), "b.yaml": configMap("b")}), "a"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			files := bundle("app", "templates: [{inline: broken}, {"+tc.entry+"}]")
			got := mustRender(t, files, "-", "-o", "name", "--source", "0="+file(t, "first.yaml", configMap("first")), "--source", "templates[1]="+tc.source)
			if diff := cmp.Diff(strings.Fields("first "+tc.want), strings.Fields(strings.ReplaceAll(got.stdout, "v1 ConfigMap", ""))); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestMistakesWithSource(t *testing.T) {
	dir, one := tarball.Files{"deploy/a/a.yaml": configMap("a")}.Write(t), bundle("a", inline(""))
	chart := chartWith("a: b").Write(t)
	cases := map[string]struct {
		files string
		args  []string
		want  string
	}{
		"NoIndex":         {one, []string{"--source", dir}, "write INDEX=PATH"},
		"Negative":        {one, []string{"--source=-1=" + dir}, "write INDEX=PATH"},
		"NoPath":          {one, []string{"--source=0="}, "write INDEX=PATH"},
		"PastTheEnd":      {one, []string{"--source=1=" + dir}, "entries count from 0, and the last of ManifestBundle team/a is templates[0]"},
		"NoTemplates":     {bundle("a", ""), []string{"--source=0=" + dir}, "team/a has no templates"},
		"Twice":           {one, []string{"--source=0=" + dir, "--source=templates[0]=" + dir}, "templates[0] has another --source already"},
		"NoSuchFile":      {one, []string{"--source=0=testdata/nothing"}, "testdata/nothing: no such file"},
		"EmptyFolder":     {one, []string{"--source=0=" + t.TempDir()}, "the folder has no files"},
		"TwoBundles":      {one + bundle("b", inline("")), []string{"--source=0=" + dir}, "with --bundle"},
		"BelowOnlyChild":  {bundle("a", "templates: [{configMapRef: {name: c}, path: a}]"), []string{"--source=0=" + dir}, `cannot find "a"`},
		"FolderArgument":  {one, []string{chart}, "--source INDEX=" + chart},
		"ArchiveArgument": {one, []string{file(t, "app.tgz", string(chartWith("a: b").Pack("app")))}, "app.tgz is an archive"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			wantRefusal(t, render(t, tc.files, append([]string{"-"}, tc.args...)...), tc.want)
		})
	}
	mustRender(t, cases["TwoBundles"].files, "-", "--source=0="+dir, "--bundle=b")
}
