package host

import (
	"testing"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/ownership"
	"github.com/providerclusters/provider-clusters/internal/vcluster/helmrelease"
)

func TestOwnerMarkSurvivesAnUpgradeByHand(t *testing.T) {
	marked := &helmrelease.Revision{Values: jsontree.Object{}}
	helmrelease.SetOwnerMark(marked.Values, owner)
	workload := &Workload{Annotations: map[string]string{ownership.AnnotationOwner: "on the workload"}}
	for name, tc := range map[string]struct {
		state State
		want  string
	}{
		"in an older revision": {State{History: []*helmrelease.Revision{{}, marked}, Workload: workload}, owner.String()},
		"only on the workload": {State{History: []*helmrelease.Revision{{}}, Workload: workload}, "on the workload"},
		"nowhere":              {State{History: []*helmrelease.Revision{{}}}, ""},
	} {
		if got := tc.state.OwnerMark(); got != tc.want {
			t.Errorf("%s: got %q, want %q", name, got, tc.want)
		}
	}
}
