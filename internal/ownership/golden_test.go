package ownership

import (
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

// Live clusters carry this mark. If it changed, their resources would no longer own them.
func TestGoldenOwnerMark(t *testing.T) {
	mark := Mark{ControlPlane: "staging", Kind: "Shoot", Namespace: "team-a", Name: "prod.eu-1"}
	_, stored, _ := strings.Cut(goldentest.Check(t, "owner-mark.v1.txt", AnnotationOwner+": "+mark.String()), ": ")
	if got, ok := ParseMark(stored); !ok || got != mark {
		t.Errorf("%s was read as %+v (%v), want %+v", stored, got, ok, mark)
	}
	goldentest.Check(t, "owner-id.v1.txt", LabelOwnerID+": "+mark.ID())
}

func TestGoldenBinding(t *testing.T) {
	binding := Binding{Backend: "https://garden.example.com/?a=1&b=<é> garden-dev", ExternalName: "prod", Cluster: "Shoot/host"}
	_, stored, _ := strings.Cut(goldentest.Check(t, "bound-to.v1.txt", AnnotationBoundTo+": "+binding.String()), ": ")
	if got, err := ParseBinding(stored); err != nil || got != binding {
		t.Errorf("%s was read as %+v (%v), want %+v", stored, got, err, binding)
	}
}
