package abbreviate

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestForms(t *testing.T) {
	abc := []string{"a", "b", "c"}
	for name, tc := range map[string]struct{ got, want string }{
		"EmptyList":      {List(nil, 2), ""},
		"ListAtLimit":    {List(abc, 3), "a, b, c"},
		"LongList":       {List(abc, 2), "a, b and 1 more"},
		"ClausesAtLimit": {Clauses(abc, 3), "a; b; c"},
		"LongClauses":    {Clauses(abc, 1), "a; and 2 more"},
		"TextAtLimit":    {Text("abc", 3), "abc"},
		"LongText":       {Text("abcd", 3), "abc…"},
		"SplitCharacter": {Text("aäb", 2), "a…"},
		"MiddleAtLimit":  {Middle("0123456789", 10), "0123456789"},
		"LongMiddle":     {Middle("0123456789", 9), "01 ... 89"},
	} {
		if tc.got != tc.want {
			t.Errorf("%s: got %q, want %q", name, tc.got, tc.want)
		}
	}
}

func TestCutTextIsBoundedAndValid(t *testing.T) {
	r, characters := rand.New(rand.NewPCG(1, 2)), []string{"a", "ä", "€", "😀"}
	for range 2000 {
		var text strings.Builder
		for range r.IntN(20) {
			text.WriteString(characters[r.IntN(len(characters))])
		}
		limit := 5 + r.IntN(40)
		for _, got := range []string{strings.TrimSuffix(Text(text.String(), limit), "…"), Middle(text.String(), limit)} {
			if len(got) > limit || !utf8.ValidString(got) {
				t.Fatalf("%q with a limit of %d gives %q", text.String(), limit, got)
			}
		}
	}
}
