package document

import (
	"fmt"
	"slices"
	"testing"
)

var spanCases = map[string][]string{
	"a: b # c\nd: [0x1F, 'e''f', \"g\\\"h\"]":      {"key a=a", "b=b", "key d=d", "0x1F=31", "'e''f'=e'f", `"g\"h"=g"h`},
	"é: ü\r\nk:\r\n  one\r\n  two\r\n":             {"key é=é", "ü=ü", "key k=k", "one\r\n  two=one two"},
	"a: &x !!str # c\n  12\nb: *x\nc: |\n  text\n": {"key a=a", "12=12", "key b=b", "key c=c"},
	"a: b\n---\n{c: d,e}":                          {"key a=a", "b=b", "key c=c", "d=d", "key e=e"},
	`{"a" : "b\tc"} [1e3]`:                         {`key "a"=a`, "\"b\\tc\"=b\tc", "1e3=1000"},
	"a: [":                                         nil,
}

func TestSpans(t *testing.T) {
	for text, want := range spanCases {
		var got []string
		for _, s := range Spans([]byte(text)) {
			got = append(got, fmt.Sprintf("%s%s=%v", map[bool]string{true: "key "}[s.IsKey], text[s.Start:s.End], s.Value))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%q: want %q, got %q", text, want, got)
		}
	}
}

func FuzzSpans(f *testing.F) {
	for text := range spanCases {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		end := 0
		for _, s := range Spans(text) {
			if s.Start < end || s.End < s.Start || s.End > len(text) {
				t.Fatalf("%+v is not within the text after offset %d", s, end)
			}
			end = s.End
		}
	})
}
