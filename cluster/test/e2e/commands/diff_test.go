package commands

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

func TestNewUnchangedAndEdited(t *testing.T) {
	f := newFixture(t)
	first := f.bundle("web", "wait: false", inline(configMap("a", "size: small"), deployment("web", "image: web:1")))
	f.diff(first).want(1, "ManifestBundle "+f.Namespace+"/web on Secret/target: 2 to create", "Create ConfigMap "+f.Namespace+"/a", "+  size: small").without("\x1b")
	if len(f.targetRequests().DryRuns()) == 0 {
		t.Error("The audit log has no dry run of the command, so it would show no write either")
	}

	f.deploy(first)
	f.diff(first).wantNothing()

	edited := f.bundle("web", "wait: false", inline(configMap("a", "size: large"), deployment("web", "image: web:1")))
	want := fmt.Sprintf(`ManifestBundle %[1]s/web on Secret/target: 1 to update
Update ConfigMap %[1]s/a
@@ -1,6 +1,6 @@
 apiVersion: v1
 data:
-  size: small
+  size: large
 kind: ConfigMap
 metadata:
   name: a
`, f.Namespace)
	if diff := cmp.Diff(want, f.diff(edited).want(1).stdout); diff != "" {
		t.Error(diff)
	}
	// The server fills in a Deployment's defaults on both sides.
	f.diff(strings.Replace(first, "web:1", "web:2", 1)).want(1, "- - image: web:1\n+ - image: web:2\n imagePullPolicy: IfNotPresent")

	f.Annotate(bundleKind, "web", "crossplane.io/paused", "true")
	f.WaitFor(bundleKind, "web", isPaused)
	f.target.Patch("ConfigMap", "a", "data: {size: drifted}")
	f.diff(first).want(1, "- size: drifted\n+ size: small", "the bundle is paused")
	f.diff(strings.Replace(first, "name: target", "name: other", 1)).want(2, "cluster is immutable")
}

func TestPruneKeepAndHold(t *testing.T) {
	f := newFixture(t)
	stays, kept := configMap("stays", ""), annotated(configMap("kept", ""), prefix+"keep: 'true'")
	f.target.Apply(configMap("shared", "theirs: a"))
	f.deploy(f.bundle("app", inline(stays, kept, configMap("goes", "was: here"), configMap("shared", "ours: b"))))

	f.diff(f.bundle("app", inline(stays)), "-o", "json").want(1, "it is marked keep", "it was there before this bundle", "- was: here").
		wantChanges("Prune ConfigMap goes", "Keep ConfigMap kept", "Keep ConfigMap shared")
	held := f.bundle("app", "prune: {maxPercent: 10}", inline(stays))
	got := f.diff(held).want(1, "Prune ConfigMap "+f.Namespace+"/goes (held)", "1 of 4 objects are more than prune.maxPercent (10)")
	f.diff(f.bundle("app", inline()), "-o", "json").want(1, "the render is empty").
		wantChanges("Prune ConfigMap stays held", "Prune ConfigMap goes held", "Keep ConfigMap kept", "Keep ConfigMap shared")
	observing := strings.Replace(f.bundle("app", inline(stays, kept, configMap("new", ""), configMap("shared", "ours: b"))), "spec: {", "spec: {managementPolicies: [Observe], ", 1)
	f.diff(observing, "-o", "json").want(1, "managementPolicies lacks Delete").wantChanges("Create ConfigMap new held", "Prune ConfigMap goes held")

	// The controller holds the prune with the very message, whose revision the user can therefore approve in advance.
	f.Apply(held)
	got.want(1, f.WaitNotSynced(bundleKind, "app", "PruneHeld").Condition("Synced").Message)

	disabled := f.bundle("app", "prune: {enabled: false}", inline(stays))
	f.deploy(disabled)
	f.diff(disabled).wantNothing()
}

func TestImmutableFields(t *testing.T) {
	f := newFixture(t)
	frozen := func(value string) string {
		return strings.Replace(configMap("frozen", "value: "+value), ", data:", ", immutable: true, data:", 1)
	}
	f.deploy(f.bundle("app", inline(frozen("a"))))
	f.diff(f.bundle("app", inline(frozen("b")))).want(2, "frozen (refused)", "annotate it "+prefix+"recreate", "+ value: b")
	f.diff(f.bundle("app", inline(annotated(frozen("b"), prefix+"recreate: 'true'")))).want(1, "1 to recreate", "Recreate ConfigMap", "- value: a\n+ value: b")
}

