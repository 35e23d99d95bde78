package metrics

import (
	"sync"

	"github.com/prometheus/client_golang/prometheus"
)

// ClusterHealth has one series for each source of a kubeconfig.
var ClusterHealth = &HealthCollector{
	healthy: prometheus.NewDesc(namespace+"_cluster_healthy", "1 while a cluster is ready and accepts its credential, else 0.", []string{"source"}, nil),
}

// A HealthCollector reports a source as healthy if all its connections are. A source has several while its credential or address changes.
type HealthCollector struct {
	healthy     *prometheus.Desc
	connections sync.Map // a connection to its connectionHealth
}

type connectionHealth struct {
	source  string
	healthy bool
}

// Set records the result of a connection's latest probe.
func (c *HealthCollector) Set(connection any, source string, healthy bool) {
	c.connections.Store(connection, connectionHealth{source, healthy})
}

// Delete forgets a connection.
func (c *HealthCollector) Delete(connection any) { c.connections.Delete(connection) }

// Describe implements prometheus.Collector.
func (c *HealthCollector) Describe(descriptions chan<- *prometheus.Desc) { descriptions <- c.healthy }

// Collect implements prometheus.Collector.
func (c *HealthCollector) Collect(samples chan<- prometheus.Metric) {
	sources := map[string]bool{}
	for _, value := range c.connections.Range {
		connection := value.(connectionHealth) //nolint:forcetypeassert // Set stores only this type.
		others, known := sources[connection.source]
		sources[connection.source] = connection.healthy && (others || !known)
	}
	for source, healthy := range sources {
		samples <- prometheus.MustNewConstMetric(c.healthy, prometheus.GaugeValue, gaugeValue(healthy), source)
	}
}
