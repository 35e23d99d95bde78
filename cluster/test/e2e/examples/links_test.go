package examples_test

import (
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestEveryLinkResolves(t *testing.T) {
	for _, problem := range brokenLinks(t, os.DirFS(framework.Bare(t).Stack.Root)) {
		t.Error(problem)
	}
}

func TestBrokenLinksAreFound(t *testing.T) {
	got := brokenLinks(t, fstest.MapFS{
		"docs/a b.svg": {},
		"docs/a.md":    {Data: []byte("# Use `--flag`, or [not](../README.md)\n## Again\n## Again\n<a id=\"old\"></a>\n\n```sh\n# comment\n```\n")},
		"README.md": {Data: []byte(`# Top
[fine](docs/a.md#use---flag-or-not) [fine](docs/a.md#again-1) [fine](/docs/a.md#old) [fine](#top) [fine](docs/) ![fine](docs/a%20b.svg)
[fine](https://example.com/missing#x) ` + "`[code](missing.md)`" + `
[file](docs/b.md)
![image](b.png)
[own anchor](#bottom)
[a comment is no heading](docs/a.md#comment)
[reference][r]
[outside](../x.md)

| a |
|---|
| [cell](docs/a.md#again-2) |

<img src="c.png">

[r]: docs/c.md
`)},
	})
	want := []string{
		"README.md:4: docs/b.md: no such file",
		"README.md:5: b.png: no such file",
		"README.md:6: #bottom: README.md has no such heading",
		"README.md:7: docs/a.md#comment: docs/a.md has no such heading",
		"README.md:8: docs/c.md: no such file",
		"README.md:9: ../x.md: no such file",
		"README.md:13: docs/a.md#again-2: docs/a.md has no such heading",
		"README.md:15: c.png: no such file",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func brokenLinks(t *testing.T, checkout fs.FS) (problems []string) {
	t.Helper()
	pages := readPages(t, checkout)
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		for _, l := range pages[name].links {
			if err := resolve(checkout, pages, name, l.destination); err != nil {
				problems = append(problems, fmt.Sprintf("%s:%d: %s: %v", name, l.line, l.destination, err))
			}
		}
	}
	return problems
}

// resolve follows a link of the page from. It does not follow links to other sites.
func resolve(checkout fs.FS, pages map[string]page, from, destination string) error {
	u, err := url.Parse(destination)
	if err != nil || u.Scheme != "" || u.Host != "" {
		return err
	}
	target := from
	if strings.HasPrefix(u.Path, "/") {
		target = path.Join(".", u.Path)
	} else if u.Path != "" {
		target = path.Join(path.Dir(from), u.Path)
	}
	if _, err := fs.Stat(checkout, target); err != nil {
		return errors.New("no such file")
	}
	if u.Fragment != "" && !slices.Contains(pages[target].anchors, u.Fragment) {
		return errors.Errorf("%s has no such heading", target)
	}
	return nil
}