func TestObjectsOfOthers(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMap("manual", "size: small"))
	f.deploy(f.bundle("owner", inline(configMap("owned", ""), configMap("stays", ""))))
	manual, owned := configMap("manual", "size: large"), configMap("owned", "")

	f.diff(f.bundle("app", inline(manual))).want(1, "it is shared", "- size: small\n+ size: large")
	f.diff(f.bundle("app", "existing: TakeOver", inline(manual))).want(1, "TakeOver ConfigMap", "- size: small\n+ size: large")
	f.diff(f.bundle("app", "existing: Refuse", inline(manual, owned, configMap("new", ""))), "-o", "json").
		want(2, "existing is Refuse", "it belongs to default/ManifestBundle/"+f.Namespace+"/owner").
		wantChanges("Update ConfigMap manual failed", "Update ConfigMap owned failed", "Create ConfigMap new")
	f.diff(f.bundle("owner", inline(configMap("stays", "")))+f.bundle("app", inline(owned)), "-o", "json").
		want(1, "it moves to").wantChanges("Keep ConfigMap owned", "TakeOver ConfigMap owned")
}

func TestWhatTheSameBundleBrings(t *testing.T) {
	f := newFixture(t)
	group, inNew := f.Namespace+".example.org", strings.Replace(configMap("a", ""), "name: a", "name: a, namespace: new-"+f.Namespace, 1)
	crd := func(properties string) string {
		return fmt.Sprintf(`---
{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: widgets.%[1]s}, spec: {group: %[1]s, scope: Namespaced,
  names: {plural: widgets, kind: Widget}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, properties: {%s}}}}]}}
`, group, properties)
	}
	widget := func(fields string) string {
		return "---\n{apiVersion: " + group + "/v1, kind: Widget, metadata: {name: w}, " + fields + "}\n"
	}
	namespace := "---\n{apiVersion: v1, kind: Namespace, metadata: {name: new-" + f.Namespace + "}}\n"
	first := f.bundle("app", "wait: false", inline(namespace, inNew, crd("size: {type: string}"), widget("size: small")))
	f.diff(first).want(1, "4 to create", "Namespace new-"+f.Namespace+" is created first", "CustomResourceDefinition widgets."+group+" is applied first", "+size: small")
	f.diff(f.bundle("app", inline(inNew, widget("")))).want(1, "waiting for its namespace", "waiting for the cluster to serve the kind Widget")
	elsewhere := strings.Replace(f.bundle("app", "createNamespace: true", inline(configMap("a", ""))), "namespace: ", "namespace: other-", 1)
	f.diff(elsewhere, "-o", "json").want(1).wantChanges("Create Namespace other-"+f.Namespace, "Create ConfigMap a")

	f.deploy(first)
	withColour := widget("size: small, colour: red")
	f.diff(f.bundle("app", inline(namespace, inNew, crd("size: {type: string}, colour: {type: string}"), withColour))).want(1, "2 to update", "+colour: red")
	f.diff(f.bundle("app", inline(namespace, inNew, crd("size: {type: string}"), withColour))).want(2, "Widget "+f.Namespace+"/w would be refused", ".colour")
	f.diff(f.bundle("other", inline(deployment("web", "")))).want(2, "image: Required value")

	f.target.Apply(strings.Replace(widget(""), "name: w", "name: theirs", 1))
	f.diff(f.bundle("app", inline(namespace, inNew)), "-o", "json").want(1, "holds data that is not this bundle's", "deleted with it: Widget").
		wantChanges("Prune Widget w held", "Prune CustomResourceDefinition widgets."+group+" held")
}

func TestInputsInFilesAndFolders(t *testing.T) {
	f := newFixture(t)
	values := func(size string) string { return configMap("values", "values.yaml: 'size: "+size+"'") }
	reader := func(name string) string {
		return f.bundle(name, "valuesFrom: [{configMapRef: {name: values}}]", inline(configMap(name, "size: '{{ .size }}'")))
	}
	f.deploy(values("small") + reader("a"))
	f.deploy(reader("b"))
	f.deploy(f.bundle("unrelated", inline(configMap("c", ""))))

	f.diff(values("small")).wantNothing()
	f.diff(values("large"), "-o", "json").want(1).wantChanges("Update ConfigMap a", "Update ConfigMap b")
	folder := tarball.Files{
		"bundles/new.yml": reader("new"), "inputs/deep/values.yaml": values("large"),
		"kustomization.yaml": "resources: [bundles]", "README.md": "kind: Secret", "settings.yaml": "a: b", ".github/ci.yaml": "kind: Secret",
		"chart/Chart.yaml": "name: a", "chart/templates/a.yaml": "kind: ConfigMap\n{{ .Values }}",
	}.Write(t)
	f.run("", "diff", folder, "-n", f.Namespace, "-o", "json").want(1, "+ size: large").wantChanges("Create ConfigMap new", "Update ConfigMap a", "Update ConfigMap b")
	f.diff(strings.Replace(reader("a"), "name: values", "name: absent", 1)).want(2, "ConfigMap absent does not exist")
}

