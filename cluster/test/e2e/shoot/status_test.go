package shoot_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

func TestProgressAndHealthShowAtOnce(t *testing.T) {
	f := start(t)
	f.applyReady("prod")
	f.garden.WaitField(kind, "prod", "status.conditions.0.status", "True")
	f.garden.Shoot("prod").Ignore()
	var delays []time.Duration
	for progress := range 9 {
		f.garden.PatchStatus(kind, "prod", fmt.Sprintf(`status: {lastOperation: {type: Reconcile, state: Processing, progress: %d}}`, progress))
		reported := time.Now()
		f.WaitField(kind, "prod", "status.atProvider.lastOperation.progress", fmt.Sprint(progress))
		delays = append(delays, time.Since(reported).Round(time.Millisecond))
	}
	slices.Sort(delays)
	if t.Logf("Progress showed after %s", delays); delays[len(delays)/2] > 2*time.Second {
		t.Error("The median is above 2 s")
	}

	f.garden.PatchStatus(kind, "prod", `status: {conditions: [{type: APIServerAvailable, status: "False", reason: HealthzRequestFailed, message: timed out}]}`)
	f.want(f.WaitNotReady(kind, "prod", "APIServerUnavailable", "timed out"), "status.atProvider.health", `{APIServerAvailable: "False"}`)
}

func TestARoutineReconcileLeavesItReady(t *testing.T) {
	f := start(t)
	f.applyReady("prod")
	gardenlet := f.garden.Shoot("prod").Hold()
	f.garden.Annotate(kind, "prod", "gardener.cloud/operation", "reconcile")
	f.WaitField(kind, "prod", "status.atProvider.lastOperation.progress", "80")
	gardenlet.FailTemporarily("throttled", "ERR_INFRA_RATE_LIMITS_EXCEEDED")
	f.WaitField(kind, "prod", "status.atProvider.errorCodes.0", "ERR_INFRA_RATE_LIMITS_EXCEEDED")
	gardenlet.Release()
	f.WaitField(kind, "prod", "status.atProvider.lastOperation.state", "Succeeded")
	// Each change of Ready's reason emits an event, so the events would show a flap.
	if events := f.Events(kind, "prod"); strings.Contains(events, "Updating") || !f.Get(kind, "prod").Ready() {
		t.Errorf("Ready has flapped:\n%s", events)
	}
}

func TestAConfinedChangeWaitsForMaintenance(t *testing.T) {
	f := start(t)
	confined := forProvider(`extraSpec: {maintenance: {confineSpecUpdateRollout: true}}`)
	f.applyReady("prod", confined)
	f.apply("prod", confined, forProvider(`purpose: development`))
	f.WaitNotReady(kind, "prod", "AwaitingMaintenance")
	f.garden.Annotate(kind, "prod", "gardener.cloud/operation", "maintain")
	f.WaitReady(kind, "prod")
}

func TestRetry(t *testing.T) {
	f := start(t)
	gardenlet := f.garden.Shoot("prod").Fail("no more addresses", "ERR_INFRA_QUOTA_EXCEEDED")
	f.apply("prod")
	failed := f.WaitNotReady(kind, "prod", "OperationFailed", "no more addresses", "ERR_INFRA_QUOTA_EXCEEDED", retry)
	f.WaitNotSynced(kind, "prod", "OperationFailed")

	f.Annotate(kind, "prod", retry, "1")
	f.WaitFor(kind, "prod", func(o framework.Object) error {
		const generation = "status.atProvider.generation"
		if o.Int(generation) != failed.Int(generation)+1 || o.Condition("Ready").Reason != "OperationFailed" {
			return errors.Errorf("want a second failure, got %s", o.Summary())
		}
		return nil
	})
	gardenlet.Release()
	f.wantNoWrites("prod", time.Now())
	f.WaitNotReady(kind, "prod", "OperationFailed")
	f.Annotate(kind, "prod", retry, "2")
	f.WaitReady(kind, "prod")

	gardenlet.Fail("a load balancer is left", "ERR_INFRA_DEPENDENCIES")
	f.Delete(kind, "prod")
	f.WaitNotReady(kind, "prod", "Deleting", "Delete Failed", "ERR_INFRA_DEPENDENCIES")
	f.wantNoWrites("prod", time.Now())
	gardenlet.Release()
	f.Annotate(kind, "prod", retry, "3")
	f.WaitGone(kind, "prod")
}
