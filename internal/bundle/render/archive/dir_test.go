package archive

import (
	"archive/tar"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

// writeDir makes the entries in a new folder, beside which there is a file named "outside".
func writeDir(t *testing.T, entries ...entry) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "dir")
	must(os.WriteFile(filepath.Join(dir, "..", "outside"), nil, 0o600))
	for _, e := range entries {
		path := filepath.Join(dir, e.Name)
		must(os.MkdirAll(filepath.Dir(path), 0o700))
		switch e.Typeflag {
		case tar.TypeSymlink:
			must(os.Symlink(e.Linkname, path))
		case tar.TypeFifo:
			must(syscall.Mkfifo(path, 0o600))
		default:
			must(os.WriteFile(path, []byte(e.content), 0o600))
		}
	}
	return dir
}

func TestReadDir(t *testing.T) {
	cases := map[string]struct {
		entries []entry
		want    Tree
		wantErr string
	}{
		"Files":    {entries: []entry{file("a/b", "1"), file(".helmignore", "2"), file("._b", "")}, want: treeOf("a/b", "1", ".helmignore", "2")},
		"Git":      {entries: []entry{file(".git/HEAD", ""), file("module/.git", ""), file("module/a", "1"), symlink("l", ".git/HEAD")}, want: treeOf("module/a", "1")},
		"Links":    {entries: []entry{file("a/f", "1"), symlink("b", "a"), symlink("c/g", "../b/f"), symlink("d", "gone")}, want: treeOf("a/f", "1", "b/f", "1", "c/g", "1")},
		"LinkOut":  {entries: []entry{symlink("l", "../outside")}, wantErr: `"l": it is a link that leads outside`},
		"Absolute": {entries: []entry{symlink("l", t.TempDir())}, wantErr: "leads outside"},
		"Loop":     {entries: []entry{symlink("a/l", ".")}, wantErr: "loop"},
		"Pipe":     {entries: []entry{typed(tar.TypeFifo, "p", "")}, wantErr: `"p": it is a device, pipe`},
		"TooLarge": {entries: []entry{file("a", strings.Repeat("x", 6000)), file("b", strings.Repeat("x", 6000))}, wantErr: `"b": the unpacked files are larger`},
		"TooMany":  {entries: []entry{file(strings.Repeat("a/", 20)+"b", "")}, wantErr: "files and folders"},
		"Missing":  {wantErr: "no such file"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := ReadDir(writeDir(t, tc.entries...), &Budget{Bytes: 10_000, Entries: 20}, nil)
			if tc.wantErr != "" {
				checkError(t, tc.wantErr, err)
			} else {
				checkTree(t, tc.want, got, err)
			}
		})
	}
}
