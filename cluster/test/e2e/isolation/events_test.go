package isolation

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// flushEvents waits until the provider has written every event so far. It writes them in order, so it waits for one more.
func (f *fixture) flushEvents() {
	f.t.Helper()
	name := "flush-" + framework.Random(6)
	f.putConfigMapBundle(name, "cluster: {secretRef: {name: missing}}")
	f.WaitEvent(bundleKind, name, "WaitingForInput")
}

// wantEventWrites checks how often the events of a reason were written on a resource. A repeat raises an event's count.
func (f *fixture) wantEventWrites(name, reason string, want int64) {
	f.t.Helper()
	f.flushEvents()
	var writes int64
	for _, event := range f.List("Event") {
		if event.Str("involvedObject.name") == name && event.Str("reason") == reason {
			writes += event.Int("count")
		}
	}
	if writes != want {
		f.t.Errorf("%s was written %d times on %s, want %d", reason, writes, name, want)
	}
}

func TestRetainedNamespacesAreReportedOnce(t *testing.T) {
	f := newFixture(t)
	first, second := f.Namespace+"-a", f.Namespace+"-b"
	render := func(namespaces ...string) {
		var documents []string
		for _, name := range []string{first, second} {
			documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: ConfigMap, metadata: {name: stays, namespace: %s}}`, name))
		}
		for _, name := range namespaces {
			documents = append(documents, fmt.Sprintf(`{apiVersion: v1, kind: Namespace, metadata: {name: %s}}`, name))
		}
		f.tenant.putBundle("app", "target", strings.Join(documents, "\n---\n"))
		f.WaitReady(bundleKind, "app")
	}
	render(first, second)
	render()
	f.flushEvents()

	since := time.Now()
	for range 3 {
		f.Reconcile(bundleKind, "app")
	}
	f.wantEventWrites("app", "Kept", 2)
	if patches := f.Requests().In(f.Namespace).Since(since).Resource("events").Verb("patch"); len(patches) > 0 {
		t.Errorf("Events were repeated at rest: %s", patches)
	}

	render(first)
	render()
	f.wantEventWrites("app", "Kept", 3)
}

func TestABlockedDeletionOfAConfigIsReportedOnce(t *testing.T) {
	t.Parallel()
	const kind = "ProviderConfig"
	e := framework.Isolated(t) // Every provider of a control plane reconciles every config.
	e.StartProvider().Cap()
	f := &fixture{Env: e, t: t}
	f.Apply(`{kind: ProviderConfig, metadata: {name: shared}, spec: {}}`)
	for i, name := range []string{"first", "second", "third"} {
		f.Applyf(`{kind: ExternalCluster, metadata: {name: %s}, spec: {providerConfigRef: {kind: ProviderConfig, name: shared}, forProvider: {secretRef: {name: missing}}}}`, name)
		f.WaitField(kind, "shared", "status.users", fmt.Sprint(i+1))
		f.Delete(kind, "shared")
	}
	f.wantEventWrites("shared", "UsageAccounting", 1)
}
