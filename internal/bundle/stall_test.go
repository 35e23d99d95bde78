package bundle

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

var errDeadWebhook = apierrors.NewInternalError(errors.New(`failed calling webhook "dead.example.org": context deadline exceeded`))

// behindAWebhook returns 40 ConfigMaps, and the refusal of each.
func behindAWebhook(err error) (objects []render.Object, refuse map[string]error) {
	refuse = map[string]error{}
	for i := range 40 {
		objects, refuse[fmt.Sprint("n", i)] = append(objects, configMap(fmt.Sprint("n", i), 0)), err
	}
	return objects, refuse
}

func (f *fixture) expectCount(result *Result, reason Reason, requests int) {
	f.t.Helper()
	if result.Reason != reason || len(f.cluster.requests) != requests {
		f.t.Errorf("got %q (%s) after %d requests, want %q after %d", result.Reason, result.Message, len(f.cluster.requests), reason, requests)
	}
	f.now = f.now.Add(time.Minute)
}

func TestOneWriteProbesADeadWebhookForAll(t *testing.T) {
	f := newFixture(t)
	objects, refuse := behindAWebhook(errDeadWebhook)
	f.cluster.refuse = refuse
	first := f.sync(objects...)
	f.expectCount(first, ReasonApplyFailed, 40)
	probes := map[string]bool{}
	for range 5 {
		result := f.sync(objects...)
		if f.expectCount(result, ReasonApplyFailed, 1); result.Message != first.Message || !strings.Contains(result.Message, "dead.example.org") {
			t.Errorf("the message changed from %q to %q", first.Message, result.Message)
		}
		probes[f.cluster.requests[0]] = true
	}
	if len(probes) != 5 {
		t.Errorf("the probes were %v, want another object each time", probes)
	}
	f.cluster.refuse = nil
	f.expectCount(f.sync(objects...), "", 40)
}

func TestOneDeleteProbesADeadWebhookForAll(t *testing.T) {
	f := newFixture(t)
	objects, refuse := behindAWebhook(errDeadWebhook)
	f.sync(objects...)
	f.cluster.refuse = refuse
	f.expectCount(f.delete(nil), ReasonPruneFailed, 40)
	f.expectCount(f.delete(nil), ReasonPruneFailed, 1)
	f.cluster.refuse = nil
	f.expectCount(f.delete(nil), "", 40)
}

func TestARefusalSaysNothingAboutOtherObjects(t *testing.T) {
	f := newFixture(t)
	objects, refuse := behindAWebhook(apierrors.NewBadRequest("denied"))
	f.cluster.refuse = refuse
	f.expectCount(f.sync(objects...), ReasonApplyFailed, 40)
	f.expectCount(f.sync(objects...), ReasonApplyFailed, 40)
}
