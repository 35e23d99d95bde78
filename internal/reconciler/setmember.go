package reconciler

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

// quietStart is how long a new bundle of a set may wait for a connection or a render before its status says so.
const quietStart = 10 * time.Second

// isSetMember reports whether a resource is a bundle of a set. A set has thousands, so they are spared the writes that
// the set makes up for: a usage of the config, the events for ordinary changes of Ready, and a status for a short first wait.
func isSetMember(object metav1.Object) bool {
	_, isBundle := object.(*v1alpha1.ManifestBundle)
	return isBundle && object.GetAnnotations()[v1alpha1.AnnotationSetMember] != ""
}

// startsQuietly reports whether a reconcile has nothing to save but such a wait.
func (s *Scope) startsQuietly() bool {
	severity, _ := severityAndReason(s.err)
	left := time.Until(s.object.GetCreationTimestamp().Add(quietStart))
	if !isSetMember(s.object) || s.observed || s.Deleting() || s.previous.ready.Reason != v1alpha1.ReasonPending || s.err == nil || severity != condition.Pending || left <= 0 || left > 2*quietStart {
		return false
	}
	s.RequeueWithin(left)
	return true
}