func TestOriginsStayWithTheirPins(t *testing.T) {
	f := newFixture(t)
	var moved atomic.Bool
	origin := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, _ = fmt.Fprint(w, configMap("a", fmt.Sprintf("moved: '%t'", moved.Load() || r.URL.Path == "/v2.yaml")))
	}))
	t.Cleanup(origin.Close)
	from := func(path, more string) string {
		return f.bundle("app", "templates: [{http: {url: '"+origin.URL+path+"', insecure: true}, "+more+"}]")
	}
	f.deploy(from("/v1.yaml", ""))
	f.diff(from("/v1.yaml", "")).wantNothing()
	f.diff(from("/v2.yaml", "")).want(1, `+ moved: "true"`)
	moved.Store(true)
	f.diff(from("/v1.yaml", "refresh: 1h")).want(1, `+ moved: "true"`)
	f.diff(from("/v1.yaml", "")).want(2, "templates[0]").without("moved: ")
}

func TestCredentialThatMayOnlyRead(t *testing.T) {
	f := newFixture(t)
	f.target.Apply(configMap("a", "size: small"))
	f.remote = f.target.NewAccount("[]", `[{apiGroups: [""], resources: [configmaps], verbs: [get, list, watch]}]`)
	f.PutSecret("target", "kubeconfig", f.remote.Kubeconfig)
	f.diff(f.bundle("app", inline(configMap("a", "size: large"), configMap("b", "")))).want(1, "1 to create, 1 to update", "may not send a dry run", "+ size: large")
}

func TestMistakesExitWithTwo(t *testing.T) {
	f := newFixture(t)
	good := f.bundle("app", inline(configMap("a", "")))
	for want, got := range map[string]outcome{
		`expected "<file> ..."`:        f.run("", "diff"),
		`expected "<kind/name> ..."`:   f.run("", "tree"),
		"unknown flag --nothing":       f.diff(good, "--nothing"),
		"--output must be one of":      f.diff(good, "-o", "yaml"),
		"no such file":                 f.run("", "diff", "nothing.yaml"),
		"cannot find a ManifestBundle": f.diff(""),
		"existing: must be one of":     f.diff(f.bundle("app", "existing: Takeover")),
		"missing value: .size":         f.diff(f.bundle("app", inline("{{ .size }}"))),
		"Secret other does not exist":  f.diff(strings.Replace(good, "name: target", "name: other", 1)),
		"is not in the namespace":      f.diff(strings.Replace(good, "name: app", "name: app, namespace: other", 1)),
		"is forbidden":                 f.run(good, "diff", "-", "-n", "default"),
		`context "other" does not`:     f.diff(good, "--context", "other"),
		"cannot find ManifestBundle a": f.tree("bundle/a"),
		"choose manifestbundle or":     f.tree("shoot/a"),
		"write KIND/NAME":              f.tree("a"),
		"does not serve the kind":      f.diff(good, "--kubeconfig", f.target.KubeconfigPath()),
	} {
		if got.want(2, want); got.stdout != "" {
			t.Errorf("%s: it printed a result", want)
		}
	}
}

func TestContextGivesTheNamespace(t *testing.T) {
	f := newFixture(t)
	kubeconfig := strings.Replace(string(f.user.Kubeconfig), "current-context:", "# current-context:", 1)
	f.kubeconfig = f.file("kubeconfig", kubeconfig)
	named := strings.Fields(f.KubectlWith(f.user.Kubeconfig, "config", "view", "-o", "jsonpath={.contexts[0].context.cluster} {.contexts[0].context.user}"))
	f.kubeconfig += ":" + f.file("more", fmt.Sprintf("{apiVersion: v1, kind: Config, contexts: [{name: team, context: {cluster: %s, user: %s, namespace: %s}}]}", named[0], named[1], f.Namespace))
	f.run(f.bundle("app", inline(configMap("a", ""))), "diff", "-", "--context", "team").want(1, "ManifestBundle "+f.Namespace+"/app")
}
