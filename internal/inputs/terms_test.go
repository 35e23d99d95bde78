package inputs

import (
	"strconv"
	"testing"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func TestQueriesDoNotGatherUnderATermThatTheyShare(t *testing.T) {
	store := emptyStore()
	reader := store.NewReader("a", func() {})
	for i := range 100 {
		query := Query{Labels: labels.SelectorFromValidatedSet(labels.Set{"env": "prod", "name": strconv.Itoa(i)})}
		if _, err := reader.Find(t.Context(), v1alpha1.ShootKind, query, nil); err != nil {
			t.Fatal(err)
		}
	}
	for key, queries := range store.terms.queries {
		if len(queries) > 1 {
			t.Errorf("An event of an object with %q tries %d queries", key.term, len(queries))
		}
	}
	reader.Close()
	if left := len(store.terms.queries) + len(store.terms.filed); left > 0 {
		t.Errorf("%d entries outlive their reader", left)
	}
}

func TestARequirementThatIsNotIndexedStillCounts(t *testing.T) {
	store, woken := emptyStore(), 0
	selector, err := labels.Parse("!retired")
	if err != nil {
		t.Fatal(err)
	}
	_, _ = store.NewReader("a", func() { woken++ }).Find(t.Context(), v1alpha1.ShootKind, Query{Labels: selector}, nil)
	retired := &v1alpha1.Shoot{ObjectMeta: object("a", "one", "1", "retired").ObjectMeta}
	store.onEvent(v1alpha1.ShootKind, nil, retired)
	store.onEvent(v1alpha1.ShootKind, retired, &v1alpha1.Shoot{ObjectMeta: object("a", "one", "2").ObjectMeta})
	if woken != 1 {
		t.Errorf("The reader was woken %d times, want once", woken)
	}
}
