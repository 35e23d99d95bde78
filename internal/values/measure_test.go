package values

import (
	"slices"
	"strings"
	"testing"
)

func TestMeasureRefusesWhatWouldGrowWhenParsed(t *testing.T) {
	text := func(data string) []Layer { return []Layer{{Name: "one", Data: []byte(data)}} }
	mebibyte := strings.Repeat("x", 1<<20)
	aliases := "a: &a [" + strings.Repeat("0,", 300) + "]\nb: [" + strings.Repeat("*a,", 300) + "]\n"
	for name, tc := range map[string]struct {
		layers []Layer
		fits   bool
	}{
		"Anchors":          {text(aliases), true},
		"LongText":         {text("a: " + mebibyte), true},
		"LongManifest":     {text("a: |\n" + strings.Repeat("  - name: something\n", 50_000)), true},
		"CommasAtAPath":    {[]Layer{{Data: []byte(strings.Repeat(",", 1<<20)), TargetPath: "a"}}, true},
		"SyntaxError":      {text("a: &a [*b"), true},
		"ManyLayers":       {slices.Repeat(text("a: "+mebibyte), 5), false},
		"ManyPaths":        {slices.Repeat([]Layer{{Data: []byte(mebibyte), TargetPath: "a"}}, 5), false},
		"TinyValues":       {text("a: [" + strings.Repeat("0,", 500_000) + "]"), false},
		"AliasedText":      {text("a: &a " + mebibyte + "\nb: [*a,*a,*a,*a]"), false},
		"AliasesInEach":    {text(strings.Repeat(aliases+"---\n", 10)), false},
		"AliasesAfterJSON": {text("{}{}\n---\n" + strings.Repeat(aliases+"---\n", 10)), false},
	} {
		if _, err := Measure(tc.layers); (err == nil) != tc.fits {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
}
