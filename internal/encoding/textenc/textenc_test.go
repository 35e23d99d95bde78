package textenc

import (
	"bytes"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

func TestEveryEncodingGivesTheSameText(t *testing.T) {
	const want = "name: café\nnote: 日本語 🚀 \uFFFD\n"
	encodings := map[string]encoding.Encoding{
		"UTF-8":           unicode.UTF8,
		"UTF-8 marked":    unicode.UTF8BOM,
		"UTF-16LE":        unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM),
		"UTF-16LE marked": unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"UTF-16BE":        unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		"UTF-16BE marked": unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		"UTF-32LE":        utf32.UTF32(utf32.LittleEndian, utf32.IgnoreBOM),
		"UTF-32LE marked": utf32.UTF32(utf32.LittleEndian, utf32.UseBOM),
		"UTF-32BE":        utf32.UTF32(utf32.BigEndian, utf32.IgnoreBOM),
		"UTF-32BE marked": utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	}
	for name, e := range encodings {
		for _, ending := range []string{"\n", "\r\n", "\r"} {
			saved, err := e.NewEncoder().Bytes([]byte(strings.ReplaceAll(want, "\n", ending)))
			if err != nil {
				t.Fatal(err)
			}
			if got, err := Decode(saved); err != nil || string(got) != want {
				t.Errorf("%s with %q: got %q, %v", name, ending, got, err)
			}
		}
	}
}

func TestDecode(t *testing.T) {
	cases := map[string]struct{ in, want, err string }{
		"Empty":         {},
		"JoinedFiles":   {in: "\uFEFFa: 1\n\uFEFF---\n\uFEFFb: 2\n", want: "a: 1\n---\nb: 2\n"},
		"MarkInAValue":  {in: "a: x\uFEFFy", want: "a: x\uFEFFy"},
		"Latin1":        {in: "a: 1\r\nb: caf\xe9\r\n", err: "line 2: it is not UTF-8"},
		"CutUTF16":      {in: "\xff\xfea\x00\n\x00b", err: "line 2: it is not valid UTF-16"},
		"LoneSurrogate": {in: "\xff\xfea\x00\x00\xd8a\x00", err: "line 1: it is not valid UTF-16"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := Decode([]byte(tc.in))
			if (err != nil) != (tc.err != "") || (err != nil && !strings.Contains(err.Error(), tc.err)) {
				t.Fatalf("got error %v, want %q", err, tc.err)
			}
			if string(got) != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	for _, seed := range []string{"a\r\n", "\xff\xfea\x00", "\x00\x00\xfe\xff\x00\x00\x00a", "\uFEFF\uFEFFa"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		got, err := Decode(data)
		if err == nil && (!utf8.Valid(got) || bytes.ContainsRune(got, '\r') || bytes.HasPrefix(got, []byte(byteOrderMark))) {
			t.Errorf("Decode(%q) = %q", data, got)
		}
	})
}
