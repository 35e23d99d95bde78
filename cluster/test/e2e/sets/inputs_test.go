package sets

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// See https://github.com/argoproj/argo-cd/issues/14687.
func TestAWaitingClusterRepairsItsRevisionAfterARestart(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("canary", "c").add("prod", "p")
	old, current := f.Canary(), f.Canary()
	f.PutSecret("login", "password", []byte(old))
	// The comment makes the template long enough to be kept in the snapshot alone.
	f.Apply(f.manifest(set, fmt.Sprintf("templates: [{inline: %q}], valuesFrom: [{secretRef: {name: login, key: password}, targetPath: value}]", settings+"#"+strings.Repeat("x", 2000))))
	first := f.WaitReady(kind, set).Str("status.atProvider.revision")
	f.setRollout("stages: [" + canary + ", " + gated + "]")

	f.PutSecret("login", "unused", []byte("A key that nothing reads is no input."))
	want(t, "the revision", first, f.Reconcile(kind, set).Str("status.atProvider.revision"))
	f.PutSecret("login", "password", []byte(current))
	f.waitStatus("phase=AwaitingApproval")
	f.Delete("Secret", "login")
	f.WaitNotReady(kind, set, "WaitingForInput", "Secret login")
	f.Provider.Restart()
	f.wantRepair("p", old)
	f.wantRepair("c", current)

	// A cluster that joins meanwhile gets the last good revision.
	f.add("canary", "new")
	f.target.WaitField("ConfigMap", "new", "data.value", old)
	for _, stored := range []string{"ConfigMap", "Lease", "ManifestBundle", kind} {
		text, _ := json.Marshal(f.List(stored))
		if framework.IndexOfAnyForm(string(text), old) >= 0 || framework.IndexOfAnyForm(string(text), current) >= 0 {
			t.Errorf("A %s holds the Secret's value", stored)
		}
	}
	if inline := f.bundleOf("p").Str("spec.forProvider.templates.0.inline"); len(inline) > 100 {
		t.Errorf("Each bundle has a copy of the template's %d bytes", len(inline))
	}
}

// An origin is a web server on loopback.
type origin struct {
	*httptest.Server

	files sync.Map
}

