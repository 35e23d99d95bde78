package kubeconfigmerge

import (
	"github.com/providerclusters/provider-clusters/internal/kubeconfig"
	"github.com/providerclusters/provider-clusters/internal/quota"
)

// cachedMerges limits the parsed kubeconfigs that merges keep. A merge that does not fit parses its own in every reconcile.
var cachedMerges = quota.Store[*mergeState, struct{}]{Limits: quota.Limits{Namespace: 48 << 20, LargeInNamespace: 32 << 20, LargeInAll: 96 << 20}}

// A mergeState is what a merge keeps between reconciles.
type mergeState struct {
	cache kubeconfig.Cache
	room  *quota.Entry[struct{}]
}

// keepWithinQuota clears the cache unless the namespace has room for it.
func (s *mergeState) keepWithinQuota(namespace string) {
	s.room.Release()
	if s.room = cachedMerges.Put(namespace, s, struct{}{}, s.cache.Memory()); s.room == nil {
		s.cache.Clear()
	}
}

// Close frees the merge's room.
func (s *mergeState) Close() {
	s.room.Release()
	s.room = nil
}
