package stack

import (
	"cmp"
	"context"
	"crypto/rand"
	"net/netip"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/pki"
	"github.com/providerclusters/provider-clusters/cluster/local/process"
)

// ClusterOptions configure a cluster. The zero value gives an ordinary one.
type ClusterOptions struct {
	// Name is used for the cluster's folder and in its kubeconfigs.
	Name string
	// Controllers are run besides the default ones, such as "deployment".
	Controllers []string
	// NoControllers leaves out kube-controller-manager. The cluster is cheaper,
	// but collects no garbage and never finishes deleting a namespace.
	NoControllers bool
	// OwnEtcd gives the cluster an etcd to itself, which Snapshot and Restore need.
	OwnEtcd bool
	// APIServerFlags and ControllerFlags come last, so they override the stack's.
	APIServerFlags, ControllerFlags []string
	// Prepare runs on the empty cluster before its controllers start. The garbage collector
	// then knows the kinds that Prepare adds at once, rather than after 30 s.
	Prepare func(context.Context, *Cluster) error
	// ClientCA, if set, is called at each start. It returns an additional CA,
	// in PEM, whose client certificates the cluster accepts.
	ClientCA func() []byte
}

// A Cluster is a kube-apiserver and a kube-controller-manager, without nodes.
type Cluster struct {
	// Name is the one given in its options, or "cluster".
	Name string
	// Dir holds its certificates and logs.
	Dir string

	stack      *Stack
	options    ClusterOptions
	address    netip.AddrPort
	adminToken string
	tokenKey   []byte
	identity   atomic.Pointer[identity]
	audit      auditLog
	kinds      kindIndex
	// etcd is nil unless the cluster has its own.
	etcd *etcd

	lifecycle   sync.Mutex
	etcdPrefix  string
	prepared    bool
	apiServer   *process.Process
	controllers *process.Process
}

// StartCluster returns a new, empty cluster that is ready for requests.
func (s *Stack) StartCluster(ctx context.Context, o ClusterOptions) (*Cluster, error) {
	c, err := s.NewCluster(o)
	if err != nil {
		return nil, err
	}
	return c, c.Start(ctx)
}

// NewCluster returns a cluster that has an address and credentials, but is not
// started yet.
func (s *Stack) NewCluster(o ClusterOptions) (*Cluster, error) {
	c := &Cluster{
		Name:       cmp.Or(o.Name, "cluster"),
		stack:      s,
		options:    o,
		adminToken: rand.Text(),
		tokenKey:   pki.NewCA("service-accounts").Key,
		etcdPrefix: "/" + rand.Text(),
	}
	var err error
	if c.Dir, err = s.NewDir(c.Name); err != nil {
		return nil, err
	}
	if c.address, err = process.ReserveAddress(); err != nil {
		return nil, err
	}
	if o.OwnEtcd {
		if c.etcd, err = s.newEtcd(c.Dir); err != nil {
			return nil, err
		}
	}
	c.audit.path = filepath.Join(c.Dir, "audit.log")
	return c, c.newIdentity()
}

// URL returns the API server's address, which never changes.
func (c *Cluster) URL() string { return "https://" + c.address.String() }

// APIServerPID returns the process ID of the API server, which must be running.
func (c *Cluster) APIServerPID() int {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	return c.apiServer.PID()
}

// Start starts a stopped cluster with the data it had, and waits until it is
// ready. It does nothing to a running one.
func (c *Cluster) Start(ctx context.Context) error {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	return c.start(ctx)
}

// Stop kills the cluster's processes, so that connections are refused.
func (c *Cluster) Stop() {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	c.stop()
}

// Replace restarts the cluster with no data. Its address, CA and admin
// credentials stay valid. Its objects and service accounts are gone.
func (c *Cluster) Replace(ctx context.Context) error {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	c.stop()
	c.etcdPrefix, c.prepared = "/"+rand.Text(), false
	return c.start(ctx)
}

// RotateCA gives the cluster a new CA, so that every earlier kubeconfig stops
// working. A running cluster is restarted and keeps its objects.
func (c *Cluster) RotateCA(ctx context.Context) error {
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	running := c.apiServer.Running()
	c.stop()
	if err := c.newIdentity(); err != nil || !running {
		return err
	}
	return c.start(ctx)
}

func (c *Cluster) start(ctx context.Context) (err error) {
	if c.apiServer.Running() {
		return nil
	}
	defer func() {
		if err != nil {
			c.stop()
			err = errors.Wrapf(err, "cannot start cluster %s", c.Name)
		}
	}()
	if c.etcd != nil {
		if err := c.etcd.start(ctx); err != nil {
			return err
		}
	}
	if err := c.startAPIServer(ctx); err != nil {
		return err
	}
	if !c.prepared && c.options.Prepare != nil {
		if err := c.options.Prepare(ctx, c); err != nil {
			return err
		}
	}
	c.prepared = true
	if c.options.NoControllers {
		return nil
	}
	return c.startControllers(ctx)
}

func (c *Cluster) stop() {
	c.controllers.Kill()
	c.apiServer.Kill()
	if c.etcd != nil {
		c.etcd.process.Kill()
	}
}
