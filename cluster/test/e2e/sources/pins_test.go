package sources

import (
	"fmt"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/tarball"
)

// moving returns an entry for each kind of origin that can move, by the name of its ConfigMap.
func moving(o *origin) map[string]string {
	return map[string]string{"url": o.file("/app.yaml"), "tag": o.artifact("addons:stable"), "index": o.chart("1.x"), "oci": o.registryChart("1.x")}
}

// moveTo makes all of those give a version.
func (p *publisher) moveTo(version string) {
	p.t.Helper()
	p.serve("/app.yaml", configMap("url", version))
	p.push("addons", "stable", tarball.Files{"app.yaml": configMap("tag", version)})
	p.release(version)
}

// waitPolls waits until the test's own provider has run that many more reconciles.
func (n *tenant) waitPolls(count float64) {
	n.t.Helper()
	const metric = "controller_runtime_reconcile_total"
	goal := n.Provider.Metric(metric) + count
	framework.Eventually(n.t, func() error {
		if got := n.Provider.Metric(metric); got < goal {
			return errors.Errorf("want %v reconciles, got %v", goal, got)
		}
		return nil
	})
}

func TestWhatAnOriginGaveFirstIsKept(t *testing.T) {
	n, o := start(t)
	provider := n.OwnProvider("--poll=1s")
	p := o.publish()
	p.moveTo("1.0.0")
	entries, first := moving(o), map[string]any{}
	for name, entry := range entries {
		n.put(name, entry)
	}
	for name := range entries {
		first[name] = n.WaitReady(kind, name).Field("status.atProvider.sources")
	}
	writes := len(n.writes())

	p.moveTo("1.1.0")
	o.open()
	n.waitPolls(12)
	for name := range entries {
		n.Reconcile(kind, name)
	}
	want(t, "the requests of polls and requested reconciles", nil, o.requests(""))

	// A restore from backup loses the status too.
	provider.Kill()
	for name := range entries {
		n.PatchStatus(kind, name, "status: {atProvider: null, conditions: null}")
	}
	provider.Start()
	for _, name := range []string{"tag", "index", "oci"} {
		want(t, "the sources of "+name, first[name], n.WaitReady(kind, name).Field("status.atProvider.sources"))
	}
	// A web server has only its current content.
	accepted := hexOf(configMap("url", "1.1.0"))
	n.WaitNotSynced(kind, "url", "FetchFailed", "other content", digestOf(configMap("url", "1.0.0")), "set sha256 to "+accepted)
	for name := range entries {
		n.wantValue(name, "1.0.0")
	}
	want(t, "the writes since the origins moved", nil, n.writes()[writes:])

	n.put("url", o.file("/app.yaml", fmt.Sprintf("sha256: %q", accepted)))
	n.put("tag", entries["tag"]+", refresh: 1s")
	n.put("index", o.chart("^1.0"))
	n.put("oci", o.registryChart("1.1.0"))
	for name := range entries {
		n.waitValue(name, "1.1.0")
		n.WaitReady(kind, name)
	}
}

func TestRefreshFollowsAnOriginAndOthersStay(t *testing.T) {
	n, o := start(t)
	p := o.publish()
	p.moveTo("1.0.0")
	other, entries := o.neighbour(), moving(o)
	for name, entry := range entries {
		n.put(name, entry+", refresh: 1s")
		other.put(name, entry)
	}
	for name := range entries {
		n.WaitReady(kind, name)
		other.WaitReady(kind, name)
	}

	p.moveTo("1.1.0")
	for name := range entries {
		n.waitValue(name, "1.1.0")
		other.Reconcile(kind, name)
		other.wantValue(name, "1.0.0")
	}
	n.WaitField(kind, "index", "status.atProvider.sources.0.digest", p.archives["1.1.0"])

	// Without refresh a bundle stays where it has got to.
	for name, entry := range entries {
		n.putReady(name, entry)
	}
	p.moveTo("1.2.0")
	n.wantAtRest(o, "url", "tag", "index", "oci")
	for name := range entries {
		n.wantValue(name, "1.1.0")
	}
}

