package framework

import (
	"math"
	"time"
)

// CostOfAReconcile requests reconciles of a resource at rest, and returns the processor time that one takes the
// test's own provider. It uses the cheapest of several batches, which leaves out work that trails an earlier change.
func (e *Env) CostOfAReconcile(kind, name string) time.Duration {
	e.tb.Helper()
	const batches, batchSize, metric = 3, 10, "process_cpu_seconds_total"
	least := math.Inf(1)
	for range batches {
		before := e.Provider.Metric(metric)
		for range batchSize {
			e.Reconcile(kind, name)
		}
		least = min(least, e.Provider.Metric(metric)-before)
	}
	return time.Duration(least*float64(time.Second)) / batchSize
}
