package inputs

import (
	"context"

	"github.com/pkg/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// Reserve sets memory aside for what the caller is about to make of its inputs, until ReleaseMemory.
// It may wait. Its error has the severity Pending, and wraps ErrBusy.
func (r *Reader) Reserve(ctx context.Context, bytes int) error {
	r.store.budget.open(&r.account, r.namespace)
	if err := r.store.budget.reserve(ctx, &r.account, bytes); err != nil {
		r.requeue()
		return condition.Pendingf(v1alpha1.ReasonWaitingForInput, "%w", err)
	}
	return nil
}

// ReserveValues is Reserve for layers that the caller will parse. It fails if they are above their limit.
func (r *Reader) ReserveValues(ctx context.Context, layers ...values.Layer) error {
	size, err := values.Measure(layers)
	if err != nil {
		return condition.Failf(v1alpha1.ReasonLimitExceeded, "%w", err)
	}
	return r.Reserve(ctx, size.Memory())
}

// ReleaseMemory says that the caller no longer holds the content that it has read, or what it reserved memory for.
// The end of a reconcile does that too. No read may be running.
func (r *Reader) ReleaseMemory() { r.store.budget.close(&r.account, r.namespace) }

// ReadApart makes the following reads count towards a limit of their own. The caller holds
// none of their content once it calls done. Use it for the inputs of another resource.
func (r *Reader) ReadApart() (done func()) {
	r.store.budget.open(&r.account, r.namespace)
	before := r.store.budget.swap(&r.account, newHoldings())
	return func() { r.store.budget.swap(&r.account, before) }
}

// hold counts the object that load returns against the budget. If there is no room, it lets go of the object
// while it waits, and loads it again.
func (r *Reader) hold(ctx context.Context, dep dependency, load func() (client.Object, error)) (client.Object, error) {
	r.store.budget.open(&r.account, r.namespace)
	for reserved := 0; ; {
		object, err := load()
		if err != nil {
			return nil, err
		}
		lacking, err := r.store.budget.hold(&r.account, dep, object, reserved)
		if err != nil {
			return nil, condition.Failf(v1alpha1.ReasonLimitExceeded, "%w", err)
		}
		if lacking == 0 {
			return object, nil
		}
		if err := r.Reserve(ctx, lacking); err != nil {
			return nil, err
		}
		reserved += lacking
	}
}

// admitFetch waits for the namespace's turn to fetch an object, and returns the function that ends it. Only hold's load may call it.
func (r *Reader) admitFetch(ctx context.Context) (done func(), err error) {
	fetches := r.account.namespace.fetches
	select {
	case fetches <- struct{}{}:
		return func() { <-fetches }, nil
	case <-ctx.Done():
		return nil, errors.Wrap(ctx.Err(), "cannot wait for the namespace's other reads")
	}
}
