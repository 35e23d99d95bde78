package reconciler

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

func TestARefusedSaveShowsInTheConditions(t *testing.T) {
	for name, tc := range map[string]struct {
		err  error
		want string
	}{
		"Policy":      {apierrors.NewForbidden(schema.GroupResource{}, "prod", errors.New("no finalizers")), "no finalizers"},
		"DeadWebhook": {apierrors.NewInternalError(errors.New(`failed calling webhook "guard"`)), `webhook "guard"`},
		"Etcd":        {errors.New("rpc error: trying to send message larger than max (2200000 vs. 2097152)"), "1.5 MiB"},
		"Outage":      {err: apierrors.NewServiceUnavailable("restarting")},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHarness(t, newShoot())
			h.patchError = tc.err
			h.reconcileOnce(t)
			for _, got := range []xpv2.Condition{h.status.GetCondition(xpv2.TypeReady), h.status.GetCondition(xpv2.TypeSynced)} {
				if (got.Reason == v1alpha1.ReasonCannotSave) != (tc.want != "") || !strings.Contains(got.Message, tc.want) {
					t.Errorf("want a message with %q, got %+v", tc.want, got)
				}
			}
		})
	}
}

func TestLargeResourcesOfANamespaceTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var large largeReconciles
		release := large.acquire(t.Context(), "a", 2*largeBytesAtOnce)
		large.acquire(t.Context(), "a", largeResourceBytes)()
		large.acquire(t.Context(), "b", largeBytesAtOnce)()
		cancelled, cancel := context.WithCancel(t.Context())
		cancel()
		large.acquire(cancelled, "a", largeBytesAtOnce)()

		admitted := make(chan func(), 1)
		go func() { admitted <- large.acquire(t.Context(), "a", largeResourceBytes+1) }()
		if synctest.Wait(); len(admitted) > 0 {
			t.Error("A large resource did not wait")
		}
		release()
		if (<-admitted)(); len(large.namespaces) > 0 {
			t.Error("An idle namespace is remembered")
		}
	})
}
