package inputs

import (
	"cmp"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// Marks are annotations that say how a copy in memory falls short of the stored resource. Their keys are not valid,
// so a user cannot set one, and the API server refuses an update that would overwrite a resource with such a copy.
const (
	markPrefix = "in memory: "

	markSpecFault   = markPrefix + "spec fault"
	markStatusFault = markPrefix + "status fault"
	markOverLimit   = markPrefix + "over limit"
	// markStub holds the size of the whole resource, and markMetadataDigest a digest of its labels and annotations.
	markStub           = markPrefix + "stub"
	markMetadataDigest = markPrefix + "metadata digest"
)

func setMark(object metav1.Object, mark, value string) {
	if object.GetAnnotations() == nil {
		object.SetAnnotations(map[string]string{})
	}
	object.GetAnnotations()[mark] = value
}

func isMark(annotation string) bool { return strings.HasPrefix(annotation, markPrefix) }

// Unmark removes the marks from a resource that is about to be overwritten on purpose.
func Unmark(object metav1.Object) {
	maps.DeleteFunc(object.GetAnnotations(), func(key, _ string) bool { return isMark(key) })
}

// SpecFault returns why nothing may be done by a resource's spec, or nil. Such a resource
// still exists: its metadata, its status and the fields that could be decoded are as stored.
func SpecFault(object metav1.Object) error {
	if fields, marked := object.GetAnnotations()[markSpecFault]; marked {
		return condition.Failf(v1alpha1.ReasonUndecodable, "cannot decode the resource: %s; correct the value", fields)
	}
	if message, marked := object.GetAnnotations()[markOverLimit]; marked {
		return condition.Failf(v1alpha1.ReasonLimitExceeded, "%s", message)
	}
	return nil
}

// StatusFault returns what was left out of a resource's status, or nil. Saving the status corrects it.
func StatusFault(object metav1.Object) error {
	if fields, marked := object.GetAnnotations()[markStatusFault]; marked {
		return condition.Failf(v1alpha1.ReasonUndecodable, "cannot decode the resource: %s; the provider writes its status anew", fields)
	}
	return nil
}

// Fault returns the SpecFault of a resource, or else its StatusFault.
func Fault(object metav1.Object) error { return cmp.Or(SpecFault(object), StatusFault(object)) }

// IsStub reports whether a cached resource holds only what other resources need to know of it. See newStub.
func IsStub(object metav1.Object) bool {
	_, marked := object.GetAnnotations()[markStub]
	return marked
}

// MayLackLabels reports whether a selector that does not match a cached resource may still match the stored one.
func MayLackLabels(object metav1.Object) bool {
	_, marked := object.GetAnnotations()[markOverLimit]
	return marked
}
