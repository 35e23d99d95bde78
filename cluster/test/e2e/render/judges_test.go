package render_test

import (
	"bufio"
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/cluster/local/tools"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// kubeVersion is given to both programs, whose defaults differ.
const kubeVersion = "v1.35.0"

// objects holds manifests by kind, namespace, name and hook events. Numbers are json.Numbers, so that no digit is lost.
type objects map[string]any

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(t *testing.T, name, content string) string {
	t.Helper()
	return filepath.Join(tarball.Files{name: content}.Write(t), name)
}

// judge runs helm4 or kustomize, with none of the user's configuration and no program to call.
func judge(t *testing.T, program string, args ...string) (string, error) {
	t.Helper()
	path, err := tools.Path(t.Context(), program)
	check(t, err)
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), path, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"HOME=" + t.TempDir()}, &stdout, &stderr
	if err := cmd.Run(); err != nil {
		return "", fmt.Errorf("%s: %w: %s", program, err, &stderr)
	}
	return stdout.String(), nil
}

// helmTemplate renders a chart as the release of chartBundle.
func helmTemplate(t *testing.T, chart, values string, flags ...string) (string, error) {
	t.Helper()
	return judge(t, "helm4", append([]string{
		"template", "app", chart, "--namespace=apps", "--include-crds", "--skip-tests", "--kube-version=" + kubeVersion, "--values=" + file(t, "values.yaml", values),
	}, flags...)...)
}

// chartBundle has a chart whose ConfigMap is in no file, so it needs --source. helm is the entry's field of that name.
func chartBundle(helm, values string) string {
	return bundle("app", fmt.Sprintf("namespace: apps\n    templates: [{configMapRef: {name: chart}, helm: %s}]\n    valuesFrom: [{inline: %q}]", helm, values))
}

func kustomizeBundle(path string) string {
	return bundle("app", fmt.Sprintf("templates: [{configMapRef: {name: tree}, kustomize: true, path: %q}]", path))
}

// localArgs render standard input with source as its first entry, in a form that can be compared with a judge's.
func localArgs(t *testing.T, source string) []string {
	t.Helper()
	return []string{"-", "--source=0=" + source, "--cluster=" + file(t, "cluster.yaml", "kubernetesVersion: "+kubeVersion), "--show-secrets", "--output=json"}
}

// ours reads the provider's JSON. It normalizes nothing.
func ours(t *testing.T, output string) objects {
	t.Helper()
	found := objects{}
	found.add(t, decode(t, []byte(output)), func(map[string]any) {})
	return found
}

// theirs reads a judge's YAML, and normalizes it.
func theirs(t *testing.T, output string) objects {
	t.Helper()
	found, documents := objects{}, utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(output)))
	for {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return found
		}
		check(t, err)
		document, err = yaml.YAMLToJSON(document)
		check(t, err)
		found.add(t, decode(t, document), normalize)
	}
}

func decode(t *testing.T, data []byte) (fields map[string]any) {
	t.Helper()
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	check(t, decoder.Decode(&fields))
	return fields
}

func (o objects) add(t *testing.T, fields map[string]any, prepare func(map[string]any)) {
	t.Helper()
	if items, _ := fields["items"].([]any); len(fields) == 0 || strings.HasSuffix(fmt.Sprint(fields["kind"]), "List") {
		for _, item := range items {
			o.add(t, item.(map[string]any), prepare)
		}
		return
	}
	prepare(fields)
	metadata := child(fields, "metadata")
	namespace, _ := metadata["namespace"].(string)
	key := fmt.Sprint(fields["kind"], " ", strings.TrimPrefix(fmt.Sprint(namespace, "/", metadata["name"]), "/"))
	if events, isHook := child(metadata, "annotations")["helm.sh/hook"]; isHook {
		key += fmt.Sprint(" hook ", events)
	}
	if o[key] != nil {
		t.Errorf("%s is there twice", key)
	}
	o[key] = fields
}

func (o objects) names() []string { return slices.Sorted(maps.Keys(o)) }

// at returns the map at a path such as the key of an object and "data", or nil.
func (o objects) at(path ...string) map[string]any {
	fields := map[string]any(o)
	for _, key := range path {
		fields = child(fields, key)
	}
	return fields
}

func child(fields map[string]any, key string) map[string]any {
	entries, _ := fields[key].(map[string]any)
	return entries
}

// normalize makes the changes that the provider makes on purpose, which docs/templates.md lists under Documents.
func normalize(fields map[string]any) {
	metadata := child(fields, "metadata")
	delete(fields, "status")
	delete(metadata, "creationTimestamp")
	if metadata["namespace"] == nil || metadata["namespace"] == "" {
		delete(metadata, "namespace")
	}
	normalizeStrings(metadata, "labels")
	normalizeStrings(metadata, "annotations")
	if fields["kind"] != "Secret" {
		return
	}
	data := map[string]any{}
	maps.Copy(data, child(fields, "data"))
	for key, value := range child(fields, "stringData") {
		text, _ := value.(string)
		data[key] = base64.StdEncoding.EncodeToString([]byte(text))
	}
	fields["data"] = data
	delete(fields, "stringData")
	normalizeStrings(fields, "data")
}

// normalizeStrings drops an empty map, and turns its nulls into empty strings.
func normalizeStrings(parent map[string]any, field string) {
	entries := child(parent, field)
	if len(entries) == 0 {
		delete(parent, field)
	}
	for key, value := range entries {
		if value == nil {
			entries[key] = ""
		}
	}
}

// wantRefusal checks that a run failed with all the parts in its message, printed no object and showed no canary.
func wantRefusal(t *testing.T, got outcome, parts ...string) {
	t.Helper()
	lacks := func(part string) bool { return !strings.Contains(got.stderr, part) }
	if got.code != 1 || got.stdout != "" || slices.ContainsFunc(parts, lacks) || strings.Contains(got.stderr, "canary") {
		t.Errorf("got %+v, want exit code 1, no object and %q", got, parts)
	}
}
