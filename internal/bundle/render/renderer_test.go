package render

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/fair"
)

const silentLoop = `{{ range 2000000000 }}{{ range 2000000000 }}{{ end }}{{ end }}`

func manyConfigMaps(count int) string {
	return fmt.Sprintf("{{ range %d }}---\n%s  labels: {app: demo, tier: web}\ndata:\n  index: {{ quote . }}\n  text: {{ repeat 200 \"x\" }}\n{{ end }}", count, configMap("cm-{{ . }}"))
}

func (p *pool) counts() (starts, idle int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return int(p.starts.Load()), len(p.idle)
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func TestChildrenAreReusedAndExitWhenIdle(t *testing.T) {
	r := newRendererWithoutCPULimit()
	var group sync.WaitGroup
	for i := range 60 {
		group.Go(func() {
			name := fmt.Sprint("a", i)
			if got, err := r.Render(t.Context(), inputOf(configMap(name))); err != nil || got.Objects[0].Name != name {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
	group.Wait()
	if starts, _ := r.small.counts(); starts > 10 { // A child ends when a loaded machine leaves it idle.
		t.Errorf("%d children were started", starts)
	}
	eventually(t, "no child is left", func() bool {
		_, idle := r.small.counts()
		return idle == 0
	})
}

func TestNothingCarriesOverBetweenRenders(t *testing.T) {
	mustRender(t, inputOf(`{{ define "d" }}{{ end }}{{ $_ := set . "left" 1 }}`))
	for _, text := range []string{`{{ include "d" . }}`, `# {{ .left }}`} {
		if _, err := sharedRenderer.Render(t.Context(), inputOf(text)); err == nil {
			t.Errorf("%s saw an earlier render", text)
		}
	}
}

func TestAChildThatWasKilledWhileIdleIsReplaced(t *testing.T) {
	r := NewRenderer()
	child, err := startProcess(plainChild)
	if err != nil {
		t.Fatal(err)
	}
	r.small.putIdle(child)
	if err := child.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := r.Render(t.Context(), inputOf(configMap("a"))); err != nil {
		t.Error(err)
	}
}

func TestPermanentErrorIsCached(t *testing.T) {
	r := NewRenderer()
	r.large.budget.CPU = 300 * time.Millisecond
	for range 3 {
		if _, err := r.Render(t.Context(), inputOf(silentLoop)); err == nil || !strings.Contains(err.Error(), "time limit") {
			t.Fatalf("got %v", err)
		}
	}
	small, _ := r.small.counts()
	if large, _ := r.large.counts(); small != 1 || large != 1 {
		t.Errorf("%d small and %d large children were started, want one of each", small, large)
	}
}

func inNamespace(ctx context.Context, namespace string) context.Context {
	return fair.WithFlow(ctx, fair.Flow{Namespace: namespace})
}

func TestARunawayMakesWayAndThenEndsInItsOwnError(t *testing.T) {
	r := NewRenderer()
	r.large.budget.CPU = 2 * time.Second
	runaway, large := inputOf(silentLoop), inputOf(configMap("a"))
	r.failures.add("noisy", runaway.Digest(), nil)
	r.failures.add("quiet", large.Digest(), nil)
	ended := make(chan error, 1)
	go func() {
		_, err := r.Render(inNamespace(t.Context(), "noisy"), runaway)
		ended <- err
	}()
	eventually(t, "the runaway runs", func() bool { return r.large.starts.Load() == 1 })
	if _, err := r.Render(inNamespace(t.Context(), "quiet"), large); err != nil || len(ended) > 0 {
		t.Errorf("got %v, and %d runaways ended first", err, len(ended))
	}
	if err := <-ended; err == nil || !strings.Contains(err.Error(), "time limit") {
		t.Errorf("got %v", err)
	}
}

func TestACancelledRenderIsNotRemembered(t *testing.T) {
	r, in := newRendererWithoutCPULimit(), inputOf(silentLoop)
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := r.Render(ctx, in); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v, want the cancellation", err)
	}
	if cached, failed := r.failures.lookup("", in.Digest()); failed {
		t.Errorf("it was remembered as %v", cached.err)
	}
}

func TestANamespaceCannotFlushOrBloatTheFailureCache(t *testing.T) {
	var cache failureCache
	cache.add("quiet", "digest", errTooLarge)
	for i := range 10 * maxFailuresPerNamespace {
		cache.add("noisy", fmt.Sprint(i), errTooLarge)
	}
	if _, found := cache.lookup("quiet", "digest"); !found {
		t.Error("another namespace's failure was pushed out")
	}
	if _, found := cache.lookup("noisy", "digest"); found {
		t.Error("another namespace's failure is visible")
	}
	if count := cache.namespaces["noisy"].byDigest.Len(); count != maxFailuresPerNamespace {
		t.Errorf("one namespace has %d entries", count)
	}
}

func BenchmarkRender(b *testing.B) {
	for _, count := range []int{50, 1000, MaxObjects} {
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			r, in := NewRenderer(), inputOf(manyConfigMaps(count))
			for b.Loop() {
				if _, err := r.Render(b.Context(), in); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestOversizedInputStartsNoChild(t *testing.T) {
	r := NewRenderer()
	in := Input{Sources: slices.Repeat([]Source{{Data: make([]byte, 1<<20)}}, 65)}
	if _, err := r.Render(t.Context(), in); err == nil || !strings.Contains(err.Error(), "limit of 64 MiB") {
		t.Errorf("got %v", err)
	}
	if starts := r.small.starts.Load() + r.large.starts.Load(); starts > 0 {
		t.Errorf("%d children were started", starts)
	}
}
