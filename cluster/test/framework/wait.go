package framework

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/stack"
	"github.com/providerclusters/provider-clusters/cluster/test/framework/faultproxy"
)

// Timeout limits Eventually, and the time for which a Wait method may see no progress. It is long enough for a busy machine. It is shorter than the
// provider's poll interval, so a test that passes only thanks to a poll usually fails.
const Timeout = 50 * time.Second

// An Object is an object of any kind, read by paths such as "spec.ports.0.name".
type Object = stack.Object

// Eventually waits until check succeeds.
func Eventually(tb testing.TB, check func() error) {
	tb.Helper()
	Within(tb, Timeout, check)
}

// Within is Eventually with a deadline of its own.
func Within(tb testing.TB, timeout time.Duration, check func() error) {
	tb.Helper()
	Check(tb, stack.Retry(context.WithoutCancel(tb.Context()), timeout, check))
}

// Consistently fails the test unless check succeeds throughout the period.
func Consistently(tb testing.TB, period time.Duration, check func() error) {
	tb.Helper()
	for end := time.Now().Add(period); time.Now().Before(end); time.Sleep(200 * time.Millisecond) {
		Check(tb, check())
	}
	Check(tb, check())
}

// WaitHits waits until a fault has handled that many requests.
func WaitHits(tb testing.TB, timeout time.Duration, rule *faultproxy.Rule, want int) {
	tb.Helper()
	Within(tb, timeout, func() error {
		if rule.Hits() < want {
			return errors.Errorf("the fault has hit %d requests, want %d", rule.Hits(), want)
		}
		return nil
	})
}

// Contains returns an error unless text holds every part.
func Contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return errors.Errorf("want %q in %q", part, text)
		}
	}
	return nil
}

// WaitFor waits until an object exists and passes check, and returns it.
func (c *Cluster) WaitFor(kind, name string, check func(Object) error) Object {
	c.tb.Helper()
	var o Object
	c.await(kind, name, func() (err error) {
		if o, err = c.Find(kind, name); err != nil {
			return err
		}
		return check(o)
	})
	return o
}

// WaitExists waits until an object is there.
func (c *Cluster) WaitExists(kind, name string) Object {
	c.tb.Helper()
	return c.WaitFor(kind, name, func(Object) error { return nil })
}

// WaitField waits until the value at path, as text, is want.
func (c *Cluster) WaitField(kind, name, path, want string) Object {
	c.tb.Helper()
	return c.WaitFor(kind, name, func(o Object) error {
		if got := o.Str(path); got != want {
			return errors.Errorf("%s %s: want %s to be %q, got %q", kind, name, path, want, got)
		}
		return nil
	})
}

// WaitGone waits until the server says that an object does not exist.
func (c *Cluster) WaitGone(kind, name string) {
	c.tb.Helper()
	c.await(kind, name, func() error {
		o, err := c.Find(kind, name)
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		return errors.Errorf("want it gone, got finalizers %v on %s", o.GetFinalizers(), o.Summary())
	})
}

// WaitReady waits until Ready and Synced are true at the current generation.
func (c *Cluster) WaitReady(kind, name string) Object {
	c.tb.Helper()
	return c.WaitFor(kind, name, func(o Object) error {
		if !o.Ready() {
			return errors.Errorf("want Ready, got %s", o.Summary())
		}
		return nil
	})
}

// WaitNotReady waits for Ready=False at the current generation, with the reason
// (any, if it is empty) and a message that holds every part.
func (c *Cluster) WaitNotReady(kind, name, reason string, parts ...string) Object {
	c.tb.Helper()
	return c.waitFalse("Ready", kind, name, reason, parts)
}

// WaitNotSynced is WaitNotReady for Synced=False.
func (c *Cluster) WaitNotSynced(kind, name, reason string, parts ...string) Object {
	c.tb.Helper()
	return c.waitFalse("Synced", kind, name, reason, parts)
}

func (c *Cluster) waitFalse(conditionType, kind, name, reason string, parts []string) Object {
	c.tb.Helper()
	return c.WaitFor(kind, name, func(o Object) error {
		got := o.Condition(conditionType)
		if got.Status != "False" || !got.Current || (reason != "" && got.Reason != reason) || Contains(got.Message, parts...) != nil {
			return errors.Errorf("want %s=False %s with %q, got %s", conditionType, reason, parts, o.Summary())
		}
		return nil
	})
}

// WaitEvent waits until one of an object's events holds every part.
func (c *Cluster) WaitEvent(kind, name string, parts ...string) {
	c.tb.Helper()
	c.await("Event", "", func() error {
		events := c.Events(kind, name)
		for event := range strings.Lines(events) {
			if Contains(event, parts...) == nil {
				return nil
			}
		}
		return errors.Errorf("want an event of %s %s with %q, got:\n%s", kind, name, parts, events)
	})
}

// WaitSecret waits until a key of a Secret has a value, and returns it.
func (c *Cluster) WaitSecret(name, key string) []byte {
	c.tb.Helper()
	c.WaitFor("Secret", name, func(o Object) error {
		if o.Str("data", key) == "" {
			return errors.Errorf("Secret %s has nothing at %s", name, key)
		}
		return nil
	})
	return c.Secret(name)[key]
}

// Reconcile triggers one reconcile of a resource, as a poll would, and waits for
// it. Use it to show that a reconcile with nothing to do writes nothing.
func (c *Cluster) Reconcile(kind, name string) Object {
	c.tb.Helper()
	token := Random(8)
	c.Annotate(kind, name, "crossplane.io/reconcile-requested-at", token)
	return c.WaitField(kind, name, "status.lastHandledReconcileAt", token)
}
