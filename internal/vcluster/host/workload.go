package host

import (
	"context"

	appsv1 "k8s.io/api/apps/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

// A Workload runs the virtual cluster's control plane. It is a StatefulSet, or a Deployment if etcd is deployed separately.
type Workload struct {
	Kind string
	UID  types.UID
	// Chart is the value of the "chart" label, such as vcluster-0.36.1.
	Chart       string
	Annotations map[string]string
	// IsControlPlane is false for a workload that merely has the same name.
	IsControlPlane bool
	Deleting       bool
	// GenerationObserved means that the replica counts describe the current spec.
	GenerationObserved                                        bool
	DesiredReplicas, Replicas, UpdatedReplicas, ReadyReplicas int32
}

// RolledOut reports whether every replica is of the current revision, and at least one is ready.
func (w *Workload) RolledOut() bool {
	allUpdated := w.UpdatedReplicas >= w.DesiredReplicas
	noOldReplicas := w.Replicas == w.UpdatedReplicas
	return w.GenerationObserved && !w.Deleting && allUpdated && noOldReplicas && w.ReadyReplicas > 0
}

func newWorkload(kind string, o metav1.ObjectMeta, observedGeneration int64, desiredReplicas *int32) *Workload {
	return &Workload{
		Kind: kind, UID: o.UID, Annotations: o.Annotations, Chart: o.Labels["chart"],
		IsControlPlane: o.Labels["app"] == "vcluster", Deleting: o.DeletionTimestamp != nil,
		GenerationObserved: observedGeneration >= o.Generation, DesiredReplicas: ptr.Deref(desiredReplicas, 1),
	}
}

func statefulSetWorkload(s *appsv1.StatefulSet) *Workload {
	w := newWorkload("StatefulSet", s.ObjectMeta, s.Status.ObservedGeneration, s.Spec.Replicas)
	w.Replicas, w.UpdatedReplicas, w.ReadyReplicas = s.Status.Replicas, s.Status.UpdatedReplicas, s.Status.ReadyReplicas
	return w
}

func deploymentWorkload(d *appsv1.Deployment) *Workload {
	w := newWorkload("Deployment", d.ObjectMeta, d.Status.ObservedGeneration, d.Spec.Replicas)
	w.Replicas, w.UpdatedReplicas, w.ReadyReplicas = d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.ReadyReplicas
	return w
}

// readWorkload returns the StatefulSet or Deployment, or nil. Both exist while an upgrade replaces
// one with the other, so a StatefulSet that is being deleted counts only if there is no Deployment.
func (c Client) readWorkload(ctx context.Context) (*Workload, error) {
	set, err := get[appsv1.StatefulSet](ctx, c, "StatefulSet", c.Name)
	if err != nil {
		return nil, err
	}
	if set != nil && set.DeletionTimestamp == nil {
		return statefulSetWorkload(set), nil
	}
	deployment, err := get[appsv1.Deployment](ctx, c, "Deployment", c.Name)
	switch {
	case err != nil:
		return nil, err
	case deployment != nil:
		return deploymentWorkload(deployment), nil
	case set != nil:
		return statefulSetWorkload(set), nil
	}
	return nil, nil
}
