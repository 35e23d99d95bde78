package archive

import (
	"bytes"
	"errors"
	"io/fs"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

func FuzzUnpack(f *testing.F) {
	for _, tc := range acceptedArchives() {
		f.Add(tc.data)
		f.Add(gzipped(tc.data))
	}
	for _, tc := range refusedArchives() {
		if len(tc.data) < 8<<10 { // Large inputs slow the fuzzer down.
			f.Add(tc.data)
		}
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		checkGuarantees(t, data)
		// Few mutations would get past a header's checksum.
		data = bytes.Clone(data)
		for rest := data; len(rest) >= blockSize; rest = rest[blockSize:] {
			if bytes.HasPrefix(rest[257:], []byte("ustar")) {
				fixChecksum(rest[:blockSize])
			}
		}
		checkGuarantees(t, data)
	})
}

func checkGuarantees(t *testing.T, data []byte) {
	t.Helper()
	limit := Budget{Bytes: 1 << 20, Entries: 500}
	left := limit
	tree, err := Unpack(data, &left)
	if left.Bytes < 0 || left.Entries < 0 {
		t.Fatalf("The budget is overdrawn: %+v", left)
	}
	if err != nil {
		return
	}
	size := 0
	for name, content := range tree {
		size += len(content)
		if !filepath.IsLocal(name) || path.Clean(name) != name || name == "." || strings.Contains(name, `\`) || tree.hasFolder(name) {
			t.Fatalf("%q is not a clean path of a file", name)
		}
		if got, err := tree.Locate(name); got != name {
			t.Fatalf("Locate(%q) = %q, %v", name, got, err)
		}
	}
	if size > limit.Bytes-left.Bytes || len(tree) > limit.Entries-left.Entries {
		t.Fatalf("%d files of %d bytes left a budget of %+v", len(tree), size, left)
	}
	packed, err := tree.Pack()
	if err != nil {
		t.Fatal(err)
	}
	again, err := Unpack(packed, NewBudget())
	checkTree(t, tree, again, err)
}

// The kernel is the judge of what random links lead to.
func TestLinksResolveAsOnDisk(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	accepted := 0
	for range 200 {
		entries := randomEntries(random)
		dir := writeDir(t, entries...)
		got, err := Unpack(tarOf(entries...), NewBudget())
		local, localErr := ReadDir(dir, NewBudget(), nil)
		if err != nil {
			if localErr == nil || !errors.Is(err, errLinkLeaves) && !errors.Is(err, errLinkLoop) {
				t.Fatalf("Unpack: %v; ReadDir: %v", err, localErr)
			}
			continue
		}
		accepted++
		want := Tree{}
		readFollowingLinks(t, os.DirFS(dir), ".", want)
		checkTree(t, want, got, nil)
		checkTree(t, want, local, localErr)
	}
	if accepted < 50 {
		t.Errorf("Only %d archives were accepted", accepted)
	}
}

func randomEntries(random *rand.Rand) []entry {
	pick := func(least, most int, names ...string) string {
		parts := make([]string, least+random.IntN(most-least+1))
		for i := range parts {
			parts[i] = names[random.IntN(len(names))]
		}
		return strings.Join(parts, "/")
	}
	var entries []entry
	seen := map[string]bool{}
	for range 10 {
		name := path.Join(pick(0, 2, "a", "b"), pick(1, 1, "f", "g", "l", "m"))
		switch {
		case seen[name]:
		case strings.ContainsAny(name, "fg"):
			entries = append(entries, file(name, name))
		default:
			entries = append(entries, symlink(name, pick(1, 3, "a", "a", "b", "b", "..", "..", "f", "g", "l")))
		}
		seen[name] = true
	}
	return entries
}

func readFollowingLinks(t *testing.T, disk fs.FS, folder string, into Tree) {
	t.Helper()
	entries, err := fs.ReadDir(disk, folder)
	if err != nil {
		t.Fatal(err)
	}
	for _, e := range entries {
		name := path.Join(folder, e.Name())
		if info, err := fs.Stat(disk, name); err == nil && info.IsDir() {
			readFollowingLinks(t, disk, name, into)
		} else if content, err := fs.ReadFile(disk, name); err == nil {
			into[name] = content
		}
	}
}

// No cut and no flipped bit may give a different tree, whose missing objects would be pruned.
func TestDamageIsNeverSilent(t *testing.T) {
	plain, want := tarOf(file("a", "1"), file("b", string(make([]byte, 1024))), file("c", "3")), treeOf("a", "1", "b", string(make([]byte, 1024)), "c", "3")
	zipped := gzipped(plain)
	var damaged [][]byte
	for i := range plain {
		damaged = append(damaged, plain[:i])
	}
	for i := range zipped {
		flipped := bytes.Clone(zipped)
		flipped[i] ^= 1 << (i % 8)
		damaged = append(damaged, zipped[:i], flipped)
	}
	for _, data := range damaged {
		if got, err := Unpack(data, NewBudget()); err == nil {
			checkTree(t, want, got, nil)
		}
	}
}
