package archive

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
)

const (
	blockSize = 512
	// maxExpansion is the best ratio that deflate can reach.
	maxExpansion = 1032
	// maxPeek holds the longest gzip header and the first block after it.
	maxPeek = 128 << 10
	// typeVolumeLabel is what GNU tar writes for --label.
	typeVolumeLabel = 'V'
)

var (
	errNotTar    = errors.New("it is not a tar archive, or an empty one; use .tar.gz")
	errTruncated = errors.New("it ends early; download or pack it again")
	errSparse    = errors.New("it is a sparse file; pack the archive without --sparse")
	errSpecial   = errors.New("it is a device, pipe or other special file; leave it out")
)

// IsArchive reports whether data starts as a tar does, plain or gzipped.
func IsArchive(data []byte) bool {
	if isTarHeader(data) {
		return true
	}
	block, err := firstBlock(data)
	return err == nil && isTarHeader(block)
}

// firstBlock decompresses the start of a gzip stream.
func firstBlock(data []byte) ([]byte, error) {
	if !isGzip(data) {
		return nil, errNotTar
	}
	r, err := gzip.NewReader(bytes.NewReader(data[:min(len(data), maxPeek)]))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(io.LimitReader(r, blockSize))
}

func isGzip(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\x1f\x8b"))
}

// isTarHeader goes by the checksum, because the oldest tar format has no magic number.
func isTarHeader(data []byte) bool {
	const start, end = 148, 156
	if len(data) < blockSize || bytes.IndexByte(data[:blockSize], 0) < 0 {
		return false
	}
	want, err := strconv.ParseInt(strings.Trim(string(data[start:end]), " \x00"), 8, 64)
	var unsigned, signed int64
	for i, c := range data[:blockSize] {
		if i >= start && i < end {
			c = ' '
		}
		unsigned += int64(c)
		signed += int64(int8(c)) //nolint:gosec // Some tars do sum signed bytes.
	}
	return err == nil && (want == unsigned || want == signed)
}

// Unpack returns the files of a tar, plain or gzipped, and charges b for them.
//
// A link that stays inside the archive becomes a copy of its target, and is left out if it has
// none. Of two entries with one path, the later wins. The files of a plain tar are slices of data.
func Unpack(data []byte, b *Budget) (Tree, error) {
	tree, err := unpack(data, b)
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the archive: %w", err)
	}
	return tree, nil
}

// An unpacker reads the entries of one tar.
type unpacker struct {
	data    []byte
	gzipped bool
	stream  *meteredReader
	entries *tar.Reader
	files   *builder
}

func unpack(data []byte, b *Budget) (Tree, error) {
	if !IsArchive(data) {
		return nil, whyNotArchive(data)
	}
	u := &unpacker{data: data, gzipped: !isTarHeader(data), files: newBuilder(b)}
	u.stream = &meteredReader{reader: bytes.NewReader(data), budget: b}
	if u.gzipped {
		var err error
		if u.stream.reader, err = newGunzipper(data); err != nil {
			return nil, readError(err)
		}
	}
	u.entries = tar.NewReader(u.stream)
	if err := u.readEntries(); err != nil {
		return nil, err
	}
	// gzip compares its checksum only at the end of the stream.
	if _, err := io.Copy(io.Discard, u.stream); err != nil {
		return nil, readError(err)
	}
	return u.files.tree()
}

func whyNotArchive(data []byte) error {
	for _, format := range []struct{ magic, name string }{
		{"PK\x03\x04", "a zip file"}, {"PK\x05\x06", "a zip file"},
		{"BZh", "compressed with bzip2"}, {"\xfd7zXZ\x00", "compressed with xz"}, {"\x28\xb5\x2f\xfd", "compressed with zstd"},
	} {
		if bytes.HasPrefix(data, []byte(format.magic)) {
			return fmt.Errorf("it is %s; use .tar.gz", format.name)
		}
	}
	if _, err := firstBlock(data); err != nil && isGzip(data) {
		return readError(err)
	}
	return errNotTar
}

