package vcluster

import (
	"context"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/fair"
	"github.com/providerclusters/provider-clusters/internal/vcluster/host"
)

const (
	// readTimeout allows for a slow host, as a first read sends some twenty requests in turn.
	readTimeout = 3 * time.Minute
	// maxStateAge limits how long a cached state is used. Some of it is not watched, such as a node's address.
	maxStateAge = 15 * time.Minute
)

// connect resolves the host, checks that the resource may use it, and sets e.host.
// It returns an error unless the host is known to be healthy.
func (e *external) connect(ctx context.Context) error {
	if err := e.location.findHost(ctx, e.scope.Clusters, e.configs, e.vc); err != nil {
		return err
	}
	if err := e.location.requireTrust("namespace", e.vc.Spec.ForProvider.Namespace != "" && !e.scope.Deleting()); err != nil {
		return err
	}
	if _, err := e.scope.CheckBinding(e.location.binding()); err != nil {
		return err
	}
	cluster, err := e.scope.Remote.Connect(e.location.host.Access)
	if err != nil {
		return err
	}
	if e.hostIdentity, err = cluster.AwaitHealth(ctx); err != nil {
		return err
	}
	if cache := e.cache; cache.cluster != cluster {
		if cache.api, err = host.NewAPIClient(cluster.Config(), cluster.HTTPClient()); err != nil {
			return err
		}
		cache.cluster, cache.readAt = cluster, time.Time{}
	}
	e.host = host.Client{API: e.cache.api, Namespace: e.location.namespace, Name: e.location.name}
	return nil
}

// readCached returns the cached state if the watches show no change since it was read. Otherwise it reads the host.
func (e *external) readCached(ctx context.Context) (*host.State, error) {
	cache := e.cache
	versions, upToDate, err := e.watch(ctx)
	if err != nil {
		return nil, err
	}
	if upToDate && versions == cache.versions && time.Since(cache.readAt) < maxStateAge {
		return cache.state, nil
	}
	state, err := e.readLive(ctx)
	if err == nil && upToDate {
		cache.versions, cache.readAt = versions, time.Now()
	}
	return state, err
}

// readLive reads the host. It also expires the cached state, because the caller may go on to write.
func (e *external) readLive(ctx context.Context) (*host.State, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	e.cache.readAt = time.Time{}
	state, err := e.host.Read(ctx, e.cache.state)
	if err != nil {
		return nil, classifyForbidden(err)
	}
	return state, e.cache.keep(ctx, state)
}

// keep caches a state, and counts it against the namespace's budget for as long as it is cached.
func (c *resourceState) keep(ctx context.Context, state *host.State) error {
	c.Close()
	c.holding = answer.Hold(fair.WithFlow(context.Background(), fair.FlowOf(ctx)))
	if err := c.holding.Keep(state); err != nil {
		return errors.Wrap(err, "cannot keep what was read from the host")
	}
	c.state = state
	return nil
}

// Close drops the cached state, and frees its share of the budget.
func (c *resourceState) Close() {
	if c.holding != nil {
		c.holding.Release()
	}
	c.state, c.holding = nil, nil
}
