package config

import (
	"context"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlevent "sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// warnOfFaults returns a handler that records an event and a log line when a config or usage gets a new fault.
func warnOfFaults(kind string, events event.Recorder, log logging.Logger) handler.EventHandler {
	type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]
	warn := func(object client.Object, earlier error) {
		fault := inputs.Fault(object)
		if fault == nil || earlier != nil && earlier.Error() == fault.Error() {
			return
		}
		_, reason := condition.SeverityAndReason(fault)
		events.Event(object, event.Warning(event.Reason(reason), fault))
		log.Info(fault.Error(), "kind", kind, "namespace", object.GetNamespace(), "name", object.GetName(), "type", string(event.TypeWarning), "reason", string(reason))
	}
	return handler.Funcs{
		CreateFunc: func(_ context.Context, e ctrlevent.CreateEvent, _ queue) { warn(e.Object, nil) },
		UpdateFunc: func(_ context.Context, e ctrlevent.UpdateEvent, _ queue) {
			warn(e.ObjectNew, inputs.Fault(e.ObjectOld))
		},
	}
}
