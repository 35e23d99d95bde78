package helmrelease

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerclusters/provider-clusters/internal/answer"
)

func releaseWith(config, manifest string) []byte {
	return fmt.Appendf(nil, `{"name":"dev","version":1,"config":%s,"manifest":%q}`, config, manifest)
}

func TestAReleaseThatWouldGrowWhenDecodedIsOverALimit(t *testing.T) {
	many := "[" + strings.Repeat("{},", 200_000) + "{}]"
	for name, release := range map[string][]byte{
		"Values":    releaseWith(`{"a":`+many+`}`, ""),
		"Manifest":  releaseWith("{}", "kind: Secret\ndata: "+many),
		"Documents": releaseWith("{}", strings.Repeat("a\n---\n", 200_000)),
	} {
		if _, err := DecodeRevision(t.Context(), releaseSecret(release)); !answer.IsLimit(err) {
			t.Errorf("%s: got the error %v", name, err)
		}
	}
	revision, err := DecodeRevision(t.Context(), releaseSecret(releaseWith("{}", "kind: ConfigMap\ndata: "+many+"\n---\nkind: Service\nmetadata: {name: dev}")))
	if err != nil || !revision.HasService {
		t.Errorf("With a large object of another kind, got %+v and the error %v", revision, err)
	}
}

func TestAliasesAreNotExpanded(t *testing.T) {
	secret := releaseSecret(releaseWith("{}", "kind: Secret\nmetadata: {name: vc-config-dev}\nstringData: {a: &a x, b: *a}"))
	_, err := RenderedConfig(t.Context(), secret)
	wantError(t, err, "holds no Secret")
}
