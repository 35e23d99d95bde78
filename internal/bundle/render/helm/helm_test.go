package helm

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

func TestTheTrimOfAReleaseIsInferred(t *testing.T) {
	rendered := map[string]string{"app/templates/a.yaml": "a: |+\n  x \n\n---\nb: |+\n  y\n"}
	for trim, want := range map[inventory.Trim][]any{
		inventory.TrimAll:          {map[string]any{"a": "x\n"}, map[string]any{"b": "y\n"}},
		inventory.TrimAtSeparators: {map[string]any{"a": "x\n"}, map[string]any{"b": "y\n\n"}},
		inventory.TrimNothing:      {map[string]any{"a": "x \n\n\n"}, map[string]any{"b": "y\n\n"}},
	} {
		var manifest strings.Builder
		for file, text := range rendered {
			got, err := parseDocuments(text, trim)
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%q: got error %v and (-want +got):\n%s", trim, err, diff)
			}
			for _, document := range splitDocuments(text, trim) {
				fmt.Fprintf(&manifest, "---\n# Source: %s\n%s\n", file, document)
			}
		}
		if got := inferTrim(rendered, endingsOf(manifest.String())); got != trim {
			t.Errorf("%q is taken for %q", trim, got)
		}
	}
}

func TestHasKnowsWhatItDoesNotKnow(t *testing.T) {
	versions := apiVersions{"a.io/v1", "a.io/v1/Known", "a.io/v1" + unknownKinds, "apps/v1"}
	for name, want := range map[string]string{
		"a.io/v1": "true", "a.io/v1/Known": "true", "a.io/v1/Other": "error", "a.io/v2/Other": "false", "apps/v1/Other": "false", "": "false",
	} {
		has, err := versions.Has(name)
		got := fmt.Sprint(has)
		if err != nil {
			got = "error"
		}
		if got != want {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

const exampleRecord = `{"version": 3, "info": {"status": "deployed"}, "chart": {"metadata": {"name": "app", "version": "1.0.0"}},
"manifest": "---\n{apiVersion: v1, kind: List, items: [{apiVersion: v1, kind: Secret, metadata: {name: db, namespace: shop}}]}\n"}`

func TestARevisionNamesTheItemsOfItsLists(t *testing.T) {
	revision, err := DecodeRevision(base64.StdEncoding.AppendEncode(nil, []byte(exampleRecord)))
	if diff := cmp.Diff([]render.Ref{{APIVersion: "v1", Kind: "Secret", Namespace: "shop", Name: "db"}}, revision.Objects); err != nil || diff != "" {
		t.Errorf("got error %v and (-want +got):\n%s", err, diff)
	}
}

func FuzzDecodeRevision(f *testing.F) {
	f.Add([]byte(exampleRecord))
	f.Add([]byte("\x1f\x8b\x08"))
	f.Fuzz(func(t *testing.T, record []byte) {
		revision, err := DecodeRevision(base64.StdEncoding.AppendEncode(nil, record))
		if err != nil && err.Error() != errDamaged.Error() {
			t.Errorf("the error may quote the record: %v", err)
		}
		if _, marshalErr := json.Marshal(revision.Values); err == nil && (revision.Number < 1 || marshalErr != nil) {
			t.Errorf("got the revision %+v", revision)
		}
	})
}
