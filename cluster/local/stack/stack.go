// Package stack runs real Kubernetes API servers and the real provider as
// local processes. They listen on loopback only and end with the Stack.
package stack

import (
	"context"
	"os"
	"path/filepath"
	"sync"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

// Options configure a stack. The zero value gives an ordinary one.
type Options struct {
	// ServerEnv ("NAME=value") overrides the environment of etcd and of the Kubernetes and Gardener servers.
	ServerEnv []string
	// APIServerFlags are for every kube-apiserver. Those of ClusterOptions override them.
	APIServerFlags []string
}

// A Stack is one etcd, and the clusters and providers that were started on it. It is safe for concurrent use.
type Stack struct {
	*process.Group

	// Root is the top folder of the checkout.
	Root string
	// EtcdURL is shared by all API servers without ClusterOptions.OwnEtcd. Each stores its objects under its own prefix.
	EtcdURL string

	options Options
	crds    func() ([]*unstructured.Unstructured, error)
	life    context.Context //nolint:containedctx // It is the stack's own lifetime.
	cancel  context.CancelFunc

	mu        sync.Mutex
	providers []*Provider
}

// Start returns a stack with no clusters yet. The caller must Close it.
func Start(ctx context.Context, o Options) (*Stack, error) {
	root, err := tools.Root()
	if err != nil {
		return nil, err
	}
	group, err := process.NewGroup()
	if err != nil {
		return nil, err
	}
	s := &Stack{Group: group, Root: root, options: o}
	s.life, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.crds = sync.OnceValues(func() ([]*unstructured.Unstructured, error) { return readCRDs(root) })
	shared, err := s.newEtcd(s.Dir, "--unsafe-no-fsync")
	if err == nil {
		err = shared.start(ctx)
	}
	if err != nil {
		s.Close()
		return nil, err
	}
	s.EtcdURL = shared.clientURL
	return s, nil
}

// Context returns a context that ends when the stack is closed.
func (s *Stack) Context() context.Context { return s.life }

// Close ends every process of the stack and removes its files.
func (s *Stack) Close() {
	s.cancel()
	s.Group.Close()
}

// NewDir creates a folder inside the stack's folder. Its name starts with name.
func (s *Stack) NewDir(name string) (string, error) {
	dir, err := os.MkdirTemp(s.Dir, name+"-")
	return dir, errors.Wrapf(err, "cannot create a folder for %s", name)
}

// WriteFiles saves files, by name, in dir. Only the user can read them.
func WriteFiles(dir string, files map[string][]byte) error {
	for name, data := range files {
		if err := os.WriteFile(filepath.Join(dir, name), data, 0o600); err != nil {
			return errors.Wrapf(err, "cannot write %s", name)
		}
	}
	return nil
}
