package document

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	kubeyaml "sigs.k8s.io/yaml"
)

// summary formats each document as "line:JSON".
func summary(t *testing.T, documents []Document) []string {
	t.Helper()
	var out []string
	for _, d := range documents {
		data, err := json.Marshal(d.Value)
		if err != nil {
			t.Fatal(err)
		}
		out = append(out, fmt.Sprintf("%d:%s", d.Line(), data))
	}
	return out
}

func TestSeparators(t *testing.T) {
	const first = "a: |\n  ---\n  ...\n"
	for _, separator := range []string{"---\n", "---\r\n", "---  \n", "---\t\n", "--- # c\n", "...\n", "...\n---\n", "---\n# c\n\n---\nnull\n---\n", "...\n%YAML 1.2\n---\n"} {
		got, err := Parse([]byte(first + separator + "a: 2"))
		want := []string{`1:{"a":"---\n...\n"}`, fmt.Sprintf(`%d:{"a":2}`, 4+strings.Count(separator, "\n"))}
		if diff := cmp.Diff(want, summary(t, got)); err != nil || diff != "" {
			t.Errorf("%q: %v %s", separator, err, diff)
		}
	}
}

func TestParse(t *testing.T) {
	cases := map[string]struct {
		text string
		want []string
	}{
		"OnlyComments":   {text: "# a\n---\n\t\n  # b\n---"},
		"OnMarkerLine":   {"--- {a: 1}\n--- [2]\n", []string{`1:{"a":1}`, `2:[2]`}},
		"Indented":       {"\n  a: 1\n  b: 2\n", []string{`2:{"a":1,"b":2}`}},
		"JSONStream":     {"# c\n{\"a\":1}{\"a\":null}\n\n{\n\t\"a\": \"\\ud83d\\ude80\\/\"}", []string{`2:{"a":1}`, `2:{"a":null}`, `4:{"a":"🚀/"}`}},
		"JSONThenYAML":   {"{\"a\": \"yes\"} # c\n---\na: yes\n", []string{`1:{"a":"yes"}`, `3:{"a":true}`}},
		"OtherBreaks":    {"# c\ra: 1\r---\ra: 2\n", []string{`2:{"a":1}`, `4:{"a":2}`}},
		"MergeKey":       {"a: &a {p: 1, q: 1}\nb: {q: 2, <<: [*a, {p: 3, r: 3}]}", []string{`1:{"a":{"p":1,"q":1},"b":{"p":1,"q":2,"r":3}}`}},
		"QuotedMergeKey": {`{"<<": 1}`, []string{`1:{"\u003c\u003c":1}`}},
		"HugeIntegers":   {"[+018446744073709551616, 09007199254740993]", []string{`1:[18446744073709551616,9007199254740993]`}},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got, err := Parse([]byte(tc.text))
			if diff := cmp.Diff(tc.want, summary(t, got)); err != nil || diff != "" {
				t.Error(err, diff)
			}
		})
	}
}

func TestScalarsAreReadAsKubectlReadsThem(t *testing.T) {
	scalars := strings.Fields(`0644 0o644 089 0x1F -0x1F 0b101 -0b101 1_000 +1 -0 1.0 1.10 1. .5 -.5 .5_0 1e3 1E-7 1e400 12e03 1:20 1.2.3 500m - + . _1 0x
		9007199254740993 18446744073709551615 y N yes No ON off tRue True ~ null Null nULL 2001-01-01 2001-12-14T21:59:43.10Z = "yes" '1' inf NaN`)
	for _, scalar := range append(scalars, "", "!!str 1", `!!int "3"`, "!!float 3", "!!bool yes", "!!binary aGk=", "2001-12-14 21:59:43", ">\n  1\n") {
		text := []byte("v: " + scalar)
		want, wantErr := kubeyaml.YAMLToJSON(text)
		got, err := Parse(text)
		if (err != nil) != (wantErr != nil) || (err == nil && summary(t, got)[0] != "1:"+string(want)) {
			t.Errorf("%s: got %v, %v; kubectl reads %s, %v", scalar, summary(t, got), err, want, wantErr)
		}
	}
}

