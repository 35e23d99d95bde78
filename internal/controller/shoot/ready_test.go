package shoot

import (
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/gardener/plan"
)

func TestCheckReady(t *testing.T) {
	operation := func(kind, state string) string {
		return `observedGeneration: 2, lastOperation: {type: ` + kind + `, state: ` + state + `, progress: 40, description: words}`
	}
	done, running := operation("Reconcile", "Succeeded"), operation("Reconcile", "Processing")
	stale := strings.Replace(done, "2", "1", 1)
	cases := map[string]struct {
		spec, status string
		// rolledOut is "7" once the last change was seen to finish.
		rolledOut string
		awaits    int64
		reason    xpv2.ConditionReason
		message   string
		isFailure bool
	}{
		"new":                      {reason: xpv2.ReasonCreating, message: "waiting for Gardener to start"},
		"being created":            {status: operation("Create", "Processing"), reason: xpv2.ReasonCreating, message: "Create Processing (40%): words"},
		"created":                  {status: operation("Create", "Succeeded")},
		"our change, not begun":    {status: stale, rolledOut: "6", reason: v1alpha1.ReasonUpdating, message: "waiting for Gardener to start"},
		"our change, running":      {status: running, rolledOut: "6", reason: v1alpha1.ReasonUpdating},
		"our change, deferred":     {status: done, rolledOut: "6", awaits: 3, reason: v1alpha1.ReasonAwaitingMaintenance},
		"routine, not begun":       {status: stale, rolledOut: "7"},
		"routine, running":         {status: running, rolledOut: "7"},
		"routine, to be retried":   {status: operation("Reconcile", "Error"), rolledOut: "7"},
		"routine, health unproven": {status: done + `, conditions: [{type: APIServerAvailable, status: Progressing}]`},
		"failed": {
			status:    operation("Reconcile", "Failed") + `, lastErrors: [{description: no quota, codes: [ERR_INFRA_QUOTA_EXCEEDED]}]`,
			rolledOut: "7", reason: v1alpha1.ReasonOperationFailed, message: "[ERR_INFRA_QUOTA_EXCEEDED]: words; no quota", isFailure: true,
		},
		"failed, but Gardener retries it": {
			status:    operation("Reconcile", "Failed") + `, lastErrors: [{description: slow down, codes: [ERR_INFRA_RATE_LIMITS_EXCEEDED]}]`,
			rolledOut: "7", reason: v1alpha1.ReasonOperationFailed, message: "will try again",
		},
		"hibernating": {spec: `hibernation: {enabled: true}`, status: stale, rolledOut: "7", reason: v1alpha1.ReasonHibernated},
		"hibernated":  {spec: `hibernation: {enabled: true}`, status: done + `, hibernated: true`, reason: v1alpha1.ReasonHibernated},
		"waking up":   {status: running + `, hibernated: true`, rolledOut: "7", reason: v1alpha1.ReasonWakingUp},
		"migrating":   {status: operation("Migrate", "Succeeded"), rolledOut: "7", reason: v1alpha1.ReasonMigrating},
		"API server down": {
			status: done + `, conditions: [{type: APIServerAvailable, status: "False", message: timed out}]`,
			reason: v1alpha1.ReasonAPIServerUnavailable, message: "timed out",
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := &shootState{record: plan.Record{ChangeCount: 7, AwaitedGeneration: tc.awaits}}
			if err := yaml.UnmarshalStrict([]byte(`{metadata: {generation: 2}, spec: {`+tc.spec+`}, status: {`+tc.status+`}}`), &s.Shoot); err != nil {
				t.Fatal(err)
			}
			err := s.observe(&v1alpha1.ShootObservation{RolledOut: tc.rolledOut})
			if err == nil && tc.reason == "" {
				return
			}
			if _, reason := condition.SeverityAndReason(err); condition.IsFailure(err) != tc.isFailure || reason != tc.reason || !strings.Contains(err.Error(), tc.message) {
				t.Errorf("got %s: %v, want %q with %q", reason, err, tc.reason, tc.message)
			}
		})
	}
}
