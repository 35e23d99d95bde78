package manifestbundleset

import (
	"fmt"
	"strings"
	"testing"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/rollout"
)

func TestTheStatusOfTheWorstFleetStaysUnder16KiB(t *testing.T) {
	in := rollout.Input{Revision: "aaaaaaaaaaaa"}
	for i := range 21 {
		in.Policy.Stages = append(in.Policy.Stages, rollout.Stage{Name: fmt.Sprintf("%063d", i), ByLabel: i < 20})
	}
	// JSON takes six bytes for each of these characters.
	message := strings.Repeat("<", 4096)
	for i := range 10_000 {
		c := rollout.Cluster{ID: fmt.Sprintf("ExternalCluster/%0253d", i), Matches: []int{i % 10}, Leaving: i%4 == 1, Bundle: &rollout.Bundle{State: rollout.Failed, Message: message}}
		if c.Bundle.Revision = in.Revision; i%4 == 0 {
			c.Absent = message
		}
		in.Clusters = append(in.Clusters, c)
	}
	in.Policy.MaxRemovalPercent = 100
	plan := rollout.Next(in)
	v := verdictOf(plan, v1alpha1.RolloutPolicy{}, nil)
	status := v1alpha1.ManifestBundleSetStatus{AtProvider: observationOf(plan)}
	for _, conditionType := range []xpv2.ConditionType{xpv2.TypeReady, xpv2.TypeSynced} {
		status.SetConditions(xpv2.Condition{Type: conditionType, Status: "False", Reason: v.reason, Message: fit(v.message + describeSkipped(plan)), LastTransitionTime: metav1.Now()})
	}
	if size := encodedSize(status); size > 15<<10 || len(status.AtProvider.Blocking) == 0 || status.AtProvider.Failed != 5000 {
		t.Errorf("The status has %d bytes, names %d blocking clusters and counts %d as failed", size, len(status.AtProvider.Blocking), status.AtProvider.Failed)
	}
}
