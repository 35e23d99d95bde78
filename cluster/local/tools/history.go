package tools

import (
	"archive/zip"
	"context"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/pkg/errors"
)

// ErrNoHistory means that git cannot find a commit, as in a shallow clone or a
// source archive.
var ErrNoHistory = errors.New("git history is missing")

// ProviderAt returns the path of cmd/provider as built from a commit of this
// repository, given by its full hash. The binary is kept in the user's cache,
// so only the first call on a machine needs the history.
func ProviderAt(ctx context.Context, commit string) (string, error) {
	root, err := Root()
	if err != nil {
		return "", err
	}
	dir, err := cached("provider-"+commit, func(dir string) error {
		if err := run(exec.CommandContext(ctx, "git", "-C", root, "cat-file", "-e", commit+"^{commit}")); err != nil {
			return errors.Wrap(ErrNoHistory, err.Error())
		}
		source := filepath.Join(dir, "source")
		defer os.RemoveAll(source) //nolint:errcheck // A leftover only takes up space.
		if err := exportCommit(ctx, root, commit, source); err != nil {
			return err
		}
		// The cache may lie inside some other repository or Go workspace.
		build := exec.CommandContext(ctx, "go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", filepath.Join(dir, "provider"), "./cmd/provider")
		build.Dir, build.Env = source, append(os.Environ(), "GOWORK=off")
		return run(build)
	})
	return filepath.Join(dir, "provider"), errors.Wrapf(err, "cannot build the provider of commit %s", commit)
}

// exportCommit writes the files of a commit to dest. It changes nothing in the repository.
func exportCommit(ctx context.Context, repository, commit, dest string) error {
	if err := os.MkdirAll(dest, 0o750); err != nil {
		return errors.Wrap(err, "cannot create a folder for the source")
	}
	path := filepath.Join(dest, ".source.zip")
	if err := run(exec.CommandContext(ctx, "git", "-C", repository, "archive", "--format=zip", "--output="+path, commit)); err != nil {
		return err
	}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return errors.Wrap(err, "cannot open the source archive")
	}
	defer archive.Close()
	return errors.Wrap(os.CopyFS(dest, archive), "cannot unpack the source archive")
}
