package bundle

import (
	"bytes"
	"context"
	"encoding/hex"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/apply"
	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/redact"
)

// standInRenderer stands in for the render child. It gives its result for any input, after a delay.
type standInRenderer struct {
	result  render.Result
	delay   time.Duration
	renders atomic.Int64
}

func (r *standInRenderer) Stream(ctx context.Context, request render.Request) (render.Result, error) {
	result := r.result
	r.renders.Add(1)
	select {
	case <-time.After(r.delay):
	case <-ctx.Done():
		return render.Result{}, ctx.Err()
	}
	request.Sink.Begin()
	for _, object := range result.Objects {
		if err := request.Sink.Add(object); err != nil {
			return render.Result{}, err
		}
	}
	return render.Result{Revision: request.Digest[:12], Secrets: result.Secrets, AskedCluster: result.AskedCluster, Outcome: result.Outcome}, nil
}

// A renderFixture is a fixture whose renders go through Renders, as in the controller.
type renderFixture struct {
	*fixture

	renderer *standInRenderer
	renders  *Renders
	input    render.Input
	wakes    atomic.Int64
}

func newRenderFixture(t *testing.T, objects ...render.Object) *renderFixture {
	f := &renderFixture{fixture: newFixture(t), renderer: &standInRenderer{}}
	f.renders = NewRenders(f.renderer)
	f.setResult(render.Result{Objects: objects})
	return f
}

func (f *renderFixture) setResult(result render.Result) {
	f.renderer.result, f.input.Sources = result, append(f.input.Sources, render.Source{})
}

func (f *renderFixture) tryReconcile() (*Result, error) {
	defer f.cache.EndReconcile()
	f.cache.Attach(f.t.Context(), f.renders)
	f.cache.EnterBacklog(BacklogItem{Cluster: &f.probed})
	if _, err := f.cache.Render(f.t.Context(), f.input, func() { f.wakes.Add(1) }); err != nil {
		return nil, err
	}
	desired, err := f.cache.Open(f.t.Context(), f.input)
	if err != nil {
		return nil, err
	}
	e := f.engine()
	if err := e.Diff(f.t.Context(), desired, f.optional); err != nil {
		return nil, err
	}
	defer func() { f.store.saved = f.store.pending }()
	return e.Sync(f.t.Context())
}

// reconcile repeats a reconcile that was queued, as one is on a busy machine.
func (f *renderFixture) reconcile() *Result {
	f.t.Helper()
	result, err := f.tryReconcile()
	for ; errors.Is(err, ErrQueued); result, err = f.tryReconcile() {
		time.Sleep(10 * time.Millisecond)
	}
	if err != nil {
		f.t.Fatal(err)
	}
	return result
}

func (f *renderFixture) expectRenders(want int64) {
	f.t.Helper()
	if got := f.renderer.renders.Load(); got != want {
		f.t.Errorf("got %d renders, want %d", got, want)
	}
}

// noisyConfigMaps returns objects of 1 MiB that do not compress, each in a wave of its own.
func noisyConfigMaps(count int) (objects []render.Object) {
	random, noise := rand.NewChaCha8([32]byte{1}), make([]byte, 1<<19)
	for i := range count {
		_, _ = random.Read(noise)
		object := configMap(fmt.Sprint("n", i), i)
		object.JSON = fmt.Appendf(nil, `{"data":{"a":"%s"}}`, hex.EncodeToString(noise))
		objects = append(objects, object)
	}
	return objects
}

func TestDroppedJSONIsRenderedAgainOnlyForARequest(t *testing.T) {
	f := newRenderFixture(t, first, second)
	f.expect(f.reconcile(), "", "create first", "create second")
	f.cache.rendering.latest.content.drop()
	f.edit("first", func(live *apply.Live) { live.NotReadyReason = "no replica" })
	f.expect(f.reconcile(), ReasonUnhealthy)
	f.edit("first", func(live *apply.Live) { live.NotReadyReason = "" })
	f.expect(f.reconcile(), "")
	f.expectRenders(1)

	f.edit("second", func(live *apply.Live) { live.Managers = []apply.Manager{{Name: us.Manager, FieldsDigest: 2}} })
	f.expect(f.reconcile(), ReasonApplying)
	f.expect(f.reconcile(), "", "update second")

	f.cache.rendering.latest.content.drop()
	f.edit("second", func(live *apply.Live) { live.ContentDigest++ })
	f.expect(f.reconcile(), ReasonConnecting)
	f.expect(f.reconcile(), "", "compare second")
	f.expectRenders(3)

	f.cache.rendering.latest.drop()
	f.expect(f.reconcile(), "")
	f.expectRenders(4)
}

