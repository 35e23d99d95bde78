package inventory

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"encoding/json"
	"io"
	"regexp"
	"strings"
	"sync"

	"github.com/pkg/errors"
)

const (
	// Version 2 has longer fingerprints than version 1, in base64 instead of hex. Only version 2 is written.
	prefixV1, prefixV2                     = "v1:", "v2:"
	fingerprintBytesV1, fingerprintBytesV2 = 16, 24

	maxUnpacked = 32 << 20
	// fingerprintAllowance is an upper bound on the bytes that one fingerprint adds to an encoded inventory.
	fingerprintAllowance = 40
)

// ErrNewerFormat means that a later release wrote the inventory or record, so it must not be overwritten.
var ErrNewerFormat = errors.New("a later release of the provider has written it; upgrade the provider")

var (
	anyPrefix = regexp.MustCompile(`^v[0-9]+:`)
	// Compressors are pooled because each allocates almost a megabyte.
	compressors = sync.Pool{New: func() any { return gzip.NewWriter(nil) }}
)

type storedInventory struct {
	Cluster Cluster       `json:"cluster"`
	Groups  []storedGroup `json:"groups"`
}

type storedGroup struct {
	Kind

	Namespace string        `json:"namespace,omitempty"`
	Objects   []storedEntry `json:"objects"`
}

type storedEntry struct {
	Name        string `json:"name"`
	Wave        int    `json:"wave,omitempty"`
	Keep        bool   `json:"keep,omitempty"`
	Owned       bool   `json:"owned,omitempty"`
	Dirty       bool   `json:"dirty,omitempty"`
	Fingerprint string `json:"stamp,omitempty"`
	HookOf      string `json:"hook,omitempty"`
}

// Encode returns the stored form: v2: and then JSON, gzipped, in base64.
func (inv Inventory) Encode() string {
	stored := storedInventory{Cluster: inv.Cluster}
	for _, id := range inv.IDs() {
		entry := inv.Entries[id]
		kind := Kind{Group: id.Group, Version: entry.Version, Kind: id.Kind}
		if n := len(stored.Groups); n == 0 || stored.Groups[n-1].Kind != kind || stored.Groups[n-1].Namespace != id.Namespace {
			stored.Groups = append(stored.Groups, storedGroup{Kind: kind, Namespace: id.Namespace})
		}
		group := &stored.Groups[len(stored.Groups)-1]
		group.Objects = append(group.Objects, storedEntry{id.Name, entry.Wave, entry.Keep, entry.Owned, entry.Dirty, entry.text(), entry.HookOf})
	}
	var packed bytes.Buffer
	compressor := compressors.Get().(*gzip.Writer)
	defer compressors.Put(compressor)
	compressor.Reset(&packed)
	// Neither can fail on these types and a buffer.
	_ = json.NewEncoder(compressor).Encode(stored)
	_ = compressor.Close()
	return prefixV2 + base64.StdEncoding.EncodeToString(packed.Bytes())
}

// MaxGrowth returns how many bytes the stored form can gain when the entries that have no fingerprint get one.
func (inv Inventory) MaxGrowth() int {
	return (len(inv.Entries) - inv.CountExisting()) * fingerprintAllowance
}

// Decode reads what Encode wrote.
func Decode(text string) (Inventory, error) {
	prefix := anyPrefix.FindString(text)
	if prefix == "" {
		return Inventory{}, errors.New("it does not start with a version")
	}
	if prefix != prefixV1 && prefix != prefixV2 {
		return Inventory{}, ErrNewerFormat
	}
	stored, err := unpack(text[len(prefix):])
	if err != nil {
		return Inventory{}, errors.Wrap(err, "it is damaged")
	}
	inv := New(stored.Cluster)
	for _, group := range stored.Groups {
		for _, object := range group.Objects {
			fingerprint, err := parseFingerprint(prefix, object.Fingerprint)
			if err != nil || object.Name == "" || group.Kind.Kind == "" || group.Version == "" {
				return Inventory{}, errors.New("an entry is damaged")
			}
			inv.Entries[ID{group.Group, group.Kind.Kind, group.Namespace, object.Name}] = Entry{fingerprint, group.Version, object.Wave, object.Keep, object.Owned, object.Dirty, object.HookOf}
		}
	}
	return inv, nil
}

func unpack(encoded string) (stored storedInventory, err error) {
	unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	if err != nil {
		return stored, err
	}
	// Reading to the end checks the checksum.
	data, err := io.ReadAll(io.LimitReader(unpacked, maxUnpacked))
	if err == nil {
		err = json.Unmarshal(data, &stored)
	}
	return stored, err
}

func (s Fingerprint) text() string {
	if s == (Fingerprint{}) {
		return ""
	}
	order := binary.BigEndian
	data := order.AppendUint64(make([]byte, 0, fingerprintBytesV2), s.RenderDigest)
	data = order.AppendUint32(order.AppendUint32(data, s.UIDDigest), s.FieldsDigest)
	return base64.StdEncoding.EncodeToString(order.AppendUint64(data, s.ContentDigest))
}

func parseFingerprint(prefix, text string) (Fingerprint, error) {
	if text == "" {
		return Fingerprint{}, nil
	}
	decode, size := base64.StdEncoding.DecodeString, fingerprintBytesV2
	if prefix == prefixV1 {
		decode, size = hex.DecodeString, fingerprintBytesV1
	}
	decoded, err := decode(text)
	if err != nil || len(decoded) != size {
		return Fingerprint{}, errors.New("not a fingerprint")
	}
	var data [fingerprintBytesV2]byte
	copy(data[:], decoded)
	order := binary.BigEndian
	return Fingerprint{order.Uint64(data[:]), order.Uint32(data[8:]), order.Uint32(data[12:]), order.Uint64(data[16:])}, nil
}
