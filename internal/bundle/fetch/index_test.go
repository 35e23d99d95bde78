package fetch

import (
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"testing/iotest"

	"go.yaml.in/yaml/v3"
	helmyaml "sigs.k8s.io/yaml"
)

// answerOf returns the release that a reader finds, or its error.
func answerOf(q query, read func(*search) error) string {
	s := newSearch([]query{q})
	if err := read(s); err != nil {
		return err.Error()
	}
	answer := s.answers()[q]
	if answer.err != nil {
		return answer.err.Error()
	}
	return fmt.Sprint(answer.release)
}

func TestReadIndex(t *testing.T) {
	const found, entry = "{1.0.0 a.tgz }", "  - version: 1.0.0\n    urls:\n    - a.tgz\n"
	const block, style = "entries:\n  app:\n" + entry, "must be JSON, or YAML in block style"
	for name, c := range map[string]struct {
		text, want string
		// large is set if an index that is streamed gives something else.
		large string
	}{
		"TwoSpaces":   {text: block, want: found},
		"FourSpaces":  {text: "entries:\n    app:\n        -   urls:\n                - a.tgz\n            version: 1.0.0\n", want: found},
		"LoneDash":    {text: "entries:\n app:\n -\n  # c\n  version: 1.0.0\n  urls: [a.tgz]", want: found},
		"Quoted":      {text: "\"entries\": # c\n  'a: ''b': []\n  \"\\x61pp\" :\n  - \"version\": '1.0.0'\n    'urls': [\"a.tgz\"]\n", want: found},
		"Windows":     {text: "\ufeff" + strings.ReplaceAll(block, "\n", "\r\n"), want: found},
		"Documents":   {text: "%YAML 1.1\n---\n" + block + "---\nentries:\n  app:\n  - version: 2.0.0\n", want: found},
		"BlockScalar": {text: block + "    description: |\n      app:\n      - version: 9.0.0\n\n      version: '\n", want: found},
		"Dependency":  {text: block + "    dependencies:\n    - name: b\n      version: 9.0.0\n", want: found},
		"Elsewhere":   {text: "serverInfo:\n  app:\n  - version: 9.0.0\n" + block + "  b:\n  - version: 9.0.0\n", want: found},
		"LongLine":    {text: "entries:\n  app:\n  - icon: " + strings.Repeat("a", 200<<10) + "\n   " + entry[3:], want: found},
		"EmptyEntry":  {text: block + "  - null\n  -\n  - {}\n", want: found},
		"FlowEntry":   {text: "entries:\n  app:\n  - {version: 1.0.0,\n     urls: [a.tgz]}\n", want: found},
		"OtherAlias":  {text: "a: &a b\n" + block + "    home: *a\n", want: found},
		"Alias":       {text: "a: &a [a.tgz]\nentries:\n  app:\n  - version: 1.0.0\n    urls: *a\n", want: found, large: style},
		"Merge":       {text: "a: &a {urls: [a.tgz]}\nentries:\n  app:\n  - version: 1.0.0\n    <<: *a\n", want: found, large: style},
		"FlowChart":   {text: "entries:\n  app: [{version: 1.0.0, urls: [a.tgz]}]\n", want: found, large: style},
		"FlowEntries": {text: "entries: {app: [{version: 1.0.0, urls: [a.tgz]}]}\n", want: found, large: style},
		"JSON":        {text: `{"a": [1], "entries": {"b": null, "app": [null, 1, {"version": "1.0.0", "urls": ["a.tgz", "b"]}]}}`, want: found},
		"CutJSON":     {text: `{"entries": {"app": [{"version": "1.0.0", "urls": ["a.tgz"]}`, want: "not the index"},
		"OtherJSON":   {text: `{"error": "hidden"}`, want: "not the index"},
		"NoCharts":    {text: "entries: {}\n", want: "has no charts"},
		"NoVersions":  {text: "entries:\n  app: []\n", want: "no version of the chart"},
		"OtherCharts": {text: "entries:\n  a:\n  b:\n  c:\n  d:\n  e:\n  my-app:\n  apq:\n", want: `no chart "app"; it has my-app, apq, a, b, c and 2 more`},
		"HTML":        {text: "<!doctype html>\n", want: "HTML page"},
		"Text":        {text: "hidden\n", want: "not the index"},
		"Empty":       {want: "not the index"},
	} {
		t.Run(name, func(t *testing.T) {
			padded := c.text + strings.Repeat("\n", smallIndexBytes+1)
			for form, text := range map[string]string{"small": c.text, "compressed": compress(c.text), "large": padded} {
				want := c.want
				if form == "large" && c.large != "" {
					want = c.large
				}
				got := answerOf(query{"app", ""}, func(s *search) error { return readIndex(strings.NewReader(text), 1<<20, s) })
				if !strings.Contains(got, want) {
					t.Errorf("%s: got %q, want %q", form, got, want)
				}
			}
		})
	}
}

func TestIndexLimits(t *testing.T) {
	const limit = 5 << 20
	long := strings.Repeat("a", limit)
	for name, c := range map[string]struct {
		body io.Reader
		err  string
	}{
		"Long":      {strings.NewReader("entries:\n  a: " + long), "limit of 5 MiB"},
		"Bomb":      {strings.NewReader(compress("entries:\n  a: " + long)), "limit of 5 MiB"},
		"JSONValue": {strings.NewReader(`{"a": "` + long), "entry of more than 4 MiB"},
		"Broken":    {io.MultiReader(strings.NewReader("entries:\n  a: "+long[:1<<20]), iotest.ErrReader(problem("lost"))), "lost"},
	} {
		t.Run(name, func(t *testing.T) { checkError(t, readIndex(c.body, limit, newSearch(nil)), c.err) })
	}
}

