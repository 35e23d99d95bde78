package rke1cluster

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func TestUnreadableStateIsRefused(t *testing.T) {
	for _, stored := range []string{``, `{`, `{}`, `{"v":2}`, `{"v":1,"seen":"yes"}`} {
		cr := &v1alpha1.RKE1Cluster{}
		cr.SetAnnotations(map[string]string{annotationState: stored})
		if _, err := readState(cr); err == nil || !strings.Contains(err.Error(), "damaged or from a newer provider") {
			t.Errorf("%q: got %v", stored, err)
		}
	}
}
