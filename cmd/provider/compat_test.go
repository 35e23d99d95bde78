package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The compatibility tests fail if something that a release offered its users is gone or accepts less.
// They compare with listings that were captured from each release, so they need no git history.
// docs/development.md says how to add a release.

const releasesDir = "testdata/releases"

var capture = flag.String("capture", "", "the name of a new release, whose listings TestCaptureRelease writes from this checkout")

// A listing describes the CRDs or the command line. Its keys name the items that users can rely on,
// such as "Shoot v1alpha1 .spec.forProvider.region" or "provider run --poll".
type listing map[string]attributes

// attributes are an item's type, default and limits, as encoding/json decodes them.
type attributes map[string]any

// add leaves out attributes that are null, false, "" or empty lists, except for a default.
func (l listing) add(t *testing.T, item string, value any) {
	t.Helper()
	encoded, err := json.Marshal(value)
	noError(t, err)
	var decoded attributes
	noError(t, json.Unmarshal(encoded, &decoded))
	maps.DeleteFunc(decoded, func(name string, value any) bool {
		return name != "default" && slices.Contains([]string{"null", "false", `""`, "[]"}, jsonText(value))
	})
	l[item] = decoded
}

// String returns a sorted line for each item: its name, a tab, and its attributes in JSON.
func (l listing) String() string {
	var text strings.Builder
	for _, item := range slices.Sorted(maps.Keys(l)) {
		fmt.Fprintf(&text, "%s\t%s\n", item, jsonText(l[item]))
	}
	return text.String()
}

func jsonText(value any) string {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) //nolint:errchkjson // The value was decoded from JSON.
	return strings.TrimSpace(text.String())
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// readLines returns the lines of a file under releasesDir that are neither blank nor comments.
func readLines(t *testing.T, path ...string) []string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join(releasesDir, filepath.Join(path...)))
	noError(t, err)
	return slices.DeleteFunc(strings.Split(string(text), "\n"), func(line string) bool { return line == "" || line[0] == '#' })
}

func readListing(t *testing.T, release, file string) listing {
	t.Helper()
	l := listing{}
	for _, line := range readLines(t, release, file) {
		item, encoded, _ := strings.Cut(line, "\t")
		var decoded attributes
		noError(t, json.Unmarshal([]byte(encoded), &decoded))
		l[item] = decoded
	}
	if len(l) == 0 {
		t.Fatalf("The listing %s of release %s is empty", file, release)
	}
	return l
}

func currentListings(t *testing.T) map[string]listing {
	t.Helper()
	return map[string]listing{"crds.txt": listCRDs(t, embeddedCRDs(t)), "flags.txt": listCommandLine(t, &commandLine{})}
}

func TestReleasedCRDsAndFlagsStillWork(t *testing.T) {
	releases, reviewed := readLines(t, "releases.txt"), readLines(t, "reviewed.txt")
	if len(releases) == 0 {
		t.Fatal("releases.txt lists no release")
	}
	for file, current := range currentListings(t) {
		for _, line := range releases {
			release := strings.Fields(line)[0]
			t.Run(release+"/"+file, func(t *testing.T) {
				for _, change := range breakingChanges(readListing(t, release, file), current, reviewed) {
					t.Error(change)
				}
			})
		}
	}
}

// TestCaptureRelease is a tool for maintainers. It never replaces the listings of an existing release.
func TestCaptureRelease(t *testing.T) {
	if *capture == "" {
		t.Skip("It runs only with -capture=<release>")
	}
	dir := filepath.Join(releasesDir, *capture)
	noError(t, os.Mkdir(dir, 0o750))
	for file, current := range currentListings(t) {
		header := "# Captured from release " + *capture + " by TestCaptureRelease. Never edit it.\n"
		noError(t, os.WriteFile(filepath.Join(dir, file), []byte(header+current.String()), 0o600))
	}
}
