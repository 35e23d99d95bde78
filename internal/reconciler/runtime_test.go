package reconciler

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// spyClient adds the requests that runtimeClient accepts to the trace. Any other request shows in Synced.
type spyClient struct {
	client.Client

	h *harness
}

func (c spyClient) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	c.h.trace = append(c.h.trace, "runtime: Get")
	return c.Client.Get(ctx, name, into)
}

func (c spyClient) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	c.h.trace = append(c.h.trace, "runtime: Update")
	return c.Client.Update(ctx, object)
}

func (c spyClient) Status() client.SubResourceWriter { return spyStatusWriter{c.Client.Status(), c.h} }

type spyStatusWriter struct {
	client.SubResourceWriter

	h *harness
}

func (w spyStatusWriter) Update(ctx context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	w.h.trace = append(w.h.trace, "runtime: Status().Update")
	return w.SubResourceWriter.Update(ctx, object)
}

type shootEdit func(*v1alpha1.Shoot)

// settled gives the Shoot everything that a successful reconcile saves.
func settled(shoot *v1alpha1.Shoot) {
	meta.SetExternalName(shoot, shoot.Name)
	meta.AddFinalizer(shoot, managed.FinalizerName)
	shoot.SetConditions(xpv2.Available().WithObservedGeneration(1), xpv2.ReconcileSuccess().WithObservedGeneration(1))
	shoot.Status.SetObservedGeneration(1)
}

func deleted(shoot *v1alpha1.Shoot) {
	shoot.DeletionTimestamp = new(metav1.Now())
	shoot.Generation++
}

func policies(actions ...xpv2.ManagementAction) shootEdit {
	return func(shoot *v1alpha1.Shoot) { shoot.SetManagementPolicies(actions) }
}

// This test pins what runtime.go relies on. If it fails after an upgrade of crossplane-runtime,
// read the new managed.Reconciler.Reconcile and revise runtime.go before you change a trace.
func TestCallsOfTheManagedReconciler(t *testing.T) {
	const (
		get, update, updateStatus = "runtime: Get", "runtime: Update", "runtime: Status().Update"

		observe         = "kind: Observe"
		addFinalizer    = "save [external-name], finalizers: 1"
		savePending     = "save [external-create-pending], finalizers: 1"
		removeFinalizer = "save [], finalizers: 0"
	)
	upToDate, outdated := Observation{Exists: true, UpToDate: true}, Observation{Exists: true}
	cases := map[string]struct {
		edits       []shootEdit
		observation Observation
		verbErrors  map[string]error
		patchError  error
		want        []string
		// message is that of Synced, where the failure is the managed reconciler's own.
		message string
	}{
		"Create": {want: []string{
			get, observe, addFinalizer, update, savePending, "kind: Create", "save [external-create-succeeded], finalizers: 1",
			updateStatus, "save status: Creating, ReconcileSuccess",
		}},
		"CreateFails": {verbErrors: map[string]error{"Create": errFailed}, want: []string{
			get, observe, addFinalizer, update, savePending, "kind: Create", "save [external-create-failed], finalizers: 1",
			updateStatus, "save status: InvalidConfig, InvalidConfig",
		}},
		"Unchanged": {edits: []shootEdit{settled}, observation: upToDate, want: []string{get, observe, updateStatus}},
		"Update": {
			edits: []shootEdit{settled}, observation: outdated,
			want: []string{get, observe, "kind: Update", updateStatus, "save status: Updating, ReconcileSuccess"},
		},
		"UpdateNotAllowed": {
			edits: []shootEdit{settled, policies("Observe", "Create")}, observation: outdated,
			want: []string{get, observe, updateStatus, "save status: HeldByPolicy, ReconcileSuccess"},
		},
		"ConnectWaits": {
			verbErrors: map[string]error{"Connect": errWaiting},
			want:       []string{get, updateStatus, "save [external-name], finalizers: 0", "save status: WaitingForInput, ReconcileSuccess"},
		},
		"RecoversFromAnEarlierFailure": {
			edits:       []shootEdit{settled, func(s *v1alpha1.Shoot) { s.SetConditions(xpv2.ReconcileError(errDown)) }},
			observation: upToDate, want: []string{get, observe, updateStatus, "save status: Available, ReconcileSuccess"},
		},
		"Paused": {
			edits: []shootEdit{settled, policies()},
			want:  []string{get, updateStatus, "save status: Available, ReconcilePaused"},
		},
		"UnsupportedPolicies": {
			edits:   []shootEdit{settled, policies("Create")},
			want:    []string{get, updateStatus, "save status: Available, ReconcileError"},
			message: "which is not supported",
		},
		"ObservedAndMissing": {
			edits:   []shootEdit{settled, policies("Observe")},
			want:    []string{get, observe, updateStatus, "save status: HeldByPolicy, ReconcileError"},
			message: "observe failed: external resource does not exist",
		},
		"NoCreateWithoutTheFinalizer": {patchError: errDown, want: []string{get, observe, addFinalizer, updateStatus, addFinalizer}},
		"Delete": {
			edits: []shootEdit{settled, deleted}, observation: upToDate,
			want: []string{get, observe, "kind: Delete", updateStatus, "save status: Deleting, ReconcileSuccess"},
		},
		"DeleteBehindAnotherFinalizer": {
			edits: []shootEdit{settled, deleted, func(s *v1alpha1.Shoot) { meta.AddFinalizer(s, "example.org/other") }}, observation: upToDate,
			want: []string{get, observe, "save status: Deleting, ReconcileSuccess"},
		},
		"Deleted": {edits: []shootEdit{settled, deleted}, want: []string{get, observe, removeFinalizer}},
		"Orphan":  {edits: []shootEdit{settled, deleted, policies("Observe")}, want: []string{"kind: Orphan", get, removeFinalizer}},
		"OrphanWaits": {
			edits: []shootEdit{settled, deleted, policies("Observe")}, verbErrors: map[string]error{"Orphan": errWaiting},
			want: []string{"kind: Orphan", "save status: Deleting, ReconcileSuccess"},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			shoot := newShoot()
			for _, edit := range tc.edits {
				edit(shoot)
			}
			h := newHarness(t, shoot)
			h.observation, h.verbErrors, h.patchError = tc.observation, tc.verbErrors, tc.patchError
			h.runtime = h.newRuntime(spyClient{runtimeClient{h.reconciler}, h})
			h.reconcileOnce(t)
			if diff := cmp.Diff(tc.want, h.trace); diff != "" {
				t.Errorf("-want, +got:\n%s", diff)
			}
			if got := h.status.GetCondition(xpv2.TypeSynced).Message; !strings.Contains(got, tc.message) {
				t.Errorf("Synced has the message %q, want one with %q", got, tc.message)
			}
			if logged := fmt.Sprint(h.logs); strings.Contains(logged, "unexpected call") {
				t.Errorf("A call was refused: %s", logged)
			}
		})
	}
}

