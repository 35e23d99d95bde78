package stack

import (
	"context"
	"crypto/rand"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/cluster/local/process"
	"github.com/providerclusters/provider-clusters/cluster/local/tools"
)

var errSharedEtcd = errors.New("the cluster needs ClusterOptions.OwnEtcd")

// An etcd is a cluster of one member. It keeps its addresses and its data when it is restarted.
type etcd struct {
	stack              *Stack
	dir                string
	clientURL, peerURL string
	flags              []string
	process            *process.Process
}

func (s *Stack) newEtcd(dir string, flags ...string) (*etcd, error) {
	clients, err := process.ReserveAddress()
	if err != nil {
		return nil, err
	}
	peers, err := process.ReserveAddress()
	if err != nil {
		return nil, err
	}
	return &etcd{stack: s, dir: dir, clientURL: "http://" + clients.String(), peerURL: "http://" + peers.String(), flags: flags}, nil
}

func (e *etcd) dataDir() string { return filepath.Join(e.dir, "etcd") }

// memberFlags are those that etcd and a restore must agree on.
func (e *etcd) memberFlags() []string {
	return []string{"--data-dir=" + e.dataDir(), "--initial-advertise-peer-urls=" + e.peerURL, "--initial-cluster=default=" + e.peerURL}
}

func (e *etcd) start(ctx context.Context) error {
	if e.process.Running() {
		return nil
	}
	path, err := tools.Path(ctx, "etcd")
	if err != nil {
		return err
	}
	addresses := []string{"--listen-client-urls=" + e.clientURL, "--advertise-client-urls=" + e.clientURL, "--listen-peer-urls=" + e.peerURL}
	e.process, err = e.stack.Start(process.Spec{
		Path: path,
		Log:  filepath.Join(e.dir, "etcd.log"),
		Env:  append([]string{"ETCD_UNSUPPORTED_ARCH=" + runtime.GOARCH}, e.stack.options.ServerEnv...), // etcd 3.4 starts on Arm only if asked to.
		Args: slices.Concat(e.memberFlags(), addresses, e.flags),
	})
	if err != nil {
		return err
	}
	return e.process.Await(ctx, process.AnswersOK(http.DefaultClient, e.clientURL+"/health"))
}

func etcdctl(ctx context.Context, args ...string) error {
	path, err := tools.Path(ctx, "etcdctl")
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env = []string{"ETCDCTL_API=3"}
	out, err := cmd.CombinedOutput()
	return errors.Wrapf(err, "cannot run %s:\n%s", cmd, out)
}

func (c *Cluster) etcdURL() string {
	if c.etcd != nil {
		return c.etcd.clientURL
	}
	return c.stack.EtcdURL
}

// Snapshot saves the etcd of a running cluster, and returns the file's path.
func (c *Cluster) Snapshot(ctx context.Context) (string, error) {
	if c.etcd == nil {
		return "", errSharedEtcd
	}
	snapshot := c.file("snapshot-" + rand.Text())
	return snapshot, etcdctl(ctx, "--endpoints="+c.etcd.clientURL, "snapshot", "save", snapshot)
}

// Restore stops the cluster, replaces its etcd's data with a snapshot, and starts it again.
// Its resource versions go back to those of the snapshot, and are then given out a second time.
func (c *Cluster) Restore(ctx context.Context, snapshot string) error {
	if c.etcd == nil {
		return errSharedEtcd
	}
	c.lifecycle.Lock()
	defer c.lifecycle.Unlock()
	c.stop()
	if err := os.RemoveAll(c.etcd.dataDir()); err != nil {
		return errors.Wrap(err, "cannot remove etcd's data")
	}
	if err := etcdctl(ctx, append([]string{"snapshot", "restore", snapshot}, c.etcd.memberFlags()...)...); err != nil {
		return err
	}
	return c.start(ctx)
}
