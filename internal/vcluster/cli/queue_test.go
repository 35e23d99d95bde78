package cli

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q Queue
		notified := make(chan string, 10)
		acquire := func(namespace, id string, want bool) func() {
			t.Helper()
			release, ok := q.TryAcquire(namespace, id, func() { notified <- id })
			if ok != want {
				t.Fatalf("%s got a slot: %t, want %t", id, ok, want)
			}
			return release
		}
		wantNotified := func(want string) {
			t.Helper()
			synctest.Wait()
			got := ""
			for len(notified) > 0 {
				got += <-notified
			}
			if got != want {
				t.Fatalf("notified %q, want %q", got, want)
			}
		}
		const granted, queued = true, false
		release := acquire("a", "1", granted)
		acquire("a", "2", queued)
		acquire("b", "3", granted)
		acquire("c", "4", granted)
		acquire("d", "5", queued)
		acquire("e", "6", queued)
		acquire("a", "2", queued)
		release()
		wantNotified("2")

		// Waiter 2 never tries again, so its slot goes to the next waiter.
		time.Sleep(notifyInterval)
		wantNotified("5")
		release = acquire("d", "5", granted)
		time.Sleep(10 * notifyInterval)
		wantNotified("")
		release()
		wantNotified("6")
	})
}
