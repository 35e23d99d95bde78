package remote

import (
	"context"
	"encoding/json"
	"sync"
	"time"
)

// maxVersionAge limits how long the users of a connection share an answer, unless Options.Poll is shorter.
const maxVersionAge = time.Minute

type versionCache struct {
	mu      sync.Mutex
	version string
	// An answer counts only if it was asked for after expired.
	asked, expired time.Time
}

func (v *versionCache) expire() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.expired = time.Now()
}

// Version returns the gitVersion that /version reports, or "" if the answer has none. The server chooses that text,
// so check it before you show it. It is cached for a poll, or until a sign of an upgrade: an outage or a broken watch.
func (c *Cluster) Version(ctx context.Context) (string, error) {
	v, asked := &c.version, time.Now()
	v.mu.Lock()
	known, current := v.version, v.asked.After(v.expired) && asked.Sub(v.asked) < min(c.options.Poll, maxVersionAge)
	v.mu.Unlock()
	if current {
		return known, nil
	}
	response, err := c.Get(ctx, "/version")
	var info struct {
		GitVersion string `json:"gitVersion"`
	}
	const maxLength = 128
	if err != nil || json.Unmarshal(response, &info) != nil || info.GitVersion == "" || len(info.GitVersion) > maxLength {
		return "", err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if asked.After(v.asked) {
		v.version, v.asked = info.GitVersion, asked
	}
	return info.GitVersion, nil
}
