package inputs

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/memsize"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	// maxStubFieldBytes limits the labels and finalizers of a stub, and the spec of a config's.
	maxStubFieldBytes = 16 << 10
	// maxStubStringBytes is more than any valid name, reason or binding has.
	maxStubStringBytes = 1 << 10
)

// AnnotationUnreachableSince holds, in RFC 3339, when a deletion began to wait for a cluster that does not answer or refuses it.
const AnnotationUnreachableSince = v1alpha1.Group + "/unreachable-since"

// stubAnnotations are those that other resources read.
var stubAnnotations = []string{
	ownership.AnnotationBoundTo, AnnotationUnreachableSince, meta.AnnotationKeyReconciliationPaused, v1alpha1.AnnotationHold, v1alpha1.AnnotationSetMember,
}

// newStub returns what is cached of a resource that does not fit its namespace's budget: all that other resources need
// in order to select it, use its connection secret, or wait for it. Its own reconciles read it from the API server.
// If it has too many labels, only those in keepLabels are kept, and it has a SpecFault.
func newStub(whole client.Object, size int, keepLabels []string) client.Object {
	stub := emptyLike(whole)
	copyStubMetadata(stub, whole)
	setMark(stub, markStub, strconv.Itoa(size))
	if memsize.Of(whole.GetLabels())+memsize.Of(whole.GetFinalizers()) > maxStubFieldBytes {
		keepEssentialMetadata(stub, keepLabels)
	}
	if from, ok := whole.(resource.ModernManaged); ok {
		copyStubManagedFields(stub.(resource.ModernManaged), from) //nolint:forcetypeassert // It has the type of whole.
	}
	copyStubKindFields(stub, whole)
	return stub
}

func emptyLike[T client.Object](object T) T {
	return reflect.New(reflect.TypeOf(object).Elem()).Interface().(T) //nolint:forcetypeassert // It is made from that type.
}

func copyStubMetadata(stub, whole client.Object) {
	stub.SetNamespace(whole.GetNamespace())
	stub.SetName(whole.GetName())
	stub.SetUID(whole.GetUID())
	stub.SetResourceVersion(whole.GetResourceVersion())
	stub.SetGeneration(whole.GetGeneration())
	stub.SetCreationTimestamp(whole.GetCreationTimestamp())
	stub.SetDeletionTimestamp(whole.GetDeletionTimestamp())
	stub.SetLabels(whole.GetLabels())
	stub.SetFinalizers(whole.GetFinalizers())
	if owner := metav1.GetControllerOf(whole); owner != nil {
		owner.APIVersion, owner.Kind, owner.Name, owner.UID = clip(owner.APIVersion), clip(owner.Kind), clip(owner.Name), clip(owner.UID)
		stub.SetOwnerReferences([]metav1.OwnerReference{*owner})
	}
	for key, value := range whole.GetAnnotations() {
		if isMark(key) || slices.Contains(stubAnnotations, key) {
			setMark(stub, key, clip(value))
		}
	}
	// A change to a label or annotation that the stub leaves out must still trigger a reconcile.
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode([]map[string]string{whole.GetLabels(), whole.GetAnnotations()})
	setMark(stub, markMetadataDigest, hex.EncodeToString(digest.Sum(nil)))
}

func keepEssentialMetadata(stub client.Object, keepLabels []string) {
	labels := map[string]string{}
	for _, key := range append([]string{xpv2.LabelKeyProviderName, xpv2.LabelKeyProviderKind, v1alpha1.LabelSet}, keepLabels...) {
		if value, set := stub.GetLabels()[key]; set {
			labels[key] = value
		}
	}
	var finalizers []string
	for _, finalizer := range []string{managed.FinalizerName, resource.ProviderConfigUsageFinalizer} {
		if meta.FinalizerExists(stub, finalizer) {
			finalizers = append(finalizers, finalizer)
		}
	}
	stub.SetLabels(labels)
	stub.SetFinalizers(finalizers)
	setMark(stub, markOverLimit, fmt.Sprintf(
		"the cache of this kind is full, and the resource's labels and finalizers take more than %d KiB; remove some of them", maxStubFieldBytes>>10))
}

