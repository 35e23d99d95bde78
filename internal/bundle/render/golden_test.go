package render

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// The files in testdata/golden are frozen. Inventories store the SHA-256 of each object's JSON, so
// different bytes would make an upgrade apply every object again. Users approve a prune by the
// revision, so a different revision would void their approval.

func goldenInput(t *testing.T) Input {
	t.Helper()
	return Input{
		Namespace: "apps",
		Sources: []Source{
			{Name: "template", Data: []byte(goldentest.Read(t, "template.v1.yaml"))},
			{Name: "raw", Data: []byte(goldentest.Read(t, "raw.v1.yaml")), Raw: true},
		},
		Values: []values.Layer{
			{Data: []byte("{tier: db, zones: [a], limits: {cpu: 1, memory: 2Gi}, big: 9007199254740993}")},
			{Data: []byte("{tier: null, zones: [b], limits: {cpu: 0.5}, password: canary-7}"), Secret: true},
		},
	}
}

// jsonLines renders in, and returns each object's JSON on a line of its own.
func jsonLines(t *testing.T, in Input) string {
	t.Helper()
	var out strings.Builder
	for _, o := range mustRender(t, in).Objects {
		fmt.Fprintf(&out, "%s\n", o.JSON)
	}
	return out.String()
}

// revisionLines returns the revision of the golden input, and of a variant for each thing that a revision covers.
func revisionLines(t *testing.T) string {
	t.Helper()
	var out strings.Builder
	for _, variant := range []struct {
		name   string
		change func(*Input)
	}{
		{"unchanged", func(*Input) {}},
		{"default-namespace", func(in *Input) { in.Namespace = "" }},
		{"appended-lists", func(in *Input) { in.Lists = values.Append }},
		{"source-wave", func(in *Input) { in.Sources[1].Wave = 2 }},
		{"source-keep", func(in *Input) { in.Sources[1].Keep = true }},
		{"swapped-sources", func(in *Input) { in.Sources[0], in.Sources[1] = in.Sources[1], in.Sources[0] }},
		{"no-objects", func(in *Input) { in.Sources = nil }},
	} {
		in := goldenInput(t)
		variant.change(&in)
		fmt.Fprintln(&out, variant.name, mustRender(t, in).Revision)
	}
	return out.String()
}

func TestGoldenObjects(t *testing.T) {
	want := []byte(goldentest.Read(t, "objects.v1.jsonl"))
	if diff := cmp.Diff(string(want), jsonLines(t, goldenInput(t))); diff != "" {
		t.Errorf("rendering the golden input (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(string(want), jsonLines(t, Input{Sources: []Source{{Data: want, Raw: true}}})); diff != "" {
		t.Errorf("reading the golden objects back (-want +got):\n%s", diff)
	}
}

func TestGoldenRevisions(t *testing.T) {
	if diff := cmp.Diff(goldentest.Read(t, "revisions.v1.txt"), revisionLines(t)); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
