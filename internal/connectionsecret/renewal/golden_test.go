package renewal

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

// If the record or its digests changed, an upgrade would replace every credential.
func TestGoldenRecord(t *testing.T) {
	issuedAt := time.Date(2026, time.March, 1, 12, 0, 0, 123456789, time.UTC)
	record := Record{
		ID:               "token-1",
		RequestDigest:    Digest("Admin", "24h0m0s", "", "a \"quoted\"\nline, é and \xff"),
		KubeconfigDigest: Digest("apiVersion: v1\nkind: Config\n"),
		IssuedAt:         issuedAt, ExpiresAt: issuedAt.Add(24 * time.Hour),
	}
	got, ok := Parse(goldentest.Check(t, "credential.v1.json", record.String()))
	if diff := cmp.Diff(record, got); !ok || diff != "" {
		t.Errorf("Parse returned %v and -want, +got:\n%s", ok, diff)
	}
}

func TestGoldenRecordWithAPrincipal(t *testing.T) {
	record := Record{RequestDigest: "terms", Principal: Digest("user"), KubeconfigDigest: Digest("kubeconfig"), IssuedAt: time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)}
	annotations := map[string]string{"clusters.m.crossplane.io/credential": goldentest.Check(t, "credential-principal.v1.json", record.String())}
	got, _ := RecordOf(annotations, []byte("kubeconfig"))
	if _, edited := RecordOf(annotations, []byte("edited")); edited || !cmp.Equal(record, got) {
		t.Errorf("Got %+v, and for an edited kubeconfig %v", got, edited)
	}
}
