package host

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/providerclusters/provider-clusters/internal/abbreviate"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
)

const (
	pausedAnnotation = "loft.sh/paused"
	syncedLabel      = "vcluster.loft.sh/managed-by"

	maxPodMessage = 600
)

// State is what a host holds under one virtual cluster's name. Each part may be absent.
type State struct {
	// History is the Helm release, newest revision first. It may leave out the oldest.
	History    []*helmrelease.Revision
	Workload   *Workload
	Service    *corev1.Service
	HasConfig  bool
	Kubeconfig []byte

	// Trouble says what keeps a pod of the control plane from running.
	Trouble string
	// NodeAddress is that of a node that runs the control plane, if its Service has a node port.
	NodeAddress string
	// StrayPods says that pods of a paused cluster still run, as they do when "pause" was cut short.
	StrayPods bool
}

// Exists reports whether the name is taken.
func (s *State) Exists() bool { return len(s.History) > 0 || s.Workload != nil }

// Latest returns the newest revision, or nil.
func (s *State) Latest() *helmrelease.Revision {
	if len(s.History) == 0 {
		return nil
	}
	return s.History[0]
}

// Installed returns the newest revision that succeeded, else the newest, or nil.
func (s *State) Installed() *helmrelease.Revision {
	if i := slices.IndexFunc(s.History, (*helmrelease.Revision).Succeeded); i >= 0 {
		return s.History[i]
	}
	return s.Latest()
}

// Paused reports whether the CLI has paused the virtual cluster.
func (s *State) Paused() bool {
	return s.Workload != nil && s.Workload.Annotations[pausedAnnotation] == "true"
}

// A Workload is the control plane: a StatefulSet, or with an etcd of its own a Deployment.
type Workload struct {
	Kind string
	UID  types.UID
	// Chart is the name and version in its label, such as vcluster-0.36.1.
	Chart       string
	Annotations map[string]string
	// IsControlPlane is false for a workload that merely has the same name.
	IsControlPlane bool
	Deleting       bool
	// Observed means that the counts below describe the current spec.
	Observed                        bool
	Wanted, Present, Updated, Ready int32
}

// RolledOut reports whether every replica is of the current revision, and one is ready.
func (w *Workload) RolledOut() bool {
	return w.Observed && !w.Deleting && w.Updated >= w.Wanted && w.Present == w.Updated && w.Ready > 0
}

func newWorkload(kind string, o metav1.ObjectMeta, observed int64, wanted *int32) *Workload {
	return &Workload{
		Kind: kind, UID: o.UID, Annotations: o.Annotations, Chart: o.Labels["chart"],
		IsControlPlane: o.Labels["app"] == "vcluster", Deleting: o.DeletionTimestamp != nil,
		Observed: observed >= o.Generation, Wanted: ptr.Deref(wanted, 1),
	}
}

func statefulSetWorkload(s *appsv1.StatefulSet) *Workload {
	w := newWorkload("StatefulSet", s.ObjectMeta, s.Status.ObservedGeneration, s.Spec.Replicas)
	w.Present, w.Updated, w.Ready = s.Status.Replicas, s.Status.UpdatedReplicas, s.Status.ReadyReplicas
	return w
}

func deploymentWorkload(d *appsv1.Deployment) *Workload {
	w := newWorkload("Deployment", d.ObjectMeta, d.Status.ObservedGeneration, d.Spec.Replicas)
	w.Present, w.Updated, w.Ready = d.Status.Replicas, d.Status.UpdatedReplicas, d.Status.ReadyReplicas
	return w
}

// troubleOf gives reasons only: the kubelet's messages change with every back-off.
func troubleOf(pods []corev1.Pod) string {
	for _, pod := range pods {
		for _, c := range pod.Status.Conditions {
			if c.Type == corev1.PodScheduled && c.Status == corev1.ConditionFalse {
				return fmt.Sprintf("pod %s is %s: %s", pod.Name, c.Reason, abbreviate.Middle(c.Message, maxPodMessage))
			}
		}
		for _, c := range slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses) {
			if w := c.State.Waiting; w != nil && w.Reason != "" && w.Reason != "PodInitializing" && w.Reason != "ContainerCreating" {
				return fmt.Sprintf("container %s of pod %s is in %s", c.Name, pod.Name, w.Reason)
			}
		}
	}
	return ""
}