func copyStubManagedFields(stub, whole resource.ModernManaged) {
	if ref := whole.GetWriteConnectionSecretToReference(); ref != nil {
		stub.SetWriteConnectionSecretToReference(&xpv2.LocalSecretReference{Name: clip(ref.Name)})
	}
	for _, conditionType := range []xpv2.ConditionType{xpv2.TypeReady, xpv2.TypeSynced} {
		c := whole.GetCondition(conditionType)
		c.Status, c.Reason, c.Message = clip(c.Status), clip(c.Reason), clip(c.Message)
		stub.SetConditions(c)
	}
}

//nolint:forcetypeassert // stub has the type of whole.
func copyStubKindFields(stub, whole client.Object) {
	switch from := whole.(type) {
	case *v1alpha1.ManifestBundle:
		to, spec := stub.(*v1alpha1.ManifestBundle), from.Spec.ForProvider
		to.Spec.ForProvider.Cluster = v1alpha1.ClusterReference{Ref: spec.Cluster.Ref, SecretRef: spec.Cluster.SecretRef}
		to.Spec.ForProvider.DependsOn, to.Status.AtProvider.Revision = spec.DependsOn, clip(from.Status.AtProvider.Revision)
	case *v1alpha1.ManifestBundleSet:
		to := stub.(*v1alpha1.ManifestBundleSet)
		to.Spec.ForProvider.Bundle.DependsOn, to.Status.AtProvider.Revision = from.Spec.ForProvider.Bundle.DependsOn, clip(from.Status.AtProvider.Revision)
	case *v1alpha1.ExternalCluster:
		to := stub.(*v1alpha1.ExternalCluster)
		to.Spec.ForProvider = from.Spec.ForProvider
		to.Spec.ForProvider.OnDelete = nil
	case *v1alpha1.ClusterAccess:
		to := stub.(*v1alpha1.ClusterAccess)
		to.Spec.ForProvider.ShareWith, to.Status.AtProvider.SharedWith = from.Spec.ForProvider.ShareWith, from.Status.AtProvider.SharedWith
		to.Spec.ForProvider.Cluster.Context = from.Spec.ForProvider.Cluster.Context
	case *v1alpha1.ProviderConfigUsage:
		ref := from.ProviderConfigReference
		stub.(*v1alpha1.ProviderConfigUsage).ProviderConfigReference = xpv2.ProviderConfigReference{Kind: clip(ref.Kind), Name: clip(ref.Name)}
	case *v1alpha1.ProviderConfig:
		// Each user of a config retains its spec, so they cannot each read a large one from the API server.
		if memsize.Of(from.Spec) <= maxStubFieldBytes {
			stub.(*v1alpha1.ProviderConfig).Spec = from.Spec
			return
		}
		setMark(stub, markOverLimit, fmt.Sprintf(
			"the ProviderConfigs of this namespace take more than %d MiB; delete or shrink some of them, and then annotate this one", kindCacheBytes>>20))
	}
}

// clip shortens a string, and copies it so that the rest can be freed.
func clip[T ~string](text T) T {
	return T(strings.Clone(string(text[:min(len(text), maxStubStringBytes)])))
}

// ReadWhole returns a cached resource itself, or reads it from the API server if it is a stub.
func ReadWhole[T client.Object](ctx context.Context, apiReader client.Reader, cached T) (T, error) {
	if !IsStub(cached) {
		return cached, nil
	}
	live := emptyLike(cached)
	if err := GetLive(ctx, apiReader, client.ObjectKeyFromObject(cached), live); err != nil {
		return live, err
	}
	KeepLimitFault(live, cached)
	return live, nil
}

// KeepLimitFault gives a resource that was read from the API server the fault that its stub has for being over a limit.
func KeepLimitFault(live, cached metav1.Object) {
	if message, marked := cached.GetAnnotations()[markOverLimit]; marked && live.GetUID() == cached.GetUID() {
		setMark(live, markOverLimit, message)
	}
}

// WithSpec returns another resource with all of its spec, or an error. A resource that a Reader returns may lack parts of it.
func WithSpec[T client.Object](ctx context.Context, r *Reader, cached T) (T, error) {
	whole, err := ReadWhole(ctx, r.store.apiReader, cached)
	if err != nil {
		return whole, condition.ControlPlanef(err, "cannot read %s", cached.GetName())
	}
	return whole, SpecFault(whole)
}
