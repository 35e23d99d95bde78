package metrics

import (
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// A ResourceState is what a resource's conditions say. Each reason is one of the API's constants, so the labels are bounded.
type ResourceState struct {
	Ready bool
	// Failed means that Synced is false, so that someone must act.
	Failed                    bool
	ReadyReason, SyncedReason string
}

// SetResourceState replaces a resource's series of the ready and failed gauges. DeleteResourceSeries removes them.
func SetResourceState(kind, namespace, name string, state ResourceState) {
	resourceStates.states.Store(resourceKey{kind, namespace, name}, state)
}

var (
	stateLabels = slices.Concat(resourceLabels, []string{"reason"})

	resourceStates = &stateCollector{
		ready: prometheus.NewDesc(namespace+"_resource_ready",
			"1 while a resource is Ready, else 0. The reason is that of its Ready condition.", stateLabels, nil),
		failed: prometheus.NewDesc(namespace+"_resource_failed",
			"1 while a resource is not Synced, so that someone must act, else 0. The reason is that of its Synced condition.", stateLabels, nil),
	}
)

type resourceKey struct{ kind, namespace, name string }

// A stateCollector gives each resource exactly one series of each gauge. A GaugeVec would keep the series of earlier reasons.
type stateCollector struct {
	ready, failed *prometheus.Desc
	states        sync.Map // resourceKey to ResourceState
}

func (c *stateCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- c.ready
	descriptions <- c.failed
}

func (c *stateCollector) Collect(samples chan<- prometheus.Metric) {
	for key, value := range c.states.Range {
		resource, state := key.(resourceKey), value.(ResourceState) //nolint:forcetypeassert // SetResourceState stores only these types.
		samples <- resource.sample(c.ready, state.Ready, state.ReadyReason)
		samples <- resource.sample(c.failed, state.Failed, state.SyncedReason)
	}
}

func (r resourceKey) sample(gauge *prometheus.Desc, isTrue bool, reason string) prometheus.Metric {
	return prometheus.MustNewConstMetric(gauge, prometheus.GaugeValue, gaugeValue(isTrue), r.kind, r.namespace, r.name, reason)
}

func gaugeValue(isTrue bool) float64 {
	if isTrue {
		return 1
	}
	return 0
}
