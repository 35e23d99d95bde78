package externalcluster

import (
	"context"
	"encoding/json"
	"regexp"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/version"

	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	versionTimeout = 5 * time.Second
	versionMaxAge  = 10 * time.Second
)

// The address is the user's word, so only what looks like a version reaches the status.
var versionForm = regexp.MustCompile(`^v?\d+\.\d+[\w.+-]{0,64}$`)

// A versionPoller asks a cluster for its version in the background, so that no pass waits for it.
type versionPoller struct {
	mu       sync.Mutex
	cluster  *remote.Cluster
	askedAt  time.Time
	version  string
	answered bool
}

// expire has the next pass ask again, as an outage may have been an upgrade.
func (p *versionPoller) expire() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.askedAt = time.Time{}
}

// latest returns the last answer, which is empty if the cluster would not say, and whether there has
// been one. It asks again if that is old, and calls wake if the answer is news.
func (p *versionPoller) latest(ctx context.Context, cluster *remote.Cluster, wake func()) (string, bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster != cluster {
		p.cluster, p.askedAt, p.version, p.answered = cluster, time.Time{}, "", false
	}
	if time.Since(p.askedAt) > versionMaxAge {
		p.askedAt = time.Now()
		go func() {
			if p.note(cluster, askVersion(context.WithoutCancel(ctx), cluster)) {
				wake()
			}
		}()
	}
	return p.version, p.answered
}

func (p *versionPoller) note(cluster *remote.Cluster, answer string) (news bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.cluster != cluster {
		return false
	}
	news = !p.answered || p.version != answer
	p.version, p.answered = answer, true
	return news
}

func askVersion(ctx context.Context, cluster *remote.Cluster) string {
	ctx, cancel := context.WithTimeout(ctx, versionTimeout)
	defer cancel()
	var info version.Info
	answer, err := cluster.Get(ctx, "/version")
	if err != nil || json.Unmarshal(answer, &info) != nil || !versionForm.MatchString(info.GitVersion) {
		return ""
	}
	return info.GitVersion
}
