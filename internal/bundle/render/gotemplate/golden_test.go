package gotemplate

import (
	"os"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// The files in testdata/golden are frozen. What a function prints ends up in rendered objects and
// in their stored digests, so an upgrade of Go, Sprig or the YAML library must not change it.
// Each line holds a pipeline, a tab, and the quoted output. The values are those of set_test.go.
const goldenFunctions = "testdata/golden/functions.v1.txt"

func TestGoldenFunctionOutput(t *testing.T) {
	data, err := os.ReadFile(goldenFunctions)
	if err != nil {
		t.Fatal(err)
	}
	// The function fail prints nothing, and buildCustomCert would need a private key in the repository.
	// The results of cluster and password come from the Host.
	covered := map[string]bool{"fail": true, "buildCustomCert": true, "cluster": true, "password": true}
	word := regexp.MustCompile(`\w+`)
	for line := range strings.Lines(string(data)) {
		pipeline, want, _ := strings.Cut(strings.TrimSpace(line), "\t")
		got, _, err := execute(t, Source{Name: "t", Text: `{{ define "d" }}<{{ . }}>{{ end }}{{ ` + pipeline + " }}"})
		if err != nil || strconv.Quote(got) != want {
			t.Errorf("%s: got %q, %v; want %s", pipeline, got, err, want)
		}
		for _, name := range word.FindAllString(pipeline, -1) {
			covered[name] = true
		}
	}
	for name := range functions() {
		// A must… function is the same function as its plain form.
		if !covered[name] && !strings.HasPrefix(name, "must") {
			t.Errorf("%s has no line for the function %s", goldenFunctions, name)
		}
	}
}
