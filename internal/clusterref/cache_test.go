package clusterref

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
)

func TestAContextThatDoesNotFitIsParsedAgainOnlyWhenItDoes(t *testing.T) {
	const namespace = "full"
	data := fmt.Appendf(nil, `{clusters: [{name: a, cluster: {server: "https://a.example.org"}}], users: [{name: a, user: {token: %s}}],
  contexts: [{name: a, context: {cluster: a, user: a}}]}`, strings.Repeat("x", 64<<10))
	others := loadedKubeconfigs.Put(namespace, cacheKey{}, loadResult{}, credentialLimits.LargeInNamespace)
	var cache kubeconfigCache
	// The first run, which parses, is not counted.
	allocations := testing.AllocsPerRun(5, func() {
		if _, err := cache.load(namespace, data, kubeconfig.Options{}); !errors.Is(err, errTooManyContexts) {
			t.Errorf("got %v, want the context to be refused", err)
		}
	})
	if allocations > 10 {
		t.Errorf("a retry made %v allocations, so it parsed the kubeconfig", allocations)
	}
	others.Release()
	if _, err := cache.load(namespace, data, kubeconfig.Options{}); err != nil {
		t.Error(err)
	}
	cache.expire()
	cache.expire()
}
