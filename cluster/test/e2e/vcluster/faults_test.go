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
	w := newWorld(t)
	w.dev("")
	w.ready()
	for kind, name := range map[string]string{"StatefulSet": "dev", "Secret": "vc-config-dev"} {
		before := w.host.Get(kind, name).GetUID()
		w.host.Delete(kind, name)
		w.host.WaitFor(kind, name, func(o framework.Object) error {
			if o.GetUID() == before {
				return errors.New("it is the old one")
			}
			return nil
		})
		w.Reconcile("VCluster", "dev")
		w.ready()
	}
	w.host.Patch("StatefulSet", "dev", "spec: {replicas: 0}")
	w.host.WaitField("StatefulSet", "dev", "spec.replicas", "1")
	w.ready()

	t.Log("The Service takes the control plane's kubeconfig with it, which only a restart writes again")
	w.host.Delete("Service", "dev")
	w.WaitNotReady(kind, "dev", "WaitingForKubeconfig", "restart")
	w.host.Get("Service", "dev")
	w.host.Delete("Pod", "dev-0")
	w.ready()
}

func TestSilenceAndRefusalAreNotAbsence(t *testing.T) {
	w := newWorld(t)
	proxy := w.throughProxy()
	w.dev("")
	w.ready()
	published := string(w.Secret("dev")["kubeconfig"])

	w.PutSecret("host", "kubeconfig", w.host.NewAccount("[]", "[]").Kubeconfig)
	w.WaitNotSynced(kind, "dev", "CredentialRefused", "forbidden")
	if string(w.Secret("dev")["kubeconfig"]) != published {
		t.Error("The kubeconfig was withdrawn")
	}
	w.Delete(kind, "dev")
	w.WaitNotSynced(kind, "dev", "CredentialRefused", "forbidden", "the deletion waits")

	outage := proxy.Inject(faultproxy.Match{}, faultproxy.Answer(http.StatusServiceUnavailable))
	proxy.Cut()
	w.PutSecret("host", "kubeconfig", proxy.Kubeconfig)
	w.WaitNotReady(kind, "dev", "Deleting", "503", "the deletion waits")
	w.wantRevision(1)
	outage.Remove()
	w.WaitGone(kind, "dev")
	w.wantRevision(0)
}

func TestAbandon(t *testing.T) {
	w := newWorld(t)
	w.dev("onDelete: {abandonAfter: 1s}")
	w.ready()
	w.Delete("Secret", "host")
	w.WaitNotReady(kind, "dev", "")
	w.remove()
	w.WaitEvent(kind, "dev", w.host.Namespace+"/dev")
	w.wantRevision(1)
}

func TestFailureIsReadableAndPaced(t *testing.T) {
	w := newWorld(t)
	w.PutSecret("private", "values.yaml", []byte("controlPlane: {service: {labels: {a: '"+w.Canary()+"!'}}}"))
	w.dev("valuesFrom: [{secretRef: {name: private}}]")
	message := w.WaitNotSynced(kind, "dev", "CLIFailed", "is invalid", "metadata.labels").Condition("Synced").Message
	if strings.Contains(message, "\x1b") || strings.Contains(message, "--kubeconfig") || len(message) > 800 {
		t.Errorf("Got message %q", message)
	}
	// Each attempt's own watch events would bring the next at once.
	var history []*helmrelease.Revision
	framework.Within(t, 2*framework.Timeout, func() error {
		if history = readRelease(t, w.host).History; len(history) < 3 {
			return errors.Errorf("want three attempts, got %d", len(history))
		}
		return nil
	})
	if gap := history[0].CreatedAt.Sub(history[1].CreatedAt); gap < 4*time.Second {
		t.Errorf("Attempt %d came %s after the one before", history[0].Number, gap)
	}

	t.Log("A release without a workload, which the CLI cannot see, is deleted too")
	w.PutSecret("private", "values.yaml", []byte("controlPlane: {statefulSet: {labels: {a: '!'}}}"))
	w.WaitNotSynced(kind, "dev", "CLIFailed", "StatefulSet")
	if w.host.Exists("StatefulSet", "dev") {
		w.host.Delete("StatefulSet", "dev")
	}
	w.remove()
	w.wantRevision(0)
}

func TestUpgradeAfterAWithdrawnFailureIsNotReady(t *testing.T) {
	w := newWorld(t)
	proxy := w.throughProxy()
	w.PutConfigMap("base", "values.yaml", "{}")
	w.dev("valuesFrom: [{configMapRef: {name: base}}]")
	w.ready()
	w.PutConfigMap("base", "values.yaml", "noSuchKey: 1")
	w.WaitNotSynced(kind, "dev", "CLIFailed", "noSuchKey")
	w.PutConfigMap("base", "values.yaml", "{}")
	w.ready()
	w.wantRevision(1)

	hang := proxy.Inject(faultproxy.Match{Method: http.MethodPatch, Path: "/services"}, faultproxy.Hang())
	defer hang.Remove()
	w.PutConfigMap("base", "values.yaml", "controlPlane: {service: {labels: {a: b}}}")
	awaitHit(t, hang)
	if w.Get(kind, "dev").Ready() {
		t.Error("It is Ready while helm is at work")
	}
}

func TestMissingCLI(t *testing.T) {
	w := newWorld(t)
	w.OwnProvider("--vcluster-binary=no-such-program")
	w.dev("")
	w.WaitNotSynced(kind, "dev", "CLIMissing", "no-such-program", "--vcluster-binary")
	w.Apply("{kind: ExternalCluster, metadata: {name: host}, spec: {forProvider: {secretRef: {name: host}}}}")
	w.WaitReady("ExternalCluster", "host")
	w.remove()
}

func TestFailedChangeLeavesItPaused(t *testing.T) {
	w := newWorld(t)
	w.dev("paused: true")
	w.WaitNotReady(kind, "dev", "Paused")
	w.dev("paused: true, values: {noSuchKey: 1}")
	w.WaitNotSynced(kind, "dev", "CLIFailed", "noSuchKey")
	w.host.WaitField("StatefulSet", "dev", "spec.replicas", "0")
	w.remove()
	w.wantRevision(0)
}
