package tools

import (
	"fmt"
	"os"
	"path/filepath"
	"syscall"

	"github.com/pkg/errors"
)

// cached returns the folder for key in the user's cache, which every checkout
// on the machine shares. It calls fill unless an earlier call has completed.
func cached(key string, fill func(dir string) error) (string, error) {
	base, err := os.UserCacheDir()
	if err != nil {
		return "", errors.Wrap(err, "cannot find the user's cache folder")
	}
	dir := filepath.Join(base, "provider-clusters", key)
	complete := filepath.Join(dir, ".complete")

	return dir, locked(dir+".lock", func() error {
		if exists(complete) {
			return nil
		}
		fmt.Fprintf(os.Stderr, "Preparing %s (first use only)\n", dir)
		if err := os.RemoveAll(dir); err != nil {
			return errors.Wrap(err, "cannot remove an unfinished installation")
		}
		if err := fill(dir); err != nil {
			return err
		}
		return errors.Wrap(os.WriteFile(complete, nil, 0o600), "cannot mark the installation complete")
	})
}

// locked runs fn under an exclusive lock on the file at path. The lock excludes other goroutines as well as other processes.
func locked(path string, fn func() error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o750); err != nil {
		return errors.Wrap(err, "cannot create the cache folder")
	}
	f, err := os.OpenFile(path, os.O_CREATE|os.O_RDWR, 0o600)
	if err != nil {
		return errors.Wrap(err, "cannot open the lock")
	}
	defer f.Close()
	if err := syscall.Flock(int(f.Fd()), syscall.LOCK_EX); err != nil {
		return errors.Wrapf(err, "cannot lock %s", path)
	}
	return fn()
}
