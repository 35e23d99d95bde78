package inventory

import (
	_ "embed"
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/goldentest"
)

// A release stored these texts, so they must stay readable.
var (
	//go:embed testdata/golden/inventory.v1.txt
	storedV1 string
	//go:embed testdata/golden/inventory.v2.txt
	storedV2 string
	//go:embed testdata/golden/record.v1.json
	storedRecordV1 string
)

func example(contentDigest uint64) Inventory {
	return Inventory{Cluster{"4f1c", "https://192.0.2.7"}, map[ID]Entry{
		{"", "Namespace", "", "shop"}:          {Version: "v1", Keep: true},
		{"apps", "Deployment", "shop", "shop"}: {Fingerprint{1, 2, 3, contentDigest}, "v1", -1, false, true, true, ""},
	}}
}

func TestVersionOneIsRead(t *testing.T) {
	inv, err := Decode(storedV1)
	if diff := cmp.Diff(example(0), inv); err != nil || diff != "" {
		t.Error(err, diff)
	}
	want := Record{CompletedJobs: []string{"x"}, OptionalSources: []string{"Secret extra"}, ObjectsBeforePrune: 3, ApprovedRevision: "3f2a9c1"}
	want.Summarize(example(0))
	record, err := ParseRecord(storedRecordV1)
	if diff := cmp.Diff(want, record); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if got := want.String(); got != storedRecordV1 {
		t.Errorf("the record is stored as %s", got)
	}
}

// The compressed bytes depend on the Go release, so the JSON inside is compared.
func TestVersionTwoIsReadAndWritten(t *testing.T) {
	inv, err := Decode(storedV2)
	if diff := cmp.Diff(example(4), inv); err != nil || diff != "" {
		t.Error(err, diff)
	}
	want, err := unpack(storedV2[len(prefixV2):])
	if err != nil {
		t.Fatal(err)
	}
	got, err := unpack(strings.TrimPrefix(inv.Encode(), prefixV2))
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestGoldenCharts(t *testing.T) {
	release := Release{
		Name: "db", Namespace: "shop", Chart: "postgres", Number: 2, Install: true, Time: 1700000000, Latest: 4, Input: "0a1b", Output: "2c3d",
		DeleteHooks: true, TakeOver: Retired, Trim: TrimAll, Progress: Progress{PostHooks, 3, true, 1, "the Job has failed", "4e5f"},
	}
	want := Record{Releases: []Release{release}, DataStays: true}
	record, err := ParseRecord(goldentest.Check(t, "record-charts.v1.json", want.String()))
	if diff := cmp.Diff(want, record); err != nil || diff != "" {
		t.Error(err, diff)
	}
	inv := Inventory{Entries: map[ID]Entry{{"batch", "Job", "shop", "migrate"}: {Version: "v1", HookOf: release.Key()}}}
	unpacked, _ := unpack(strings.TrimPrefix(inv.Encode(), prefixV2))
	text, _ := json.Marshal(unpacked)
	goldentest.Check(t, "inventory-hook.v2.json", string(text))
	if decoded, err := Decode(inv.Encode()); err != nil || !cmp.Equal(inv, decoded) {
		t.Error(err, decoded)
	}
}

func TestGoldenRecordOfASetsBundle(t *testing.T) {
	want := Record{MetSibling: true}
	record, err := ParseRecord(goldentest.Check(t, "record-sibling.v1.json", want.String()))
	if diff := cmp.Diff(want, record); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
