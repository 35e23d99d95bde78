package reconciler

// This file configures crossplane-runtime's managed reconciler ("the runtime"), and holds every
// interception of it. The facts are those of v2.5.0; runtime_test.go fails if its calls change.
//
// The runtime decides which verb to call, by the management policies and the state of the deletion.
// Its client has no direct access to the API server, and it works on its own copy of the resource.
// Scope does all the saving, because the runtime saves by updating the whole object: that writes
// the spec back, and replaces the status that the verbs have set with the stored one.
//
// Options replace the runtime's writes wherever it has one. It has none for three calls, which
// runtimeClient intercepts, nor for its connection secret publisher, which runtimeClient.Get turns off.

import (
	"context"
	"fmt"
	"reflect"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

// newRuntime returns the managed reconciler of r's kind. Three options keep their defaults:
//   - The event recorder discards events. The runtime would warn on every retry, even of ordinary waiting.
//   - The reference resolver does nothing, because no kind has a ResolveReferences method.
//   - The poll interval hook is not called after an error, a Create or a Delete, so Scope.requeueAfter sets all delays.
func (r *reconciler) newRuntime(c client.Client) *managed.Reconciler {
	return managed.NewReconciler(runtimeManager{client: c}, resource.ManagedKind(v1alpha1.SchemeGroupVersion.WithKind(r.kind.Name)),
		managed.WithExternalConnector(managed.ExternalConnectorFn(connect)),
		// The defaults of these three update the whole object.
		managed.WithInitializers(managed.InitializerFn(r.defaultExternalName)),
		managed.WithFinalizer(scopeFinalizer{}),
		managed.WithCriticalAnnotationUpdater(managed.CriticalAnnotationUpdateFn(saveRuntimeAnnotations)),
		managed.WithProviderConfigUsageCleaner(resource.ProviderConfigUsageCleanerFns{
			ProtectFn: func(ctx context.Context, _ resource.Managed) error { return r.usages.Protect(ctx, scopeOf(ctx).object) },
			UntrackFn: r.usages.Untrack,
		}),
		managed.WithManagementPolicies(),
		managed.WithReconcilerSupportedManagementPolicies(supportedPolicies()),
		// Every Create can be repeated. By default a crash during one blocks the resource until a person steps in.
		managed.WithDeterministicExternalName(true),
		// By default a resource that is deleted just after its creation waits for 30 seconds.
		managed.WithCreationGracePeriod(0),
		managed.WithTimeout(r.timeout()),
		managed.WithPollInterval(r.env.Options.Poll),
		managed.WithMinPollInterval(min(minPollInterval, r.env.Options.Poll)),
		managed.WithMetricRecorder(r.env.reconcileMetrics),
		managed.WithLogger(r.env.Log.WithValues("kind", r.kind.Name)),
	)
}

// supportedPolicies returns the empty set (which pauses), "*", and every set that includes Observe.
func supportedPolicies() []sets.Set[xpv2.ManagementAction] {
	supported := []sets.Set[xpv2.ManagementAction]{sets.New(xpv2.ManagementActionObserve)}
	for _, action := range []xpv2.ManagementAction{
		xpv2.ManagementActionCreate, xpv2.ManagementActionUpdate, xpv2.ManagementActionDelete, xpv2.ManagementActionLateInitialize,
	} {
		for _, without := range supported {
			supported = append(supported, without.Clone().Insert(action))
		}
	}
	return append(supported, sets.New[xpv2.ManagementAction](), sets.New(xpv2.ManagementActionAll))
}

// defaultExternalName sends no request. The name is saved with the reconcile's next metadata write.
func (r *reconciler) defaultExternalName(ctx context.Context, _ resource.Managed) error {
	if object := scopeOf(ctx).object; !r.kind.BackendAssignsName && meta.GetExternalName(object) == "" {
		meta.SetExternalName(object, object.GetName())
	}
	return nil
}

// scopeFinalizer adds and removes the runtime's finalizer with a metadata patch.
type scopeFinalizer struct{}

func (scopeFinalizer) AddFinalizer(ctx context.Context, _ resource.Object) error {
	scope := scopeOf(ctx)
	if meta.FinalizerExists(scope.object, managed.FinalizerName) {
		return nil
	}
	meta.AddFinalizer(scope.object, managed.FinalizerName)
	return errors.Wrap(scope.SaveMetadata(ctx), "cannot update object")
}

func (scopeFinalizer) RemoveFinalizer(ctx context.Context, _ resource.Object) error {
	scope := scopeOf(ctx)
	meta.RemoveFinalizer(scope.object, managed.FinalizerName)
	return errors.Wrap(scope.SaveMetadata(ctx), "cannot update object")
}

// saveRuntimeAnnotations saves the external-create-* annotations that the runtime has set on its copy.
func saveRuntimeAnnotations(ctx context.Context, runtimeCopy client.Object) error {
	scope := scopeOf(ctx)
	for name, value := range changedAnnotations(scope.runtimeBase.GetAnnotations(), runtimeCopy.GetAnnotations()) {
		if value == nil {
			value = new("")
		}
		scope.Annotate(name, *value)
	}
	return scope.SaveMetadata(ctx)
}

// runtimeManager offers the two methods that managed.NewReconciler calls. Its Manager is nil on purpose:
// a runtime that asked for another route to the API server would panic at start-up.
type runtimeManager struct {
	manager.Manager

	client client.Client
}

func (m runtimeManager) GetClient() client.Client   { return m.client }
func (m runtimeManager) GetScheme() *runtime.Scheme { return m.client.Scheme() }

// runtimeClient is the runtime's only client. It accepts Get, Update and Status().Update of the resource
// that is being reconciled, and refuses every other request. It embeds no client, so a method that is
// added to client.Client breaks the build.
type runtimeClient struct{ r *reconciler }

// Get hands the runtime a copy of the resource that Reconcile has already loaded. A second read could
// return another version than the Scope's, or one from a cache that is behind our own last write.
//
// The copy has no writeConnectionSecretToRef, which turns the runtime's publisher off. The option to
// replace that publisher is not exported, and it cannot do the job of package connectionsecret:
//   - It writes only data, so it cannot store the credential's record or the owner mark and label.
//   - It sends a merge patch, so a key that is no longer returned stays, and causes a patch in every reconcile.
//   - It creates the Secret before there are any details, so readers find it empty.
//   - It compares owners by UID, so it refuses a resource's own Secret after a restore from a backup.
//   - It checks for someone else's Secret only after Observe has minted a credential, and then blocks Create.
//   - It does not run when Observe fails, and it leaves the old Secret behind when the reference is renamed.
func (c runtimeClient) Get(ctx context.Context, name client.ObjectKey, into client.Object, _ ...client.GetOption) error {
	scope, ok := scopeReconciling(ctx, name, into)
	if !ok || scope.runtimeBase != nil {
		return c.refuse(ctx, "Get", into)
	}
	scope.runtimeBase = copyOf(scope.object)
	scope.runtimeBase.SetWriteConnectionSecretToReference(nil)
	reflect.ValueOf(into).Elem().Set(reflect.ValueOf(scope.runtimeBase.DeepCopyObject()).Elem())
	return nil
}

// Update saves the external-create-pending annotation. The runtime writes that one with its client
// just before Create, and not through the CriticalAnnotationUpdater. A change to anything but
// annotations, such as late initialization of the spec, is refused because it would be lost.
func (c runtimeClient) Update(ctx context.Context, object client.Object, _ ...client.UpdateOption) error {
	scope, ok := scopeReconciling(ctx, client.ObjectKeyFromObject(object), object)
	if !ok || scope.runtimeBase == nil || !equalExceptAnnotations(scope.runtimeBase, object) {
		return c.refuse(ctx, "Update", object)
	}
	return saveRuntimeAnnotations(ctx, object)
}

func equalExceptAnnotations(a, b client.Object) bool {
	b = b.DeepCopyObject().(client.Object) //nolint:forcetypeassert // A copy has the same type.
	b.SetAnnotations(a.GetAnnotations())
	return reflect.DeepEqual(a, b)
}

func (c runtimeClient) Status() client.SubResourceWriter {
	return runtimeStatusWriter{refusedSubResource{c, "Status()"}}
}

type runtimeStatusWriter struct{ refusedSubResource }

// Update writes nothing; Reconcile saves the status after the runtime has returned. The runtime's conditions
// manager has no option, and its conditions are wrong for us: every error is Synced=False, even ordinary
// waiting, and Ready stays true after an edit. It also sends this request when nothing has changed.
//
// The runtime reports its own failures, such as unsupported management policies, only in the Synced
// condition that it sets just before this call. Update passes such a failure on to the Scope.
func (w runtimeStatusWriter) Update(ctx context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	scope, ok := scopeReconciling(ctx, client.ObjectKeyFromObject(object), object)
	if !ok {
		return w.refusedSubResource.Update(ctx, object)
	}
	synced := object.(resource.Conditioned).GetCondition(xpv2.TypeSynced) //nolint:forcetypeassert // It has the type of scope.object.
	if scope.err == nil && synced.Reason == xpv2.ReasonReconcileError {
		scope.err = errors.New(synced.Message)
	}
	return nil
}

// scopeReconciling returns the Scope in ctx, if name and the type of object are those of its resource.
func scopeReconciling(ctx context.Context, name client.ObjectKey, object client.Object) (*Scope, bool) {
	scope, ok := ctx.Value(scopeKey{}).(*Scope)
	return scope, ok && name == client.ObjectKeyFromObject(scope.object) && reflect.TypeOf(object) == reflect.TypeOf(scope.object)
}

// refuse logs an unexpected call and fails the reconcile with it, even if the runtime ignores the returned error.
func (c runtimeClient) refuse(ctx context.Context, verb string, object any) error {
	call := fmt.Sprintf("%s of a %T", verb, object)
	err := errors.Errorf("cannot serve crossplane-runtime's unexpected %s; this is a bug in the provider", call)
	c.r.env.Log.Info("Refused an unexpected call from crossplane-runtime", "kind", c.r.kind.Name, "call", call)
	if scope, ok := ctx.Value(scopeKey{}).(*Scope); ok {
		scope.refusedCall = err
	}
	return err
}

func (c runtimeClient) List(ctx context.Context, list client.ObjectList, _ ...client.ListOption) error {
	return c.refuse(ctx, "List", list)
}

func (c runtimeClient) Create(ctx context.Context, object client.Object, _ ...client.CreateOption) error {
	return c.refuse(ctx, "Create", object)
}

func (c runtimeClient) Patch(ctx context.Context, object client.Object, _ client.Patch, _ ...client.PatchOption) error {
	return c.refuse(ctx, "Patch", object)
}

func (c runtimeClient) Apply(ctx context.Context, object runtime.ApplyConfiguration, _ ...client.ApplyOption) error {
	return c.refuse(ctx, "Apply", object)
}

func (c runtimeClient) Delete(ctx context.Context, object client.Object, _ ...client.DeleteOption) error {
	return c.refuse(ctx, "Delete", object)
}

func (c runtimeClient) DeleteAllOf(ctx context.Context, object client.Object, _ ...client.DeleteAllOfOption) error {
	return c.refuse(ctx, "DeleteAllOf", object)
}

func (c runtimeClient) SubResource(name string) client.SubResourceClient {
	return refusedSubResource{c, fmt.Sprintf("SubResource(%q)", name)}
}

// The next four methods only look up types.

func (c runtimeClient) Scheme() *runtime.Scheme        { return c.r.env.Manager.GetScheme() }
func (c runtimeClient) RESTMapper() apimeta.RESTMapper { return c.r.env.Manager.GetRESTMapper() }

func (c runtimeClient) GroupVersionKindFor(object runtime.Object) (schema.GroupVersionKind, error) {
	return apiutil.GVKForObject(object, c.Scheme())
}

func (c runtimeClient) IsObjectNamespaced(object runtime.Object) (bool, error) {
	return apiutil.IsObjectNamespaced(object, c.Scheme(), c.RESTMapper())
}

// refusedSubResource refuses every request for a subresource.
type refusedSubResource struct {
	client runtimeClient
	// accessor is the call that returned it, such as "Status()".
	accessor string
}

func (s refusedSubResource) Get(ctx context.Context, object, _ client.Object, _ ...client.SubResourceGetOption) error {
	return s.client.refuse(ctx, s.accessor+".Get", object)
}

func (s refusedSubResource) Create(ctx context.Context, object, _ client.Object, _ ...client.SubResourceCreateOption) error {
	return s.client.refuse(ctx, s.accessor+".Create", object)
}

func (s refusedSubResource) Update(ctx context.Context, object client.Object, _ ...client.SubResourceUpdateOption) error {
	return s.client.refuse(ctx, s.accessor+".Update", object)
}

func (s refusedSubResource) Patch(ctx context.Context, object client.Object, _ client.Patch, _ ...client.SubResourcePatchOption) error {
	return s.client.refuse(ctx, s.accessor+".Patch", object)
}

func (s refusedSubResource) Apply(ctx context.Context, object runtime.ApplyConfiguration, _ ...client.SubResourceApplyOption) error {
	return s.client.refuse(ctx, s.accessor+".Apply", object)
}