func TestALargeRenderIsAppliedInPartsAndInOrder(t *testing.T) {
	objects := noisyConfigMaps(20)
	f := newRenderFixture(t, objects...)
	f.renders.contents.limit = 0
	var created, want []string
	f.cluster.beforeWrite = func(_ string, id inventory.ID) { created = append(created, id.Name) }
	for range 10 {
		f.reconcile()
	}
	for _, object := range objects {
		want = append(want, object.Name)
	}
	if f.expect(f.reconcile(), ""); !slices.Equal(created, want) {
		t.Errorf("wrote %v", created)
	}
	f.expectRenders(4)
}

func TestAFailureThatCostsARenderKeepsItsMessageAndBacksOff(t *testing.T) {
	f := newRenderFixture(t, noisyConfigMaps(1)...)
	f.renders.contents.limit, f.cluster.refuse = 0, map[string]error{"n0": errors.New("denied")}
	f.reconcile()
	for range 60 {
		if result := f.reconcile(); result.Reason != ReasonApplyFailed {
			t.Fatalf("got %s: %s", result.Reason, result.Message)
		}
		f.now = f.now.Add(time.Second)
	}
	if renders := f.renderer.renders.Load(); renders < 4 || renders > 9 {
		t.Errorf("got %d renders in a minute", renders)
	}
}

func TestAPreviewOfALargeRenderComesToRest(t *testing.T) {
	objects := noisyConfigMaps(12)
	f := newRenderFixture(t, objects...)
	for _, object := range objects {
		f.cluster.put(apply.Live{State: apply.State{ID: configMapID(object.Name)}})
	}
	f.spec.Allow = Permissions{}
	for range 5 {
		f.reconcile()
	}
	if result := f.reconcile(); result.Reason != ReasonHeldByPolicy || result.Plan.Update != 12 {
		t.Errorf("got %+v", result)
	}
	f.expectRenders(2)
}

func TestObjectsAreSentAsTheyWereRendered(t *testing.T) {
	for _, size := range []int{2, minCompressedBytes - 1, minCompressedBytes, 1 << 20, maxObjectBytes} {
		rendered := configMap("a", 0)
		rendered.JSON = bytes.Repeat([]byte("x"), size)
		desired := desiredOf(first, rendered)
		o := &object{manifest: desired.manifests[0], content: &desired.content}
		if err := o.load(); err != nil || !bytes.Equal(o.JSON, rendered.JSON) {
			t.Errorf("%d bytes: got %d and %v", size, len(o.JSON), err)
		}
	}
}

func TestAnOversizedObjectFailsAloneWithoutARequest(t *testing.T) {
	huge := configMap("huge", 1)
	huge.JSON = bytes.Repeat([]byte("x"), maxObjectBytes+1)
	f := newRenderFixture(t, first, huge)
	result := f.reconcile()
	if f.expect(result, ReasonApplyFailed, "create first"); !strings.Contains(result.Message, "limit of 4 MiB") {
		t.Errorf("got %q", result.Message)
	}
}

func TestVeryLongNamesAreRefused(t *testing.T) {
	f := newRenderFixture(t, slices.Repeat([]render.Object{configMap(strings.Repeat("x", 1024), 0)}, render.MaxObjects)...)
	synctest.Test(t, func(t *testing.T) {
		f.cache.Attach(t.Context(), f.renders)
		if _, err := f.cache.Render(t.Context(), f.input, func() {}); err == nil || !strings.Contains(err.Error(), "limit of 8 MiB") {
			t.Errorf("got %v", err)
		}
	})
}

func TestASlowRenderFreesTheWorkerAndWakesItsBundle(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, start := newRenderFixture(t, first), time.Now()
		f.renderer.delay = time.Minute
		for range 3 {
			if _, err := f.tryReconcile(); !errors.Is(err, ErrQueued) || time.Since(start) != maxWaitForStart {
				t.Fatalf("got %v after %s", err, time.Since(start))
			}
		}
		time.Sleep(time.Minute)
		if wakes := f.wakes.Load(); wakes != 1 {
			t.Errorf("it was woken %d times", wakes)
		}
		f.expect(f.reconcile(), "", "create first")
		f.expectRenders(1)
	})
}

func TestALargeBundleWaitsForMemoryAndASmallOneDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newRenderFixture(t, first)
		hanging := f.renders.largeReconciles.reserve(fair.Flow{}, 20<<20, nil)
		f.expect(f.reconcile(), "", "create first")
		f.setResult(render.Result{Objects: append(noisyConfigMaps(1), first)})
		if _, err := f.tryReconcile(); !errors.Is(err, ErrQueued) {
			t.Fatalf("got %v", err)
		}
		if hanging.release(); f.wakes.Load() != 1 {
			t.Error("it was not woken")
		}
		f.expect(f.reconcile(), "", "create n0")
		f.cache.Close()
		if r := f.renders; r.largeReconciles.used+r.indexes.bytes+r.contents.bytes != 0 {
			t.Error("memory is still counted")
		}
	})
}

