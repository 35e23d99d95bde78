package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

type entry struct {
	tar.Header
	content string
}

func file(name, content string) entry {
	return entry{tar.Header{Typeflag: tar.TypeReg, Name: name, Size: int64(len(content))}, content}
}

func typed(flag byte, name, target string) entry {
	return entry{Header: tar.Header{Typeflag: flag, Name: name, Linkname: target}}
}

func folder(name string) entry           { return typed(tar.TypeDir, name, "") }
func symlink(name, target string) entry  { return typed(tar.TypeSymlink, name, target) }
func hardLink(name, target string) entry { return typed(tar.TypeLink, name, target) }

func (e entry) as(format tar.Format) entry {
	e.Format = format
	return e
}

func (e entry) with(key, value string) entry {
	e.PAXRecords = map[string]string{key: value}
	return e
}

// must is for writes to memory, which fail only if a fixture is wrong.
func must(err error) {
	if err != nil {
		panic(err)
	}
}

func tarOf(entries ...entry) []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for _, e := range entries {
		must(w.WriteHeader(&e.Header))
		_, err := w.Write([]byte(e.content))
		must(err)
	}
	must(w.Close())
	return b.Bytes()
}

// headerOf returns only the header of a file of the given size.
func headerOf(name string, size int64) []byte {
	var b bytes.Buffer
	must(tar.NewWriter(&b).WriteHeader(&tar.Header{Name: name, Size: size, Format: tar.FormatGNU}))
	return b.Bytes()
}

// patched overwrites a part of the first header, for what Go's writer refuses to write.
func patched(data []byte, offset int, text string) []byte {
	data = bytes.Clone(data)
	copy(data[offset:], text)
	fixChecksum(data[:blockSize])
	return data
}

func fixChecksum(header []byte) {
	copy(header[148:], "        ")
	sum := 0
	for _, c := range header {
		sum += int(c)
	}
	copy(header[148:], fmt.Sprintf("%06o\x00", sum))
}

func gzipped(data []byte) []byte {
	var b bytes.Buffer
	w, err := gzip.NewWriterLevel(&b, gzip.BestSpeed)
	must(err)
	_, err = w.Write(data)
	must(err)
	must(w.Close())
	return b.Bytes()
}

// treeOf takes pairs of a path and its content.
func treeOf(pairs ...string) Tree {
	tree := Tree{}
	for i := 0; i < len(pairs); i += 2 {
		tree[pairs[i]] = []byte(pairs[i+1])
	}
	return tree
}

func checkTree(t *testing.T, want, got Tree, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func checkError(t *testing.T, want string, err error) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 600 {
		t.Errorf("got %v, want a short error with %q", err, want)
	}
}
