package crossplane

import (
	"archive/tar"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/pkg/errors"
)

// pull fetches the container's image from its registry and unpacks it into p.Root.
func (p *Pod) pull(ctx context.Context) error {
	ref, err := name.ParseReference(p.Container().Image, name.StrictValidation)
	if err != nil {
		return err
	}
	image, err := remote.Image(ref, remote.WithContext(ctx))
	if err != nil {
		return err
	}
	config, err := image.ConfigFile()
	if err != nil {
		return err
	}
	p.Image = config.Config
	files := mutate.Extract(image)
	defer files.Close()
	root, err := os.OpenRoot(p.Root)
	if err != nil {
		return err
	}
	defer root.Close()
	return unpack(tar.NewReader(files), root)
}

func unpack(files *tar.Reader, root *os.Root) error {
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return root.Chmod(".", 0o755)
		}
		if err != nil {
			return err
		}
		if err := unpackEntry(header, files, root); err != nil {
			return errors.Wrapf(err, "cannot unpack %s", header.Name)
		}
	}
}

func unpackEntry(header *tar.Header, content io.Reader, root *os.Root) error {
	path := filepath.Clean(header.Name)
	if header.Typeflag == tar.TypeDir {
		if err := root.MkdirAll(path, 0o700); err != nil {
			return err
		}
		return root.Chmod(path, header.FileInfo().Mode())
	}
	data, err := io.ReadAll(content)
	if err != nil {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := root.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	return root.Chmod(path, header.FileInfo().Mode())
}
