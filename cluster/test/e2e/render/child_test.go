package render_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// The render child starts from an init function so that it can skip the slow initializers of
// the Kubernetes clients. Go orders initializers by import, so one new import can undo that.
func TestChildSkipsClientInitialization(t *testing.T) {
	binary, err := framework.BuildProvider(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	// initTrace returns Go's list of the packages that a process initialized.
	initTrace := func(env ...string) string {
		cmd := exec.CommandContext(t.Context(), binary, "--version")
		cmd.Env = append([]string{"GODEBUG=inittrace=1"}, env...)
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%v: %s", err, out)
		}
		return string(out)
	}
	provider, child := initTrace(), initTrace("PROVIDER_CLUSTERS_RENDER_CHILD=1")
	for _, slow := range []string{"k8s.io/client-go/kubernetes/scheme", "sigs.k8s.io/controller-runtime/pkg/client/apiutil"} {
		line := "init " + slow + " "
		if !strings.Contains(provider, line) {
			t.Errorf("the provider no longer initializes %s; name another slow package here", slow)
		}
		if strings.Contains(child, line) {
			t.Errorf("the render child initializes %s; does internal/bundle/render now import it?", slow)
		}
	}
}
