package values

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kubeyaml "sigs.k8s.io/yaml"
)

func layersOf(texts ...string) []Layer {
	layers := make([]Layer, len(texts))
	for i, text := range texts {
		layers[i] = Layer{Name: "layer", Data: []byte(text)}
	}
	return layers
}

func TestMerge(t *testing.T) {
	cases := map[string]struct {
		layers []string
		lists  ListMode
		want   string
	}{
		"Nothing":         {layers: []string{"", "# no values yet\n", "null", "{}"}, want: `{}`},
		"NullRemoves":     {layers: []string{"{lim: {cpu: 1, mem: 2}, on_call: true}", "{lim: {cpu: null}, on_call: false}"}, want: `{"lim":{"mem":2},"on_call":false}`},
		"NullInFirst":     {layers: []string{"a:\nb: {c: ~}\nd: [null]"}, want: `{"b":{},"d":[null]}`},
		"ZeroReplaces":    {layers: []string{"{a: 1, b: x, c: [1]}", `{a: 0, b: "", c: []}`}, want: `{"a":0,"b":"","c":[]}`},
		"ShapeChanges":    {layers: []string{"{a: {x: 1}, b: 1}", "{a: 1, b: {x: 1}}"}, want: `{"a":1,"b":{"x":1}}`},
		"Append":          {layers: []string{"a: {l: [1]}", "a: {l: [2]}"}, lists: Append, want: `{"a":{"l":[1,2]}}`},
		"AppendAfterNull": {layers: []string{"l: [1]", "l: null", "l: [2]"}, lists: Append, want: `{"l":[2]}`},
		"Documents":       {layers: []string{"a: 1\nb: 1\n---\nb: 2\n"}, want: `{"a":1,"b":2}`},
		"AliasIsACopy":    {layers: []string{"a: &x {v: 1}\nb: *x", "b: {v: 2}"}, want: `{"a":{"v":1},"b":{"v":2}}`},
		"KeysAsWritten":   {layers: []string{"n: one\non: off\n1.10: x"}, want: `{"1.10":"x","n":"one","on":false}`},
		"Windows":         {layers: []string{"\uFEFFa: |\r\n  x\r\n"}, want: `{"a":"x\n"}`},
		"ExactIntegers": {
			layers: []string{"a: 21600000\nb: 9007199254740993", `{"c": 9007199254740993, "d": -123456789012345678901234567890}`},
			want:   `{"a":21600000,"b":9007199254740993,"c":9007199254740993,"d":-123456789012345678901234567890}`,
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := json.Marshal(mustMerge(t, layersOf(tc.layers...), tc.lists))
			if err != nil {
				t.Fatal(err)
			}
			if diff := cmp.Diff(tc.want, string(got)); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestErrorsOfASecretLayerNameOnlyLayerAndLine(t *testing.T) {
	for _, text := range []string{
		"a: 1\nb: *canary", "a: 1\nb: !canary", "canary: 1\ncanary: 2", "a: 1\nb: !!int canary", "\ncanary", "\n- canary", "a: 1\nb: canary: x", "a: 1\nb: canary\xe9",
	} {
		_, err := Merge([]Layer{{Name: "Secret prod", Data: []byte(text), Secret: true}}, Replace)
		if err == nil || strings.Contains(err.Error(), "canary") || !strings.Contains(err.Error(), "Secret prod") || !strings.Contains(err.Error(), "line 2") {
			t.Errorf("%q: got %v", text, err)
		}
	}
}

func TestMergeProperties(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 500 {
		top := randomMap(random, 3)
		a, b, c := layerOf(t, randomMap(random, 3)), layerOf(t, randomMap(random, 3)), layerOf(t, top)
		for _, lists := range []ListMode{Replace, Append} {
			saved := layerOf(t, mustMerge(t, []Layer{a, b}, lists))
			if diff := cmp.Diff(mustMerge(t, []Layer{a, b, c}, lists), mustMerge(t, []Layer{saved, c}, lists)); diff != "" {
				t.Fatalf("merging in two steps differs: %s", diff)
			}
		}
		merged := mustMerge(t, []Layer{a, c}, Replace)
		if diff := cmp.Diff(merged, mustMerge(t, []Layer{a, c, c, {}}, Replace)); diff != "" {
			t.Fatalf("a repeated or empty layer changed the result: %s", diff)
		}
		checkOverlay(t, mustMerge(t, []Layer{a}, Replace), top, merged)
	}
}

// checkOverlay checks that merged has top's value for each key that top sets, and base's for the others.
func checkOverlay(t *testing.T, base, top, merged map[string]any) {
	t.Helper()
	for _, key := range keys {
		want, inTop := top[key]
		if !inTop {
			want = base[key]
		}
		got, present := merged[key]
		if inner, ok := want.(map[string]any); ok && inTop && present {
			below, _ := base[key].(map[string]any)
			result, _ := got.(map[string]any)
			checkOverlay(t, below, inner, result)
		} else if present != (want != nil) || !cmp.Equal(want, got) {
			t.Fatalf("key %q: got %v, want %v", key, got, want)
		}
	}
}

func TestToYAML(t *testing.T) {
	got, err := ToYAML(map[string]any{"z": []string{"yes", "0644", "1:20", "a\nb\n"}, "big": int64(9007199254740993), "f": 2.16e7, "e": struct{}{}})
	want := "big: 9007199254740993\ne: {}\nf: 21600000\nz:\n- \"yes\"\n- \"0644\"\n- \"1:20\"\n- |\n  a\n  b\n"
	if diff := cmp.Diff(want, string(got)); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestKubectlReadsWhatToYAMLWrote(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 3000 {
		value := map[string]any{randomText(random): randomMap(random, 2), "list": []any{randomText(random)}}
		written := layerOf(t, value).Data
		want, err := json.Marshal(value)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := kubeyaml.YAMLToJSON(written); err != nil || string(got) != string(want) {
			t.Fatalf("%s\nread as %s (%v), want %s", written, got, err, want)
		}
	}
}

var keys = []string{"a", "b", "n", "<<"}

func randomMap(random *rand.Rand, depth int) map[string]any {
	m := map[string]any{}
	for range random.IntN(5) {
		choices := []any{nil, false, random.Int64(), 0.5, randomText(random), []any{randomText(random), nil}, []any{}}
		if depth > 0 {
			choices = append(choices, randomMap(random, depth-1), randomMap(random, depth-1))
		}
		m[keys[random.IntN(len(keys))]] = choices[random.IntN(len(choices))]
	}
	return m
}

func randomText(random *rand.Rand) string {
	pieces := []string{"\n", "\n", " ", "\t", "\r", "a", "no", "0", "1", "e3", "_", ".", ":", "#", "-", "---", "~", "'", `"`, "*", "é", "🚀", "\u2028", "2001-01-01"}
	var text strings.Builder
	for range random.IntN(5) {
		text.WriteString(pieces[random.IntN(len(pieces))])
	}
	return text.String()
}

func layerOf(t *testing.T, v any) Layer {
	t.Helper()
	data, err := ToYAML(v)
	if err != nil {
		t.Fatal(err)
	}
	return Layer{Name: string(data), Data: data}
}

func mustMerge(t *testing.T, layers []Layer, lists ListMode) map[string]any {
	t.Helper()
	merged, err := Merge(layers, lists)
	if err != nil {
		t.Fatal(err)
	}
	return merged
}
