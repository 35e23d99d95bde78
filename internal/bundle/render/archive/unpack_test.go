package archive

import (
	"archive/tar"
	"bytes"
	"fmt"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func acceptedArchives() map[string]struct {
	data []byte
	want Tree
} {
	long := strings.Repeat("long/", 60) + "ü"
	globalHeader := typed(tar.TypeXGlobalHeader, "/tmp/GlobalHead.1", "").with("comment", "a commit")
	one := tarOf(file("a", "1"))
	return map[string]struct {
		data []byte
		want Tree
	}{
		"Files":        {tarOf(folder("a/"), file("a/b", "1"), file("c/d/empty", ""), folder("c/"), folder("unused/")), treeOf("a/b", "1", "c/d/empty", "")},
		"DotPrefix":    {tarOf(folder("./"), file("./a//./b", "1")), treeOf("a/b", "1")},
		"LongGNUName":  {tarOf(file(long, "1").as(tar.FormatGNU)), treeOf(long, "1")},
		"LongPAXName":  {tarOf(file(long, "1").as(tar.FormatPAX)), treeOf(long, "1")},
		"NoMagic":      {patched(one, 257, "\x00\x00\x00\x00\x00\x00\x00\x00"), treeOf("a", "1")},
		"GitArchive":   {tarOf(globalHeader, file("repo-1/a", "1")), treeOf("repo-1/a", "1")},
		"VolumeLabel":  {tarOf(typed('V', "label", ""), file("a", "1")), treeOf("a", "1")},
		"MacOS":        {tarOf(file("._a", "x"), file("a/._b", "x"), file("a/b", "1").with("SCHILY.xattr.com.apple.provenance", "x")), treeOf("a/b", "1")},
		"Windows":      {tarOf(file(`chart\templates\a.yaml`, "1")), treeOf("chart/templates/a.yaml", "1")},
		"OddNames":     {tarOf(file("a..b/c d@+[1]", "1"), file("...", "2"), file("BZh", "3")), treeOf("a..b/c d@+[1]", "1", "...", "2", "BZh", "3")},
		"RecordPadded": {append(bytes.Clone(one), make([]byte, 8192)...), treeOf("a", "1")},
		"LaterWins":    {tarOf(file("a", "1"), file("./a", "2"), symlink("b", "a"), file("b", "3"), file("c", "4"), symlink("c", "a")), treeOf("a", "2", "b", "3", "c", "2")},

		"LinkToLaterFile": {tarOf(symlink("a/l", "../b"), file("b", "1")), treeOf("a/l", "1", "b", "1")},
		"LinkToFolder":    {tarOf(file("a/f", "1"), symlink("a/l", "f"), symlink("b", "./a/")), treeOf("a/f", "1", "a/l", "1", "b/f", "1", "b/l", "1")},
		"DotDotAfterLink": {tarOf(folder("a/b/"), file("a/f", "1"), symlink("l", "a/b"), symlink("m", "l/../f")), treeOf("a/f", "1", "m", "1")},
		"DanglingLinks":   {tarOf(file("a", "1"), symlink("b", "gone"), symlink("c", "a/x"), symlink("d", ""), hardLink("e", "gone")), treeOf("a", "1")},
		"HardLink":        {tarOf(file("a/f", "1"), hardLink("b/g", "./a/f"), file("a/f", "2")), treeOf("a/f", "2", "b/g", "1")},
		"HardLinkToOther": {tarOf(hardLink("x", "a/f"), file("a/f", "1"), hardLink("y", "a")), treeOf("a/f", "1", "x", "1", "y/f", "1")},
		"GivenTwice":      {tarOf(file("a", "1"), symlink("l", "a"), hardLink("a", "a"), hardLink("l", "l")), treeOf("a", "1", "l", "1")},
	}
}

func TestUnpackAccepts(t *testing.T) {
	for name, tc := range acceptedArchives() {
		for form, data := range map[string][]byte{
			"Plain":      tc.data,
			"Gzip":       gzipped(tc.data),
			"PaddedGzip": append(gzipped(tc.data), make([]byte, 999)...),
			"TwoGzips":   append(gzipped(tc.data[:100]), gzipped(tc.data[100:])...),
		} {
			t.Run(name+"/"+form, func(t *testing.T) {
				got, err := Unpack(data, NewBudget())
				checkTree(t, tc.want, got, err)
			})
		}
	}
}

func refusedArchives() map[string]struct {
	data []byte
	want string
} {
	two := tarOf(file("a", strings.Repeat("1", 600)), file("b", "2"))
	zipped := gzipped(two)
	badChecksum := bytes.Clone(zipped)
	badChecksum[len(zipped)-6] ^= 1
	badHeader := bytes.Clone(two)
	badHeader[3*blockSize] ^= 1
	paxSparse := bytes.Replace(tarOf(file("a", "1").with("GNU.xparse.major", "9")), []byte("xparse"), []byte("sparse"), 1)
	deep := strings.Repeat("d/", 40)
	chain := []entry{file("end", "")}
	for i := range maxLinkChain + 1 {
		chain = append(chain, symlink(fmt.Sprint(i), fmt.Sprint(i+1)))
	}
	return map[string]struct {
		data []byte
		want string
	}{
		"Absolute":        {tarOf(file("/etc/a", "")), `"/etc/a": the path is absolute`},
		"UNC":             {tarOf(file(`\\host\a`, "")), "the path is absolute"},
		"DotDot":          {tarOf(file("a/../../b", "")), `"a/../../b": the path has ".."`},
		"DotDotWindows":   {tarOf(file(`..\b`, "")), `the path has ".."`},
		"DotDotFolder":    {tarOf(folder("../")), `the path has ".."`},
		"DriveLetter":     {tarOf(file(`./C:\a`, "")), "drive letter"},
		"LongPath":        {tarOf(file(strings.Repeat("a", 5000), "")), "limit of 1024 bytes"},
		"LongLink":        {tarOf(symlink("a", strings.Repeat("a", 5000))), "limit of 1024 bytes"},
		"DeepPath":        {tarOf(file(deep+deep+"a", "")), "limit of 64 levels"},
		"DeepThroughLink": {tarOf(file("a/"+deep+"f", ""), symlink(deep+"l", strings.Repeat("../", 40)+"a")), "limit of 64 levels"},

		"AbsoluteLink":       {tarOf(symlink("l", "/etc/a")), `"l": it is a link that leads outside`},
		"LinkUp":             {tarOf(symlink("a/l", "../../b")), `"a/l": it is a link that leads outside`},
		"LinkUpThroughLink":  {tarOf(folder("z/"), symlink("y/y/l", "../../z"), symlink("a", "y/y/l/../../b")), `"a": it is a link that leads outside`},
		"HardLinkOut":        {tarOf(hardLink("l", "../a")), "leads outside"},
		"LinkToItself":       {tarOf(symlink("a", "a")), `"a": it is a link that leads in a loop`},
		"LinksToEachOther":   {tarOf(symlink("a", "b"), symlink("b", "a")), "loop"},
		"LinkToParent":       {tarOf(symlink("a/l", "..")), `"a/l": it is a link that leads in a loop`},
		"FoldersToEachOther": {tarOf(symlink("a/l", "../b"), symlink("b/l", "../a")), "loop"},
		"LongChain":          {tarOf(chain...), "loop"},

		"Device":         {tarOf(typed(tar.TypeChar, "tty", "")), `"tty": it is a device`},
		"Pipe":           {tarOf(typed(tar.TypeFifo, "p", "")), "special file"},
		"FileThenFolder": {tarOf(file("a", ""), file("a/b", "")), `"a/b": one path is both`},
		"FolderThenFile": {tarOf(file("a/b", ""), file("a", "")), `"a": one path is both`},
		"FileBelowLink":  {tarOf(folder("b/"), symlink("a", "b"), file("a/c", "")), "one path is both"},
		"RootIsFile":     {tarOf(file(".", "")), "one path is both"},
		"GNUSparse":      {patched(tarOf(file("a", "").as(tar.FormatGNU)), 156, "S"), `"a": it is a sparse file`},
		"PAXSparse":      {paxSparse, `"a": it is a sparse file`},

		"CutInFile":       {two[:700], "ends early"},
		"CutInPadding":    {two[:1200], "ends early"},
		"CutBetweenFiles": {two[:3*blockSize], "ends early"},
		"CutGzip":         {zipped[:len(zipped)-3], "ends early"},
		"CutGzipHeader":   {zipped[:5], "ends early"},
		"GzipChecksum":    {badChecksum, "corrupt (gzip: invalid checksum)"},
		"TarChecksum":     {badHeader, "corrupt"},
		"TextAfterGzip":   {append(bytes.Clone(zipped), "some more text"...), "corrupt"},
		"Zip":             {[]byte("PK\x03\x04rest"), "it is a zip file; use .tar.gz"},
		"Xz":              {[]byte("\xfd7zXZ\x00"), "compressed with xz; use .tar.gz"},
		"Nothing":         {nil, "not a tar archive"},
		"GzippedYAML":     {gzipped([]byte("kind: List\n")), "not a tar archive"},
	}
}

func TestUnpackRefuses(t *testing.T) {
	for name, tc := range refusedArchives() {
		t.Run(name, func(t *testing.T) {
			_, err := Unpack(tc.data, NewBudget())
			checkError(t, tc.want, err)
		})
	}
}

// linkBomb has links to folders of links, which stand for a billion files.
func linkBomb() []byte {
	entries := []entry{file("0/f", "")}
	for level := 1; level < 10; level++ {
		for i := range 10 {
			entries = append(entries, symlink(fmt.Sprintf("%d/%d", level, i), fmt.Sprint("../", level-1)))
		}
	}
	return tarOf(entries...)
}

func TestBombsAreRefusedWithLittleMemory(t *testing.T) {
	const tooLarge, tooMany = "limit of 64 MiB", "limit of 20000 files"
	mebibyte := strings.Repeat("x", 1<<20)
	fourGiB := bytes.Repeat(gzipped(make([]byte, 4<<20)), 1024)
	var symlinks, hardLinks, folders []entry
	for i := range 400 {
		symlinks, hardLinks = append(symlinks, symlink(fmt.Sprint(i), "f")), append(hardLinks, hardLink(fmt.Sprint(i), "f"))
		folders = append(folders, file(fmt.Sprint(i, strings.Repeat("/d", 60)), ""))
	}
	cases := map[string]struct {
		data []byte
		want string
	}{
		"Zeros":          {fourGiB, "not a tar archive"},
		"HugeFile":       {slices.Concat(gzipped(headerOf("f", 4<<30)), fourGiB), `"f": the unpacked files are larger`},
		"LargestSize":    {headerOf("f", 1<<63-1), tooLarge},
		"SizeIsALie":     {gzipped(headerOf("f", 60<<20)), "ends early"},
		"ZerosAfterEnd":  {slices.Concat(gzipped(tarOf(file("f", ""))), fourGiB), tooLarge},
		"SkippedData":    {slices.Concat(gzipped(patched(headerOf("f", 4<<30), 156, "V")), fourGiB), tooLarge},
		"ManyHeaders":    {bytes.Repeat(headerOf("f", 0), maxEntries+1), tooMany},
		"ImpliedFolders": {tarOf(folders...), tooMany},
		"Symlinks":       {tarOf(append([]entry{file("f", mebibyte)}, symlinks...)...), tooLarge},
		"HardLinks":      {tarOf(append([]entry{file("f", mebibyte)}, hardLinks...)...), tooLarge},
		"LinksToFolders": {linkBomb(), tooMany},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			var before, after runtime.MemStats
			runtime.ReadMemStats(&before)
			_, err := Unpack(tc.data, NewBudget())
			runtime.ReadMemStats(&after)
			checkError(t, tc.want, err)
			limit := uint64(32 << 20)
			if build, _ := debug.ReadBuildInfo(); name == "ManyHeaders" && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
				// The race detector makes a sync.Pool drop buffers, and archive/tar takes some for each header.
				limit *= 4
			}
			if allocated := after.TotalAlloc - before.TotalAlloc; allocated > limit {
				t.Errorf("allocated %d MiB", allocated>>20)
			}
		})
	}
}

