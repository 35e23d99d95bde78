package inventory

import (
	_ "embed"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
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
