package apply

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// controllerGrace is how long a controller gets to act on a new object, where nothing shows whether one ever will.
// It counts from the object's creation, so a restart does not start it again.
const controllerGrace = 20 * time.Second

// Health says whether an object works. The zero value is healthy.
type Health struct {
	// NotReadyReason says why it is not healthy. It may quote the object's status, so redact it before showing it.
	NotReadyReason string
	// Failed means that it will not become healthy by waiting. NotReadyReason is then set too.
	Failed bool
	// Completed means that it is a Job or a Pod that has run to its end successfully.
	Completed bool

	// At most one of these is set, for an object that does not show its health by itself. CheckHealth decides it.
	unbound    unboundClaim
	unreported unreportedStatus
	// created is such an object's creation time, in seconds since the epoch.
	created int64
}

// CheckHealth returns an object's health. Unless recheck is zero, the answer may change after that time
// although no watch reports anything. Like Sync, it is for one goroutine.
func (k *Kind) CheckHealth(ctx context.Context, live *Live) (health Health, recheck time.Duration) {
	switch h := live.Health; {
	case h.unbound != unboundClaim{}:
		return k.checkUnboundClaim(ctx, h.unbound, time.Unix(h.created, 0))
	case h.unreported != 0:
		return k.checkUnreportedStatus(ctx, h.unreported, time.Unix(h.created, 0))
	default:
		return h, 0
	}
}

// healthOf returns what an object shows of its health. It does not depend on the time, because the watch caches it.
func healthOf(gvk schema.GroupVersionKind, data []byte) Health {
	object := &unstructured.Unstructured{}
	if json.Unmarshal(data, &object.Object) != nil {
		return notReady("its status cannot be read")
	}
	// The items of a list do not name their kind.
	object.SetGroupVersionKind(gvk)
	kind := gvk.GroupKind()
	switch rule := builtInHealthRule(kind); {
	case kind == jobKind:
		// A Job's result counts even while its TTL deletes it.
		return jobHealth(object)
	case object.GetDeletionTimestamp() != nil:
		return notReady("it is being deleted")
	case rule != nil:
		return rule(object)
	case StageOf(inventory.ID{Group: kind.Group, Kind: kind.Kind}) == Custom:
		return customHealth(object)
	}
	return kstatusHealth(object)
}

// builtInHealthRule returns the rule for a kind that kstatus does not know or gets wrong, or nil.
func builtInHealthRule(kind schema.GroupKind) func(*unstructured.Unstructured) Health {
	switch kind {
	case schema.GroupKind{Group: "apps", Kind: "Deployment"}:
		return deploymentHealth
	case schema.GroupKind{Group: "apps", Kind: "DaemonSet"}:
		return daemonSetHealth
	case statefulSetKind:
		return statefulSetHealth
	case schema.GroupKind{Kind: "ReplicationController"}:
		return replicationControllerHealth
	case podKind:
		return podHealth
	case claimKind:
		return claimHealth
	case volumeKind:
		return volumeHealth
	case apiServiceKind:
		return apiServiceHealth
	}
	return nil
}

func kstatusHealth(object *unstructured.Unstructured) Health {
	result, err := status.Compute(object)
	switch {
	case err != nil:
		return notReady("its status cannot be read")
	case result.Status == status.CurrentStatus:
		return Health{}
	}
	return Health{NotReadyReason: cmp.Or(result.Message, strings.ToLower(string(result.Status))), Failed: result.Status == status.FailedStatus}
}

// apiServiceHealth leaves out the condition's message, which can name another address at each attempt.
func apiServiceHealth(service *unstructured.Unstructured) Health {
	if available := conditionOf(service, "Available"); !available.isTrue() {
		return notReady("the API is not available", available.text("reason"))
	}
	return Health{}
}

// notReady returns the health of an object that may still become healthy. It joins the parts that are not empty.
func notReady(summary string, details ...string) Health {
	for _, detail := range details {
		if detail != "" {
			summary += ": " + detail
		}
	}
	return Health{NotReadyReason: summary}
}

// failedForGood is notReady for an object that waiting will not mend.
func failedForGood(summary string, details ...string) Health {
	health := notReady(summary, details...)
	health.Failed = true
	return health
}

const generationUnseen = "its controller has not seen the latest change"

// isBehind reports whether the status says that it describes another generation.
func isBehind(object *unstructured.Unstructured) bool {
	seen, reported := jsontree.Get(object.Object, "status", "observedGeneration").(int64)
	return reported && object.GetGeneration() != 0 && seen != object.GetGeneration()
}

// A statusCondition is an entry of status.conditions. It is untyped, because custom resources put anything there. nil is a missing one.
type statusCondition jsontree.Object

func conditionsOf(object *unstructured.Unstructured) []any {
	return jsontree.GetAs[[]any](object.Object, "status", "conditions")
}

func conditionOf(object *unstructured.Unstructured, conditionType string) statusCondition {
	for _, entry := range conditionsOf(object) {
		if condition, ok := entry.(jsontree.Object); ok && condition["type"] == conditionType {
			return condition
		}
	}
	return nil
}

func (c statusCondition) text(field string) string { return jsontree.GetAs[string](c, field) }

func (c statusCondition) isTrue() bool {
	return strings.EqualFold(c.text("status"), "True") || jsontree.GetAs[bool](c, "status")
}

func (c statusCondition) explanation() string { return cmp.Or(c.text("message"), c.text("reason")) }

// isBehind reports whether the condition says that it describes an earlier generation of the object.
func (c statusCondition) isBehind(object *unstructured.Unstructured) bool {
	seen, reported := c["observedGeneration"].(int64)
	return reported && seen < object.GetGeneration()
}
