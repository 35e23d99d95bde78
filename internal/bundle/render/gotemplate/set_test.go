package gotemplate

import (
	"slices"
	"strings"
	"testing"
	"text/template"

	"github.com/Masterminds/sprig/v3"
	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/values"
)

const (
	publicValues = `{host: web, gone: null, n: 2, a: 21600000, b: 9007199254740993, huge: 123456789012345678901234567890, f: 2.16e7,
  db: {port: 5432, user: app}, list: [3, 1, {x: null}], alert: "{{ $labels.pod }}", snippet: "{{ .host }}!"}`
	secretValues = `{pw: canary-7, pin: 987654, nested: {key: "(canary-8"}, broken: "{{ canary9 }}"}`
)

type textOutput struct{ strings.Builder }

func (o *textOutput) Print(text []byte, _ int, _ bool) error {
	_, err := o.Write(text)
	return err
}

// execute parses every source, and returns the output of the first.
func execute(t *testing.T, sources ...Source) (string, *Secrets, error) {
	t.Helper()
	data, err := values.Merge([]values.Layer{{Data: []byte(publicValues)}, {Data: []byte(secretValues)}}, values.Replace)
	if err != nil {
		t.Fatal(err)
	}
	secrets := new(Secrets)
	for _, key := range []string{"pw", "pin", "nested", "broken"} {
		secrets.AddValues(data[key])
	}
	set := NewSet(secrets)
	templates := make([]*Template, len(sources))
	for i, source := range sources {
		if templates[i], err = set.Parse(source); err != nil {
			return "", secrets, err
		}
	}
	var out textOutput
	err = templates[0].Execute(&out, data)
	return out.String(), secrets, err
}

