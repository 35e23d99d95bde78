package framework

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// maxWait limits a wait that keeps seeing progress.
	maxWait = 3 * Timeout
	// fallbackPoll covers a broken watch, and a check that also reads something else.
	fallbackPoll = 2 * time.Second
	// minPause keeps an object that changes all the time from being read all the time.
	minPause = 50 * time.Millisecond
	// rewatchDelay is also the interval of the checks while no watch is possible.
	rewatchDelay = 200 * time.Millisecond
)

// await runs check until it succeeds: at once, and whenever the named object changes or, without a name, any of its kind.
// Polling instead would use much of the machine, as dozens of tests wait at once. Timeout starts again each time that
// check fails in a new way, because work of many steps takes longer on a busy machine although no step is stuck.
func (c *Cluster) await(kind, name string, check func() error) {
	c.tb.Helper()
	err := check()
	if err == nil {
		return
	}
	ctx, cancel := context.WithCancel(c.ctx())
	defer cancel()
	changed := make(chan struct{}, 1)
	go c.signalChanges(ctx, kind, name, changed)
	start, progress, seen := time.Now(), time.Now(), map[string]bool{}
	for ; err != nil; err = check() {
		if !seen[err.Error()] {
			seen[err.Error()], progress = true, time.Now()
		}
		if time.Since(progress) > Timeout || time.Since(start) > maxWait {
			c.tb.Fatalf("after %s: %v", time.Since(start).Round(time.Second), err)
		}
		time.Sleep(minPause)
		select {
		case <-changed:
		case <-time.After(fallbackPoll):
		}
	}
}

// signalChanges signals each event of a watch until ctx ends, and each attempt to watch that has ended.
func (c *Cluster) signalChanges(ctx context.Context, kind, name string, changed chan<- struct{}) {
	signal := func() {
		select {
		case changed <- struct{}{}:
		default:
		}
	}
	// Version 0 starts with the objects in the server's cache.
	options := []client.ListOption{client.InNamespace(c.Namespace), &client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: "0"}}}
	if name != "" {
		options = append(options, client.MatchingFields{"metadata.name": name})
	}
	for ; ctx.Err() == nil; time.Sleep(rewatchDelay) {
		gvk, err := c.Kind(kind)
		list := &metav1.PartialObjectMetadataList{}
		list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		if err == nil {
			if w, err := c.Client().Watch(ctx, list, options...); err == nil {
				// The object may have gone before the watch began.
				signal()
				for range w.ResultChan() {
					signal()
				}
				w.Stop()
			}
		}
		signal()
	}
}
