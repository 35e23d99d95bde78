package vcluster

import (
	"bytes"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
	"github.com/providerclusters/provider-clusters/cluster/test/standin/kubelet"
)

func TestLifecycle(t *testing.T) {
	f := newFixture(t)
	provider := f.OwnProvider()
	f.Apply(manifest("dev", "host: {secretRef: {name: host}}"))
	dev := f.waitDevReady()
	f.host = f.host.In(dev.Str("status.atProvider.namespace"))
	if !strings.HasPrefix(f.host.Namespace, "vcluster-"+f.Namespace+"-dev-") || dev.Str("status.atProvider.phase") != "Running" ||
		dev.Str("status.atProvider.chartVersion") != programs.version || dev.Str("status.atProvider.created") == "" {
		t.Errorf("Got status %v", dev.Field("status.atProvider"))
	}
	f.wantEndpoint("https://dev." + f.host.Namespace + ":443")
	f.wantConfig(map[string]string{"telemetry.enabled": "false"})

	t.Log("A renewed certificate is published")
	before := f.Secret("dev")["clientCert"]
	framework.Check(t, f.node.Renew(t.Context(), f.host.Namespace, "dev", time.Hour))
	f.WaitFor(kind, "dev", func(o framework.Object) error {
		expiry, err := time.Parse(time.RFC3339, o.Str("status.atProvider.credentialExpiresAt"))
		if err == nil && (time.Until(expiry) > 2*time.Hour || bytes.Equal(before, f.Secret("dev")["clientCert"])) {
			err = errors.New("the old certificate is still published")
		}
		return err
	})

	t.Log("While nothing changes, no request is sent to the host")
	framework.Eventually(t, func() error {
		start := time.Now()
		f.Reconcile(kind, "dev")
		if requests := f.hostRequests().Since(start); len(requests) > 0 {
			return errors.Errorf("got requests: %s", requests)
		}
		return nil
	})

	t.Log("A restart runs no CLI against the host, and writes nothing")
	start := time.Now()
	provider.Restart()
	f.Reconcile(kind, "dev")
	if requests := f.hostRequests().Since(start).Where(func(r stack.Request) bool {
		return r.IsWrite() || !strings.HasPrefix(r.UserAgent, stack.ProviderAgent)
	}); len(requests) > 0 {
		t.Errorf("Got requests: %s", requests)
	}
	f.wantRevision(1)

	t.Log("Deletion removes the release and its data, and leaves the namespace")
	f.host.PutConfigMap("bystander", "a", "b")
	f.deleteDev()
	f.wantRevision(0)
	f.host.WaitGone("PersistentVolumeClaim", "data-dev-0")
	f.host.Get("ConfigMap", "bystander")
	f.wantNoFilesLeft(provider)
}

func TestReadyWaitsForTheCurrentRevision(t *testing.T) {
	f := newFixture(t)
	f.applyDev("")
	f.waitDevReady()
	f.applyDev("values: {controlPlane: {statefulSet: {pods: {annotations: {%q: CrashLoopBackOff}}}}}", kubelet.AnnotationWaiting)
	framework.Eventually(t, func() error {
		dev := f.Get(kind, "dev")
		if dev.Ready() {
			t.Fatal("It is Ready with a revision that cannot start")
		}
		return framework.Contains(dev.Condition("Ready").String(), "PodNotStarting", "dev-0 is in CrashLoopBackOff")
	})
	f.applyDev("")
	f.waitDevReady()
	f.wantRevision(3)
}

func TestPause(t *testing.T) {
	f := newFixture(t)
	f.applyDev("")
	f.waitDevReady()
	f.applyDev("paused: true")
	f.WaitNotReady(kind, "dev", "Paused")
	f.WaitField(kind, "dev", "status.atProvider.phase", "Paused")
	f.wantRevision(1)

	t.Log("A change is installed, and the cluster stays paused")
	f.applyDev("paused: true, disableIngressSync: false")
	f.WaitField(kind, "dev", "status.atProvider.revision", "2")
	f.WaitNotReady(kind, "dev", "Paused")
	f.wantConfig(map[string]string{"sync.toHost.ingresses.enabled": "true"})
	f.host.WaitField("StatefulSet", "dev", "spec.replicas", "0")

	f.applyDev("disableIngressSync: false")
	f.waitDevReady()
	f.wantRevision(2)
}

func TestCreateAndDeleteNamespace(t *testing.T) {
	f := newFixture(t)
	f.host = f.host.In(f.Namespace + "-new")
	// A create that seems to have lost a race must not leave the namespace to the CLI, which would not mark it.
	conflict := f.useProxy().Inject(faultproxy.Match{Method: http.MethodPost, Path: "/api/v1/namespaces", Times: 1}, faultproxy.Answer(http.StatusConflict))
	f.applyDev("createNamespace: false")
	f.WaitNotReady(kind, "dev", "WaitingForNamespace", f.host.Namespace, "createNamespace")
	if f.host.Exists("Namespace", f.host.Namespace) {
		t.Fatal("The namespace was created")
	}
	f.applyDev("onDelete: {deleteNamespace: true}")
	framework.WaitHits(t, framework.Timeout, conflict, 1)
	f.waitDevReady()
	f.deleteDev()
	f.host.WaitGone("Namespace", f.host.Namespace)
}

func TestNamespaceCreatedByOthersIsUsedAndKept(t *testing.T) {
	f := newFixture(t)
	f.host = f.host.In(f.Namespace + "-new")
	f.applyDev("createNamespace: false, onDelete: {deleteNamespace: true}")
	f.WaitNotReady(kind, "dev", "WaitingForNamespace")
	f.host.Applyf(`{kind: Namespace, metadata: {name: %s, annotations: {vcluster.loft.sh/created: "true"}}}`, f.host.Namespace)
	f.waitDevReady()

	claim := "{kind: PersistentVolumeClaim, metadata: {name: %s, labels: {%s}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
	f.host.Applyf(claim, "data-dev-1", "app: vcluster, release: dev")
	f.host.Applyf(claim, "shop", "app: shop, release: dev")
	f.deleteDev()
	f.host.WaitGone("PersistentVolumeClaim", "data-dev-1")
	for kind, name := range map[string]string{"Namespace": f.host.Namespace, "PersistentVolumeClaim": "shop"} {
		if f.host.Get(kind, name).GetDeletionTimestamp() != nil {
			t.Errorf("%s %s is being deleted", kind, name)
		}
	}
}

func TestConfinedAccountAndKeptVolume(t *testing.T) {
	f := newFixture(t)
	f.PutSecret("host", "kubeconfig", f.host.NewAccount("[]", `[{apiGroups: ["*"], resources: ["*"], verbs: ["*"]}]`).Kubeconfig)
	f.applyDev("onDelete: {keepPVC: true}, values: {controlPlane: {statefulSet: {persistence: {volumeClaim: {retentionPolicy: Delete}}}}}")
	f.waitDevReady()
	f.deleteDev()
	f.wantRevision(0)
	f.host.WaitGone("Pod", "dev-0")
	if claim := f.host.Get("PersistentVolumeClaim", "data-dev-0"); claim.GetDeletionTimestamp() != nil || len(claim.GetOwnerReferences()) > 0 {
		t.Error("The volume claim is being deleted, or will be garbage-collected")
	}
}
