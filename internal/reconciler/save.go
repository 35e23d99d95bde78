package reconciler

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"reflect"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const saveAttempts = 5

// savedFields are the parts of a resource that a reconcile may write, as the API server last stored them.
type savedFields struct {
	annotations map[string]string
	finalizers  []string
	status      []byte
}

func savedFieldsOf(object resource.Managed) savedFields {
	return savedFields{maps.Clone(object.GetAnnotations()), slices.Clone(object.GetFinalizers()), statusJSON(object)}
}

// statusOf returns a pointer to a resource's Status field, which no interface exposes.
func statusOf(object resource.Managed) any {
	return reflect.ValueOf(object).Elem().FieldByName("Status").Addr().Interface()
}

func statusJSON(object resource.Managed) []byte {
	encoded, _ := json.Marshal(statusOf(object)) //nolint:errchkjson // A status holds only what came from JSON.
	return encoded
}

// Annotate sets an annotation, or removes it if value is empty. The change is saved by Bind or
// SaveMetadata, or else at the end of the reconcile.
func (s *Scope) Annotate(name, value string) {
	if value == "" {
		meta.RemoveAnnotations(s.object, name)
		return
	}
	meta.AddAnnotations(s.object, map[string]string{name: value})
}

// SaveMetadata saves our finalizer and the annotations that this reconcile has changed. It sends nothing if there is no change.
func (s *Scope) SaveMetadata(ctx context.Context) error {
	changed := changedAnnotations(s.saved.annotations, s.object.GetAnnotations())
	wantFinalizer := meta.FinalizerExists(s.object, managed.FinalizerName)
	if s.Deleting() && !wantFinalizer {
		// Annotations that are full must not hold up the end of a deletion.
		maps.DeleteFunc(changed, func(_ string, value *string) bool { return value != nil })
	}
	if len(changed) == 0 && wantFinalizer == slices.Contains(s.saved.finalizers, managed.FinalizerName) {
		return nil
	}
	err := s.patchWithRetry(ctx, func(target client.Object) error {
		finalizers := &metav1.ObjectMeta{Finalizers: slices.Clone(s.saved.finalizers)}
		if wantFinalizer {
			meta.AddFinalizer(finalizers, managed.FinalizerName)
		} else {
			meta.RemoveFinalizer(finalizers, managed.FinalizerName)
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
			"resourceVersion": s.object.GetResourceVersion(), "annotations": changed, "finalizers": finalizers.Finalizers,
		}})
		if err == nil {
			err = s.Writer().Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
		}
		if err == nil {
			s.saved.annotations, s.saved.finalizers = maps.Clone(s.object.GetAnnotations()), finalizers.Finalizers
		}
		return err
	})
	return errors.Wrap(err, "cannot save the resource's annotations and finalizer")
}

// changedAnnotations returns the merge patch from before to after. A nil value removes an annotation.
func changedAnnotations(before, after map[string]string) map[string]*string {
	changed := map[string]*string{}
	for name := range before {
		if _, kept := after[name]; !kept {
			changed[name] = nil
		}
	}
	for name, value := range after {
		if old, had := before[name]; !had || old != value {
			changed[name] = &value
		}
	}
	return changed
}

// SaveStatus saves the status now. Call it before an external write that must not happen unless the
// status is saved. If NotReady has been called, the Ready condition is saved too.
func (s *Scope) SaveStatus(ctx context.Context) error {
	if err := s.ConfirmSpecIfShared(ctx); err != nil {
		return err
	}
	if s.reportedNotReady() && !s.Deleting() {
		s.setConditions(s.completeCondition(xpv2.TypeReady, *s.reported, s.previous.ready))
	}
	return s.saveStatus(ctx)
}

func (s *Scope) saveStatus(ctx context.Context) error {
	status := statusJSON(s.object)
	if bytes.Equal(status, s.saved.status) {
		return nil
	}
	err := s.patchWithRetry(ctx, func(target client.Object) error {
		patch, err := json.Marshal([]map[string]any{
			{"op": "replace", "path": "/metadata/resourceVersion", "value": s.object.GetResourceVersion()},
			{"op": "add", "path": "/status", "value": json.RawMessage(status)},
		})
		if err != nil {
			return err
		}
		return s.r.env.Manager.GetClient().Status().Patch(ctx, target, client.RawPatch(types.JSONPatchType, patch))
	})
	if !s.conflicted {
		s.state.replicas.rememberStatus(status)
	}
	if err == nil {
		s.saved.status = status
	}
	return errors.Wrap(err, "cannot save the resource's status")
}

// patchWithRetry calls send, whose patch must have the resource version as a precondition. After a conflict
// it tries again if rebase allows: an edit of the spec or labels does not undo this reconcile's external
// writes, so they must still be saved.
func (s *Scope) patchWithRetry(ctx context.Context, send func(target client.Object) error) error {
	for range saveAttempts {
		target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: s.object.GetNamespace(), Name: s.object.GetName()}}
		target.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(s.r.kind.Name))
		err := send(target)
		if err == nil {
			s.setResourceVersion(target.ResourceVersion)
			s.savedAny = true
			return nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return classifySaveError(err)
		}
		if !s.rebase(ctx) {
			break
		}
	}
	s.conflicted = true
	return condition.Pendingf(v1alpha1.ReasonUpdating, "the resource has changed in the meantime")
}

func (s *Scope) setResourceVersion(version string) {
	s.object.SetResourceVersion(version)
	s.state.resourceVersion = version
}

// rebase moves the Scope to the resource's latest version. It returns false instead if the resource was replaced
// or deleted, or if another writer has changed its status or an annotation that this reconcile has changed too.
func (s *Scope) rebase(ctx context.Context) bool {
	latest := s.r.newManaged()
	if s.r.env.Manager.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(s.object), latest) != nil {
		return false
	}
	if remote.IsOlder(latest.GetResourceVersion(), s.object.GetResourceVersion()) {
		// The control plane's etcd was restored, and the informer has not noticed yet.
		s.r.setUnconfirmed(client.ObjectKeyFromObject(s.object), true)
		return false
	}
	s.state.resourceVersion = latest.GetResourceVersion()
	replacedOrDeleted := latest.GetUID() != s.object.GetUID() || meta.WasDeleted(latest) != s.Deleting()
	if replacedOrDeleted || !bytes.Equal(statusJSON(latest), s.saved.status) {
		return false
	}
	theirs := changedAnnotations(s.saved.annotations, latest.GetAnnotations())
	for name := range changedAnnotations(s.saved.annotations, s.object.GetAnnotations()) {
		if _, both := theirs[name]; both {
			return false
		}
	}
	s.saved.finalizers, s.rebased = latest.GetFinalizers(), true
	s.setResourceVersion(latest.GetResourceVersion())
	return true
}
