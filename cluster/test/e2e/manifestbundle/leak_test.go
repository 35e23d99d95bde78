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

// A footprint is the resources that a provider still uses after garbage collection.
type footprint struct{ goroutines, files, heapKiB int }

func (f *fixture) footprint(provider *framework.Provider, profiler string) footprint {
	f.t.Helper()
	// A sync.Pool is emptied only by the second collection.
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
	return footprint{int(provider.Metric("go_goroutines")), len(files), int(provider.Metric("go_gc_heap_live_bytes")) >> 10}
}

// createAndDelete creates count bundles, waits until they are Ready, and deletes them. Every ten share a Secret, and so a connection.
func (f *fixture) createAndDelete(batch string, count int) {
	f.t.Helper()
	for i := range count {
		secret := fmt.Sprint(batch, i/10)
		if i%10 == 0 {
			f.PutSecret(secret, "kubeconfig", f.target.Kubeconfig())
		}
		f.putBundle(fmt.Sprint(batch, i), configMaps(fmt.Sprint(batch, i)), "cluster: {secretRef: {name: "+secret+"}}")
	}
	for i := range count {
		f.WaitReady(kind, fmt.Sprint(batch, i))
	}
	for i := range count {
		f.Delete(kind, fmt.Sprint(batch, i))
	}
	for i := range count {
		f.WaitGone(kind, fmt.Sprint(batch, i))
	}
	f.wantConfigMaps()
}

// This test is not parallel, because a provider caches every bundle, and so its heap would hold those of the other tests.
func TestNothingIsLeftOfBundlesThatHaveGone(t *testing.T) {
	framework.LoadTest(t)
	if runtime.GOOS != "linux" {
		t.Skip("it counts open files in /proc")
	}
	f := newSerialFixture(t)
	address, err := process.ReserveAddress()
	framework.Check(t, err)
	provider := f.OwnProviderWithoutRace("--profiler-bind-address=" + address.String())
	// The first batch fills what is bounded: connection buffers, the event recorder's cache, and maps, which never shrink.
	f.createAndDelete("first", 100)
	before := f.footprint(provider, address.String())
	for _, batch := range []string{"a", "b", "c", "d"} {
		f.createAndDelete(batch, 100)
	}
	// A closed connection stays in memory until its timers expire.
	const spareGoroutines, spareFiles, spareKiB = 10, 3, 2 << 10
	var after footprint
	framework.Eventually(t, func() error {
		after = f.footprint(provider, address.String())
		if after.goroutines > before.goroutines+spareGoroutines || after.files > before.files+spareFiles || after.heapKiB > before.heapKiB+spareKiB {
			return errors.Errorf("it has gone from %+v to %+v", before, after)
		}
		return nil
	})
	t.Logf("Before 400 bundles: %+v; after: %+v", before, after)
}
