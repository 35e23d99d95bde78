package versioned

import (
	"testing"
	"unicode/utf8"
)

type record struct {
	Name string `json:"name,omitempty"`
}

var format = Format[record]{Version: 1}

func TestEncode(t *testing.T) {
	for want, value := range map[string]record{`{"v":1}`: {}, `{"v":1,"name":"a"}`: {Name: "a"}} {
		if got := format.Encode(value); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestDecode(t *testing.T) {
	for stored, tc := range map[string]struct {
		name  string
		fails bool
		newer int
	}{
		`{"v":1,"name":"a"}`:           {name: "a"},
		`{"name":"a","added":2,"v":1}`: {name: "a"},
		`{"v":2,"name":"a"}`:           {fails: true, newer: 2},
		`{"v":3,"name":["reshaped"]}`:  {fails: true, newer: 3},
		`{"v":1,"name":7}`:             {fails: true},
		`{"v":"1","name":"a"}`:         {fails: true},
		`{"name":"a"}`:                 {fails: true},
		`{"v":2`:                       {fails: true},
		`null`:                         {fails: true},
		``:                             {fails: true},
	} {
		got, err := format.Decode(stored)
		if version, newer := IsNewer(err); got.Name != tc.name || (err != nil) != tc.fails || version != tc.newer || newer != (tc.newer > 0) {
			t.Errorf("%s: got %+v, %v", stored, got, err)
		}
	}
}

func TestAcceptUnversioned(t *testing.T) {
	lenient := Format[record]{Version: 1, AcceptUnversioned: true}
	for stored, want := range map[string]string{`{"name":"a"}`: "a", `{"v":2,"name":"a"}`: ""} {
		if got, err := lenient.Decode(stored); got.Name != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %+v, %v", stored, got, err)
		}
	}
}

func FuzzRoundTrip(f *testing.F) {
	f.Add(`{"v":1,"name":"a"}`)
	f.Fuzz(func(t *testing.T, text string) {
		values := []record{}
		if decoded, err := format.Decode(text); err == nil {
			values = append(values, decoded)
		}
		if utf8.ValidString(text) {
			values = append(values, record{text})
		}
		for _, value := range values {
			if got, err := format.Decode(format.Encode(value)); err != nil || got != value {
				t.Errorf("%+v reads back as %+v, %v", value, got, err)
			}
		}
	})
}