func TestOutput(t *testing.T) {
	cases := map[string]string{
		`{{ .tier | default "web" }} {{ .x.y.z | default 1 }} {{ default .host .gone }} {{ coalesce .x .y .host }}`:             "web 1 web web",
		`{{ if .x }}a{{ else if not .x.y }}b{{ end }}{{ with .x }}c{{ else }}d{{ end }}{{ range .x }}e{{ else }}f{{ end }}`:     "bdf",
		`{{ or .x "a" }} {{ if and .x .x.y }}b{{ end }}{{ empty .x }} {{ hasKey .x "k" }} {{ dig "k" "c" .x }} {{ eq .x nil }}`: "a true false c true",
		`{{ $v := .x }}{{ $v.y | default "a" }} {{ index .db "x" "y" | default "b" }} {{ (.x).y | default "c" }}`:               "a b c",
		`{{ define "d" }}{{ .v | default "a" }}{{ end }}{{ include "d" (dict "v" .x) }} {{ compact (list .x 1) }}`:              "a [1]",

		`{{ .a }} {{ .b }} {{ .huge }} {{ .f }} {{ .b | int64 }} {{ add .b 2 }}`:                "21600000 9007199254740993 123456789012345678901234567890 21600000 9007199254740993 9007199254740995",
		`{{ list .b .huge | toJson }} {{ .b | toYaml }} {{ quote .b .f }} {{ mulf .a 2 }}`:      `[9007199254740993,123456789012345678901234567890] 9007199254740993 "9007199254740993" "21600000" 43200000`,
		`{{ (.db | toYaml | fromYaml).port }} {{ .b | toJson | fromJson }} {{ fromYaml "" }}`:   "5432 9007199254740993 map[]",
		`{{ fromYamlArray "[1, a]" }} {{ fromJsonArray "[9007199254740993]" }}`:                 "[1 a] [9007199254740993]",
		`{{ until .n }} {{ repeat .n "a" }} {{ indent .n "b" }} {{ trunc .n .host }}`:           "[0 1] aa   b we",
		`{{ has 3 .list }} {{ has 1 (until 2) }} {{ eq .n 2.0 }} {{ lt .b .huge }}`:             "true true true true",
		`{{ eq .b 9007199254740992.0 }} {{ range $i, $v := until 2 }}{{ eq $i $v }}{{ end }}`:   "false truetrue",
		`{{ .alert }} {{ tpl .snippet . }} {{ "{{" }}`:                                          "{{ $labels.pod }} web! {{",
		`{{ keys .db }} {{ values .db }} {{ required "m" .n }} {{ required "m" false }}`:        "[port user] [5432 app] 2 false",
		`{{ (semver "1.2.3").Minor }} {{ semver "1.0.0" | (semver "2.0.0").Compare }}`:          "2 1",
		`{{ date "2006" 0 }} {{ toDate "2006" "2020" | dateModify "24h" | date "2006-01-02" }}`: "1970 2020-01-02",
	}
	for text, want := range cases {
		got, _, err := execute(t, Source{Name: "t", Text: text})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
}

// The rewritten templates, and the functions that replace Sprig's, must print what the originals do.
func TestAgreesWithSprig(t *testing.T) {
	texts := []string{
		`{{ range $i, $v := list "a" "b" "c" }}{{ if eq $i 1 }}{{ continue }}{{ end }}{{ $i }}{{ $v }}{{ $.host }}{{ end }}`,
		`{{ range $k, $v := .db }}{{ $k }}={{ $v }}{{ break }}{{ end }} {{ range 3 }}{{ . }}{{ end }} {{ range .n }}x{{ end }}`,
		`{{ $x := 1 }}{{ with $y := .db }}{{ $x = $y.port }}{{ else with .host }}{{ end }}{{- $x -}} {{/* c */}} {{ 1.5 }} {{ 'a' }} {{ true }}`,
		`{{ block "b" .db }}{{ .user }}{{ $.port }}{{ end }}{{ define "e" }}e{{ end }}{{ template "e" }}{{ template "b" .db }}`,
		`{{ eq .host "a" "web" }} {{ ne 1 2 }} {{ le 1 1 }} {{ gt "b" "a" }} {{ ge 1.5 2.5 }} {{ len .list }} {{ index .list 1 }} {{ index "a" 0 }}`,
		`{{ printf "%s:%05d%%p" .host .db.port }} {{ print 1 2 "a" }} {{ html "<" }} {{ js "'" }} {{ urlquery "a b" }} {{ "a" | and 1 }}`,
		`{{ $d := dict "a" 1 }}{{ $_ := set $d "b" list }}{{ merge $d (deepCopy .db) | toPrettyJson }} {{ (split "." "a.b")._1 }} {{ get $d "z" }}`,
		`{{ "a\nb" | nindent 2 }} {{ "aGk=" | b64dec }} {{ "hi" | b32enc | b32dec }} {{ duration "95" }} {{ durationRound "2h5m" }} {{ round 1.256 2 }}`,
		`{{ until -2 }} {{ until 0 }} {{ untilStep 1 8 3 }} {{ untilStep 1 7 3 }} {{ untilStep 5 0 -2 }} {{ untilStep 0 5 -1 }} {{ untilStep 0 5 0 }}`,
		`{{ seq 3 }}|{{ seq -1 }}|{{ seq 2 2 }}|{{ seq 2 -1 }}|{{ seq 0 2 6 }}|{{ seq 0 -2 -5 }}|{{ seq 5 1 0 }}`,
		`{{ slice .list 1 2 }} {{ chunk 2 (until 3) }} {{ without (list 1 2) 1 }} {{ ternary "a" "b" true }} {{ dig "db" "user" "x" . }}`,
	}
	data, err := values.Merge([]values.Layer{{Data: []byte(publicValues)}}, values.Replace)
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range texts {
		var want strings.Builder
		if err := template.Must(template.New("t").Funcs(sprig.TxtFuncMap()).Parse(text)).Execute(&want, data); err != nil {
			t.Fatal(err)
		}
		got, _, err := execute(t, Source{Name: "t", Text: text})
		if diff := cmp.Diff(want.String(), got); err != nil || diff != "" {
			t.Errorf("%s: %v %s", text, err, diff)
		}
	}
}

func TestErrors(t *testing.T) {
	cases := map[string]string{
		`{{ .hots }}`:                                        "missing value: .hots is not set",
		`{{ .gone }}`:                                        ".gone is not set",
		`{{ .Labels.pod }}`:                                  ".Labels.pod is not set",
		`{{ $.db.prot | quote }}`:                            "$.db.prot is not set",
		`{{ printf "%s" .hots }}`:                            ".hots is not set",
		`{{ toYaml .hots }}`:                                 ".hots is not set",
		`{{ if eq .hots "a" }}{{ end }}`:                     ".hots is not set",
		`{{ add 1 .hots }}`:                                  ".hots is not set",
		`{{ $v := .hots }}{{ $v }}`:                          ".hots is not set",
		`{{ .x | default .hots }}`:                           ".hots is not set",
		`{{ dict "a" (list .hots) | toJson }}`:               ".hots is not set",
		`{{ list .hots | join "," }}`:                        ".hots is not set",
		`{{ list .hots }}`:                                   ".hots is not set",
		`{{ list .hots | toStrings }}`:                       ".hots is not set",
		`{{ index .db "prot" }}`:                             `key "prot" is not set`,
		`{{ (last .list).x }}`:                               ".x is not set",
		`{{ coalesce .x .y | quote }}`:                       "the result of coalesce is not set",
		`{{ range list nil }}{{ . }}{{ end }}`:               "the action gives null",
		`{{ required "give a host" .hots }}`:                 "give a host (.hots is not set)",
		`{{ required "give a host" "" }}`:                    "give a host",
		`{{ fail "no way" }}`:                                "no way",
		`{{ .host.name }}`:                                   "a string has no key name",
		`{{ $labels.pod }}`:                                  `undefined variable "$labels" (if these braces are meant for another program, set raw: true)`,
		`{{ if false }}{{ nope }}{{ end }}`:                  `function "nope" is not defined`,
		`{{ _call 0 }}`:                                      `function "_call" is not defined`,
		`{{ include "nope" . }}`:                             `no define block is named "nope"`,
		`{{ b64enc .n }}`:                                    "argument 1 of b64enc must be a string, not an integer",
		`{{ trunc 1.5 "ab" }}`:                               "must be an integer, not a decimal number",
		`{{ trunc 1 }}`:                                      "it needs 2 and got 1",
		`{{ 1 2 }}`:                                          "the action is not valid",
		`{{ div 1 0 }}`:                                      "divide by zero",
		`{{ add .huge 1 }}`:                                  "does not fit in 64 bits",
		`{{ b64dec "!" }}`:                                   "not base64",
		`{{ fromJson "{" }}`:                                 "not JSON",
		`{{ fromYaml "- a" }}`:                               "holds a list, not a map",
		`{{ regexMatch "(" "a" }}`:                           "missing closing )",
		`{{ date "2006" "today" }}`:                          "it needs a time",
		`{{ toDate "2006" "2020" | durationRound }}`:         "reads the clock",
		`{{ printf "%p" .db }}`:                              "prints an address",
		`{{ printf "%s" .n }}`:                               "does not fit the arguments",
		`{{ until 2000000000 }}`:                             "limit of 1000000 numbers",
		`{{ seq -9000000000000000000 9000000000000000000 }}`: "limit of 1000000 numbers",
		`{{ repeat 2000000000 "ab" }}`:                       "limit of 64 MiB",
		`{{ nindent 2000000000 "ab" }}`:                      "limit of 64 MiB",

		`{{ define "a" }}{{ include "a" . }}{{ end }}{{ include "a" . }}`:     "limit of 200 calls",
		`{{ define "a" }}{{ template "a" . }}{{ end }}{{ template "a" . }}`:   "limit of 200 calls",
		`{{ $t := "{{ tpl . . }}" }}{{ tpl $t $t }}`:                          "limit of 200 calls",
		`{{ tpl "\n\n{{ now }}" . }}`:                                         `function "now" is refused`,
		`{{ define "a" }}{{ .x }}{{ end }}{{ include "a" .hots | indent 2 }}`: ".hots.x is not set",
	}
	for text, want := range cases {
		_, _, err := execute(t, Source{Name: "t", Text: "a: 1\n" + text})
		if err == nil || !strings.HasPrefix(err.Error(), "t: line 2: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestFunctionsThatVaryAreRefused(t *testing.T) {
	all := sprig.GenericFuncMap()
	if len(all) != 211 {
		t.Errorf("Sprig now has %d functions: refuse any new one that varies, then update this count", len(all))
	}
	hermetic := sprig.HermeticTxtFuncMap()
	guarded := []string{"date", "htmlDate", "dateModify", "date_modify"}
	for name := range all {
		varies := (hermetic[name] == nil && !slices.Contains(guarded, name)) || strings.HasPrefix(name, "gen") || strings.HasPrefix(name, "rand") ||
			slices.Contains([]string{"ago", "shuffle", "bcrypt", "htpasswd", "encryptAES"}, name)
		_, _, err := execute(t, Source{Name: "t", Text: "{{ if false }}{{ " + name + " }}{{ end }}"})
		if refused := err != nil && strings.Contains(err.Error(), name+`" is refused`); refused != varies {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestDefineBlocksAreShared(t *testing.T) {
	user := Source{Name: "user", Text: `{{ include "name" . }}{{ if .n }}{{ template "other" . }}{{ end }}`}
	got, _, err := execute(t, user, Source{Name: "helpers", Text: `{{ define "name" }}a{{ end }}{{ define "other" }}b{{ end }}`}, Source{Name: "helpers", Text: `{{ define "other" }}c{{ end }}`})
	if got != "ac" || err != nil {
		t.Errorf("got %q, %v", got, err)
	}
	_, _, err = execute(t, user, Source{Name: "helpers", Text: "\n\n{{ define \"name\" }}{{ .hots }}{{ end }}"})
	if err == nil || !strings.HasPrefix(err.Error(), "helpers: line 3: ") {
		t.Errorf("got %v, want the place of the block", err)
	}
}

func TestErrorsContainNoSecret(t *testing.T) {
	inSecret := Source{Name: "s", Secret: true, Text: `{{ define "private" }}canary-10{{ end }}`}
	check := func(source Source) {
		t.Helper()
		_, _, err := execute(t, source, inSecret)
		if err == nil || !strings.HasPrefix(err.Error(), "t: line 1: ") {
			t.Fatalf("%s: got %v", source.Text, err)
		}
		for _, leak := range []string{"canar", "CANAR", "Y2FuYX", "anary", "98765", "MNQW4YL"} {
			if strings.Contains(err.Error(), leak) {
				t.Errorf("%s: got %v", source.Text, err)
			}
		}
	}
	for _, text := range []string{
		`{{ range .pw }}{{ end }}`, `{{ .pw.x }}`, `{{ index .list .pin }}`, `{{ index .db .pw }}`, `{{ eq .nested .nested }}`, `{{ call .pw }}`,
		`{{ include .pw . }}`, `{{ tpl .broken . }}`, `{{ regexMatch .nested.key "" }}`, `{{ toDate "2006" .pw }}`, `{{ (semver "1.0.0").SetMetadata .nested.key }}`,
		`{{ fromYaml (print "*" (trunc 5 .pw)) }}`, `{{ fail .pw }}`, `{{ fail (toJson .) }}`, `{{ required (b64enc .pw) .x }}`, `{{ fail (trunc 5 .pw) }}`,
		`{{ fail (.pw | upper | b32enc) }}`, `{{ fail (.pw | splitList "-" | first) }}`, `{{ fail (add .pin 1 | toString) }}`, `{{ fail (printf "%.5s" .pw) }}`,
		`{{ define "d" }}x{{ .pw }}{{ end }}{{ include "d" . | substr 2 7 | fail }}`, `{{ include "private" . | fail }}`,
	} {
		check(Source{Name: "t", Text: text})
	}
	for _, text := range []string{`pw: a{{canary}}`, `pw: {{ $canary }}`, `{{ "canary" 1 }}`, `{{ fail "canary" }}`, `{{ required "canary" .x }}`, `{{ 12canary }}`} {
		check(Source{Name: "t", Text: text, Secret: true})
	}
}

func TestTextThatEmbedsASecretIsNotANewSecret(t *testing.T) {
	_, secrets, err := execute(t, Source{Text: `{{ printf "user:%s" .pw | quote | nindent 2 }}{{ toYaml . }}{{ upper .host }}{{ .pw | trunc 5 }}{{ cat .pw "x" | adler32sum }}`})
	if diff := cmp.Diff([]string{"(canary-8", "344064891", "987654", "canar", "canary-7", "{{ canary9 }}"}, secrets.Values()); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
