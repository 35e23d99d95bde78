package clusterref

import (
	"strings"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/crossplane/crossplane-runtime/v2/pkg/resource"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// The parts of a cluster resource that a reader can depend on. A change to any other, such as a node count, wakes nobody.
var (
	// AccessView is all that decides whether and how others connect to the cluster.
	AccessView = &inputs.View{Of: accessOf}
	// LabelledAccessView adds the labels and the controller, by which selectors match.
	LabelledAccessView = &inputs.View{Of: func(cluster client.Object) any {
		return []any{accessOf(cluster), cluster.GetLabels(), metav1.GetControllerOfNoCopy(cluster)}
	}}

	// existenceView is no part at all.
	existenceView = &inputs.View{Of: func(client.Object) any { return nil }}
	// cleanUpView says how far a user has come with its deletion.
	cleanUpView = &inputs.View{Of: func(user client.Object) any {
		return []any{meta.WasDeleted(user), meta.FinalizerExists(user, managed.FinalizerName), user.GetAnnotations()[inputs.AnnotationUnreachableSince]}
	}}
)

// accessOf returns what ClusterTarget reads of a cluster resource, also through its kind's Hooks.
func accessOf(object client.Object) any {
	cluster, ok := object.(resource.ModernManaged)
	if !ok {
		return nil
	}
	access := []any{meta.WasDeleted(cluster), sleepReason(cluster), cluster.GetWriteConnectionSecretToReference()}
	switch c := cluster.(type) {
	case *v1alpha1.VCluster:
		spec := c.Spec.ForProvider
		access = append(access, spec.Host, spec.Namespace, c.GetProviderConfigReference(), meta.GetExternalName(c), c.Annotations[ownership.AnnotationBoundTo])
		if inputs.IsStub(c) || inputs.SpecFault(c) != nil {
			// This copy may lack those fields, so any edit may have changed them.
			access = append(access, c.Generation, c.Annotations)
		}
	case *v1alpha1.ExternalCluster:
		if spec := c.Spec.ForProvider; meta.WasDeleted(c) {
			access = append(access, spec.SecretRef, spec.Context, spec.Server, spec.Identity, spec.Rancher, spec.Renew)
		}
	case *v1alpha1.ClusterAccess:
		access = append(access, c.Spec.ForProvider.ShareWith, c.Status.AtProvider.SharedWith, c.Annotations[ownership.AnnotationBoundTo])
	}
	return access
}

// Asleep returns a message that says that a cluster is hibernated or paused, or "" if it is neither.
func (c Cluster) Asleep() string {
	if reason := sleepReason(c.Object); reason != "" {
		return c.String() + " is " + strings.ToLower(string(reason))
	}
	return ""
}

// Endpoint returns the address that a cluster resource has published, or "".
func Endpoint(cluster client.Object) string {
	switch c := cluster.(type) {
	case *v1alpha1.ExternalCluster:
		return c.Status.AtProvider.Endpoint
	case *v1alpha1.RKE1Cluster:
		return c.Status.AtProvider.Endpoint
	case *v1alpha1.RKE2Cluster:
		return c.Status.AtProvider.Endpoint
	case *v1alpha1.Shoot:
		return c.Status.AtProvider.Endpoint
	case *v1alpha1.VCluster:
		return c.Status.AtProvider.Endpoint
	}
	return ""
}

// sleepReason returns Hibernated or Paused, or "" for a cluster that is neither.
func sleepReason(cluster resource.ModernManaged) xpv2.ConditionReason {
	if reason := cluster.GetCondition(xpv2.TypeReady).Reason; reason == v1alpha1.ReasonHibernated || reason == v1alpha1.ReasonPaused {
		return reason
	}
	return ""
}
