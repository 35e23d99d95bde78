package inventory

import (
	_ "embed"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// A release stored these texts, so they must stay readable.
var (
	//go:embed testdata/golden/inventory.v1.txt
	storedV1 string
	//go:embed testdata/golden/record.v1.json
	storedRecordV1 string
)

func example() Inventory {
	return Inventory{Cluster{"4f1c", "https://192.0.2.7"}, map[ID]Entry{
		{"", "Namespace", "", "shop"}:          {Version: "v1", Keep: true},
		{"apps", "Deployment", "shop", "shop"}: {Fingerprint{1, 2, 3}, "v1", -1, false, true, true},
	}}
}

func TestVersionOneIsRead(t *testing.T) {
	inv, err := Decode(storedV1)
	if diff := cmp.Diff(example(), inv); err != nil || diff != "" {
		t.Error(err, diff)
	}
	want := Record{StartedJobs: []string{"x"}, OptionalSources: []string{"Secret extra"}, ObjectsBeforePrune: 3, ApprovedRevision: "3f2a9c1"}
	want.Summarize(example())
	record, err := ParseRecord(storedRecordV1)
	if diff := cmp.Diff(want, record); err != nil || diff != "" {
		t.Error(err, diff)
	}
	if got := want.String(); got != storedRecordV1 {
		t.Errorf("the record is stored as %s", got)
	}
}

// The compressed bytes depend on the Go release, so the JSON inside is compared.
func TestVersionOneIsWritten(t *testing.T) {
	want, err := unpack(storedV1[len(prefix):])
	if err != nil {
		t.Fatal(err)
	}
	got, err := unpack(example().Encode()[len(prefix):])
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}
