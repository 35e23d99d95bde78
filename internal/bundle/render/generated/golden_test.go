package generated

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

const goldenTemplate = `url: "[main]\nuser=bob\nurl=db://{{ randAlphaNum 16 }}@host"`

// exampleState has the digests that goldenTemplate gives.
func exampleState() State {
	const text = "[main]\nuser=bob\nurl=db://"
	call := Call{File: "file", Function: "randAlphaNum", Args: digestOf(16)}
	place := (&field{object: &Object{Kind: "Secret", Namespace: "default", Name: "db"}, path: []step{{key: "data"}, {key: "url"}}, text: text, matches: []match{{start: len(text), end: len(text)}}}).places()[0]
	s := State{
		Values:     []Value{{Key: "db.url", Call: call, Places: []string{place.digests[0], place.digests[2]}, Version: "5e6f", Text: "0123456789abcdef"}},
		Checksums:  []Checksum{{"4d1e", "aaaaaaaa", "bbbbbbbb"}},
		Recordings: []Recording{{"shop/db/postgres", "1/0a1b", "v1.34.3", []string{"v1"}, []string{"dead.example.org/v1"}, map[string]json.RawMessage{"v1 Secret shop db": []byte("null")}}},
	}
	s.seal()
	return s
}

func TestGoldenSecret(t *testing.T) {
	data, _ := exampleState().Encode()
	unpacked, err := gzip.NewReader(bytes.NewReader(data[recordingsKey]))
	if err != nil {
		t.Fatal(err)
	}
	text, _ := io.ReadAll(unpacked)
	goldentest.Check(t, "recordings.v1.json", string(text))
	data[indexKey] = []byte(goldentest.Check(t, "index.v1.json", string(data[indexKey])))
	stored, err := Decode(data)
	if diff := cmp.Diff(exampleState(), stored); err != nil || diff != "" {
		t.Errorf("got error %v and (-want +got):\n%s", err, diff)
	}
	// The value is found by its call, and by its place if another call comes first.
	for _, text := range []string{goldenTemplate, "first: {{ randAlphaNum 16 | quote }}\n" + goldenTemplate} {
		if got, _ := render(t, stored, text, nil); got["url"] != "[main]\nuser=bob\nurl=db://0123456789abcdef@host" {
			t.Errorf("%q gives %v", text, got)
		}
	}
}
