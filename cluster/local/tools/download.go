package tools

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/pkg/errors"
)

// An artifact is a published download of a program.
type artifact struct {
	url       string
	checksums string // a bare SHA-256, or a list as sha256sum prints it
	member    string // the program's path in the .tar.gz at url; empty if url is the program
}

// download saves the program at dest, and saves nothing unless the checksum matches.
func (a artifact) download(ctx context.Context, dest string) error {
	list, err := fetch(ctx, a.checksums)
	if err != nil {
		return err
	}
	want, ok := checksumOf(path.Base(a.url), string(list))
	if !ok {
		return errors.Errorf("cannot find a checksum for %s in %s", path.Base(a.url), a.checksums)
	}
	data, err := fetch(ctx, a.url)
	if err != nil {
		return err
	}
	if sum := sha256.Sum256(data); !strings.EqualFold(hex.EncodeToString(sum[:]), want) {
		return errors.Errorf("cannot trust %s: its SHA-256 is %x, but %s was published", a.url, sum, want)
	}
	if a.member != "" {
		if data, err = extract(data, a.member); err != nil {
			return errors.Wrapf(err, "cannot unpack %s from %s", a.member, a.url)
		}
	}
	if err := os.MkdirAll(filepath.Dir(dest), 0o750); err != nil {
		return errors.Wrap(err, "cannot create the program's folder")
	}
	return errors.Wrap(os.WriteFile(dest, data, 0o700), "cannot save the program")
}

func checksumOf(file, list string) (string, bool) {
	if fields := strings.Fields(list); len(fields) == 1 {
		return fields[0], true
	}
	for line := range strings.Lines(list) {
		if fields := strings.Fields(line); len(fields) == 2 && strings.TrimPrefix(fields[1], "*") == file {
			return fields[0], true
		}
	}
	return "", false
}

func fetch(ctx context.Context, url string) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot download %s", url)
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, errors.Wrapf(err, "cannot download %s", url)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, errors.Errorf("cannot download %s: %s", url, resp.Status)
	}
	data, err := io.ReadAll(resp.Body)
	return data, errors.Wrapf(err, "cannot download %s", url)
}

// extract returns one file of a .tar.gz.
func extract(archive []byte, member string) ([]byte, error) {
	unzipped, err := gzip.NewReader(bytes.NewReader(archive))
	if err != nil {
		return nil, err
	}
	files := tar.NewReader(unzipped)
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil, errors.New("the archive has no such file")
		}
		if err != nil {
			return nil, err
		}
		if path.Clean(header.Name) == member {
			return io.ReadAll(files)
		}
	}
}
