package answer

import (
	"encoding/json"
	"fmt"
	"runtime"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/internal/memsize"
)

func liveHeap() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}

func repeated(unit string, n int) string { return strings.Repeat(unit+",", n-1) + unit }

func TestEstimatesCoverTheHeap(t *testing.T) {
	const n = 10_000
	var keys []string
	for i := range n {
		keys = append(keys, fmt.Sprintf(`"k%d":{}`, i))
	}
	cases := map[string]struct {
		text string
		into any
	}{
		"EmptyObjects":  {"[" + repeated("{}", n) + "]", new(any)},
		"SmallObjects":  {"[" + repeated(`{"a":1}`, n) + "]", new(any)},
		"EmptyArrays":   {"[" + repeated("[]", n) + "]", new(any)},
		"Numbers":       {"[" + repeated("1.5", n) + "]", new(any)},
		"Strings":       {"[" + repeated(`"ab"`, n) + "]", new(any)},
		"ManagedFields": {"{" + strings.Join(keys, ",") + "}", new(any)},
		"ANest":         {strings.Repeat(`{"a":`, n-1) + "1" + strings.Repeat("}", n-1), new(any)},
		"Pods":          {`{"items":[` + repeated("{}", n) + "]}", new(corev1.PodList)},
		"Containers":    {`{"spec":{"containers":[` + repeated("{}", n) + "]}}", new(corev1.Pod)},
	}
	for name, tc := range cases {
		text, s := []byte(tc.text), scanner{typed: name == "Pods"}
		s.scanAll(text)
		before := liveHeap()
		if err := json.Unmarshal(text, tc.into); err != nil {
			t.Fatal(err)
		}
		// Slices are up to a quarter longer than their content.
		heap := (liveHeap() - before) * 4 / 5
		if size := memsize.Of(tc.into); s.cost < heap || size < heap {
			t.Errorf("%s takes %d bytes, but its cost is %d and its size %d", name, heap, s.cost, size)
		}
		runtime.KeepAlive(text)
	}
}

func TestTheLargestStoredObjectsAreWithinTheLimits(t *testing.T) {
	const etcdLimit = 3 << 19
	fill := func(unit string) string { return `{"spec":{"v":[` + repeated(unit, etcdLimit/(len(unit)+1)) + `]}}` }
	for name, text := range map[string]string{
		"Escapes": `{"data":{"v":"` + strings.Repeat(`\u003c`, etcdLimit) + `"}}`,
		"Digits":  fill("1"),
		"Pairs":   fill(`{"name":"a","value":"b"}`),
	} {
		if cost := Cost([]byte(text)); len(text) > MaxObjectBytes || cost > maxCost {
			t.Errorf("%s has %d bytes and costs %d", name, len(text), cost)
		}
	}
}