func (u *unpacker) readEntries() error {
	for {
		start := u.stream.offset
		header, err := u.entries.Next()
		if errors.Is(err, io.EOF) {
			// The tar reader also accepts an end with no marker, but a plain tar has no other sign
			// of being whole, and the objects of a missing file would be pruned.
			if !u.gzipped && !u.readEndMarker(start) {
				return errTruncated
			}
			return nil
		}
		if err != nil && !errors.Is(err, tar.ErrInsecurePath) { // cleanPath says more.
			return readError(err)
		}
		if err := u.files.budget.spend(0, 1); err != nil {
			return err
		}
		if err := u.readEntry(header); err != nil {
			return fmt.Errorf("%s: %w", quote(header.Name), err)
		}
	}
}

// readEndMarker reports whether what was read of a plain tar since start ends in a block of zeros.
func (u *unpacker) readEndMarker(start int) bool {
	last := u.stream.offset - blockSize
	return last >= start && len(bytes.Trim(u.data[last:u.stream.offset], "\x00")) == 0
}

func (u *unpacker) readEntry(header *tar.Header) error {
	if header.Typeflag == tar.TypeXGlobalHeader || header.Typeflag == typeVolumeLabel {
		return nil // These are no files, and GNU tar gives the first an absolute name.
	}
	name, err := cleanPath(header.Name)
	if err != nil {
		return err
	}
	if isSparse(header) {
		return errSparse
	}
	switch header.Typeflag {
	case tar.TypeDir:
		return u.files.addFolder(name)
	case tar.TypeSymlink:
		return u.files.addSymlink(name, header.Linkname)
	case tar.TypeLink:
		return u.files.addHardLink(name, header.Linkname)
	case tar.TypeReg, tar.TypeCont:
		content, err := u.readContent(header.Size)
		if err != nil {
			return readError(err)
		}
		return u.files.addFile(name, content)
	default:
		return errSpecial
	}
}

func isSparse(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if strings.HasPrefix(key, "GNU.sparse.") {
			return true
		}
	}
	return header.Typeflag == tar.TypeGNUSparse
}

// readContent allocates only a size that the budget allows and that the archive could hold.
func (u *unpacker) readContent(size int64) ([]byte, error) {
	if size > int64(u.files.budget.Bytes) {
		return nil, errTooLarge
	}
	if !u.gzipped {
		start := u.stream.offset
		if _, err := io.Copy(io.Discard, u.entries); err != nil {
			return nil, err
		}
		return u.data[start:u.stream.offset:u.stream.offset], nil
	}
	if size > int64(len(u.data))*maxExpansion {
		return nil, io.ErrUnexpectedEOF
	}
	content := make([]byte, size)
	_, err := io.ReadFull(u.entries, content)
	return content, err
}

func readError(err error) error {
	switch {
	case errors.Is(err, errTooLarge):
		return err
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return errTruncated
	}
	return fmt.Errorf("it is corrupt (%w); download or pack it again", err)
}

// A gunzipper reads concatenated gzip streams, as gzip.Reader does. It also accepts the zeros
// with which BSD tar pads its last block when it writes to a pipe.
type gunzipper struct {
	compressed *bytes.Buffer
	member     *gzip.Reader
}

func newGunzipper(data []byte) (*gunzipper, error) {
	g := &gunzipper{compressed: bytes.NewBuffer(data), member: &gzip.Reader{}}
	return g, g.nextMember()
}

func (g *gunzipper) nextMember() error {
	err := g.member.Reset(g.compressed)
	g.member.Multistream(false)
	return err
}

func (g *gunzipper) Read(p []byte) (int, error) {
	for {
		n, err := g.member.Read(p)
		if !errors.Is(err, io.EOF) {
			return n, err
		}
		if n > 0 {
			return n, nil
		}
		if len(bytes.TrimLeft(g.compressed.Bytes(), "\x00")) == 0 {
			return 0, io.EOF
		}
		if err := g.nextMember(); err != nil {
			return 0, err
		}
	}
}