func TestBudgetCountsEverythingAndIsShared(t *testing.T) {
	plain := tarOf(file("a", "1").with("comment", strings.Repeat("x", 5000)), file("b", "2"))
	budget := &Budget{Bytes: 2*len(plain) + 100, Entries: 10}
	for _, data := range [][]byte{plain, gzipped(plain)} {
		if _, err := Unpack(data, budget); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(&Budget{Bytes: 100, Entries: 6}, budget); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	_, err := Unpack(plain, budget)
	checkError(t, "larger than the limit", err)
}

func TestIsArchive(t *testing.T) {
	plain, yaml := tarOf(file("a", "1")), []byte(strings.Repeat("kind: ConfigMap\n---\n", 100))
	cases := map[string]struct {
		data []byte
		want bool
	}{
		"Tar":          {plain, true},
		"GzippedTar":   {gzipped(plain), true},
		"OnlyTheStart": {gzipped(plain[:blockSize]), true},
		"YAML":         {yaml, false},
		"GzippedYAML":  {gzipped(yaml), false},
		"MagicInText":  {slices.Concat(yaml[:257], []byte("ustar\x0000"), yaml), false},
		"Zeros":        {make([]byte, 2048), false},
		"BrokenGzip":   {[]byte("\x1f\x8b"), false},
		"Nothing":      {nil, false},
	}
	for name, tc := range cases {
		if got := IsArchive(tc.data); got != tc.want {
			t.Errorf("%s: got %t", name, got)
		}
	}
}
