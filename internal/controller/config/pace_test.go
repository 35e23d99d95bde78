package config

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/inputs/inputstest"
)

// usagesListed returns how many usages are listed while a config gains one user every 10 ms.
func usagesListed(t *testing.T, users int64) (listed int64) {
	t.Helper()
	config := &v1alpha1.ProviderConfig{ObjectMeta: metav1.ObjectMeta{Name: "default", Finalizers: []string{"in-use"}}}
	cache, request := inputstest.NewControlPlane(config), reconcile.Request{NamespacedName: client.ObjectKeyFromObject(config)}
	var (
		current int64
		result  reconcile.Result
	)
	paced := &pacedReconciler{cache: cache, empty: &v1alpha1.ProviderConfig{}, next: reconcile.Func(func(ctx context.Context, _ reconcile.Request) (reconcile.Result, error) {
		listed += current
		config.SetUsers(current)
		return reconcile.Result{}, cache.Update(ctx, config)
	})}
	for current < users {
		time.Sleep(10 * time.Millisecond)
		current++
		result, _ = paced.Reconcile(t.Context(), request)
	}
	if result.RequeueAfter > 0 {
		time.Sleep(result.RequeueAfter)
		_, _ = paced.Reconcile(t.Context(), request)
	}
	if config.GetUsers() != users {
		t.Errorf("The config has %d users, want %d", config.GetUsers(), users)
	}
	return listed
}

func TestCountingUsersIsLinear(t *testing.T) {
	for _, users := range []int64{100, 1000, 4000} {
		synctest.Test(t, func(t *testing.T) {
			if listed := usagesListed(t, users); listed > 8*users {
				t.Errorf("%d users caused %d usages to be listed", users, listed)
			}
		})
	}
}