func TestReconcileRequestRefreshesAtOnce(t *testing.T) {
	n, o := start(t)
	o.serve("/app.yaml", configMap("app", "1"))
	n.putReady("app", o.file("/app.yaml")+", refresh: 1h")
	o.serve("/app.yaml", configMap("app", "2"))
	n.Reconcile(kind, "app")
	n.waitValue("app", "2")
}

func TestOtherEditsDoNotMoveAnOrigin(t *testing.T) {
	n, o := start(t)
	digest := o.push("addons", "stable", tarball.Files{"app.yaml": configMap("app", "first {{ .word }}")})
	entry := o.artifact("addons:stable")
	n.putReady("app", entry, "values: {word: a}")
	o.push("addons", "stable", tarball.Files{"app.yaml": configMap("app", "second")})

	n.put("app", o.artifact("addons:mistyped"), "values: {word: a}")
	n.WaitNotSynced(kind, "app", "FetchFailed", "no such repository or tag")
	n.putOn("app", "secretRef: {name: target}", fmt.Sprintf("values: {word: b}, templates: [{%s}, {%s, wave: 1}]", inline(configMap("extra", "x")), entry))
	n.wantSource(n.WaitReady(kind, "app"), 0, "templates[1]", "stable", digest)
	n.wantValue("app", "first b")
}

func TestAnotherPathOfAnOriginGetsTheRecordedContent(t *testing.T) {
	n, o := start(t)
	files := func(value string) tarball.Files {
		return tarball.Files{"a.yaml": configMap("a", value), "b.yaml": configMap("b", value), "c.yaml": configMap("c", value)}
	}
	o.push("addons", "stable", files("1"))
	entry := o.artifact("addons:stable")
	n.putReady("app", entry+", path: b.yaml")
	// This bundle makes the provider see the move.
	n.put("watcher", entry+", path: c.yaml, refresh: 1s")
	n.WaitField(kind, "watcher", "status.atProvider.sources.0.version", "stable")
	moved := o.push("addons", "stable", files("2"))
	n.Reconcile(kind, "watcher")
	n.WaitField(kind, "watcher", "status.atProvider.sources.0.digest", moved)

	n.putOn("app", "secretRef: {name: target}", fmt.Sprintf("templates: [{%[1]s, path: a.yaml}, {%[1]s, path: b.yaml}]", entry))
	n.WaitReady(kind, "app")
	n.wantValue("a", "1")
	n.wantValue("b", "1")

	// An entry that follows the origin takes no other with it, not even when it is removed.
	n.putOn("app", "secretRef: {name: target}", fmt.Sprintf("templates: [{%[1]s, path: a.yaml, refresh: 1s}, {%[1]s, path: b.yaml}]", entry))
	n.WaitField(kind, "app", "status.atProvider.sources.0.digest", moved)
	n.putReady("app", entry+", path: b.yaml")
	n.wantValue("b", "1")
}

func TestRecordOfALaterReleaseStopsTheBundleUntilItIsRemoved(t *testing.T) {
	n, o := start(t)
	o.serve("/app.yaml", configMap("app", "1"))
	record := n.putReady("app", o.file("/app.yaml")).GetAnnotations()[annotationSources]
	framework.Check(t, framework.Contains(record, digestOf(configMap("app", "1"))))
	n.Annotate(kind, "app", annotationSources, `{"v":99}`)
	n.Reconcile(kind, "app")
	bundle := n.WaitNotSynced(kind, "app", "", annotationSources, "upgrade the provider")
	want(t, "the later record", `{"v":99}`, bundle.GetAnnotations()[annotationSources])

	n.Annotate(kind, "app", annotationSources, "")
	n.Reconcile(kind, "app")
	want(t, "the new record", record, n.WaitReady(kind, "app").GetAnnotations()[annotationSources])
}
