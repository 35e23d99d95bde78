package apply

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

func statusCount(object *unstructured.Unstructured, field string) int64 {
	return jsontree.GetAs[int64](object.Object, "status", field)
}

func desiredReplicas(object *unstructured.Unstructured) int64 {
	if replicas, set := jsontree.Get(object.Object, "spec", "replicas").(int64); set {
		return replicas
	}
	return 1
}

// availableReplicasHealth requires the desired number of pods to be available, whichever template they run.
func availableReplicasHealth(object *unstructured.Unstructured) Health {
	if available, desired := statusCount(object, "availableReplicas"), desiredReplicas(object); available < desired {
		return notReady(fmt.Sprintf("Available: %d/%d", available, desired))
	}
	return Health{}
}

func updatesOnDelete(object *unstructured.Unstructured) bool {
	return jsontree.Get(object.Object, "spec", "updateStrategy", "type") == "OnDelete"
}

// jobHealth requires completion, whereas kstatus reports a Job as Current once it has started.
func jobHealth(job *unstructured.Unstructured) Health {
	// FailureTarget is final too. Failed follows it only when the last pod has ended.
	for _, conditionType := range []string{"Failed", "FailureTarget"} {
		if failure := conditionOf(job, conditionType); failure.isTrue() {
			return failedForGood("the Job has failed", failure.text("reason"))
		}
	}
	switch {
	case conditionOf(job, "Complete").isTrue():
		return Health{Completed: true}
	case jsontree.GetAs[bool](job.Object, "spec", "suspend"):
		return Health{}
	}
	return notReady("the Job has not completed")
}

func deploymentHealth(deployment *unstructured.Unstructured) Health {
	replicas, updated := statusCount(deployment, "replicas"), statusCount(deployment, "updatedReplicas")
	timedOut := conditionOf(deployment, "Progressing").text("reason") == "ProgressDeadlineExceeded"
	paused := jsontree.GetAs[bool](deployment.Object, "spec", "paused")
	available := availableReplicasHealth(deployment)
	switch {
	case isBehind(deployment):
		return notReady(generationUnseen)
	case paused && replicas == updated && replicas > 0 && available == Health{}:
		// The controller never clears a missed deadline while the Deployment is paused.
		return Health{}
	case timedOut && replicas > updated && jsontree.Get(deployment.Object, "spec", "strategy", "type") == "Recreate":
		// The deadline is the last rollout's. The controller clears it once it has removed that rollout's pods.
		return notReady(fmt.Sprintf("Pending termination: %d", replicas-updated))
	case timedOut:
		return failedForGood("the rollout has passed its progress deadline (ProgressDeadlineExceeded)", conditionOf(deployment, "ReplicaFailure").explanation())
	case paused && replicas == 0 && statusCount(deployment, "observedGeneration") > 0:
		// One that is created paused gets no pods.
		return Health{}
	case paused:
		return available
	}
	return kstatusHealth(deployment)
}

func daemonSetHealth(set *unstructured.Unstructured) Health {
	if updatesOnDelete(set) {
		// Its pods keep their old template until someone deletes them, so they all count as updated.
		jsontree.Set(set.Object, statusCount(set, "desiredNumberScheduled"), "status", "updatedNumberScheduled")
	}
	return kstatusHealth(set)
}

func statefulSetHealth(set *unstructured.Unstructured) Health {
	if updatesOnDelete(set) {
		// kstatus would not look at its pods at all. A partition that holds every pod back has the same effect as OnDelete.
		jsontree.Set(set.Object, jsontree.Object{"rollingUpdate": jsontree.Object{"partition": desiredReplicas(set)}}, "spec", "updateStrategy")
	}
	if health := kstatusHealth(set); health != (Health{}) || jsontree.GetAs[int64](set.Object, "spec", "minReadySeconds") == 0 {
		return health
	}
	return availableReplicasHealth(set)
}

func replicationControllerHealth(controller *unstructured.Unstructured) Health {
	if isBehind(controller) {
		return notReady(generationUnseen)
	}
	return availableReplicasHealth(controller)
}

// podHealth does not use kstatus, which reports a failed Pod as Current, reads the clock,
// and reports as Failed what the kubelet or the scheduler is still retrying.
func podHealth(pod *unstructured.Unstructured) Health {
	scheduled := conditionOf(pod, "PodScheduled")
	switch phase := jsontree.Get(pod.Object, "status", "phase"); {
	case phase == "Succeeded":
		return Health{Completed: true}
	case phase == "Failed":
		return failedForGood("the Pod has failed", jsontree.GetAs[string](pod.Object, "status", "reason"))
	case isBehind(pod):
		return notReady(generationUnseen)
	case phase == "Running" && conditionOf(pod, "Ready").isTrue():
		return Health{}
	case scheduled != nil && !scheduled.isTrue():
		return notReady("the Pod is not scheduled", scheduled.text("reason"))
	}
	return notReady("the Pod is not ready", waitingReason(pod))
}

// waitingReason returns why the Pod's first waiting container waits, as in CrashLoopBackOff.
func waitingReason(pod *unstructured.Unstructured) string {
	containers := slices.Concat(jsontree.GetAs[[]any](pod.Object, "status", "initContainerStatuses"), jsontree.GetAs[[]any](pod.Object, "status", "containerStatuses"))
	for _, container := range containers {
		found, _ := jsontree.Lookup(container, "state", "waiting", "reason")
		if reason, waiting := found.(string); waiting {
			return reason
		}
	}
	return ""
}
