package reconciler

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// NamespaceTerminating reports whether the resource's namespace is being deleted. The provider may not read
// namespaces, so it finds out by the dry run of a create. Call it only for a deletion that is held up.
func (s *Scope) NamespaceTerminating(ctx context.Context) bool {
	if !s.state.namespaceTerminating && !s.namespaceProbed {
		probe := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.object.GetNamespace(), GenerateName: "provider-clusters-"}}
		err := s.Writer().Create(ctx, probe, client.DryRunAll)
		s.state.namespaceTerminating, s.namespaceProbed = apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause), true
	}
	return s.state.namespaceTerminating
}

// WarnLeftBehind is Warn for something that a deletion leaves behind. A namespace that is being deleted
// accepts no event, so the event is then recorded on the Namespace, which puts it in the namespace default.
func (s *Scope) WarnLeftBehind(ctx context.Context, reason, message string) {
	s.Warn(reason, message)
	if !s.NamespaceTerminating(ctx) {
		return
	}
	namespace, now := s.object.GetNamespace(), metav1.Now()
	// It is created directly, because the recorder would merge and drop the events of many resources on one Namespace.
	err := s.Writer().Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: fmt.Sprintf("%s.%s.%x", namespace, s.object.GetUID(), reason)},
		InvolvedObject: corev1.ObjectReference{APIVersion: "v1", Kind: "Namespace", Name: namespace},
		Type:           corev1.EventTypeWarning, Reason: reason,
		Message: s.sanitize(fmt.Sprintf("%s %s/%s: %s", s.r.kind.Name, namespace, s.object.GetName(), message)),
		Source:  corev1.EventSource{Component: "managed/" + s.r.kind.Name}, FirstTimestamp: now, LastTimestamp: now, Count: 1,
	})
	if client.IgnoreAlreadyExists(err) != nil {
		s.logProblem("Cannot record an event on a namespace", err)
	}
}
