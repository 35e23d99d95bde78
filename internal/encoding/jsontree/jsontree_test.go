package jsontree

import (
	"encoding/json"
	"math/rand/v2"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func decode(t *testing.T, text string) Object {
	t.Helper()
	object, err := Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return object
}

func TestReading(t *testing.T) {
	object := decode(t, `{"a":{"null":null,"list":[{"n":9007199254740993}],"x/y":"z"}}`)
	for pointer, tc := range map[string]struct {
		get, lookup any
		found       bool
	}{
		"/a/x~1y":     {"z", "z", true},
		"/a/null":     {nil, nil, true},
		"/a/missing":  {nil, nil, false},
		"/a/x~1y/z":   {nil, nil, false},
		"/a/list/0/n": {nil, json.Number("9007199254740993"), true},
		"/a/list/1":   {nil, nil, false},
		"/a/list/-1":  {nil, nil, false},
	} {
		path := ParsePointer(pointer)
		if got := Get(object, path...); got != tc.get {
			t.Errorf("Get %s: got %v", pointer, got)
		}
		if got, found := Lookup(object, path...); got != tc.lookup || found != tc.found {
			t.Errorf("Lookup %s: got %v, %t", pointer, got, found)
		}
	}
	if got := GetAs[string](object, "a", "list"); got != "" {
		t.Errorf("a list reads as the string %q", got)
	}
}

func TestEditing(t *testing.T) {
	for name, tc := range map[string]struct {
		before, after string
		edit          func(Object)
	}{
		"SetMakesParents":      {`{}`, `{"a":{"b":"v"}}`, func(o Object) { Set(o, "v", "a", "b") }},
		"SetReplacesAScalar":   {`{"a":1,"c":2}`, `{"a":{"b":"v"},"c":2}`, func(o Object) { Set(o, "v", Dotted("a.b")...) }},
		"RemoveEmptiesParents": {`{"a":{"b":{"c":1}},"d":1}`, `{"d":1}`, func(o Object) { Remove(o, "a", "b", "c") }},
		"RemoveKeepsSiblings":  {`{"a":{"b":1,"c":1}}`, `{"a":{"c":1}}`, func(o Object) { Remove(o, "a", "b") }},
		"RemoveOfNothing":      {`{"a":{}}`, `{"a":{}}`, func(o Object) { Remove(o, "a", "b") }},
		"RemoveOfNoPath":       {`{"a":1}`, `{"a":1}`, func(o Object) { Remove(o) }},
		"CloneSharesNothing": {`{"a":[{"b":1}]}`, `{"a":[{"b":1}]}`, func(o Object) {
			clear(GetAs[[]any](Clone(o), "a")[0].(Object))
		}},
	} {
		object := decode(t, tc.before)
		tc.edit(object)
		if diff := cmp.Diff(decode(t, tc.after), object); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestLeavesRebuildTheObject(t *testing.T) {
	r, keys := rand.New(rand.NewPCG(3, 4)), []string{"a", "b.c", "d/e", "~1", ""}
	for range 500 {
		object := Object{}
		for range r.IntN(8) {
			path := make(Path, 1+r.IntN(3))
			for i := range path {
				path[i] = keys[r.IntN(len(keys))]
			}
			Set(object, []any{nil, "text", []any{"x"}, Object{}}[r.IntN(4)], path...)
		}
		rebuilt := Object{}
		for _, leaf := range Leaves(object) {
			Set(rebuilt, CloneValue(Get(object, leaf...)), ParsePointer(leaf.Pointer())...)
		}
		if diff := cmp.Diff(object, rebuilt); diff != "" {
			t.Fatal(diff)
		}
	}
}

func FuzzPointer(f *testing.F) {
	f.Add("a/b", "~01")
	f.Fuzz(func(t *testing.T, first, second string) {
		path := Path{first, second}
		if diff := cmp.Diff(path, ParsePointer(path.Pointer())); diff != "" {
			t.Error(diff)
		}
	})
}
