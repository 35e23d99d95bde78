// Package commands tests provider diff and provider tree with the real binary on real API servers. Every run is
// checked against the audit logs of the control plane and the target cluster, for a write.
package commands

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

const (
	bundleKind = "ManifestBundle"
	setKind    = "ManifestBundleSet"
	prefix     = "clusters.m.crossplane.io/"

	// readInputs is all that the commands may do on the control plane.
	readInputs = `[{apiGroups: [clusters.m.crossplane.io], resources: ["*"], verbs: [get, list]}, {apiGroups: [""], resources: [secrets, configmaps], verbs: [get]}]`
)

func TestMain(m *testing.M) {
	framework.Main(m, framework.Options{Provider: stack.ProviderOptions{Flags: []string{"--poll=1h"}}})
}

// A fixture is a namespace on the control plane, with a Secret named target for the namespace of that name on the target cluster.
type fixture struct {
	*framework.Env

	t      *testing.T
	target *framework.Cluster
	// user runs the commands. remote is the user of the target's kubeconfig, for the provider too.
	user, remote framework.Account
	kubeconfig   string
	// runs holds the start and the end of each command.
	runs [][2]time.Time
}

func newFixture(t *testing.T) *fixture {
	t.Helper()
	t.Parallel()
	e := framework.New(t)
	f := &fixture{Env: e, t: t, target: e.Target(), user: e.NewAccount("[]", readInputs)}
	f.remote, f.kubeconfig = f.target.NewAdmin(), f.file("kubeconfig", string(f.user.Kubeconfig))
	f.PutSecret("target", "kubeconfig", f.remote.Kubeconfig)
	t.Cleanup(f.checkAuditLogs)
	return f
}

// checkAuditLogs relies on the provider being at rest during each command, as both reach the target as one user.
func (f *fixture) checkAuditLogs() {
	own := f.Requests().Where(func(r stack.Request) bool { return r.User == f.user.User })
	if len(own.Writes())+len(own.DryRuns()) > 0 {
		f.t.Errorf("The commands did more than read on the control plane: %s%s", own.Writes(), own.DryRuns())
	}
	if writes := f.targetRequests().Writes(); len(writes) > 0 {
		f.t.Errorf("The commands wrote on the target cluster: %s", writes)
	}
}

func (f *fixture) targetRequests() stack.Requests {
	return f.target.Requests().Where(func(r stack.Request) bool {
		return r.User == f.remote.User && slices.ContainsFunc(f.runs, func(run [2]time.Time) bool { return r.Time.After(run[0]) && r.Time.Before(run[1]) })
	})
}

func (f *fixture) file(name, content string) string {
	f.t.Helper()
	path := filepath.Join(f.t.TempDir(), name)
	framework.Check(f.t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

type outcome struct {
	t              *testing.T
	stdout, stderr string
	code           int
}

func (f *fixture) command(args ...string) *exec.Cmd {
	f.t.Helper()
	binary, err := framework.BuildProvider(f.t.Context())
	framework.Check(f.t, err)
	cmd := exec.CommandContext(f.t.Context(), binary, args...)
	cmd.Env = []string{"KUBECONFIG=" + f.kubeconfig}
	return cmd
}

func (f *fixture) run(stdin string, args ...string) outcome {
	f.t.Helper()
	var stdout, stderr bytes.Buffer
	cmd, start := f.command(args...), time.Now()
	cmd.Stdin, cmd.Stdout, cmd.Stderr = strings.NewReader(stdin), &stdout, &stderr
	if err := cmd.Run(); cmd.ProcessState == nil {
		f.t.Fatal(err)
	}
	f.runs = append(f.runs, [2]time.Time{start, time.Now()})
	f.t.Logf("provider %s\n%s%s", strings.Join(args, " "), &stdout, &stderr)
	return outcome{f.t, stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

func (f *fixture) diff(files string, flags ...string) outcome {
	f.t.Helper()
	return f.run(files, append([]string{"diff", "-", "-n", f.Namespace}, flags...)...)
}

func (f *fixture) tree(args ...string) outcome {
	f.t.Helper()
	return f.run("", append([]string{"tree", "-n", f.Namespace}, args...)...)
}

// want checks the exit code, and that the output has every part. Runs of spaces count as one.
func (o outcome) want(code int, parts ...string) outcome {
	o.t.Helper()
	if o.code != code {
		o.t.Errorf("want the exit code %d, got %d", code, o.code)
	}
	for _, part := range parts {
		if !strings.Contains(squeeze(o.stdout+o.stderr), squeeze(part)) {
			o.t.Errorf("the output lacks %q", part)
		}
	}
	return o
}

func squeeze(text string) string {
	for strings.Contains(text, "  ") {
		text = strings.ReplaceAll(text, "  ", " ")
	}
	return text
}

func (o outcome) wantNothing() {
	o.t.Helper()
	if o.code != 0 || o.stdout != "" {
		o.t.Errorf("want no output and the exit code 0, got %d", o.code)
	}
}

func (o outcome) without(values ...string) outcome {
	o.t.Helper()
	for _, value := range values {
		if framework.IndexOfAnyForm(o.stdout+o.stderr, value) >= 0 {
			o.t.Errorf("the output has %q", value)
		}
	}
	return o
}

// wantChanges checks the JSON of a diff. Each change reads "[cluster ]action kind name[ held| failed]", with a cluster only for a set.
func (o outcome) wantChanges(wanted ...string) outcome {
	o.t.Helper()
	var diff struct {
		Bundles []struct {
			Set, Cluster string
			Changes      []struct {
				Action, Kind, Name string
				Held, Failed       bool
			}
		}
	}
	framework.Check(o.t, json.Unmarshal([]byte(o.stdout), &diff))
	var got []string
	for _, b := range diff.Bundles {
		for _, c := range b.Changes {
			cluster := map[bool]string{true: strings.TrimPrefix(b.Cluster, "ExternalCluster/")}[b.Set != ""]
			words := []string{cluster, c.Action, c.Kind, c.Name, map[bool]string{true: "held"}[c.Held], map[bool]string{true: "failed"}[c.Failed]}
			got = append(got, strings.TrimSpace(squeeze(strings.Join(words, " "))))
		}
	}
	if diff := cmp.Diff(wanted, got, cmpopts.SortSlices(strings.Compare)); diff != "" {
		o.t.Errorf("-want +got:\n%s", diff)
	}
	return o
}

// bundle returns a bundle for the target cluster. fields are those of forProvider, in flow style.
func (f *fixture) bundle(name string, fields ...string) string {
	return fmt.Sprintf("---\n{apiVersion: %sv1alpha1, kind: %s, metadata: {name: %s}, spec: {forProvider: {cluster: {secretRef: {name: target}}, namespace: %s, %s}}}\n",
		prefix, bundleKind, name, f.Namespace, strings.Join(fields, ", "))
}

// deploy applies files that end with a bundle, and waits until that is Ready.
func (f *fixture) deploy(files string) {
	f.t.Helper()
	f.WaitReady(bundleKind, f.Apply(files).GetName())
}

func inline(objects ...string) string {
	return fmt.Sprintf("templates: [{inline: %q}]", strings.Join(objects, ""))
}

func configMap(name, data string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}\n", name, data)
}

func secret(name, data string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: Secret, metadata: {name: %s}, stringData: {%s}}\n", name, data)
}

func annotated(object, annotations string) string {
	return strings.Replace(object, "metadata: {", "metadata: {annotations: {"+annotations+"}, ", 1)
}

func deployment(name, container string) string {
	return fmt.Sprintf(`---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: %s}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, %s}]}}}}
`, name, container)
}
