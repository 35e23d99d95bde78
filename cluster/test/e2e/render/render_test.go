// Package render_test runs the real binary's render command. It needs no server.
package render_test

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

type outcome struct {
	stdout, stderr string
	code           int
	// cpu is the total of the command and its children. peak is the resident size of the largest of them.
	cpu  time.Duration
	peak int64
}

// render runs provider render with an empty environment.
func render(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	binary, err := framework.BuildProvider(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), binary, append([]string{"render"}, args...)...)
	cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{}, strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		t.Fatal(err)
	}
	state := cmd.ProcessState
	peak := state.SysUsage().(*syscall.Rusage).Maxrss
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return outcome{stdout.String(), stderr.String(), state.ExitCode(), state.UserTime() + state.SystemTime(), peak}
}

func mustRender(t *testing.T, stdin string, args ...string) outcome {
	t.Helper()
	got := render(t, stdin, args...)
	if got.code != 0 {
		t.Fatalf("exit code %d: %s", got.code, got.stderr)
	}
	return got
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func bundle(name, forProvider string) string {
	return "---\napiVersion: clusters.m.crossplane.io/v1alpha1\nkind: ManifestBundle\nmetadata: {name: " + name + ", namespace: team}\n" +
		"spec:\n  forProvider:\n    cluster: {secretRef: {name: target}}\n    " + forProvider + "\n"
}

func inline(template string) string {
	quoted, _ := json.Marshal(template) //nolint:errchkjson // A string always marshals.
	return "templates: [{inline: " + string(quoted) + "}]"
}

func TestTheExampleInTheDocs(t *testing.T) {
	root, err := tools.Root()
	if err != nil {
		t.Fatal(err)
	}
	page := read(t, filepath.Join(root, "docs", "commands.md"))
	blocks := regexp.MustCompile("(?s)```yaml\n(.*?)```.*?\\$ provider render teams.yaml\n(.*?)```").FindStringSubmatch(page)
	if blocks == nil {
		t.Fatal("the page has no example")
	}
	if diff := cmp.Diff(blocks[2], mustRender(t, blocks[1], "-").stdout); diff != "" {
		t.Error(diff)
	}
}

func TestEveryKindOfSource(t *testing.T) {
	got := mustRender(t, "", "testdata/bundle.yaml", "testdata/inputs.yaml", "--show-secrets")
	if diff := cmp.Diff(read(t, "testdata/rendered.yaml"), got.stdout); diff != "" {
		t.Error(diff)
	}
	if !strings.Contains(got.stderr, "overrides") {
		t.Errorf("the absent optional source is not mentioned: %s", got.stderr)
	}
}

func TestSecretsAreRedactedUnlessAskedFor(t *testing.T) {
	secrets := []string{"canary-7", "Y2FuYXJ5LTc", "canary-8", "987654", "sum-canar"}
	for _, format := range []string{"yaml", "json"} {
		args := []string{"testdata/bundle.yaml", "testdata/inputs.yaml", "-o", format}
		redacted, shown := mustRender(t, "", args...), mustRender(t, "", append(args, "--show-secrets")...)
		for _, secret := range secrets {
			if strings.Contains(redacted.stdout+redacted.stderr, secret) || !strings.Contains(shown.stdout, secret) {
				t.Errorf("%s: %s must show only with --show-secrets", format, secret)
			}
		}
		if !strings.Contains(redacted.stdout, "9007199254740993") || !strings.Contains(redacted.stderr, "--show-secrets") {
			t.Errorf("%s: want public values and a note, got %+v", format, redacted)
		}
	}
}

func TestOutputReadsBackAsTheSameObjects(t *testing.T) {
	args := []string{"testdata/bundle.yaml", "testdata/inputs.yaml", "--show-secrets", "-o"}
	want := mustRender(t, "", append(args, "json")...).stdout
	for _, format := range []string{"yaml", "json"} {
		raw := strings.Replace(inline(mustRender(t, "", append(args, format)...).stdout), "{inline", "{raw: true, inline", 1)
		if diff := cmp.Diff(want, mustRender(t, bundle("again", raw), "-", "--show-secrets", "-o", "json").stdout); diff != "" {
			t.Errorf("%s: %s", format, diff)
		}
	}
}

func TestChoosingABundle(t *testing.T) {
	files := bundle("a", inline("{apiVersion: v1, kind: Namespace, metadata: {name: a}}")) +
		bundle("b", inline("{apiVersion: apps/v1, kind: Deployment, metadata: {name: b, namespace: c}}"))
	for selector, want := range map[string]string{"": "v1 Namespace a\napps/v1 Deployment c/b\n", "a": "v1 Namespace a\n", "team/b": "apps/v1 Deployment c/b\n"} {
		if diff := cmp.Diff(want, mustRender(t, files, "-", "-o", "name", "--bundle="+selector).stdout); diff != "" {
			t.Errorf("%q: %s", selector, diff)
		}
	}
}

func TestErrorsPrintNoObject(t *testing.T) {
	good := bundle("good", inline("{apiVersion: v1, kind: Namespace, metadata: {name: a}}"))
	object := func(kind, metadata, rest string) string {
		return "---\n{apiVersion: v1, kind: " + kind + ", metadata: {" + metadata + "}, " + rest + "}\n"
	}
	named := bundle("bad", "templates: [{configMapRef: {name: addons}}]")
	cases := map[string]struct {
		files string
		args  []string
		want  string
	}{
		"NoFile":        {args: []string{"testdata/nothing.yaml"}, want: "testdata/nothing.yaml: no such file"},
		"NoSuchBundle":  {args: []string{"--bundle", "other"}, want: "cannot find ManifestBundle other"},
		"BrokenFile":    {files: "---\na: b: c", want: "standard input: line 10: invalid YAML"},
		"UnknownField":  {files: bundle("bad", "template: []"), want: `unknown field "spec.forProvider.template"`},
		"TwoOfOneOf":    {files: bundle("bad", "templates: [{inline: '', secretRef: {name: a}}]"), want: "templates[0]: set exactly one"},
		"UnknownMerge":  {files: bundle("bad", "listMerge: append"), want: "listMerge: must be one of Replace, Append"},
		"UnknownKind":   {files: strings.Replace(named, "ManifestBundle", "Manifestbundle", 1), want: "has no such kind"},
		"UnknownPolicy": {files: bundle("bad", "existing: Takeover"), want: "spec.forProvider.existing: must be one of Share, TakeOver, Refuse"},
		"NoConfigMap":   {files: named, want: "ConfigMap addons does not exist in the files"},
		"Elsewhere":     {files: named + object("ConfigMap", "name: addons, namespace: other", "data: {}"), want: "is not in the bundle's namespace"},
		"Ambiguous": {
			files: strings.Replace(named, ", namespace: team", "", 1) + object("ConfigMap", "name: addons, namespace: a", "data: {}") + object("ConfigMap", "name: addons, namespace: b", "data: {}"),
			want:  "give the bundle a namespace",
		},
		"MissingValue": {files: bundle("bad", inline("\n{{ .hots }}")), want: "ManifestBundle team/bad: cannot render templates[0]: line 2: missing value: .hots"},
		"BrokenSecret": {files: object("Secret", "name: s", "stringData: {pw: *canary}"), want: "an alias has no anchor"},
		"SecretInFail": {
			files: bundle("bad", inline("{{ fail .pw }}")+"\n    valuesFrom: [{secretRef: {name: s}}]") + object("Secret", "name: s", "stringData: {values.yaml: 'pw: canary-7'}"),
			want:  "fail: [redacted]",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			got := render(t, good+tc.files, append([]string{"-"}, tc.args...)...)
			if got.code != 1 || got.stdout != "" || !strings.Contains(got.stderr, tc.want) || strings.Contains(got.stderr, "canary") {
				t.Errorf("got %+v, want exit code 1, no object and %q", got, tc.want)
			}
		})
	}
}

func TestTheClusterFileInTheDocs(t *testing.T) {
	root, err := tools.Root()
	check(t, err)
	block := regexp.MustCompile("(?s)```yaml cluster-file\n(.*?)```").FindStringSubmatch(read(t, filepath.Join(root, "docs", "commands.md")))
	if block == nil {
		t.Fatal("the page has no cluster file")
	}
	files := bundle("app", inline("{apiVersion: v1, kind: Namespace, metadata: {name: '{{ cluster.name }}-{{ cluster.labels.region }}'}}"))
	if got := mustRender(t, files, "-", "-o", "name", "--cluster", file(t, "cluster.yaml", block[1])).stdout; got != "v1 Namespace prod-eu\n" {
		t.Errorf("got %q", got)
	}
}
