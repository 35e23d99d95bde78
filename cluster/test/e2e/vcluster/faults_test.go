package vcluster

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
)

func TestDeletedPartsAreRepaired(t *testing.T) {
	f := newFixture(t)
	f.applyDev("")
	f.waitDevReady()
	for kind, name := range map[string]string{"StatefulSet": "dev", "Secret": "vc-config-dev"} {
		before := f.host.Get(kind, name).GetUID()
		f.host.Delete(kind, name)
		f.host.WaitFor(kind, name, func(o framework.Object) error {
			if o.GetUID() == before {
				return errors.New("it is the old one")
			}
			return nil
		})
		f.Reconcile("VCluster", "dev")
		f.waitDevReady()
	}
	f.host.Patch("StatefulSet", "dev", "spec: {replicas: 0}")
	f.host.WaitField("StatefulSet", "dev", "spec.replicas", "1")
	f.waitDevReady()

	t.Log("Deleting the Service also deletes the control plane's kubeconfig, which only a restart writes again")
	f.host.Delete("Service", "dev")
	f.host.WaitExists("Service", "dev")
	f.WaitNotReady(kind, "dev", "WaitingForKubeconfig", "restart")
	f.host.Delete("Pod", "dev-0")
	f.waitDevReady()
}

func TestHostErrorsAreNotTakenForNotFound(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	f.applyDev("")
	f.waitDevReady()
	published := string(f.Secret("dev")["kubeconfig"])

	f.PutSecret("host", "kubeconfig", f.host.NewAccount("[]", "[]").Kubeconfig)
	f.WaitNotSynced(kind, "dev", "CredentialRefused", "forbidden")
	if string(f.Secret("dev")["kubeconfig"]) != published {
		t.Error("The published kubeconfig changed")
	}
	f.Delete(kind, "dev")
	f.WaitNotSynced(kind, "dev", "CredentialRefused", "forbidden", "the deletion waits")

	outage := proxy.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
	proxy.Cut()
	f.PutSecret("host", "kubeconfig", proxy.Kubeconfig)
	f.WaitNotReady(kind, "dev", "Deleting", "503", "the deletion waits")
	f.wantRevision(1)
	outage.Remove()
	f.WaitGone(kind, "dev")
	f.wantRevision(0)
}

func TestWhatHelmTakesForDeletedOnAProxysWordIsDeleted(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	f.applyDev("")
	f.waitDevReady()
	const ofRelease = `labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-namespace: %s, meta.helm.sh/release-name: `
	f.host.Applyf(`{kind: ConfigMap, metadata: {name: other, `+ofRelease+`other}}}`, f.host.Namespace)
	f.host.Applyf(`{kind: ConfigMap, metadata: {name: kept, `+ofRelease+`dev, helm.sh/resource-policy: keep}}}`, f.host.Namespace)
	missed := map[string]string{"Secret": "vc-config-dev", "ServiceAccount": "vc-dev", "Service": "dev"}
	var faults []*faultproxy.Rule
	for kind, name := range missed {
		match := faultproxy.Match{Method: http.MethodDelete, Path: "/" + strings.ToLower(kind) + "s/" + name, Times: 1}
		faults = append(faults, proxy.Inject(match, faultproxy.Page(http.StatusNotFound, "text/plain", "no route")))
	}
	f.deleteDev()
	for _, fault := range faults {
		framework.WaitHits(t, time.Second, fault, 1)
	}
	for kind, name := range missed {
		if f.host.Exists(kind, name) {
			t.Errorf("%s %s is left", kind, name)
		}
	}
	f.host.Get("ConfigMap", "other")
	f.host.Get("ConfigMap", "kept")
}

func TestTheObjectsOfANewReleaseAreNoLeftovers(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	f.applyDev("")
	f.waitDevReady()
	// Helm misses an object. Someone starts to install a release of the same name just as the provider looks again, to delete that.
	proxy.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "/serviceaccounts/vc-dev", Times: 1}, faultproxy.Page(http.StatusNotFound, "text/plain", "no route"))
	looksForLeftovers := func(r *http.Request) bool {
		return strings.Contains(r.URL.Query().Get("labelSelector"), "managed-by=Helm")
	}
	install := proxy.Inject(faultproxy.Match{Path: "/configmaps", When: looksForLeftovers, Skip: 1, Times: 1}, faultproxy.Before(func(*http.Request) {
		f.host.Applyf(`
{kind: Secret, metadata: {name: sh.helm.release.v1.dev.v1, labels: {owner: helm, name: dev, version: "1"}}}
---
{kind: ConfigMap, metadata: {name: theirs, labels: {app.kubernetes.io/managed-by: Helm},
  annotations: {meta.helm.sh/release-namespace: %s, meta.helm.sh/release-name: dev}}}`, f.host.Namespace)
	}))
	f.Delete(kind, "dev")
	framework.WaitHits(t, framework.Timeout, install, 1)
	f.host.WaitExists("ConfigMap", "theirs")
	framework.Consistently(t, 2*time.Second, func() error { _, err := f.host.Find("ConfigMap", "theirs"); return err })
}

