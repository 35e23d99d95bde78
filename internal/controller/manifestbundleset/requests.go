package manifestbundleset

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

func (e *external) create(ctx context.Context, w *write) error {
	b := &v1alpha1.ManifestBundle{ObjectMeta: e.ownedMetadata(bundlespec.BundleName(e.set.Name, w.member.id)), Spec: *w.spec.DeepCopy()}
	maps.Copy(b.Labels, e.shardLabels(w.member))
	b.Labels[v1alpha1.LabelSetRevision], b.Annotations[v1alpha1.AnnotationSetMember] = w.record.Revision, w.record.Encode()
	owner, err := e.ensureLease(ctx, b.Name)
	if err != nil {
		return err
	}
	// The bundle would add these two with a write of its own.
	meta.AddFinalizer(b, managed.FinalizerName)
	meta.SetExternalName(b, b.Name)
	b.OwnerReferences = []metav1.OwnerReference{owner}
	if err = e.scope.Writer().Create(ctx, b); err == nil {
		w.result = b
	}
	if !apierrors.IsAlreadyExists(err) {
		return err
	}
	existing := &v1alpha1.ManifestBundle{}
	if err := e.scope.Reader.Live().Get(ctx, b.Name, existing); err != nil {
		return err
	}
	if !e.isOwn(existing) {
		return notOwnedError{v1alpha1.ManifestBundleKind, b.Name}
	}
	w.result = existing
	return errChanged
}

// errChanged means that a bundle is not as the plan took it to be.
var errChanged = errors.New("the bundle has changed")

type notOwnedError struct{ kind, name string }

func (e notOwnedError) Error() string {
	return e.kind + " " + e.name + " exists and is not the set's own; delete or rename it"
}

type operation struct {
	Op    string `json:"op"`
	Path  string `json:"path"`
	Value any    `json:"value,omitempty"`
}

var pointerEscaper = strings.NewReplacer("~", "~0", "/", "~1")

// patch changes the spec and the set's marks in one write, and leaves other labels and annotations alone.
// Its precondition is the generation and not the resource version, which each write of the bundle's status changes.
func (e *external) patch(ctx context.Context, w *write) error {
	b := w.member.bundle
	ops := []operation{{"test", "/metadata/generation", b.Generation}, {"add", "/spec", w.spec}}
	set := func(field, key string, value *string) {
		// A removal of what is not there would fail the patch.
		path := "/metadata/" + field + "/" + pointerEscaper.Replace(key)
		if ops = append(ops, operation{"add", path, cmp.Or(value, new(""))}); value == nil {
			ops = append(ops, operation{Op: "remove", Path: path})
		}
	}
	if len(b.Labels) == 0 {
		ops = append(ops, operation{"add", "/metadata/labels", map[string]string{v1alpha1.LabelSet: e.set.Name}})
	}
	if len(b.Annotations) == 0 {
		ops = append(ops, operation{"add", "/metadata/annotations", e.ownedMetadata(b.Name).Annotations})
	}
	if shard := e.shardLabels(w.member); w.record.Shard != w.member.record.Shard {
		for _, key := range e.shardKeys {
			if value, labelled := shard[key]; labelled {
				set("labels", key, &value)
			} else {
				set("labels", key, nil)
			}
		}
	}
	set("labels", v1alpha1.LabelSet, &e.set.Name)
	set("labels", v1alpha1.LabelSetRevision, &w.record.Revision)
	set("annotations", v1alpha1.AnnotationSetMember, new(w.record.Encode()))
	result, err := e.sendPatch(ctx, b, ops)
	w.result = result
	return err
}

// sendPatch returns the bundle as it is afterwards, or nil with an error.
func (e *external) sendPatch(ctx context.Context, b *v1alpha1.ManifestBundle, ops []operation) (*v1alpha1.ManifestBundle, error) {
	body, err := json.Marshal(append([]operation{{"test", "/metadata/uid", b.UID}}, ops...))
	if err != nil {
		return nil, errors.Wrap(err, "cannot encode a patch")
	}
	result := &v1alpha1.ManifestBundle{ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name}}
	switch err = e.scope.Writer().Patch(ctx, result, client.RawPatch(types.JSONPatchType, body)); {
	case remote.IsMissing(err, b.Name) || isFailedTest(err):
		return nil, errChanged
	case err != nil:
		return nil, err
	}
	return result, nil
}

// isFailedTest tells a failed precondition of a JSON patch from an invalid object, for which the server names the fields.
func isFailedTest(err error) bool {
	var status apierrors.APIStatus
	if !apierrors.IsInvalid(err) || !errors.As(err, &status) {
		return false
	}
	details := status.Status().Details
	return details == nil || len(details.Causes) == 0
}
