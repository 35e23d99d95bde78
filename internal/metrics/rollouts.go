package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// A RolloutState is where a set's rollout stands.
type RolloutState struct {
	Phase string
	// Clusters has the counts of the set's status, by their names.
	Clusters map[string]int
}

// SetRolloutState replaces a set's series. DeleteResourceSeries removes them.
func SetRolloutState(kind, namespace, name string, state RolloutState) {
	rolloutStates.states.Store(resourceKey{kind, namespace, name}, state)
}

var rolloutStates = &rolloutCollector{
	phase:    prometheus.NewDesc(namespace+"_set_phase", "1 for the phase that a set's rollout is in.", []string{"namespace", "name", "phase"}, nil),
	clusters: prometheus.NewDesc(namespace+"_set_clusters", "A set's clusters that are selected, updated, ready, failed, absent or held.", []string{"namespace", "name", "state"}, nil),
}

type rolloutCollector struct {
	phase, clusters *prometheus.Desc
	states          sync.Map // resourceKey to RolloutState
}

func (c *rolloutCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- c.phase
	descriptions <- c.clusters
}

func (c *rolloutCollector) Collect(samples chan<- prometheus.Metric) {
	for key, value := range c.states.Range {
		set, state := key.(resourceKey), value.(RolloutState) //nolint:forcetypeassert // SetRolloutState stores only these types.
		samples <- prometheus.MustNewConstMetric(c.phase, prometheus.GaugeValue, 1, set.namespace, set.name, state.Phase)
		for name, count := range state.Clusters {
			samples <- prometheus.MustNewConstMetric(c.clusters, prometheus.GaugeValue, float64(count), set.namespace, set.name, name)
		}
	}
}
