package inputs

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/condition"
)

var mebibyte = make([]byte, 1<<20)

func secretOf(size int) *corev1.Secret {
	return &corev1.Secret{Data: map[string][]byte{"key": mebibyte[:size]}}
}

func secretIn(namespace string, i int) dependency {
	return dependency{kind: secretKind, namespace: namespace, name: fmt.Sprint(i)}
}

func holdSecret(t *testing.T, r *Reader, i int, secret *corev1.Secret) error {
	t.Helper()
	_, err := r.hold(t.Context(), secretIn(r.namespace, i), func() (client.Object, error) { return secret, nil })
	return err
}

func TestAFullCacheTakesFromTheNamespaceThatHoldsMost(t *testing.T) {
	var c contentCache
	c.put(secretIn("greedy", -1), secretOf(5000))
	for _, namespace := range []string{"greedy", "modest", "greedy"} {
		for i := range map[string]int{"greedy": 200, "modest": 20}[namespace] {
			c.put(secretIn(namespace, i), secretOf(1<<20))
		}
	}
	if c.bytes > maxCachedBytes || len(c.namespaces["modest"].entries) != 20 || c.get(secretIn("greedy", -1)) == nil || c.get(secretIn("greedy", 199)) != nil {
		t.Errorf("got %d bytes, of which the modest namespace has %d", c.bytes, c.namespaces["modest"].bytes)
	}
	for i := -1; i < 200; i++ {
		c.drop(secretIn("greedy", i))
		c.drop(secretIn("modest", i))
	}
	if c.bytes != 0 || len(c.namespaces) > 0 {
		t.Errorf("an empty cache counts %d bytes", c.bytes)
	}
}

func TestConcurrentReadersAllFinishWithinTheBudget(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, random := emptyStore(), rand.New(rand.NewPCG(1, 2))
		var held atomic.Int64
		var group sync.WaitGroup
		for i := range 96 {
			r, count := store.NewReader(fmt.Sprint(i%3), func() {}), 1+random.IntN(70)
			group.Go(func() {
				defer r.ReleaseMemory()
				for n := range count {
					if err := holdSecret(t, r, n, secretOf(1<<20)); err != nil {
						t.Error(err)
					}
					if now := held.Add(1); now<<20 > poolBytes+maxOversized*maxReadBytes {
						t.Errorf("%d MiB are held", now)
					}
					time.Sleep(time.Millisecond)
				}
				held.Add(int64(-count))
			})
		}
		group.Wait()
		if b := &store.budget; b.pooled+b.oversized+len(b.namespaces)+len(b.waiters) > 0 {
			t.Errorf("with no reader left the budget is %+v", b)
		}
	})
}

func TestWhoWaitsForANamespaceThatHasTakenItsShare(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, shared, requeued := emptyStore(), secretOf(1<<20), false
		reader := func(namespace string) *Reader { return store.NewReader(namespace, func() { requeued = true }) }
		for why, err := range map[string]error{
			"the first large reader":      reader("a").Reserve(t.Context(), maxReadBytes),
			"a reader within the pool":    holdSecret(t, reader("a"), 0, shared),
			"the rest of the pool":        reader("a").Reserve(t.Context(), namespacePoolBytes-SizeOf(shared)),
			"a reader of a held object":   holdSecret(t, reader("a"), 0, shared),
			"a small reader":              holdSecret(t, reader("a"), 1, secretOf(100<<10)),
			"another namespace's, middle": holdSecret(t, reader("b"), 0, secretOf(1<<20)),
			"another namespace's, large":  reader("b").Reserve(t.Context(), maxReadBytes),
		} {
			if err != nil {
				t.Errorf("%s: %v", why, err)
			}
		}
		err := holdSecret(t, reader("a"), 2, secretOf(1<<20))
		if severity, _ := condition.SeverityAndReason(err); !errors.Is(err, ErrBusy) || severity != condition.Pending || !requeued {
			t.Errorf("got %v, want a wait and a requeue", err)
		}
	})
}

func TestNamespacesTakeTurnsAtLargeReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		store, started := emptyStore(), make(chan string, 9)
		var group sync.WaitGroup
		for _, namespace := range []string{"a", "a", "a", "a", "b", "b", "b", "b", "c"} {
			group.Go(func() {
				r := store.NewReader(namespace, func() {})
				defer r.ReleaseMemory()
				if r.Reserve(t.Context(), maxReadBytes) == nil {
					started <- namespace
				}
				time.Sleep(time.Second)
			})
			time.Sleep(time.Millisecond)
		}
		group.Wait()
		if first := []string{<-started, <-started, <-started, <-started}; !slices.Contains(first, "c") {
			t.Errorf("the first to start were %v", first)
		}
	})
}

func TestOneReconcileHoldsALimitedAmount(t *testing.T) {
	r, same := emptyStore().NewReader("a", func() {}), secretOf(1<<20)
	for range 1000 {
		if err := holdSecret(t, r, 0, same); err != nil {
			t.Fatalf("an object counted more than once: %v", err)
		}
	}
	count := 1
	for count < 1000 && holdSecret(t, r, count, secretOf(1<<20)) == nil {
		count++
	}
	if err := holdSecret(t, r, count, secretOf(1<<20)); count != 79 || !errors.Is(err, ErrReadLimit) {
		t.Errorf("got %v after %d objects", err, count)
	}
	done := r.ReadApart()
	apart := holdSecret(t, r, count, secretOf(1<<20))
	if done(); apart != nil || holdSecret(t, r, count, secretOf(1<<20)) == nil {
		t.Errorf("got %v for a read apart, or the limit was gone after it", apart)
	}
}
