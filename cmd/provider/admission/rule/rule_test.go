package rule

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

var self = map[string]any{"name": "añb", "count": int64(3), "on": true, "namespace": "a", "wait": "1m30s", "items": []any{"a", "b", "a"}}

func TestHolds(t *testing.T) {
	for text, want := range map[string]bool{
		"has(self.name) && !has(self.other)":                       true,
		"has(self.__namespace__)":                                  true,
		"(has(self.on) && self.on ? 1 : 0) + (false ? 1 : 0) == 1": true,
		"true || false && false":                                   true,
		"size(self.name) == 3 && size(self.items) > 2":             true,
		"self.name in ['x', 'añb']":                                true,
		"!self.name.startsWith('a')":                               false,
		`self.wait.matches(r'^\d+m')`:                              true,
		"duration(self.wait) > duration('89s')":                    true,
		"type(self.count) == int ? self.count <= 2 : true":         false,
		"self.items.all(a, self.items.exists_one(b, a == b))":      false,
		"self.items.exists_one(a, a == 'b')":                       true,
		"self == oldSelf":                                          true,
		"self.other == 1 || true":                                  true,
		"!(self.other == 1)":                                       false,
		"!(duration(self.name) > duration('0s'))":                  false,
		"!(self.name > 1)":                                         false,
	} {
		if r, err := Compile(text); err != nil || r.Holds(self, self) != want {
			t.Errorf("%s: want %t, got the opposite or %v", text, want, err)
		}
	}
}

func TestTheRestOfCELDoesNotCompile(t *testing.T) {
	for _, text := range []string{
		"", "self.", "(true", "true true", "other", "isURL(self)", "self.endsWith('a')", "self[0]", "1 - 1", "1.5 > 1", `"a" == 'a'`, `'a\n' == self`, "self.a__dash__b", "self.?a", "self.all(a, true) && a",
	} {
		if _, err := Compile(text); err == nil {
			t.Errorf("%q compiles", text)
		}
	}
}

// Go's operators have CEL's precedence, so Go can judge an expression without parentheses.
func TestPrecedenceIsThatOfGo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		a, b, c, d, e := random.IntN(3), random.IntN(3), random.IntN(3), random.IntN(2) == 0, random.IntN(2) == 0
		text := fmt.Sprintf("%t || %d + %d > %d && !%t", d, a, b, c, e)
		if r, err := Compile(text); err != nil || r.Holds(nil, nil) != (d || a+b > c && !e) {
			t.Fatalf("%s: %v", text, err)
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, seed := range []string{"self.items.all(a, self.items.exists_one(b, a == b))", "has(self.a.b) ? [1, 'a'] == self : r'x'.matches('(')", "type(self) == int"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		r, err := Compile(text)
		if err != nil {
			return
		}
		negated, err := Compile("!(" + text + ")")
		if err != nil || r.Holds(self, nil) && negated.Holds(self, nil) {
			t.Errorf("%q and its negation both hold, or that does not compile: %v", text, err)
		}
	})
}
