package externalcluster

import (
	"context"
	"regexp"
	"sync"
	"time"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/answer"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const versionMaxAge = 10 * time.Second

// versionPattern keeps arbitrary text out of the status, as the user chooses which server answers.
var versionPattern = regexp.MustCompile(`^v?\d+\.\d+[\w.+-]{0,64}$`)

// A versionPoller asks a cluster for its version in the background, so that no reconcile waits for it.
type versionPoller struct {
	mu        sync.Mutex
	cluster   *remote.Cluster
	fetchedAt time.Time
	version   string
	fetched   bool
	// err is set if the answer was over a limit.
	err error
}

// expire makes the next call of latest fetch the version again, as an outage may have been an upgrade.
func (p *versionPoller) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.fetchedAt = time.Time{}
}

// latest returns the cached version and whether a fetch has finished. The version is empty if that
// fetch failed. If it is too old, latest fetches it in the background and calls requeue if it changed.
func (p *versionPoller) latest(ctx context.Context, cluster *remote.Cluster, requeue func()) (string, bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster != cluster {
		p.cluster, p.fetchedAt, p.version, p.fetched, p.err = cluster, time.Time{}, "", false, nil
	}
	if time.Since(p.fetchedAt) > versionMaxAge {
		p.fetchedAt = time.Now()
		go func() {
			if version, err := fetchVersion(context.WithoutCancel(ctx), cluster); p.store(cluster, version, err) {
				requeue()
			}
		}()
	}
	return p.version, p.fetched, p.err
}

// store caches a fetched version, unless the connection was replaced meanwhile.
func (p *versionPoller) store(cluster *remote.Cluster, version string, err error) (changed bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster != cluster {
		return false
	}
	changed = !p.fetched || p.version != version || (p.err == nil) != (err == nil)
	p.version, p.fetched, p.err = version, true, err
	return changed
}

// fetchVersion fails only for an answer over a limit. Any other failure leaves the version empty, since a cluster may withhold it.
func fetchVersion(ctx context.Context, cluster *remote.Cluster) (string, error) {
	version, err := cluster.Version(ctx)
	if answer.IsLimit(err) {
		return "", errors.Wrap(err, "cannot read /version")
	}
	if versionPattern.MatchString(version) {
		return version, nil
	}
	return "", nil
}
