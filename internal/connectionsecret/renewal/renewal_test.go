package renewal

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

var noon = time.Date(2026, time.March, 1, 12, 0, 0, 0, time.UTC)

// If these texts changed, an upgrade would replace every credential.
func TestStoredRecord(t *testing.T) {
	for stored, record := range map[string]Record{
		`{"v":1,"terms":"t","content":"c","issuedAt":"2026-03-01T12:00:00Z"}`: {RequestDigest: "t", KubeconfigDigest: "c", IssuedAt: noon},
		`{"v":1,"id":"token-1","terms":"t","content":"c","issuedAt":"2026-03-01T12:00:00Z","expiresAt":"2026-03-01T13:00:00Z"}`: {
			ID: "token-1", RequestDigest: "t", KubeconfigDigest: "c", IssuedAt: noon, ExpiresAt: noon.Add(time.Hour),
		},
	} {
		got, _ := Parse(stored)
		if diff := cmp.Diff(record, got); diff != "" || record.String() != stored {
			t.Errorf("%s is written as %s, and read with -want, +got:\n%s", stored, record, diff)
		}
	}
	if got, want := Digest("Admin", "24h"), "f1020802cf39af75196e99b8fcfabfda"; got != want {
		t.Errorf("Digest gave %s, want %s", got, want)
	}
	for _, stored := range []string{"", "null", "{}", `{"v":2}`, `{"v":1,"issuedAt":"noon"}`} {
		if got, ok := Parse(stored); ok {
			t.Errorf("%q was read as %v", stored, got)
		}
	}
}

func TestDigestKeepsPartsApart(t *testing.T) {
	seen := map[string][]string{}
	for _, parts := range [][]string{nil, {""}, {"", ""}, {"ab"}, {"a", "b"}, {"b", "a"}, {"a b"}, {`a" "b`}, {"ab", ""}} {
		if other, taken := seen[Digest(parts...)]; taken {
			t.Errorf("%q and %q have the same digest", other, parts)
		}
		seen[Digest(parts...)] = parts
	}
}

func TestRenewalReason(t *testing.T) {
	day := Record{RequestDigest: "t", IssuedAt: noon, ExpiresAt: noon.Add(24 * time.Hour)}
	late := Record{RequestDigest: "t", IssuedAt: noon, ExpiresAt: noon.Add(-time.Hour)}
	cases := map[string]struct {
		record Record
		age    time.Duration
		terms  string
		due    bool
	}{
		"JustBeforeTwoThirds":         {day, 16*time.Hour - time.Second, "t", false},
		"AtTwoThirds":                 {day, 16 * time.Hour, "t", true},
		"OtherTerms":                  {day, 0, "other", true},
		"OurClockWentBack":            {day, -time.Hour, "t", false},
		"NeverExpires":                {Record{RequestDigest: "t", IssuedAt: noon}, 100000 * time.Hour, "t", false},
		"ExpiredOnArrival":            {late, time.Second, "t", false},
		"ExpiredOnArrivalAndWaitedOn": {late, minRenewalDelay, "t", true},
	}
	for name, tc := range cases {
		if why := tc.record.RenewalReason(noon.Add(tc.age), tc.terms); (why != "") != tc.due {
			t.Errorf("%s: RenewalReason gave %q", name, why)
		}
	}
}

func TestRenewalComesAfterHalfTimeAndBeforeExpiry(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		life := 3*time.Second + time.Duration(random.Int64N(int64(time.Second)<<random.IntN(33)))
		// A restart reads the record back, and must come to the same time.
		record, _ := Parse(Record{IssuedAt: noon, ExpiresAt: noon.Add(life)}.String())
		at := record.RenewAt()
		if age := at.Sub(noon); age < life/2 || age >= life {
			t.Fatalf("A life of %s is renewed after %s", life, age)
		}
		if record.RenewalReason(at.Add(-time.Nanosecond), "") != "" || record.RenewalReason(at, "") == "" {
			t.Fatalf("For a life of %s, RenewalReason and RenewAt disagree", life)
		}
	}
}
