package host

import (
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerclusters/provider-clusters/internal/ownership"
)

func TestDefaultNamespacesAreValidAndNeverShared(t *testing.T) {
	long := strings.Repeat("a", 63)
	seen := map[string]bool{}
	for _, m := range [][3]string{{"x", "a-b", "c"}, {"x", "a", "b-c"}, {"x", "a", "b.c"}, {"y", "a", "b.c"}, {"x", long, "a"}, {"x", long, "b"}} {
		name := DefaultNamespace(ownership.Mark{ControlPlane: m[0], Kind: "VCluster", Namespace: m[1], Name: m[2]})
		if seen[name] || len(validation.IsDNS1123Label(name)) > 0 {
			t.Errorf("%v gives %q", m, name)
		}
		seen[name] = true
	}
	// Existing clusters are found by this name, so it must never change.
	if got, want := DefaultNamespace(owner), "vcluster-team-dev-7bc7c75195"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
