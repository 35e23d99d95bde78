package target

import (
	"context"
	"encoding/json"
	"sync"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/providerclusters/provider-clusters/internal/remote"
)

// versionLifetime is how long the bundles of one connection share an answer.
const versionLifetime = time.Minute

type cachedVersion struct {
	mu      sync.Mutex
	version string
	cluster remote.Identity
	expires time.Time
}

// Version implements render.Cluster.
func (r Reader) Version(ctx context.Context) (string, error) {
	cached := remote.Shared[cachedVersion](r.Connection)
	cluster, _ := r.Connection.Health()
	cached.mu.Lock()
	known, current := cached.version, cached.cluster == cluster && time.Now().Before(cached.expires)
	cached.mu.Unlock()
	if current {
		return known, nil
	}
	response, err := r.Connection.Get(ctx, "/version")
	if err != nil {
		return "", errors.Wrap(err, "cannot read the cluster's version")
	}
	var info struct {
		GitVersion string `json:"gitVersion"`
	}
	const maxLength = 128
	_ = json.Unmarshal(response, &info) // The next check covers it.
	if _, err := version.ParseGeneric(info.GitVersion); err != nil || len(info.GitVersion) > maxLength {
		return "", errors.New("cannot read the cluster's version: /version does not answer as a Kubernetes API server")
	}
	cached.mu.Lock()
	defer cached.mu.Unlock()
	cached.version, cached.cluster, cached.expires = info.GitVersion, cluster, time.Now().Add(versionLifetime)
	return info.GitVersion, nil
}
