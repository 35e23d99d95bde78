package remote

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
)

func TestListGroupsFindsWhatAScanWould(t *testing.T) {
	random, w, asked := rand.New(rand.NewPCG(14, 3)), listedWatch(), 0
	// An object changes its group with nearly every version.
	groupOf := func(o objectHeader) string { return o.Metadata.ResourceVersion[len(o.Metadata.ResourceVersion)-1:] }
	w.view.Group = func(o objectHeader) string { asked++; return groupOf(o) }
	byName := func(a, b objectHeader) int { return strings.Compare(a.Metadata.Name, b.Metadata.Name) }
	for version := 2; version < 1000; version++ {
		if version%100 == 0 {
			w.subscribe(&Session{notify: func() {}}, nil)
		}
		object := objectJSON(strconv.Itoa(random.IntN(30)), version)
		if random.IntN(60) == 0 {
			name, item, _ := w.decode(object)
			w.replace(map[types.NamespacedName]entry[objectHeader]{name: item}, strconv.Itoa(version))
		} else if err := w.handle(t.Context(), []watch.EventType{watch.Modified, watch.Modified, watch.Deleted}[random.IntN(3)], object); err != nil {
			t.Fatal(err)
		}
		got := w.ListGroups("1", "2", "1")
		want := slices.DeleteFunc(w.List(), func(o objectHeader) bool { return groupOf(o) != "1" && groupOf(o) != "2" })
		if diff := cmp.Diff(slices.SortedFunc(slices.Values(want), byName), slices.SortedFunc(slices.Values(got), byName)); diff != "" {
			t.Fatalf("Version %d: -scan, +index:\n%s", version, diff)
		}
	}
	asked = 0
	if w.ListGroups("1"); asked > 0 {
		t.Errorf("A shared watch looked at %d objects", asked)
	}
}
