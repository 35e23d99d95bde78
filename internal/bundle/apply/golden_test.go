package apply

import (
	"crypto/sha256"
	_ "embed"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

var (
	//go:embed testdata/golden/marks.v1.txt
	goldenMarks string
	//go:embed testdata/golden/object.v1.json
	goldenObject []byte
)

var goldenRender = []byte(`{"apiVersion":"v1","data":{"a":"b"},"kind":"ConfigMap","metadata":{"name":"a"}}`)

// Objects on users' clusters carry these marks, and inventories hold these digests, so none may change.
func TestMarksAndDigestsAreAsReleased(t *testing.T) {
	long := testMark
	long.Name = strings.Repeat("x", 200)
	plain := Object{ID: testID, JSON: goldenRender, ContentDigest: sha256.Sum256(goldenRender)}
	kept, ignoring := plain, plain
	kept.Keep, ignoring.Ignore = true, []string{"/data/a", "/data/b"}
	body, err := kept.body(testOwner, true, nil, mustNotExist)
	if err != nil {
		t.Fatal(err)
	}
	live, err := decodeLive(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, goldenObject)
	if err != nil {
		t.Fatal(err)
	}
	var got strings.Builder
	for _, line := range [][]any{
		{"field manager:", testOwner.Manager},
		{"long field manager:", managerOf(long)},
		{"released field manager:", releasedManager},
		{"label:", testOwner.Label, labelValue(testID)},
		{"render digests:", plain.Digest(), kept.Digest(), ignoring.Digest()},
		{"UID digest:", live.UIDDigest()},
		{"fields digest:", live.FieldsDigest(testOwner)},
		{"body:", string(body)},
	} {
		fmt.Fprintln(&got, line...)
	}
	if diff := cmp.Diff(goldenMarks, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestReleasedMarksAreRead(t *testing.T) {
	live, err := decodeLive(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, goldenObject)
	if err != nil {
		t.Fatal(err)
	}
	former := testMark
	former.Name = "former"
	for claim, holds := range map[string]bool{
		"owned by the bundle":   live.OwnerMark == testOwner.Mark,
		"labelled":              live.Labelled(testOwner),
		"taken from the former": live.WasTakenFrom(NewOwner(former, "Shoot/prod")),
		"once released":         live.Released,
		"kept, in wave 2":       live.Keep && live.Wave == 2,
	} {
		if !holds {
			t.Errorf("the object does not read as %s: %+v", claim, live)
		}
	}
}

func TestAHooksMarkIsAsReleased(t *testing.T) {
	const mark = `"clusters.m.crossplane.io/hook":"v1:shop/db/postgres pre-install/1/2c3d"`
	body, err := Object{ID: testID, JSON: goldenRender, HookRun: HookRun("shop/db/postgres", "pre-install/1/2c3d")}.body(testOwner, true, nil, mustNotExist)
	if err != nil || !strings.Contains(string(body), mark) {
		t.Fatalf("got the error %v and the body %s", err, body)
	}
	if live, err := decodeLive(schema.GroupVersionKind{Version: "v1", Kind: "ConfigMap"}, body); err != nil || live.HookOf() != "shop/db/postgres" {
		t.Errorf("got the error %v and the object %+v", err, live)
	}
}
