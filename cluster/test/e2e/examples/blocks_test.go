package examples_test

import (
	"context"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// otherLanguages are the info strings of blocks that are not YAML. Any other is refused, so that a typo cannot skip the check.
var otherLanguages = []string{"console", "diff", "go", "json", "mermaid", "promql", "sh", "text"}

var (
	startsAsObject = regexp.MustCompile(`\A(?:#.*\n|---\n)*(?:apiVersion|kind|spec):\s`)
	hereDocument   = regexp.MustCompile(`(?s)<<-? ?['"]?(\w+)['"]?[^\n]*\n`)
)

// block validates a code block of a page. The info string of a YAML block says what it holds:
//
//	yaml                                    whole objects
//	yaml ManifestBundle spec.forProvider    keys of the map at that path, or the list there; "." is the root
//	yaml cluster-file                       a file for provider render --cluster
func (v *validator) block(ctx context.Context, b block) error {
	switch words := strings.Fields(b.info); {
	case slices.Equal(words, []string{"yaml"}):
		return v.objects(ctx, b.text)
	case slices.Equal(words, []string{"yaml", "cluster-file"}):
		return v.clusterFile(ctx, b.text)
	case len(words) == 3 && words[0] == "yaml":
		return v.fragment(ctx, words[1], words[2], b.text)
	case !slices.Contains(otherLanguages, b.info):
		return errors.Errorf(`the info string %q is none of "yaml", "yaml KIND PATH", "yaml cluster-file" and %q`, b.info, otherLanguages)
	case startsAsObject.MatchString(b.text):
		return errors.Errorf("this %s block holds YAML", b.info)
	default:
		return v.hereDocuments(ctx, b.text)
	}
}

// hereDocuments validates the objects that a script passes to a command.
func (v *validator) hereDocuments(ctx context.Context, script string) error {
	for _, match := range hereDocument.FindAllStringSubmatchIndex(script, -1) {
		body, _, _ := strings.Cut(script[match[1]:], "\n"+script[match[2]:match[3]]+"\n")
		if startsAsObject.MatchString(body) {
			if err := v.objects(ctx, body); err != nil {
				return errors.Wrap(err, "cannot validate the here-document")
			}
		}
	}
	return nil
}

func TestServerAcceptsEveryYAMLBlock(t *testing.T) {
	v := newValidator(t)
	pages := readPages(t, os.DirFS(v.env.Stack.Root))
	checked := 0
	for _, name := range slices.Sorted(maps.Keys(pages)) {
		for _, b := range pages[name].blocks {
			if err := v.block(t.Context(), b); err != nil {
				t.Errorf("%s:%d: %v", name, b.line, err)
			}
			if strings.HasPrefix(b.info, "yaml") {
				checked++
			}
		}
	}
	if checked == 0 {
		t.Error("No YAML block was found")
	}
	t.Logf("Checked %d YAML blocks in %d files", checked, len(pages))
}

func TestServerAcceptsEveryMinimalObject(t *testing.T) {
	v := newValidator(t)
	for kind := range v.minimal {
		if err := v.fragment(t.Context(), kind, ".", "{}"); err != nil {
			t.Error(err)
		}
	}
}

func TestBadBlocksAreRefused(t *testing.T) {
	v := newValidator(t)
	fence := func(info, text string) string { return fmt.Sprintf("```%s\n%s\n```\n", info, text) }
	const (
		parameters = "yaml ManifestBundle spec.forProvider"
		configMap  = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
	)
	// Each page is valid, and becomes invalid when the text good is replaced with bad.
	for name, tc := range map[string]struct{ page, good, bad, want string }{
		"UnknownField":    {fence("yaml", configMap+"data: {}"), "data: {}", "date: {}", "date: field not declared"},
		"SecondDocument":  {fence("yaml", configMap+"---\n"+configMap+"data: {}"), "data: {}", "date: {}", "date: field not declared"},
		"DuplicateKey":    {fence("yaml", configMap+"data: {a: x, b: x}"), "b: x", "a: x", "already set"},
		"Syntax":          {fence("yaml", configMap+"data: {}"), "{}", "{", "cannot parse"},
		"NoName":          {fence("yaml", configMap), "name: a", "", "lacks apiVersion, kind or metadata.name"},
		"UnknownKind":     {fence("yaml", configMap), "ConfigMap", "ConfigMop", `no matches for kind "ConfigMop"`},
		"Namespace":       {fence("yaml", "{apiVersion: v1, kind: Secret, metadata: {name: a, namespace: team}}"), "team", "<team>", "invalid namespace"},
		"Enum":            {fence(parameters, "existing: TakeOver"), "TakeOver", "Takeover", `Unsupported value: "Takeover"`},
		"Rule":            {fence(parameters, "timeout: 10m"), "10m", "0s", "more than zero"},
		"Path":            {fence(parameters+".prune", "maxPercent: 50"), ".prune", ".prunes", "prunes: field not declared"},
		"List":            {fence(parameters+".dependsOn", "- name: a"), "name", "nome", "nome: field not declared"},
		"TwoFragments":    {fence(parameters, "wait: true\n#--\ntimeout: 1m"), "#--", "---", "cannot parse"},
		"Root":            {fence("yaml Shoot .", "metadata: {labels: {a: b}}"), "labels", "lables", "lables: field not declared"},
		"Status":          {fence("yaml ManifestBundle status.atProvider", "rollout: {revision: a, since: '2026-01-01T00:00:00Z'}"), "2026-01-01T", "noon", "since"},
		"FragmentKind":    {fence(parameters, "wait: true"), "ManifestBundle", "Bundle", "has no Bundle"},
		"BareFragment":    {fence(parameters, "wait: true"), parameters, "yaml", "must name a kind and a path"},
		"ClusterFile":     {fence("yaml cluster-file", "labels: {a: b}"), "labels", "lables", "lables"},
		"Yml":             {fence("yaml", configMap), "yaml", "yml", `info string "yml"`},
		"NoInfo":          {fence("yaml", configMap), "yaml", "", `info string ""`},
		"Hidden":          {fence("yaml", configMap), "yaml", "text", "holds YAML"},
		"InAList":         {"1. Step\n\n   ~~~" + parameters + "\n   wait: true\n   ~~~\n", "wait", "wail", "wail: field not declared"},
		"InAQuote":        {"> ```" + parameters + "\n> wait: true\n> ```\n", "wait", "wail", "wail: field not declared"},
		"HereDocument":    {fence("sh", "kubectl apply -f - <<'EOF'\n"+configMap+"data: {}\nEOF\nls"), "data: {}", "date: {}", "date: field not declared"},
		"Crossplane":      {fence("yaml Provider spec", "revisionHistoryLimit: 1"), "Limit", "Limits", "revisionHistoryLimits: field not declared"},
		"Claim":           {fence("yaml ClusterClaim spec.parameters", "maxPods: 1"), "maxPods", "minPods", "minPods: field not declared"},
		"ParsedOnlyKinds": {fence("yaml", "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: a}}"), "Application", "App", "cannot apply App a"},
	} {
		t.Run(name, func(t *testing.T) {
			check := func(page string) error {
				blocks := parsePage([]byte(page)).blocks
				if len(blocks) != 1 {
					t.Fatalf("Found %d blocks in %q", len(blocks), page)
				}
				return v.block(t.Context(), blocks[0])
			}
			framework.Check(t, check(tc.page))
			if err := check(strings.Replace(tc.page, tc.good, tc.bad, 1)); err == nil || !strings.Contains(err.Error(), tc.want) {
				t.Errorf("want an error with %q, got %v", tc.want, err)
			}
		})
	}
}
