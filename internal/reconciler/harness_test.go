package reconciler

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"golang.org/x/time/rate"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/record"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs/inputstest"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

var shootName = client.ObjectKey{Namespace: "team-a", Name: "prod"}

// newShoot returns a Shoot that has never been reconciled, and that asks for a connection secret.
func newShoot() *v1alpha1.Shoot {
	shoot := &v1alpha1.Shoot{ObjectMeta: metav1.ObjectMeta{Namespace: shootName.Namespace, Name: shootName.Name, UID: "uid", Generation: 1}}
	shoot.SetManagementPolicies(xpv2.ManagementPolicies{xpv2.ManagementActionAll})
	shoot.SetWriteConnectionSecretToReference(&xpv2.LocalSecretReference{Name: "prod-kubeconfig"})
	return shoot
}

// A harness runs the real reconciler, with the real managed reconciler inside it, on a fake kind and a fake control plane.
type harness struct {
	*reconciler

	// observation is the result of Observe, and verbErrors holds the error of each verb that fails.
	observation Observation
	verbErrors  map[string]error
	// patchError, if set, fails every patch of the resource's metadata.
	patchError error

	// trace lists, in order, the calls of the kind's verbs and the writes to the control plane.
	trace []string
	// status is the status that was last saved.
	status v1alpha1.ShootStatus
	logs   []string
}

func newHarness(t *testing.T, shoot *v1alpha1.Shoot) *harness {
	t.Helper()
	h, controlPlane := &harness{}, inputstest.NewControlPlane(shoot)
	env := &Environment{
		Manager: fakeManager{client: tracingClient{controlPlane, h}},
		Log:     recordingLogger{h},
		Options: Options{Poll: time.Minute, Shard: labels.Everything()},

		inputStore: controlPlane.NewStore(t), pool: remote.NewPool(t.Context(), remote.Options{}),
		rateLimiter: rate.NewLimiter(rate.Inf, 1), reconcileMetrics: managed.NewMRMetricRecorder(),
	}
	h.reconciler = newReconciler(env, Kind[resource.ModernManaged]{
		Name: v1alpha1.ShootKind,
		Connect: func(_ context.Context, scope *Scope, _ resource.ModernManaged) (External, error) {
			return fakeExternal{h, scope}, h.verbErrors["Connect"]
		},
		Orphan: func(context.Context, *Scope, resource.ModernManaged) error { return h.call("Orphan") },
	})
	t.Cleanup(h.queue.ShutDown)
	return h
}

func (h *harness) reconcileOnce(t *testing.T) {
	t.Helper()
	if _, err := h.Reconcile(t.Context(), reconcile.Request{NamespacedName: shootName}); err != nil {
		t.Fatal(err)
	}
}

func (h *harness) call(verb string) error {
	h.trace = append(h.trace, "kind: "+verb)
	return h.verbErrors[verb]
}

type fakeExternal struct {
	h     *harness
	scope *Scope
}

func (e fakeExternal) Observe(context.Context) (Observation, error) {
	e.scope.Ready()
	return e.h.observation, e.h.call("Observe")
}

func (e fakeExternal) Create(context.Context) error { return e.h.call("Create") }
func (e fakeExternal) Update(context.Context) error { return e.h.call("Update") }
func (e fakeExternal) Delete(context.Context) error { return e.h.call("Delete") }

type fakeManager struct {
	manager.Manager

	client client.Client
}

func (m fakeManager) GetClient() client.Client                      { return m.client }
func (m fakeManager) GetScheme() *runtime.Scheme                    { return m.client.Scheme() }
func (fakeManager) GetEventRecorderFor(string) record.EventRecorder { return &record.FakeRecorder{} }

// tracingClient adds each write to the trace, and does not apply it.
type tracingClient struct {
	client.Client

	h *harness
}

func (c tracingClient) Create(_ context.Context, object client.Object, _ ...client.CreateOption) error {
	c.h.trace = append(c.h.trace, fmt.Sprintf("create %T", object))
	return nil
}

func (c tracingClient) Update(_ context.Context, object client.Object, _ ...client.UpdateOption) error {
	c.h.trace = append(c.h.trace, fmt.Sprintf("update %T", object))
	return nil
}

func (c tracingClient) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.PatchOption) error {
	data, _ := patch.Data(object)
	var body metav1.PartialObjectMetadata
	if err := json.Unmarshal(data, &body); err != nil {
		return err
	}
	annotations := strings.ReplaceAll(fmt.Sprint(slices.Sorted(maps.Keys(body.Annotations))), "crossplane.io/", "")
	c.h.trace = append(c.h.trace, fmt.Sprintf("save %s, finalizers: %d", annotations, len(body.Finalizers)))
	return c.h.patchError
}

func (c tracingClient) Status() client.SubResourceWriter { return tracingStatusWriter{h: c.h} }

type tracingStatusWriter struct {
	client.SubResourceWriter

	h *harness
}

func (w tracingStatusWriter) Patch(_ context.Context, object client.Object, patch client.Patch, _ ...client.SubResourcePatchOption) error {
	data, _ := patch.Data(object)
	var operations []struct{ Value json.RawMessage }
	if err := json.Unmarshal(data, &operations); err != nil {
		return err
	}
	err := json.Unmarshal(operations[len(operations)-1].Value, &w.h.status)
	w.h.trace = append(w.h.trace, fmt.Sprintf("save status: %s, %s", w.h.status.GetCondition(xpv2.TypeReady).Reason, w.h.status.GetCondition(xpv2.TypeSynced).Reason))
	return err
}

// recordingLogger keeps the lines that are logged without --debug.
type recordingLogger struct{ h *harness }

func (l recordingLogger) Info(message string, values ...any) {
	l.h.logs = append(l.h.logs, fmt.Sprint(message, values))
}
func (recordingLogger) Debug(string, ...any)               {}
func (l recordingLogger) WithValues(...any) logging.Logger { return l }
