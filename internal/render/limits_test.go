//go:build !race

// The race detector multiplies a child's time and memory, so these tests of the
// real bounds cannot run under it.

package render

import (
	"bytes"
	"fmt"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"
)

func peakOfChildren(t *testing.T) int64 {
	t.Helper()
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage); err != nil {
		t.Fatal(err)
	}
	if runtime.GOOS == "darwin" {
		return usage.Maxrss
	}
	return usage.Maxrss << 10
}

func TestRunaways(t *testing.T) {
	var bomb strings.Builder
	bomb.WriteString("a0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 12; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	const megabyte = `{{ $m := repeat 1000000 "x" }}`
	cases := map[string]struct{ text, want string }{
		"SilentLoop":     {`{{ range 2000000000 }}{{ range 2000000000 }}{{ end }}{{ end }}`, "templates[0]: it takes longer than the time limit"},
		"Doubling":       {`{{ $s := "x" }}{{ range 40 }}{{ $s = print $s $s }}{{ end }}`, "192 MiB of memory"},
		"OneHugeCall":    {megabyte + `{{ replace "x" (repeat 4000 "y") $m }}`, "192 MiB of memory"},
		"Hoarding":       {megabyte + `{{ $l := list }}{{ range 9999 }}{{ $l = append $l (print . $m) }}{{ end }}`, "192 MiB of memory"},
		"SharedBranches": {megabyte + `{{ $l := list $m }}{{ range 40 }}{{ $l = list $l $l }}{{ end }}{{ toJson $l }}`, "192 MiB of memory"},
		"Cycle":          {`{{ $d := dict }}{{ $_ := set $d "d" $d }}{{ toString $d }}`, "nesting is deeper than the limit"},
		"EndlessText":    {megabyte + "{{ range 2000000000 }}# {{ $m }}\n{{ end }}", "larger than the limit of 64 MiB"},
		"AliasedObjects": {megabyte + "{{ range 99 }}---\n" + configMap("a{{ . }}") + "data: [&m {{ $m }}, *m, *m, *m, *m, *m, *m, *m]\n{{ end }}", "larger than the limit of 64 MiB"},
		"ManyObjects":    {manyConfigMaps(MaxObjects + 1), "more than the limit of 10000 objects"},
		"AliasBomb":      {bomb.String(), "aliases expand past the limit"},
	}
	r := NewRenderer()
	r.large.budget.CPU = 2 * time.Second
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			if _, err := r.Render(t.Context(), inputOf(tc.text)); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("got %v, want %s", err, tc.want)
			}
			if peak := peakOfChildren(t); peak > 300<<20 {
				t.Errorf("a child grew to %d MiB", peak>>20)
			}
			if _, err := r.Render(t.Context(), inputOf(configMap("a"))); err != nil {
				t.Errorf("the next render failed: %v", err)
			}
		})
	}
}

func TestOversizedInput(t *testing.T) {
	megabyte := bytes.Repeat([]byte("#"), 1<<20)
	var plain Input
	for range 65 {
		plain.Sources = append(plain.Sources, Source{Data: megabyte})
	}
	bomb := Input{Sources: []Source{{Name: "a.gz", Data: bytes.Repeat(packed(t, megabyte), 500)}}}
	for _, in := range []Input{plain, bomb} {
		if _, err := shared.Render(t.Context(), in); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
			t.Errorf("got %v", err)
		}
	}
}

func TestRendersAtTheLimitsPass(t *testing.T) {
	item := `- {apiVersion: v1, kind: ConfigMap, metadata: {name: a{{ . }}, labels: {a: b, c: d}}, data: {a: b, c: d, e: f, g: h}}`
	for name, text := range map[string]string{
		"Documents": `{{ $t := repeat 6400 "x" }}{{ range 10000 }}---` + "\n" + configMap("a{{ . }}") + "data: {a: {{ $t }}}\n{{ end }}",
		"OneList":   "kind: List\nitems:\n{{ range 10000 }}" + item + "\n{{ end }}",
	} {
		if got := mustRender(t, inputOf(text)); len(got.Objects) != MaxObjects {
			t.Errorf("%s: got %d objects", name, len(got.Objects))
		}
	}
}
