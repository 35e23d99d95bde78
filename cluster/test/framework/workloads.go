package framework

import (
	"fmt"
	"time"
)

// CompleteRollout sets a Deployment's status to say that its current generation is available.
func (c *Cluster) CompleteRollout(name string) {
	c.tb.Helper()
	d := c.WaitExists("Deployment", name)
	c.PatchStatus("Deployment", name, fmt.Sprintf(`status: {observedGeneration: %d,
  replicas: %[2]d, updatedReplicas: %[2]d, readyReplicas: %[2]d, availableReplicas: %[2]d,
  conditions: [{type: Available, status: "True"}, {type: Progressing, status: "True", reason: NewReplicaSetAvailable}]}`,
		d.GetGeneration(), d.Int("spec.replicas")))
}

// StartJob sets a Job's status to running, and returns its start time.
func (c *Cluster) StartJob(name string) string {
	c.tb.Helper()
	started := c.WaitExists("Job", name).GetCreationTimestamp().UTC().Format(time.RFC3339)
	c.PatchStatus("Job", name, fmt.Sprintf("status: {startTime: %q, active: 1}", started))
	return started
}

// CompleteJob sets a Job's status to succeeded.
func (c *Cluster) CompleteJob(name string) {
	c.tb.Helper()
	c.PatchStatus("Job", name, fmt.Sprintf(`status: {active: 0, succeeded: 1, completionTime: %[1]q, conditions: [
  {type: SuccessCriteriaMet, status: "True", lastTransitionTime: %[1]q}, {type: Complete, status: "True", lastTransitionTime: %[1]q}]}`, c.StartJob(name)))
}

// FailJob sets a Job's status to failed.
func (c *Cluster) FailJob(name string) {
	c.tb.Helper()
	c.PatchStatus("Job", name, fmt.Sprintf(`status: {active: 0, failed: 1, conditions: [
  {type: FailureTarget, status: "True", reason: BackoffLimitExceeded, lastTransitionTime: %[1]q},
  {type: Failed, status: "True", reason: BackoffLimitExceeded, lastTransitionTime: %[1]q}]}`, c.StartJob(name)))
}
