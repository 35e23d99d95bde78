package bundlespec

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"io"
	"slices"
	"strconv"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// A snapshot is stored in Secrets. The first has these keys, and the others, its parts, hold the inputs.
const (
	indexKey = "index.json"
	specKey  = "spec.json.gz"

	// maxSpecBytes is above what a resource can hold.
	maxSpecBytes = 8 << 20
)

// ErrSnapshotLost is wrapped by the error for a snapshot whose Secrets are gone or damaged. That error does not
// wrap inputs.ErrMissing, because an optional source would then count as absent, and its objects be pruned.
var ErrSnapshotLost = errors.New("is missing or damaged")

var indexFormat = versioned.Format[index]{Version: 1}

// A Spec is the part of a set's spec that a revision covers.
type Spec struct {
	Bundle    v1alpha1.BundleTemplate   `json:"bundle"`
	Overrides []v1alpha1.ValuesOverride `json:"overrides,omitempty"`
}

// An index says where the inputs are. Parts are counted from 1.
type index struct {
	Parts   int            `json:"parts"`
	Objects []storedObject `json:"objects,omitempty"`
	Files   []storedFile   `json:"files,omitempty"`
}

// A storedObject is a part with the keys of a ConfigMap or Secret.
type storedObject struct {
	Secret bool   `json:"secret,omitempty"`
	Name   string `json:"name"`
	Part   int    `json:"part"`
}

// A storedFile is the download or the inline text of an entry of templates.
type storedFile struct {
	Entry int `json:"entry"`
	// Version and Digest are the pin of a download, and SHA256 the digest of its bytes.
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest,omitempty"`
	SHA256  string `json:"sha256,omitempty"`
	Size    int    `json:"size"`
	// Parts each hold the next piece, under the entry's number. There is none if the download is too large to store.
	Parts []int `json:"parts,omitempty"`
}

// PartName returns the name of a snapshot's Secret. Part 0 is the first.
func PartName(snapshot string, part int) string {
	if part == 0 {
		return snapshot
	}
	return snapshot + "-" + strconv.Itoa(part)
}

// A Snapshot is a stored revision. It is an inputs.DataReader that gives each ConfigMap and Secret as it was then.
type Snapshot struct {
	reader inputs.DataReader
	name   string
	index  index
	spec   []byte
}

// OpenSnapshot reads the first Secret of a snapshot. The others are read when they are needed.
func OpenSnapshot(ctx context.Context, r inputs.DataReader, name string) (*Snapshot, error) {
	s := &Snapshot{reader: r, name: name}
	head, err := s.part(ctx, 0)
	if err != nil {
		return nil, err
	}
	s.spec = head[specKey]
	s.index, err = indexFormat.Decode(string(head[indexKey]))
	if version, newer := versioned.IsNewer(err); newer {
		return nil, errors.Errorf("cannot read version %d of the snapshot in Secret %s; upgrade the provider", version, name)
	}
	if err != nil {
		return nil, s.lost(0)
	}
	return s, nil
}

func (s *Snapshot) lost(part int) error {
	return condition.Waitf(v1alpha1.ReasonWaitingForInput,
		"Secret %s, which holds a snapshot of the set's inputs, %w; restore it, or give the cluster a later revision", PartName(s.name, part), ErrSnapshotLost)
}

func (s *Snapshot) part(ctx context.Context, part int) (map[string][]byte, error) {
	data, err := s.reader.SecretData(ctx, PartName(s.name, part))
	if errors.Is(err, inputs.ErrMissing) {
		return nil, s.lost(part)
	}
	return data, err
}

// Parts returns how many Secrets it has besides the first.
func (s *Snapshot) Parts() int { return s.index.Parts }

// Spec returns the spec, in which long inline templates are replaced by a comment.
func (s *Snapshot) Spec() (spec Spec, err error) {
	unpacked, err := gzip.NewReader(bytes.NewReader(s.spec))
	if err != nil || json.NewDecoder(io.LimitReader(unpacked, maxSpecBytes)).Decode(&spec) != nil {
		return Spec{}, s.lost(0)
	}
	return spec, nil
}

// SecretData returns the keys of a Secret that the revision uses.
func (s *Snapshot) SecretData(ctx context.Context, name string) (map[string][]byte, error) {
	return s.objectData(ctx, true, "Secret", name)
}

// ConfigMapData returns the keys of a ConfigMap that the revision uses.
func (s *Snapshot) ConfigMapData(ctx context.Context, name string) (map[string][]byte, error) {
	return s.objectData(ctx, false, "ConfigMap", name)
}

func (s *Snapshot) objectData(ctx context.Context, secret bool, kind, name string) (map[string][]byte, error) {
	i := slices.IndexFunc(s.index.Objects, func(o storedObject) bool { return o.Secret == secret && o.Name == name })
	if i < 0 {
		return nil, condition.Waitf(v1alpha1.ReasonWaitingForInput, "%s %s %w in the snapshot %s", kind, name, inputs.ErrMissing, s.name)
	}
	return s.part(ctx, s.index.Objects[i].Part)
}

func (s *Snapshot) fileOf(entry int) storedFile {
	if i := slices.IndexFunc(s.index.Files, func(f storedFile) bool { return f.Entry == entry }); i >= 0 {
		return s.index.Files[i]
	}
	return storedFile{}
}

func (s *Snapshot) pieces(ctx context.Context, file storedFile) ([][]byte, error) {
	var pieces [][]byte
	size := 0
	for _, part := range file.Parts {
		data, err := s.part(ctx, part)
		if err != nil {
			return nil, err
		}
		piece := data[strconv.Itoa(file.Entry)]
		pieces, size = append(pieces, piece), size+len(piece)
	}
	if size != file.Size {
		return nil, s.lost(file.Parts[0])
	}
	return pieces, nil
}

// Inline returns the text of an inline entry of templates, or nil if that is in the spec.
func (s *Snapshot) Inline(ctx context.Context, entry int) (*string, error) {
	file := s.fileOf(entry)
	if len(file.Parts) == 0 {
		return nil, nil //nolint:nilnil // Short texts stay in the spec.
	}
	pieces, err := s.pieces(ctx, file)
	return new(string(bytes.Join(pieces, nil))), err
}

// Pin returns what a remote entry of templates had given.
func (s *Snapshot) Pin(entry int) fetch.Pin {
	file := s.fileOf(entry)
	return fetch.Pin{Version: file.Version, Digest: file.Digest}
}

// Download returns the content of a pin. stored is false if the snapshot does not hold that.
func (s *Snapshot) Download(ctx context.Context, pin fetch.Pin) (download render.Download, stored bool, err error) {
	i := slices.IndexFunc(s.index.Files, func(f storedFile) bool { return f.Digest != "" && f.Digest == pin.Digest && len(f.Parts) > 0 })
	if i < 0 {
		return render.Download{}, false, nil
	}
	file := s.index.Files[i]
	pieces, err := s.pieces(ctx, file)
	read := func() ([]byte, error) { return bytes.Join(pieces, nil), nil }
	return render.Download{Digest: file.SHA256, Size: file.Size, Read: read}, err == nil, err
}