func newOrigin(t *testing.T) *origin {
	t.Helper()
	o := &origin{}
	o.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		content, _ := o.files.Load(r.URL.Path)
		if text, found := content.(string); found {
			_, _ = io.WriteString(w, text)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(o.Close)
	return o
}

func TestAMovingAddressIsStagedAndItsContentIsKept(t *testing.T) {
	f, o := newFleet(t), newOrigin(t)
	f.OwnProvider()
	f.add("canary", "c").add("prod", "p")
	// The padding makes the download larger than one Secret.
	serve := func(value string) {
		o.files.Store("/install.yaml", strings.ReplaceAll(settings, ".value", `"`+value+`"`)+strings.Repeat("# "+rand.Text()+"\n", 50_000))
	}
	serve("1")
	f.Apply(f.manifest(set, fmt.Sprintf("templates: [{http: {url: %q, insecure: true}, refresh: 1h}]", o.URL+"/install.yaml")))
	good := f.WaitReady(kind, set).Str("status.atProvider.revision")
	f.setRollout("onFailure: Rollback, stages: [" + canary + ", " + gated + "]")

	serve("2")
	f.Reconcile(kind, set)
	f.waitStatus("phase=AwaitingApproval")
	o.files.Clear()
	f.Provider.Restart()
	f.wantRepair("p", "1")
	f.wantRepair("c", "2")
	f.waitStatus("phase=AwaitingApproval")

	serve("broken")
	f.Reconcile(kind, set)
	f.waitStatus("phase=RolledBack", "lastGoodRevision="+good)
	f.waitValues("c=1 p=1")
}

func TestAChartsVersionIsPartOfTheRevision(t *testing.T) {
	f, o := newFleet(t).add("canary", "c").add("prod", "p"), newOrigin(t)
	index := "apiVersion: v1\nentries:\n  app:\n"
	publish := func(version string) {
		o.files.Store("/app-"+version+".tgz", string(tarball.Files{
			"Chart.yaml":            "{apiVersion: v2, name: app, version: " + version + "}",
			"templates/object.yaml": `{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ .Values.name }}"}, data: {value: "{{ .Release.Name }}-{{ .Chart.Version }}"}}`,
		}.Pack("app")))
		index += fmt.Sprintf("  - {name: app, version: %[1]s, urls: [app-%[1]s.tgz]}\n", version)
		o.files.Store("/index.yaml", index)
	}
	put := func(extra string) {
		f.Apply(f.manifest(set, fmt.Sprintf(`templates: [{chart: {repository: %q, name: app, version: 1.x, insecure: true}, helm: {values: "name: {{ cluster.name }}"}, %s}]`, o.URL, extra)))
	}
	publish("1.0.0")
	put("")
	first := f.WaitReady(kind, set).Str("status.atProvider.revision")
	publish("1.1.0")
	f.add("prod", "new")
	f.waitValues("c=addons-1.0.0 p=addons-1.0.0 new=addons-1.0.0")

	f.setRollout("stages: [" + canary + ", " + gated + "]")
	put("refresh: 1h")
	f.Reconcile(kind, set)
	f.Reconcile(kind, set)
	f.awaitRevisionAfter(first)
	f.staysAt("c=addons-1.1.0 p=addons-1.0.0 new=addons-1.0.0")
	want(t, "the version of the waiting cluster", "1.0.0", f.bundleOf("p").Str("status.atProvider.sources.0.version"))
}

func TestOverridesAreLayersInOrder(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p", "q")
	f.label("q", "size: large")
	f.PutConfigMap("large", "values.yaml", "{b: large, c: large}")
	f.Apply(f.manifest(set, fmt.Sprintf("templates: [{inline: %q}], valuesFrom: [{inline: 'a: from'}], values: {a: base, b: base, c: base}",
		`{apiVersion: v1, kind: ConfigMap, metadata: {name: "{{ cluster.name }}"}, data: {value: "{{ .a }},{{ .b }},{{ .c }}"}}`),
		`overrides: [{clusters: {matchLabels: {ring: prod}}, values: {b: prod, c: prod}},
		  {clusters: {matchLabels: {size: large}}, valuesFrom: [{configMapRef: {name: large}}], values: {c: last}}]`))
	f.WaitReady(kind, set)
	f.waitValues("c=base,base,base p=base,prod,prod q=base,large,last")

	// A cluster that is relabelled behind a closed gate gets the overrides of the revision that it has.
	f.setRollout("stages: [" + canary + ", " + gated + "]")
	f.PutConfigMap("large", "values.yaml", "{b: edited}")
	f.waitStatus("phase=AwaitingApproval")
	f.label("p", "size: large")
	f.staysAt("c=base,base,base p=base,large,last q=base,large,last")
}

func TestAnOptionalSourceThatVanishesIsStagedAndGuarded(t *testing.T) {
	f := newFleet(t).add("prod", "p")
	f.PutConfigMap("extra", "extra.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {value: x}}")
	f.Apply(f.manifest(set, fmt.Sprintf("templates: [{inline: %q}, {configMapRef: {name: extra}, optional: true}], values: {value: 1}", settings)))
	revision := f.WaitReady(kind, set).Str("status.atProvider.revision")

	// A snapshot that is lost is no missing source. That of the current revision is taken again.
	f.Delete("Secret", set+"-"+revision+"-1")
	f.WaitExists("Secret", set+"-"+revision+"-1")
	f.WaitReady(kind, set)
	f.Delete("ConfigMap", "extra")
	f.WaitNotSynced(kind, set, "Halted", "an optional source has vanished (ConfigMap extra)")
	bundle := f.bundleOf("p")
	f.Annotate("ManifestBundle", bundle.GetName(), prefix+"approve-prune", bundle.Str("status.atProvider.revision"))
	f.WaitReady(kind, set)
	f.waitValues("p=1")
}

func TestWithoutTheLastGoodSnapshotARolloutOnlyHalts(t *testing.T) {
	f := newFleet(t).add("canary", "c").add("prod", "p")
	good := f.complete("onFailure: Rollback, stages: [" + canary + ", " + gated + "]")
	f.next("2")
	f.waitStatus("phase=AwaitingApproval")
	f.Delete("Secret", set+"-"+good+"-2")
	f.WaitNotReady("ManifestBundle", f.bundleOf("p").GetName(), "WaitingForInput", set+"-"+good+"-2")
	// The render that is still held keeps it repaired.
	f.wantRepair("p", "1")
	f.next("broken")
	f.WaitNotSynced(kind, set, "Halted", "cannot be rolled back", good)
	f.waitValues("c=2 p=1")
}

func TestASnapshotThatCannotBeTakenIsRetriedWithBackoff(t *testing.T) {
	f := newFleet(t).add("prod", "p")
	good := f.complete("")
	// The first Secret of a snapshot is written last, so the others exist when it is refused.
	f.Quote("secrets", `!has(object.data) || !("index.json" in object.data)`, `"no room"`, "Deny")
	f.edit("2")
	f.WaitNotSynced(kind, set, "", "cannot take a snapshot", "no room")
	since := time.Now()
	time.Sleep(2 * quiet)
	if writes := f.writesSince(since); len(writes) > 30 || len(writes.Verb("delete")) > 0 {
		t.Errorf("The set has sent %d writes:%s", len(writes), writes)
	}
	f.wantRepair("p", "1")
	want(t, "the last good revision", good, f.status("lastGoodRevision"))
}

func TestARenderThatDoesNotUseTheClusterIsMadeOnceForEachSetOfValues(t *testing.T) {
	f := newFleet(t)
	f.OwnProvider()
	f.add("canary", "a", "b", "c").add("prod", "p", "q", "r")
	// The clusters are one API server, on which bundles can only share an object that none of them owns.
	f.target.Apply("{kind: ConfigMap, metadata: {name: one}}\n---\n{kind: ConfigMap, metadata: {name: two}}")
	f.Apply(f.manifest(set, fmt.Sprintf("templates: [{inline: %q}], values: {name: one}", `{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ .name }} }, data: {value: x}}`),
		"overrides: [{clusters: {matchLabels: {ring: prod}}, values: {name: two}}]", "rollout: {maxConcurrent: 50%}"))
	f.waitStatus("phase=Complete", "ready=6")
	want(t, "the renders", 2, f.Provider.Metric("provider_clusters_renders_total"))
}