func TestErrors(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	long := "a: &a " + strings.Repeat("x", 1<<20)
	cases := map[string]struct{ text, want string }{
		"NoSeparator":  {"kind: A\nx: 1\nkind: B\n", "line 3: duplicate key kind: it is defined twice; is a --- missing"},
		"RepeatedKey":  {"a: 1\n---\nb:\n  c: 1\n  'c': 2\n", `line 5: duplicate key, defined twice in one map: "c"`},
		"RepeatedJSON": {"{\"a\": 1,\n\"a\": 2}", "line 2: duplicate key"},
		"Indentation":  {"a: 1\n---\nb:\n  c:\n    d: 1\n    e: 1\n   f: 2\n  g: 1\n", "line 7: invalid YAML"},
		"Tab":          {"a:\n  b: 1\n\tc: 1\n", "line 3: invalid YAML"},
		"CutQuote":     {"a: 1\nb: \"x\n---\nc: 1\"\n", "line 2: invalid YAML"},
		"CutJSON":      {"{\"a\": 1}\n{\"a\":", "line 2: invalid or incomplete JSON"},
		"TextAfterMap": {"{a: 1}\nb: 2\n", "line 2: invalid YAML"},
		"ForeignAlias": {"a: &x 1\n---\nb: 1\nc: *x\n", `line 4: an alias has no anchor`},
		"UnknownTag":   {"a: !vault x", `line 1: unknown tag`},
		"Braces":       {"a: {{ .x }}", "line 1: a key is a map"},
		"Infinity":     {"a: .inf", "line 1: JSON has no infinity"},
		"AliasBomb":    {bomb.String(), "line 6: aliases expand past the limit"},
		"LongAliases":  {long + "\nb: [" + strings.Repeat("*a,", 20) + "]", "line 2: aliases expand past the limit"},
		"LongKeys":     {long + "\nb: [" + strings.Repeat("{*a : 1},", 20) + "]", "line 2: aliases expand past the limit"},
		"AliasLoop":    {"a: &a [*a]", "line 1: nesting is deeper"},
		"Deep":         {strings.Repeat("[", 300) + strings.Repeat("]", 300), "line 1: nesting is deeper"},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if _, err := Parse([]byte(tc.text)); err == nil || !strings.HasPrefix(err.Error(), tc.want) {
				t.Errorf("got %v, want %s", err, tc.want)
			}
		})
	}
}

// FuzzStream checks that the result does not depend on where writes are split, and that
// no text drops or changes the documents before and after it.
func FuzzStream(f *testing.F) {
	for _, seed := range []string{"a: |\n  ---\n---\nb: 1", "{\"a\":1}[2]", "--- # c\n...\n%YAML 1.1\n---\n- &a x\n- *a", "a: 'x\n\n  y'\r\n"} {
		f.Add(seed, uint8(3))
	}
	f.Fuzz(func(t *testing.T, text string, size uint8) {
		text += "\n"
		alone, aloneErr := Parse([]byte(text))

		var got []Document
		s := NewStream(func(d Document) error {
			got = append(got, d)
			return nil
		})
		var err error
		for rest := "first: 1\n---\n" + text + "---\nlast: 1"; rest != "" && err == nil; {
			n := min(len(rest), int(size)+1)
			_, err = s.Write([]byte(rest[:n]))
			rest = rest[n:]
		}
		if err == nil {
			err = s.Close()
		}
		if (err != nil) != (aloneErr != nil) {
			t.Fatalf("alone: %v; between others: %v", aloneErr, err)
		}
		if err != nil {
			return
		}
		want := []any{map[string]any{"first": int64(1)}}
		for _, d := range alone {
			want = append(want, d.Value)
		}
		var values []any
		for _, d := range got {
			values = append(values, d.Value)
		}
		if diff := cmp.Diff(append(want, map[string]any{"last": int64(1)}), values); diff != "" {
			t.Error(diff)
		}
	})
}

func TestErrorsHintAtInvisibleMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"a:\n\tb: 1":                   "line 2: .*not tabs",
		"a:\u00a01\nb: 2":              "line 2: .*no-break",
		"a:\n\u00a0\u00a0b: 1":         "line 2: .*no-break",
		"a:\n\u3000b: 1":               "line 2: .*wide space",
		"```yaml\na: 1\n```":           "line 1: .*Markdown fence",
		"// c\n{\n\"a\": 1}":           "line 3: .*not //",
		"a: \"\u00a0\"\nb: 1\nc: d: e": "line 3: [^(]*$",
	} {
		if _, err := Parse([]byte(text)); err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
