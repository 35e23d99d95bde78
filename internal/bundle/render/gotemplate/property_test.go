package gotemplate

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// checkTemplate checks that text gives the same result twice, leaks no secret in an error, and never prints "<no value>".
func checkTemplate(t *testing.T, text string) {
	t.Helper()
	got, _, err := execute(t, Source{Name: "t", Text: text})
	again, _, errAgain := execute(t, Source{Name: "t", Text: text})
	if got != again || fmt.Sprint(err) != fmt.Sprint(errAgain) {
		t.Errorf("%s gave %q, %v and then %q, %v", text, got, err, again, errAgain)
	}
	for _, banned := range []string{"anary", "ANARY", "Y2FuYX", "987654"} {
		if err != nil && strings.Contains(err.Error(), banned) && !strings.Contains(text, banned) {
			t.Errorf("%s: the error quotes a secret: %v", text, err)
		}
	}
	if strings.Contains(got, "<no value>") && !strings.Contains(text, "no value") {
		t.Errorf("%s printed %q", text, got)
	}
}

func TestEveryFunctionIsRepeatableAndLeaksNoSecret(t *testing.T) {
	arguments := []string{".pw", ".pw", ".nested.key", ".nested", "(list .pw .broken)", ".db", ".hots", `"-"`, "2"}
	random := rand.New(rand.NewPCG(1, 2))
	for _, name := range slices.Sorted(maps.Keys(functions())) {
		signature := functions()[name].value.Type()
		count := signature.NumIn()
		if functions()[name].has(setMethod) {
			count -= 2
		}
		for range 6 {
			call := name
			for range count {
				call += " " + arguments[random.IntN(len(arguments))]
			}
			checkTemplate(t, "{{ "+call+" | toString | fail }}")
		}
	}
}

func FuzzTemplate(f *testing.F) {
	for _, seed := range []string{
		`{{ range $k, $v := .db }}{{ $k }}: {{ $v | quote }}{{ else }}{{ .pw.x }}{{ end }}`,
		`{{ define "a" }}{{ .x | default .pw | b64enc }}{{ end }}{{ include "a" . | fail }}`,
		`{{ define "a" }}{{ one }}{{ end }}{{ define "b" }}{{ two }}{{ end }}{{ three }}`,
		`{{ with $x := dict "a" .nested }}{{ index $x "a" "key" | regexFind .nested.key }}{{ end }}`,
	} {
		f.Add(seed)
	}
	mayRunAway := regexp.MustCompile(`[0-9a-fA-F_]{4}[0-9]|[0-9][eE]|\.(a|b|f|pin)\b|\bset\b|[mM]erge`)
	f.Fuzz(func(t *testing.T, text string) {
		if mayRunAway.MatchString(text) {
			t.Skip("only a child process bounds time and memory")
		}
		checkTemplate(t, text)
	})
}