func TestOneHugeReservationLeavesRoomForOtherNamespaces(t *testing.T) {
	pool := &memoryPool{perCluster: 8, perNamespace: 24, shared: 32}
	for _, tc := range []struct {
		namespace string
		bytes     int
		granted   bool
	}{{"noisy", 100, true}, {"noisy", 1, false}, {"quiet", 3, true}, {"quiet", 3, true}} {
		if r := pool.reserve(fair.Flow{Namespace: tc.namespace}, tc.bytes, func() {}); r.granted != tc.granted {
			t.Errorf("%+v: granted is %t", tc, r.granted)
		}
	}
}

func TestAHeldBundleRepairsItsAppliedRenderUntilThatIsDropped(t *testing.T) {
	f := newRenderFixture(t, first)
	f.reconcile()
	edited := first
	edited.JSON = []byte(`{"data":{}}`)
	f.setResult(render.Result{Objects: []render.Object{edited}})
	f.spec.Hold = &Hold{Reason: ReasonWaitingForDependency}
	drift := func(live *apply.Live) { live.Managers = []apply.Manager{{Name: us.Manager, FieldsDigest: 2}} }
	f.edit("first", drift)
	f.expect(f.reconcile(), ReasonWaitingForDependency, "update first")
	f.cache.rendering.applied.content.drop()
	f.edit("first", drift)
	f.expect(f.reconcile(), ReasonWaitingForDependency)
}

func TestFormerSecretsOutlastTheirRender(t *testing.T) {
	f := newRenderFixture(t)
	for _, secrets := range [][]string{{"old-canary", strings.Repeat("x", 1<<20)}, {"new-canary"}} {
		f.setResult(render.Result{Secrets: secrets})
		f.reconcile()
		f.cache.rendering.latest.drop()
	}
	var redactor redact.Set
	f.cache.AddSecrets(&redactor)
	if got := redactor.Text("old-canary new-canary"); strings.Contains(got, "canary") || f.renders.secrets.bytes > 1<<10 {
		t.Errorf("got %q, and %d bytes are held", got, f.renders.secrets.bytes)
	}
}

func TestADroppedInventoryIsDecodedAgain(t *testing.T) {
	var objects []render.Object
	for i := range maxUnsharedEntries + 1 {
		objects = append(objects, configMap(fmt.Sprint("n", i), 0))
	}
	f := newRenderFixture(t, objects...)
	f.reconcile()
	saved := f.store.saved
	f.cache.sharedInventory.drop()
	if f.expect(f.reconcile(), ""); f.store.saved != saved {
		t.Error("the stored state has changed")
	}
}

func TestANamespaceNeverLosesAValueToOneThatHoldsMore(t *testing.T) {
	random, lru := rand.New(rand.NewPCG(1, 2)), &sharedLRU{limit: 24 << 20}
	quiet, ownSmall := lru.add("quiet", 1, 2<<20), lru.add("noisy-0", 1, 1<<10)
	for range 1000 {
		lru.add(fmt.Sprint("noisy-", random.IntN(5)), 1, smallValueBytes+1+random.IntN(30<<20))
		if lru.bytes > lru.limit {
			t.Fatalf("%d bytes are held", lru.bytes)
		}
	}
	for name, entry := range map[string]*lruEntry{"another namespace's value": quiet, "a small value": ownSmall} {
		if _, held := valueOf[int](entry); !held {
			t.Errorf("%s was dropped", name)
		}
	}
}

func TestReservationsAreBoundedAndAllGrantedInTheEnd(t *testing.T) {
	const largest = 20
	random, pool := rand.New(rand.NewPCG(1, 2)), &memoryPool{perCluster: 8, perNamespace: 24, shared: 32}
	var open []*reservation
	reserve := func(namespace string) *reservation {
		open = append(open, pool.reserve(fair.Flow{Namespace: namespace, Cluster: fmt.Sprint(random.IntN(9))}, 1+random.IntN(largest), func() {}))
		return open[len(open)-1]
	}
	for range 100 {
		reserve("noisy")
	}
	if !reserve("quiet").granted {
		t.Error("one namespace has blocked another")
	}
	for range 200 {
		reserve(fmt.Sprint(random.IntN(20)))
	}
	for len(open) > 0 {
		i := slices.IndexFunc(open, func(r *reservation) bool { return r.granted })
		if i < 0 || pool.used >= 2*pool.shared+largest {
			t.Fatalf("%d reservations are left, and %d is used", len(open), pool.used)
		}
		open[i].release()
		open = slices.Delete(open, i, i+1)
	}
}
