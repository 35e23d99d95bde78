package vcluster

import (
	"bytes"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

func TestLifecycle(t *testing.T) {
	w := newWorld(t)
	provider := w.OwnProvider()
	w.Apply(manifest("dev", "host: {secretRef: {name: host}}"))
	dev := w.ready()
	w.host = w.host.In(dev.Str("status.atProvider.namespace"))
	if !strings.HasPrefix(w.host.Namespace, "vcluster-"+w.Namespace+"-dev-") || dev.Str("status.atProvider.phase") != "Running" ||
		dev.Str("status.atProvider.chartVersion") != programs.version || dev.Str("status.atProvider.created") == "" {
		t.Errorf("Got status %v", dev.Field("status.atProvider"))
	}
	w.wantEndpoint("https://dev." + w.host.Namespace + ":443")
	w.wantConfig(map[string]string{"telemetry.enabled": "false"})

	t.Log("A renewed certificate is published")
	before := w.Secret("dev")["clientCert"]
	framework.Check(t, w.node.Renew(t.Context(), w.host.Namespace, "dev", time.Hour))
	w.WaitFor(kind, "dev", func(o framework.Object) error {
		expiry, err := time.Parse(time.RFC3339, o.Str("status.atProvider.credentialExpiresAt"))
		if err == nil && (time.Until(expiry) > 2*time.Hour || bytes.Equal(before, w.Secret("dev")["clientCert"])) {
			err = errors.New("the old certificate is still published")
		}
		return err
	})

	t.Log("At rest the host is asked nothing")
	framework.Eventually(t, func() error {
		start := time.Now()
		w.Reconcile(kind, "dev")
		if asked := w.hostRequests().Since(start); len(asked) > 0 {
			return errors.Errorf("got requests: %s", asked)
		}
		return nil
	})

	t.Log("A restart runs no CLI against the host, and writes nothing")
	start := time.Now()
	provider.Restart()
	w.Reconcile(kind, "dev")
	if ran := w.hostRequests().Since(start).Where(func(r stack.Request) bool {
		return r.IsWrite() || !strings.HasPrefix(r.UserAgent, stack.ProviderAgent)
	}); len(ran) > 0 {
		t.Errorf("Got requests: %s", ran)
	}
	w.wantRevision(1)

	t.Log("Deletion takes the release and its data, and leaves the namespace")
	w.host.PutConfigMap("bystander", "a", "b")
	w.remove()
	w.wantRevision(0)
	w.host.WaitGone("PersistentVolumeClaim", "data-dev-0")
	w.host.Get("ConfigMap", "bystander")
	w.wantNoFilesLeft(provider)
}

func TestReadyAwaitsTheCurrentRevision(t *testing.T) {
	w := newWorld(t)
	w.dev("")
	w.ready()
	w.dev("values: {controlPlane: {statefulSet: {pods: {annotations: {%q: CrashLoopBackOff}}}}}", kubelet.AnnotationWaiting)
	framework.Eventually(t, func() error {
		dev := w.Get(kind, "dev")
		if dev.Ready() {
			t.Fatal("It is Ready with a revision that cannot start")
		}
		return framework.Contains(dev.Condition("Ready").String(), "RollingOut", "dev-0 is in CrashLoopBackOff")
	})
	w.dev("")
	w.ready()
	w.wantRevision(3)
}

func TestPause(t *testing.T) {
	w := newWorld(t)
	w.dev("")
	w.ready()
	w.dev("paused: true")
	w.WaitNotReady(kind, "dev", "Paused")
	w.WaitField(kind, "dev", "status.atProvider.phase", "Paused")
	w.wantRevision(1)

	t.Log("A change is installed, and the cluster stays paused")
	w.dev("paused: true, disableIngressSync: false")
	w.WaitField(kind, "dev", "status.atProvider.revision", "2")
	w.WaitNotReady(kind, "dev", "Paused")
	w.wantConfig(map[string]string{"sync.toHost.ingresses.enabled": "true"})
	w.host.WaitField("StatefulSet", "dev", "spec.replicas", "0")

	w.dev("disableIngressSync: false")
	w.ready()
	w.wantRevision(2)
}

func TestCreateAndDeleteNamespace(t *testing.T) {
	w := newWorld(t)
	w.host = w.host.In(w.Namespace + "-new")
	w.dev("createNamespace: false")
	w.WaitNotReady(kind, "dev", "WaitingForNamespace", w.host.Namespace, "createNamespace")
	if w.host.Exists("Namespace", w.host.Namespace) {
		t.Fatal("The namespace was created")
	}
	w.dev("onDelete: {deleteNamespace: true}")
	w.ready()
	w.remove()
	w.host.WaitGone("Namespace", w.host.Namespace)
}

func TestNamespaceOfOthersIsAwaitedAndKept(t *testing.T) {
	w := newWorld(t)
	w.host = w.host.In(w.Namespace + "-new")
	w.dev("createNamespace: false, onDelete: {deleteNamespace: true}")
	w.WaitNotReady(kind, "dev", "WaitingForNamespace")
	w.host.Applyf(`{kind: Namespace, metadata: {name: %s, annotations: {vcluster.loft.sh/created: "true"}}}`, w.host.Namespace)
	w.ready()

	claim := "{kind: PersistentVolumeClaim, metadata: {name: %s, labels: {%s}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	w.host.Applyf(claim, "data-dev-1", "app: vcluster, release: dev")
	w.host.Applyf(claim, "shop", "app: shop, release: dev")
	w.remove()
	w.host.WaitGone("PersistentVolumeClaim", "data-dev-1")
	for kind, name := range map[string]string{"Namespace": w.host.Namespace, "PersistentVolumeClaim": "shop"} {
		if w.host.Get(kind, name).GetDeletionTimestamp() != nil {
			t.Errorf("%s %s is being deleted", kind, name)
		}
	}
}

func TestConfinedAccountAndKeptVolume(t *testing.T) {
	w := newWorld(t)
	w.PutSecret("host", "kubeconfig", w.host.NewAccount("[]", `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`).Kubeconfig)
	w.dev("onDelete: {keepPVC: true}, values: {controlPlane: {statefulSet: {persistence: {volumeClaim: {retentionPolicy: Delete}}}}}")
	w.ready()
	w.remove()
	w.wantRevision(0)
	w.host.WaitGone("Pod", "dev-0")
	if claim := w.host.Get("PersistentVolumeClaim", "data-dev-0"); claim.GetDeletionTimestamp() != nil || len(claim.GetOwnerReferences()) > 0 {
		t.Error("The volume claim is on its way out")
	}
}