func TestAnUnexpectedCallFailsTheReconcile(t *testing.T) {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: shootName.Namespace, Name: shootName.Name}}
	other := newShoot()
	other.Name = "other"
	// Each call gets the managed reconciler's copy of the resource.
	type call func(ctx context.Context, c client.Client, own client.Object) error
	cases := []struct {
		named string
		call  call
	}{
		{"Get of a *v1.Secret", func(ctx context.Context, c client.Client, _ client.Object) error {
			return c.Get(ctx, shootName, secret)
		}},
		{"Get of a *v1alpha1.Shoot", func(ctx context.Context, c client.Client, own client.Object) error { return c.Get(ctx, shootName, own) }},
		{"List", func(ctx context.Context, c client.Client, _ client.Object) error {
			return c.List(ctx, &corev1.SecretList{})
		}},
		{"Create", func(ctx context.Context, c client.Client, _ client.Object) error { return c.Create(ctx, secret) }},
		{"Update of a *v1.Secret", func(ctx context.Context, c client.Client, _ client.Object) error { return c.Update(ctx, secret) }},
		{"Update", func(ctx context.Context, c client.Client, _ client.Object) error { return c.Update(ctx, other) }},
		{"Update", func(ctx context.Context, c client.Client, own client.Object) error {
			own.(*v1alpha1.Shoot).SetProviderConfigReference(&xpv2.ProviderConfigReference{Name: "late-initialized"})
			return c.Update(ctx, own)
		}},
		{"Patch", func(ctx context.Context, c client.Client, own client.Object) error {
			return c.Patch(ctx, own, client.Merge)
		}},
		{"Apply", func(ctx context.Context, c client.Client, _ client.Object) error { return c.Apply(ctx, nil) }},
		{"Delete", func(ctx context.Context, c client.Client, own client.Object) error { return c.Delete(ctx, own) }},
		{"DeleteAllOf", func(ctx context.Context, c client.Client, own client.Object) error { return c.DeleteAllOf(ctx, own) }},
		{"Status().Update", func(ctx context.Context, c client.Client, _ client.Object) error {
			return c.Status().Update(ctx, other)
		}},
		{"Status().Create", func(ctx context.Context, c client.Client, own client.Object) error {
			return c.Status().Create(ctx, own, own)
		}},
		{"Status().Patch", func(ctx context.Context, c client.Client, own client.Object) error {
			return c.Status().Patch(ctx, own, client.Merge)
		}},
		{"Status().Apply", func(ctx context.Context, c client.Client, _ client.Object) error { return c.Status().Apply(ctx, nil) }},
		{`SubResource("status").Update`, func(ctx context.Context, c client.Client, own client.Object) error {
			return c.SubResource("status").Update(ctx, own)
		}},
		{`SubResource("scale").Get`, func(ctx context.Context, c client.Client, own client.Object) error {
			return c.SubResource("scale").Get(ctx, own, own)
		}},
	}
	for _, tc := range cases {
		t.Run(tc.named, func(t *testing.T) {
			shoot := newShoot()
			settled(shoot)
			h := newHarness(t, shoot)
			h.verbErrors = map[string]error{"Observe": errWaiting}
			// The reference resolver stands in for a later release that makes the call and then ignores its error.
			var err error
			managed.WithReferenceResolver(managed.ReferenceResolverFn(func(ctx context.Context, own resource.Managed) error {
				err = tc.call(ctx, runtimeClient{h.reconciler}, own)
				return nil
			}))(h.runtime)
			h.reconcileOnce(t)

			if err == nil || !strings.Contains(err.Error(), "unexpected "+tc.named) {
				t.Fatalf("got the error %v, want one that names the call", err)
			}
			if synced := h.status.GetCondition(xpv2.TypeSynced); synced.Status != corev1.ConditionFalse || synced.Message != err.Error() {
				t.Errorf("Synced is %s, want False with the error", summarize(synced))
			}
			if !slices.ContainsFunc(h.logs, func(line string) bool { return strings.HasPrefix(line, "Refused") && strings.Contains(line, tc.named) }) {
				t.Errorf("The call is not in the log: %q", h.logs)
			}
			if diff := cmp.Diff([]string{"kind: Observe", "save status: Available, ReconcileError"}, h.trace); diff != "" {
				t.Errorf("-want, +got:\n%s", diff)
			}
		})
	}
}