func TestLargeIndexTakesLittleMemory(t *testing.T) {
	entry := "  - description: |\n" + strings.Repeat("      A line of a description.\n", 30) + "    version: 9.0.0\n"
	text := "entries:\n  other:\n" + strings.Repeat(entry, 20_000) + "  app:\n  - version: 1.0.0\n    urls: [a.tgz]\n"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got := answerOf(query{"app", ""}, func(s *search) error { return readIndex(strings.NewReader(text), 1<<30, s) })
	runtime.ReadMemStats(&after)
	equal(t, "release", "{1.0.0 a.tgz }", got)
	if allocated := after.TotalAlloc - before.TotalAlloc; allocated > 4<<20 {
		t.Errorf("an index of %d bytes took %d", len(text), allocated)
	}
}

// parsedIndex is an index as Helm decodes it.
type parsedIndex struct {
	Entries map[string][]struct {
		Version, Digest string
		URLs            []string
	}
}

// checkAgainstFullParse writes an index with awkward texts, in several layouts, and compares the streams with Helm's parser.
func checkAgainstFullParse(t *testing.T, name, description, address string) {
	t.Helper()
	// The stream makes a newline of these. A URL is invalid with either.
	address = strings.NewReplacer("\u2028", "\n", "\u2029", "\n").Replace(address)
	entry := func(version string) map[string]any {
		return map[string]any{
			"annotations": map[string]string{name: description}, "description": description, "digest": address, "urls": []string{address, "b"},
			"dependencies": []any{map[string]string{"version": "9.0.0"}}, "version": version, "keywords": []string{description},
		}
	}
	entries := map[string]any{"a": []any{entry("7.0.0")}, "z": []any{entry("8.0.0")}}
	entries[name] = []any{entry("1.0.0"), entry("1.1.0"), entry("2.0.0-rc.1")}
	index := map[string]any{"apiVersion": "v1", "entries": entries, "generated": description}
	asHelm, _ := helmyaml.Marshal(index)
	fourSpaces, _ := yaml.Marshal(index)
	for _, text := range [][]byte{asHelm, fourSpaces, bytes.ReplaceAll(asHelm, []byte("\n"), []byte("\r\n")), []byte(toJSON(index))} {
		var full parsedIndex
		// Keys over 128 bytes or with line breaks are written after a question mark, and no chart has such a name.
		if helmyaml.Unmarshal(text, &full) != nil || len(full.Entries[name]) != 3 || bytes.Contains(text, []byte(" ? ")) {
			continue
		}
		stream, want := streamYAMLIndex, full.Entries[name][1]
		if text[0] == '{' {
			// YAML 1.1 folds the NEL that JSON leaves as it is.
			stream, want.URLs[0], want.Digest = streamJSONIndex, address, address
		}
		got := answerOf(query{name, ""}, func(s *search) error { return stream(iotest.OneByteReader(bytes.NewReader(text)), s) })
		if want := fmt.Sprint(release{want.Version, want.URLs[0], want.Digest}); got != want {
			t.Fatalf("got %q, want %q, from %q", got, want, text)
		}
	}
}

var awkward = []string{
	"\n", "\n", " ", "  ", "\t", "\r", "- ", "-", ": ", ":", "#", " #", "'", `"`, `\`, "|", ">", "{", "[", "&a", "*a", "---", "...", "%",
	"\u2028", "\u0085", "\ufeff", "é", "entries:", "version: 9.0.0", "app", "1", "null", strings.Repeat("word ", 20),
}

func TestStreamsAgreeWithAFullParse(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	text := func(most int) (joined string) {
		for range 1 + random.IntN(most) {
			joined += awkward[random.IntN(len(awkward))]
		}
		return joined
	}
	for range 300 {
		checkAgainstFullParse(t, text(2), text(12), text(4))
	}
}

func FuzzStreamsAgreeWithAFullParse(f *testing.F) {
	for _, text := range awkward {
		f.Add("app", "a\n"+text+"\n", text)
	}
	f.Fuzz(func(t *testing.T, name, description, address string) {
		if all := name + " " + description + " " + address; len(all) < 1000 && all == strings.ToValidUTF8(all, "") {
			checkAgainstFullParse(t, name, description, address)
		}
	})
}

// FuzzReadIndex checks that no text makes a reader panic or hang.
func FuzzReadIndex(f *testing.F) {
	f.Add(indexOf(release{"1.0.0", "a.tgz", ""}))
	f.Add(`{"entries": {"app": [{"version": "1.0.0"}]}}`)
	f.Add("entries:\n  'app': &a\n  -\n    <<: *a\n  - - b\n" + strings.Join(awkward, ""))
	f.Fuzz(func(_ *testing.T, text string) {
		answerOf(query{"app", ""}, func(s *search) error { return readIndex(strings.NewReader(text), 1<<20, s) })
		answerOf(query{"app", ""}, func(s *search) error { return streamYAMLIndex(strings.NewReader(text), s) })
		answerOf(query{"app", ""}, func(s *search) error { return streamJSONIndex(strings.NewReader(text), s) })
	})
}