func TestAVolumeClaimIsNotGoneOnAProxysWord(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	f.applyDev("")
	f.waitDevReady()
	// The CLI leaves the claims of further replicas to the provider.
	f.host.Apply(`{kind: PersistentVolumeClaim, metadata: {name: data-dev-1, labels: {app: vcluster, release: dev}},
  spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`)
	isList := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, "/persistentvolumeclaims") }
	emptyList := proxy.Inject(faultproxy.Match{Method: http.MethodGet, When: isList},
		faultproxy.Page(http.StatusOK, "application/json", `{"apiVersion": "v1", "kind": "PersistentVolumeClaimList"}`))
	notFound := proxy.Inject(faultproxy.Match{Method: http.MethodDelete, Path: "/data-dev-1"}, faultproxy.Answer(http.StatusNotFound))
	f.Delete(kind, "dev")
	f.WaitNotSynced(kind, "dev", "", "not that of a Kubernetes API server")
	emptyList.Remove()
	f.WaitNotSynced(kind, "dev", "", "cannot delete data-dev-1")
	notFound.Remove()
	f.WaitGone(kind, "dev")
	f.host.WaitGone("PersistentVolumeClaim", "data-dev-1")
}

func TestAbandon(t *testing.T) {
	f := newFixture(t)
	f.applyDev("onDelete: {abandonAfter: 1s}")
	f.waitDevReady()
	f.Delete("Secret", "host")
	f.WaitNotReady(kind, "dev", "")
	f.deleteDev()
	f.WaitEvent(kind, "dev", f.host.Namespace+"/dev")
	f.wantRevision(1)
}

func TestFailureIsReadableAndRetriedWithBackoff(t *testing.T) {
	f := newFixture(t)
	f.PutSecret("private", "values.yaml", []byte("controlPlane: {service: {labels: {a: '"+f.Canary()+"!'}}}"))
	f.applyDev("valuesFrom: [{secretRef: {name: private}}]")
	message := f.WaitNotSynced(kind, "dev", "CLIFailed", "is invalid", "metadata.labels").Condition("Synced").Message
	if strings.Contains(message, "\x1b") || strings.Contains(message, "--kubeconfig") || len(message) > 800 {
		t.Errorf("Got message %q", message)
	}
	// Without backoff, the watch events of each attempt would trigger the next one at once.
	var history []*helmrelease.Revision
	framework.Within(t, 2*framework.Timeout, func() error {
		if history = readRelease(t, f.host).History; len(history) < 3 {
			return errors.Errorf("want three attempts, got %d", len(history))
		}
		return nil
	})
	if gap := history[0].CreatedAt.Sub(history[1].CreatedAt); gap < 4*time.Second {
		t.Errorf("Attempt %d came %s after the one before", history[0].Number, gap)
	}

	t.Log("A release without a workload, which the CLI cannot see, is deleted too")
	f.PutSecret("private", "values.yaml", []byte("controlPlane: {statefulSet: {labels: {a: '!'}}}"))
	f.WaitNotSynced(kind, "dev", "CLIFailed", "StatefulSet")
	if f.host.Exists("StatefulSet", "dev") {
		f.host.Delete("StatefulSet", "dev")
	}
	f.deleteDev()
	f.wantRevision(0)
}

func TestNotReadyDuringAnUpgradeAfterARevertedFailure(t *testing.T) {
	f := newFixture(t)
	proxy := f.useProxy()
	f.PutConfigMap("base", "values.yaml", "{}")
	f.applyDev("valuesFrom: [{configMapRef: {name: base}}]")
	f.waitDevReady()
	f.PutConfigMap("base", "values.yaml", "noSuchKey: 1")
	f.WaitNotSynced(kind, "dev", "CLIFailed", "noSuchKey")
	f.PutConfigMap("base", "values.yaml", "{}")
	f.waitDevReady()
	f.wantRevision(1)

	hang := proxy.Inject(faultproxy.Match{Method: http.MethodPatch, Path: "/services"}, faultproxy.Hang())
	defer hang.Remove()
	f.PutConfigMap("base", "values.yaml", "controlPlane: {service: {labels: {a: b}}}")
	framework.WaitHits(t, 2*framework.Timeout, hang, 1)
	if f.Get(kind, "dev").Ready() {
		t.Error("It is Ready while helm is running")
	}
}

func TestMissingCLI(t *testing.T) {
	f := newFixture(t)
	f.OwnProvider("--vcluster-binary=no-such-program")
	f.applyDev("")
	f.WaitNotSynced(kind, "dev", "CLIMissing", "no-such-program", "--vcluster-binary")
	f.Apply("{kind: ExternalCluster, metadata: {name: host}, spec: {forProvider: {secretRef: {name: host}}}}")
	f.WaitReady("ExternalCluster", "host")
	f.deleteDev()
}

func TestFailedChangeLeavesItPaused(t *testing.T) {
	f := newFixture(t)
	f.applyDev("paused: true")
	f.WaitNotReady(kind, "dev", "Paused")
	f.applyDev("paused: true, values: {noSuchKey: 1}")
	f.WaitNotSynced(kind, "dev", "CLIFailed", "noSuchKey")
	f.host.WaitField("StatefulSet", "dev", "spec.replicas", "0")
	f.deleteDev()
	f.wantRevision(0)
}
