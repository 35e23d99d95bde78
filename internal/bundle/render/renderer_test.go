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
	child, err := startProcess()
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

func TestRunawaysDoNotBlockOrdinaryRenders(t *testing.T) {
	const flood = maxLargeQueued + 2
	r := NewRenderer()
	r.large.budget.CPU = time.Hour
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	results := make(chan error, flood)
	for i := range flood {
		go func() {
			_, err := r.Render(ctx, inputOf(fmt.Sprint(silentLoop, i)))
			results <- err
		}()
	}
	for range flood - maxLargeQueued {
		if err := <-results; !errors.Is(err, ErrBusy) {
			t.Fatalf("got %v, want ErrBusy", err)
		}
	}
	if _, err := r.Render(t.Context(), inputOf(configMap("a"))); err != nil {
		t.Errorf("an ordinary render: %v", err)
	}

	cancel()
	for range maxLargeQueued {
		if err := <-results; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the cancellation", err)
		}
	}
	if v, _ := r.lookupFailure(inputOf(fmt.Sprint(silentLoop, 0)).Digest()); v.err != nil {
		t.Errorf("a cancelled render was remembered as %v", v.err)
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
