package render_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"
)

// The limits are tested here and not in the unit tests, which run under the race detector. It multiplies a render's time and memory.

const (
	// maxPeak is the most that one process may use. It leaves the rest of 512 MiB for the provider and the small render children.
	maxPeak  = 320 << 20
	megabyte = `{{ $m := repeat 1000000 "x" }}`
)

func configMap(name string) string {
	return "---\napiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: " + name + "\n"
}

func aliasBomb() string {
	bomb := "a0: &a0 [x, x, x, x, x, x, x, x, x]\n"
	for i := 1; i < 12; i++ {
		bomb += fmt.Sprintf("a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	return bomb
}

func gzipBomb(t *testing.T) string {
	t.Helper()
	var compressed bytes.Buffer
	w := gzip.NewWriter(&compressed)
	if _, err := w.Write(bytes.Repeat([]byte("#"), 1<<20)); err != nil || w.Close() != nil {
		t.Fatal("cannot pack the text")
	}
	return base64.StdEncoding.EncodeToString(bytes.Repeat(compressed.Bytes(), 500))
}

func TestRunawaysAreRefused(t *testing.T) {
	const (
		memory  = "templates[0]: it needs more than the limit of 192 MiB of memory"
		size    = "limit of 64 MiB"
		nesting = "nesting is deeper than the limit"
		secrets = "limit of 100000 values or 16 MiB"
	)
	template := func(text string) string { return bundle("a", inline(text)) }
	withSecret := func(text string) string {
		return bundle("a", inline(text)+"\n    valuesFrom: [{secretRef: {name: s}}]") +
			"---\n{apiVersion: v1, kind: Secret, metadata: {name: s}, stringData: {values.yaml: 'pw: canary-7'}}"
	}
	cases := map[string]struct{ files, want string }{
		"Doubling":        {template(`{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`), memory},
		"OneHugeCall":     {template(megabyte + `{{ replace "x" (repeat 4000 "y") $m }}`), memory},
		"WideFormat":      {template(`{{ printf (repeat 5000 "%1000000[1]d") 1 }}`), memory},
		"Hoarding":        {template(megabyte + `{{ $l := list }}{{ range 9999 }}{{ $l = append $l (print . $m) }}{{ end }}`), memory},
		"SharedBranches":  {template(megabyte + `{{ $l := list $m }}{{ range 40 }}{{ $l = list $l $l }}{{ end }}{{ toJson $l }}`), memory},
		"WideDocument":    {template(`a: [{{ repeat 5000000 "a," }}]`), memory},
		"Cycle":           {template(`{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ toString $d }}`), "templates[0]: " + nesting},
		"DeepDocument":    {template(`a: {{ repeat 1000000 "[" }}`), nesting},
		"DeepTemplate":    {template(strings.Repeat("{{ if 1 }}", 90_000)), nesting},
		"EndlessText":     {template(megabyte + "{{ range 2000000000 }}# {{ $m }}\n{{ end }}"), size},
		"AliasedObjects":  {template(megabyte + "{{ range 99 }}" + configMap("a{{ . }}") + "data: [&m {{ $m }}, *m, *m, *m, *m, *m, *m, *m]\n{{ end }}"), size},
		"Archive":         {bundle("a", "templates: [{configMapRef: {name: c}}]") + configMap("c") + "binaryData: {a.gz: " + gzipBomb(t) + "}", size},
		"ManyObjects":     {template("{{ range 10001 }}" + configMap("a{{ . }}") + "{{ end }}"), "limit of 10000 objects"},
		"Aliases":         {template(aliasBomb()), "aliases expand past the limit"},
		"AliasesInValues": {bundle("a", strings.Replace(inline(aliasBomb()), "templates", "valuesFrom", 1)), "aliases expand past the limit"},
		"ManySecrets":     {withSecret(`{{ range 100001 }}{{ $_ := printf "%.3s%d" $.pw . }}{{ end }}`), secrets},
		"LargeSecrets":    {withSecret(megabyte + `{{ range 17 }}{{ $_ := print $.pw . $m | upper }}{{ end }}{{ fail (trunc 5 .pw) }}`), secrets},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got := render(t, tc.files, "-")
			if got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, tc.want) {
				t.Errorf("got exit code %d and %s, want %q", got.code, got.stderr, tc.want)
			}
			if got.peak > maxPeak {
				t.Errorf("a process grew to %d MiB", got.peak>>20)
			}
			t.Logf("%s of CPU, %d MiB", got.cpu, got.peak>>20)
		})
	}
}

func TestRendersAtTheLimitsPass(t *testing.T) {
	item := `- {apiVersion: v1, kind: ConfigMap, metadata: {name: a{{ . }}, labels: {a: b, c: d}}, data: {a: b, c: d, e: f, g: h}}`
	for name, text := range map[string]string{
		"Documents": `{{ $t := repeat 6400 "x" }}{{ range 10000 }}` + configMap("a{{ . }}") + "data: {a: {{ $t }}}\n{{ end }}",
		"OneList":   "kind: List\nitems:\n{{ range 10000 }}" + item + "\n{{ end }}",
	} {
		t.Run(name, func(t *testing.T) {
			got := mustRender(t, bundle("a", inline(text)), "-", "-o", "name")
			if count := strings.Count(got.stdout, "\n"); count != 10_000 || got.peak > maxPeak {
				t.Errorf("got %d objects with %d MiB", count, got.peak>>20)
			}
			t.Logf("%s of CPU, %d MiB", got.cpu, got.peak>>20)
		})
	}
}
