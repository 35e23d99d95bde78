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
)

const saveAttempts = 5

// saved is what the API server holds of the parts that a pass may write.
type saved struct {
	annotations map[string]string
	finalizers  []string
	status      []byte
}

func snapshot(object resource.Managed) saved {
	return saved{maps.Clone(object.GetAnnotations()), slices.Clone(object.GetFinalizers()), statusJSON(object)}
}

// statusOf returns a pointer to a resource's Status field, which no interface exposes.
func statusOf(object resource.Managed) any {
	return reflect.ValueOf(object).Elem().FieldByName("Status").Addr().Interface()
}

func statusJSON(object resource.Managed) []byte {
	encoded, _ := json.Marshal(statusOf(object)) //nolint:errchkjson // A status holds only what came from JSON.
	return encoded
}

// Annotate sets an annotation, or removes it if value is empty. It is saved by Bind or SaveMetadata, or when the pass ends.
func (p *Scope) Annotate(name, value string) {
	if value == "" {
		meta.RemoveAnnotations(p.object, name)
		return
	}
	meta.AddAnnotations(p.object, map[string]string{name: value})
}

// SaveMetadata saves the annotations that the pass has changed, and our finalizer, now.
func (p *Scope) SaveMetadata(ctx context.Context) error {
	changed := changedAnnotations(p.saved.annotations, p.object.GetAnnotations())
	held := meta.FinalizerExists(p.object, managed.FinalizerName)
	if len(changed) == 0 && held == slices.Contains(p.saved.finalizers, managed.FinalizerName) {
		return nil
	}
	err := p.write(ctx, func(target client.Object) error {
		finalizers := &metav1.ObjectMeta{Finalizers: slices.Clone(p.saved.finalizers)}
		if held {
			meta.AddFinalizer(finalizers, managed.FinalizerName)
		} else {
			meta.RemoveFinalizer(finalizers, managed.FinalizerName)
		}
		patch, err := json.Marshal(map[string]any{"metadata": map[string]any{
			"resourceVersion": p.object.GetResourceVersion(), "annotations": changed, "finalizers": finalizers.Finalizers,
		}})
		if err == nil {
			err = p.Writer().Patch(ctx, target, client.RawPatch(types.MergePatchType, patch))
		}
		if err == nil {
			p.saved.annotations, p.saved.finalizers = maps.Clone(p.object.GetAnnotations()), finalizers.Finalizers
		}
		return err
	})
	return errors.Wrap(err, "cannot save the resource's annotations and finalizer")
}

// changedAnnotations returns a merge patch, in which nil removes.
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

// SaveStatus saves the status now, ahead of an outside write that must be on record first.
// What NotReady has said so far is saved with it.
func (p *Scope) SaveStatus(ctx context.Context) error {
	p.setConditions(p.before.synced)
	defer p.clearFailure()
	if p.ready != nil && !p.isReady() && !p.Deleting() {
		p.setConditions(p.stamp(xpv2.TypeReady, *p.ready, p.before.ready))
	}
	return p.saveStatus(ctx)
}

func (p *Scope) saveStatus(ctx context.Context) error {
	status := statusJSON(p.object)
	if bytes.Equal(status, p.saved.status) {
		return nil
	}
	err := p.write(ctx, func(target client.Object) error {
		patch, err := json.Marshal([]map[string]any{
			{"op": "replace", "path": "/metadata/resourceVersion", "value": p.object.GetResourceVersion()},
			{"op": "add", "path": "/status", "value": json.RawMessage(status)},
		})
		if err != nil {
			return err
		}
		return p.r.env.Manager.GetClient().Status().Patch(ctx, target, client.RawPatch(types.JSONPatchType, patch))
	})
	if err == nil {
		p.saved.status = status
	}
	return errors.Wrap(err, "cannot save the resource's status")
}

// write sends a patch that is locked to the resource's version. A change to the spec or the labels in
// between does not undo what the pass has done outside, so the patch is then sent again.
func (p *Scope) write(ctx context.Context, send func(target client.Object) error) error {
	for range saveAttempts {
		target := &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: p.object.GetNamespace(), Name: p.object.GetName()}}
		target.SetGroupVersionKind(v1alpha1.SchemeGroupVersion.WithKind(p.r.kind.Name))
		err := send(target)
		if err == nil {
			p.advance(target.ResourceVersion)
			return nil
		}
		if !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
			return errors.New(err.Error()) // As condition.ControlPlanef does.
		}
		if !p.rebase(ctx) {
			break
		}
	}
	p.stale = true
	return condition.Pendingf(v1alpha1.ReasonUpdating, "the resource has changed in the meantime")
}

func (p *Scope) advance(version string) {
	p.object.SetResourceVersion(version)
	p.resident.version = version
}

// rebase reports whether the pass still knows the resource's stored state, and if so moves it to the latest version.
func (p *Scope) rebase(ctx context.Context) bool {
	latest := p.r.newManaged()
	if p.r.env.Manager.GetAPIReader().Get(ctx, client.ObjectKeyFromObject(p.object), latest) != nil {
		return false
	}
	p.resident.version = latest.GetResourceVersion()
	if latest.GetUID() != p.object.GetUID() || meta.WasDeleted(latest) != p.Deleting() || !bytes.Equal(statusJSON(latest), p.saved.status) {
		return false
	}
	theirs := changedAnnotations(p.saved.annotations, latest.GetAnnotations())
	for name := range changedAnnotations(p.saved.annotations, p.object.GetAnnotations()) {
		if _, both := theirs[name]; both {
			return false
		}
	}
	p.saved.finalizers = latest.GetFinalizers()
	p.advance(latest.GetResourceVersion())
	return true
}
