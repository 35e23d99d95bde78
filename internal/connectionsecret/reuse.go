package connectionsecret

import (
	"crypto/sha256"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

// maxReusedBytes is several times a real kubeconfig. What is reused stays in memory for each resource, so a larger one is not.
const maxReusedBytes = 32 << 10

// A parsedKubeconfig holds the kubeconfig that was last parsed. Parsing it again would be a third of a reconcile at rest.
type parsedKubeconfig struct {
	digest [sha256.Size]byte
	config *kubeconfig.Config
}

func (p *parsedKubeconfig) load(data []byte) (*kubeconfig.Config, error) {
	digest := sha256.Sum256(data)
	if p.config != nil && p.digest == digest {
		return p.config, nil
	}
	config, err := kubeconfig.Load(data, kubeconfig.Options{})
	if *p = (parsedKubeconfig{}); err == nil && len(data) <= maxReusedBytes && len(config.Bytes()) <= maxReusedBytes {
		*p = parsedKubeconfig{digest, config}
	}
	return config, err
}

// An Encoded holds the kubeconfig that a kind last built to publish. The zero value is empty.
type Encoded[K comparable] struct {
	key  K
	data []byte
}

// Get calls build only if key, which stands for all that build uses, has changed. The caller must not change the result.
func (e *Encoded[K]) Get(key K, build func() ([]byte, error)) ([]byte, error) {
	if e.data != nil && e.key == key {
		return e.data, nil
	}
	data, err := build()
	if *e = (Encoded[K]{}); err == nil && len(data) <= maxReusedBytes {
		*e = Encoded[K]{key, data}
	}
	return data, err
}
