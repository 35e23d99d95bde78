package inputs

import (
	"crypto/sha256"
	"sync"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// loads holds the kubeconfigs of this pass and the one before, so that a merge of hundreds parses only those that changed.
type loads struct {
	mu             sync.Mutex
	latest, before map[loadKey]*kubeconfig.Config
}

type loadKey struct {
	content [sha256.Size]byte
	options kubeconfig.Options
}

func (l *loads) begin() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latest, l.before = nil, l.latest
}

func (l *loads) load(data []byte, options kubeconfig.Options) (*kubeconfig.Config, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	k := loadKey{sha256.Sum256(data), options}
	config := l.before[k]
	if config == nil {
		var err error
		if config, err = kubeconfig.Load(data, options); err != nil {
			return nil, err
		}
	}
	if l.latest == nil {
		l.latest = map[loadKey]*kubeconfig.Config{}
	}
	l.latest[k] = config
	return config, nil
}
