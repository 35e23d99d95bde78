package vcluster

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q queue
		woken := make(chan string, 10)
		enter := func(namespace, id, refusal string) func() {
			t.Helper()
			leave, err := q.enter(namespace, id, func() { woken <- id })
			wantError(t, err, refusal)
			return leave
		}
		wantWoken := func(want string) {
			t.Helper()
			synctest.Wait()
			got := ""
			for len(woken) > 0 {
				got += <-woken
			}
			if got != want {
				t.Fatalf("woke %q, want %q", got, want)
			}
		}
		const full = "waiting for a turn"
		leave := enter("a", "1", "")
		enter("a", "2", full)
		enter("b", "3", "")
		enter("c", "4", "")
		enter("d", "5", full)
		enter("e", "6", full)
		enter("a", "2", full)
		leave()
		wantWoken("2")

		// 2 does not come back.
		time.Sleep(offerLife)
		wantWoken("5")
		leave = enter("d", "5", "")
		time.Sleep(10 * offerLife)
		wantWoken("")
		leave()
		wantWoken("6")
	})
}
