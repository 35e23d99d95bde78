package fetch

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"os"
	"runtime"
	"sync"
	"time"
)

const (
	// minFileCharge makes the quotas limit open files too.
	minFileCharge = 256 << 10
	// A full store starts a garbage collection at most once in collectInterval, and gives its cleanups collectWait.
	collectInterval = 5 * time.Second
	collectWait     = 100 * time.Millisecond

	useLess = "use fewer or smaller ones, or give the provider a --download-dir that is on a disk"
)

// An Artifact is fetched content. It never changes, and its bytes are freed once it is unreachable.
type Artifact struct {
	Pin Pin
	// ContentDigest is the SHA-256 of the bytes, in hex.
	ContentDigest string
	Size          int

	credential credentialID
	blob       *blob
}

// Read returns a new copy of the bytes. It is safe for concurrent use.
func (a *Artifact) Read() ([]byte, error) {
	data := make([]byte, a.blob.size)
	if _, err := a.blob.ReadAt(data, 0); err != nil && len(data) > 0 {
		return nil, fmt.Errorf("cannot read a fetched source from its temporary file: %w", withoutPath(err))
	}
	return data, nil
}

func (a *Artifact) charge() int64 { return max(a.blob.size, minFileCharge) }

// withoutPath drops the random name of a temporary file.
func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

// A blob is bytes in an unlinked file, which not even a killed process leaves behind.
type blob struct {
	size    int64
	digest  string
	content io.ReaderAt
	// free may be called early by the only holder.
	free func()
}

func (b *blob) ReadAt(p []byte, offset int64) (int, error) {
	defer runtime.KeepAlive(b)
	return b.content.ReadAt(p, offset)
}

func (b *blob) reader() io.Reader { return io.NewSectionReader(b, 0, b.size) }

// head returns the first bytes, which tell the format.
func (b *blob) head() []byte {
	head := make([]byte, 512)
	n, _ := b.ReadAt(head, 0)
	return head[:n]
}

// A store makes blobs, and limits their total size.
type store struct {
	limits limits
	dir    string

	mu        sync.Mutex
	used      int64
	collected time.Time
}

// write returns a blob of what fill writes.
func (s *store) write(fill func(io.Writer) error) (*blob, error) {
	w := s.newWriter()
	if err := fill(w); err != nil {
		w.free()
		return nil, err
	}
	b := &blob{size: w.size, digest: digestOf(w.hash), content: w.file, free: sync.OnceFunc(w.free)}
	if w.file == nil {
		b.content = bytes.NewReader(w.memory)
	}
	runtime.AddCleanup(b, func(free func()) { free() }, b.free)
	return b, nil
}

func (s *store) copy(from io.Reader) (*blob, error) {
	return s.write(func(w io.Writer) error {
		_, err := io.Copy(w, from)
		return err
	})
}

func digestOf(h hash.Hash) string { return digestPrefix + hex.EncodeToString(h.Sum(nil)) }

func (s *store) tooLarge() error {
	return problemf("the content is larger than the limit of %s", sizeText(s.limits.artifactBytes))
}

func (s *store) newWriter() *blobWriter {
	w := &blobWriter{store: s, hash: sha256.New()}
	file, err := os.CreateTemp(s.dir, "source-")
	if err == nil {
		if err = os.Remove(file.Name()); err == nil {
			w.file = file
			return w
		}
		_ = file.Close()
	}
	w.noFile = withoutPath(err)
	return w
}

func (s *store) add(size, limit int64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if size > 0 && s.used+size > limit {
		return false
	}
	s.used += size
	return true
}

// collect frees the blobs that are unreachable, and reports whether it tried.
func (s *store) collect() bool {
	s.mu.Lock()
	due := time.Since(s.collected) > collectInterval
	if due {
		s.collected = time.Now()
	}
	s.mu.Unlock()
	if due {
		runtime.GC()
		time.Sleep(collectWait)
	}
	return due
}

type blobWriter struct {
	store         *store
	hash          hash.Hash
	size, charged int64
	file          *os.File
	// noFile is why the bytes go to memory.
	noFile error
	memory []byte
}

func (w *blobWriter) Write(p []byte) (int, error) {
	if w.size += int64(len(p)); w.size > w.store.limits.artifactBytes {
		return 0, w.store.tooLarge()
	}
	if err := w.reserve(); err != nil {
		return 0, err
	}
	w.hash.Write(p)
	if w.file == nil {
		w.memory = append(w.memory, p...)
	} else if _, err := w.file.Write(p); err != nil {
		return 0, problemf("cannot write a temporary file in %s: %v", w.store.dir, withoutPath(err))
	}
	return len(p), nil
}

func (w *blobWriter) reserve() error {
	limit, needed := w.store.limits.totalBytes, max(w.size, minFileCharge)
	if w.file == nil {
		limit, needed = w.store.limits.memoryBytes, w.size
	}
	more := needed - w.charged
	if w.store.add(more, limit) || w.store.collect() && w.store.add(more, limit) {
		w.charged = needed
		return nil
	}
	if w.file == nil {
		return problemf("cannot make a temporary file in %s (%v), and the %s of memory that stand in for it are used up; "+
			"give the provider a writable volume there, or set --download-dir", w.store.dir, w.noFile, sizeText(limit))
	}
	return problemf("the sources of all namespaces take more than %s; "+useLess, sizeText(limit))
}

func (w *blobWriter) free() {
	if w.file != nil {
		_ = w.file.Close()
	}
	w.store.add(-w.charged, 0)
}
