package cli

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

const (
	workspacePattern = "provider-clusters-vcluster-*"
	cleanupInterval  = 10 * time.Second

	// A workspace younger than minAbandonedAge is never removed, because its creator may not have locked it yet.
	minAbandonedAge = 10 * time.Second
)

// inheritedEnv lists the only variables that a command inherits from the provider.
// They are needed to reach a chart repository from a restricted network.
var inheritedEnv = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// A workspace is the private folder of one command. The command's processes hold a file
// lock on it, so a workspace that is not locked was left behind by a killed provider.
type workspace struct {
	dir  string
	lock *os.File
}

func newWorkspace(helm string) (*workspace, error) {
	removeAbandonedWorkspaces()
	dir, err := os.MkdirTemp("", workspacePattern)
	if err != nil {
		return nil, err
	}
	w := &workspace{dir: dir}
	if w.lock, err = tryLock(dir); err == nil {
		err = w.populate(helm)
	}
	if err != nil {
		w.remove()
		return nil, err
	}
	return w, nil
}

// populate creates the folders, programs and CLI configuration that every command needs.
func (w *workspace) populate(helm string) error {
	for _, dir := range []string{"bin", "home/.vcluster", "tmp", "work"} {
		if err := os.MkdirAll(w.path(dir), 0o700); err != nil {
			return err
		}
	}
	if err := os.Symlink(helm, w.path("bin/helm")); err != nil {
		return err
	}
	// "vcluster delete" runs docker if it is on PATH. This empty file shadows the real one.
	if err := os.WriteFile(w.path("bin/docker"), nil, 0o700); err != nil { //nolint:gosec // Only an executable file shadows another on PATH.
		return err
	}
	return os.WriteFile(w.path("home/.vcluster/config.json"), []byte(`{"telemetryDisabled":true}`), 0o600)
}

// writeInputs writes the command's kubeconfig and values file, and returns its complete arguments.
func (w *workspace) writeInputs(ctx context.Context, inv invocation) ([]string, error) {
	if inv.target == nil {
		return inv.args, nil
	}
	if err := inv.target.validate(); err != nil {
		return nil, err
	}
	if err := writeKubeconfig(ctx, w.path("kubeconfig"), inv.target.Host, inv.target.Namespace); err != nil {
		return nil, errors.Wrap(err, "cannot write the host's kubeconfig")
	}
	if inv.values == nil {
		return inv.args, nil
	}
	// The CLI decodes a file name that is valid base64 as if it were the values. The dot prevents that.
	file := w.path("values.yaml")
	return append(slices.Clone(inv.args), "--values="+file), errors.Wrap(os.WriteFile(file, inv.values, 0o600), "cannot write the values")
}

func (w *workspace) environment() []string {
	env := []string{
		"HOME=" + w.path("home"),
		"TMPDIR=" + w.path("tmp"),
		"KUBECONFIG=" + w.path("kubeconfig"),
		"PATH=" + w.path("bin") + ":/usr/bin:/bin", // wrapper scripts need the system's programs
		"VCLUSTER_SKIP_VERSION_CHECK=true",
		softMemory,
	}
	for _, name := range inheritedEnv {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) remove() {
	_ = os.RemoveAll(w.dir) // removeAbandonedWorkspaces tries again
	if w.lock != nil {
		_ = w.lock.Close()
	}
}

// CleanUpWorkspaces removes the workspaces of killed providers periodically, until ctx ends. Every command
// does that too, but a standby or idle provider runs none. It repeats because a killed provider's helm
// may keep its workspace locked for a while.
func CleanUpWorkspaces(ctx context.Context) {
	wait.Until(removeAbandonedWorkspaces, cleanupInterval, ctx.Done())
}

// removeAbandonedWorkspaces deletes the workspaces that killed providers left behind. They contain credentials.
func removeAbandonedWorkspaces() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), workspacePattern))
	for _, dir := range dirs {
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || time.Since(info.ModTime()) < minAbandonedAge {
			continue
		}
		if lock, err := tryLock(dir); err == nil {
			(&workspace{dir: dir, lock: lock}).remove()
		}
	}
}

// tryLock locks dir until every copy of the returned file is closed. It fails if dir is already locked.
func tryLock(dir string) (*os.File, error) {
	f, err := os.Open(filepath.Clean(dir))
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB); err != nil {
		_ = f.Close()
		return nil, err
	}
	return f, nil
}
