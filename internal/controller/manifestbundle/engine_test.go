package manifestbundle

import (
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle"
)

// The engine cannot import the API, so it spells these names itself.
func TestTheEngineUsesTheNamesOfTheAPI(t *testing.T) {
	var reasons []xpv2.ConditionReason
	for _, reason := range bundle.Reasons() {
		reasons = append(reasons, xpv2.ConditionReason(reason))
	}
	want := []xpv2.ConditionReason{
		v1alpha1.ReasonRenderFailed, v1alpha1.ReasonTooLarge, v1alpha1.ReasonLimitExceeded,
		v1alpha1.ReasonCredentialRefused, v1alpha1.ReasonDependencyCycle, v1alpha1.ReasonGeneratedValuesLost, v1alpha1.ReasonApplyFailed,
		v1alpha1.ReasonConflict, v1alpha1.ReasonPruneFailed, v1alpha1.ReasonPruneHeld, v1alpha1.ReasonFailed, v1alpha1.ReasonWaitingForCluster,
		v1alpha1.ReasonConnecting, v1alpha1.ReasonHeldByPolicy, v1alpha1.ReasonWaitingForDependency, v1alpha1.ReasonDuplicateCluster,
		v1alpha1.ReasonApplying, v1alpha1.ReasonPruning, v1alpha1.ReasonUnhealthy,
	}
	if diff := cmp.Diff(want, reasons); diff != "" {
		t.Error(diff)
	}
	for api, engine := range map[string]string{
		v1alpha1.AnnotationApprovePrune:   bundle.AnnotationApprovePrune,
		v1alpha1.AnnotationSkipHooks:      bundle.AnnotationSkipHooks,
		v1alpha1.AnnotationAllowDataLoss:  bundle.AnnotationAllowDataLoss,
		v1alpha1.Group + "/applied":       bundle.AnnotationRecord,
		string(v1alpha1.ExistingShare):    string(bundle.ExistingShare),
		string(v1alpha1.ExistingTakeOver): string(bundle.ExistingTakeOver),
		string(v1alpha1.ExistingRefuse):   string(bundle.ExistingRefuse),
	} {
		if api != engine {
			t.Errorf("the API has %s, and the engine %s", api, engine)
		}
	}
}
