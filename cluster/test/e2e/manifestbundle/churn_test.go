package manifestbundle

import (
	"fmt"
	"net/http"
	"os"
	"runtime"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/test/framework"
)

// A level is what a provider holds on to once its garbage is collected.
type level struct{ goroutines, files, heapKiB int }

func (f *fixture) level(provider *framework.Provider, profiler string) level {
	f.t.Helper()
	// Pools are emptied only by the second collection.
	for range 2 {
		request, err := http.NewRequestWithContext(f.t.Context(), http.MethodGet, "http://"+profiler+"/debug/pprof/heap?gc=1", nil)
		framework.Check(f.t, err)
		request.Close = true
		response, err := http.DefaultClient.Do(request)
		framework.Check(f.t, err)
		framework.Check(f.t, response.Body.Close())
	}
	files, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", provider.PID()))
	framework.Check(f.t, err)
	return level{int(provider.Metric("go_goroutines")), len(files), int(provider.Metric("go_memstats_heap_alloc_bytes")) >> 10}
}

// comeAndGo has so many bundles become Ready and then deleted. Every tenth starts a connection of its own.
func (f *fixture) comeAndGo(round string, count int) {
	f.t.Helper()
	for i := range count {
		secret := fmt.Sprint(round, i/10)
		if i%10 == 0 {
			f.PutSecret(secret, "kubeconfig", f.target.Kubeconfig())
		}
		f.put(fmt.Sprint(round, i), configMaps(fmt.Sprint(round, i)), "cluster: {secretRef: {name: "+secret+"}}")
	}
	for i := range count {
		f.WaitReady(kind, fmt.Sprint(round, i))
	}
	for i := range count {
		f.Delete(kind, fmt.Sprint(round, i))
	}
	for i := range count {
		f.WaitGone(kind, fmt.Sprint(round, i))
	}
	f.wantConfigMaps()
}

func TestNothingIsLeftOfBundlesThatHaveGone(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("it counts open files in /proc")
	}
	f := start(t)
	address, err := process.ReserveAddress()
	framework.Check(t, err)
	provider := f.OwnProvider("--profiler-bind-address=" + address.String())
	f.comeAndGo("first", 1)
	before := f.level(provider, address.String())
	for _, round := range []string{"a", "b", "c", "d", "e"} {
		f.comeAndGo(round, 100)
	}
	// The event recorder remembers its latest events, and maps keep their size.
	const spareGoroutines, spareFiles, spareKiB = 10, 3, 3 << 10
	var after level
	framework.Eventually(t, func() error {
		after = f.level(provider, address.String())
		if after.goroutines > before.goroutines+spareGoroutines || after.files > before.files+spareFiles || after.heapKiB > before.heapKiB+spareKiB {
			return errors.Errorf("it has gone from %+v to %+v", before, after)
		}
		return nil
	})
	t.Logf("Before 500 bundles: %+v; after: %+v", before, after)
}
