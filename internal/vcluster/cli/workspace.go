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
	sweepInterval    = 10 * time.Second
)

// inherited is all that a call sees of the provider's environment: what it
// takes to reach a chart repository from a restricted network.
var inherited = []string{"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE", "SSL_CERT_DIR"}

// A workspace is the private folder of one call. The call's processes share a
// lock on it, which tells it from one that a killed provider left behind.
type workspace struct {
	dir  string
	lock *os.File
}

func newWorkspace(helm string) (*workspace, error) {
	removeAbandoned()
	dir, err := os.MkdirTemp("", workspacePattern)
	if err != nil {
		return nil, err
	}
	w := &workspace{dir: dir}
	if w.lock, err = tryLock(dir); err == nil {
		err = w.furnish(helm)
	}
	if err != nil {
		w.remove()
		return nil, err
	}
	return w, nil
}

func (w *workspace) furnish(helm string) error {
	for _, dir := range []string{"bin", "home/.vcluster", "tmp", "work"} {
		if err := os.MkdirAll(w.path(dir), 0o700); err != nil {
			return err
		}
	}
	if err := os.Symlink(helm, w.path("bin/helm")); err != nil {
		return err
	}
	// "delete" drives docker if it finds one. This one cannot run.
	if err := os.WriteFile(w.path("bin/docker"), nil, 0o700); err != nil { //nolint:gosec // Only an executable file hides another.
		return err
	}
	return os.WriteFile(w.path("home/.vcluster/config.json"), []byte(`{"telemetryDisabled":true}`), 0o600)
}

// stage writes the call's files and returns its complete arguments.
func (w *workspace) stage(ctx context.Context, k call) ([]string, error) {
	if k.target == nil {
		return k.args, nil
	}
	if err := k.target.validate(); err != nil {
		return nil, err
	}
	if err := writeKubeconfig(ctx, w.path("kubeconfig"), k.target.Host, k.target.Namespace); err != nil {
		return nil, errors.Wrap(err, "cannot write the host's kubeconfig")
	}
	if k.values == nil {
		return k.args, nil
	}
	// The CLI takes a file name that is valid base64 for content; a dot rules that out.
	file := w.path("values.yaml")
	return append(slices.Clone(k.args), "--values="+file), errors.Wrap(os.WriteFile(file, k.values, 0o600), "cannot write the values")
}

func (w *workspace) environment() []string {
	env := []string{
		"HOME=" + w.path("home"),
		"TMPDIR=" + w.path("tmp"),
		"KUBECONFIG=" + w.path("kubeconfig"),
		"PATH=" + w.path("bin") + ":/usr/bin:/bin", // the system's folders serve wrapper scripts
		"VCLUSTER_SKIP_VERSION_CHECK=true",
	}
	for _, name := range inherited {
		if value, ok := os.LookupEnv(name); ok {
			env = append(env, name+"="+value)
		}
	}
	return env
}

func (w *workspace) path(name string) string { return filepath.Join(w.dir, name) }

func (w *workspace) remove() {
	_ = os.RemoveAll(w.dir) // removeAbandoned tries again
	if w.lock != nil {
		_ = w.lock.Close()
	}
}

// Sweep removes what killed providers have left, until ctx ends. It does not wait for a call, which a standby or a
// provider at rest never makes, and it goes on, because a killed provider's helm may hold its workspace for a while.
func Sweep(ctx context.Context) {
	wait.Until(removeAbandoned, sweepInterval, ctx.Done())
}

// removeAbandoned deletes the workspaces of killed providers, which hold credentials.
func removeAbandoned() {
	dirs, _ := filepath.Glob(filepath.Join(os.TempDir(), workspacePattern))
	for _, dir := range dirs {
		// A new one may not be locked yet.
		if info, err := os.Lstat(dir); err != nil || !info.IsDir() || time.Since(info.ModTime()) < 10*time.Second {
			continue
		}
		if lock, err := tryLock(dir); err == nil {
			(&workspace{dir: dir, lock: lock}).remove()
		}
	}
}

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
