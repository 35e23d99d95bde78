package rke1cluster

import (
	"slices"

	"github.com/providerclusters/provider-clusters/internal/checksum"
	"github.com/providerclusters/provider-clusters/internal/quota"
)

const maxRecentSecrets = 4

// recentSecrets has the contents of rkeConfigSecretRef that any resource remembers.
var recentSecrets = quota.Store[checksum.Sum, []byte]{Limits: quota.Limits{Namespace: 32 << 20, LargeInNamespace: 16 << 20, LargeInAll: 64 << 20}}

// rememberSecret has data redacted now and, if the namespace has room to keep it, in later reconciles.
func (e *external) rememberSecret(data []byte) {
	entry := recentSecrets.Put(e.cr.Namespace, checksum.Of(data), data, len(data))
	if entry == nil {
		e.scope.Redactor().AddDocument(data)
		return
	}
	m := e.memory
	if i := slices.Index(m.recentSecrets, entry); i >= 0 {
		m.forgetSecret(i)
	}
	if m.recentSecrets = append(m.recentSecrets, entry); len(m.recentSecrets) > maxRecentSecrets {
		m.forgetSecret(0)
	}
}

func (e *external) redactRecentSecrets() {
	for _, entry := range e.memory.recentSecrets {
		e.scope.Redactor().AddDocument(entry.Value)
	}
}

func (m *memory) forgetSecret(i int) {
	m.recentSecrets[i].Release()
	m.recentSecrets = slices.Delete(m.recentSecrets, i, i+1)
}

// Close frees the room of the remembered Secrets.
func (m *memory) Close() {
	for len(m.recentSecrets) > 0 {
		m.forgetSecret(0)
	}
}
