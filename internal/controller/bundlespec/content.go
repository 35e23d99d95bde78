package bundlespec

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/checksum"
	"github.com/providerclusters/provider-clusters/internal/condition"
)

const (
	// RevisionLength is that of a bundle's revision.
	RevisionLength = 12

	// maxInlineBytes is the length above which an inline template is stored once, and not in the bundle of every cluster.
	maxInlineBytes    = 1 << 10
	inlinePlaceholder = "# The text is in the snapshot."
	// maxStoredDownloadBytes limits the downloads of one snapshot. Of further ones it holds only the pin.
	maxStoredDownloadBytes = 8 << 20
)

// Content is all that a revision of a set consists of.
type Content struct {
	Spec
	// Objects and Downloads must be in an order that depends only on the spec.
	Objects   []Object
	Downloads []Download
}

// An Object holds the keys of a ConfigMap or Secret that the spec uses.
type Object struct {
	Secret bool
	Name   string
	Data   map[string][]byte
}

// A Download is what a remote entry of templates has given. Only Encode needs its content.
type Download struct {
	Entry   int
	Pin     fetch.Pin
	Content render.Download
}

// SpecOf returns the part of a set's spec that a revision covers. It shares memory with the set.
func SpecOf(set *v1alpha1.ManifestBundleSet) Spec {
	spec := Spec{Bundle: set.Spec.ForProvider.Bundle, Overrides: set.Spec.ForProvider.Overrides}
	spec.Bundle.OnDelete, spec.Bundle.Templates = nil, slices.Clone(spec.Bundle.Templates)
	for i := range spec.Bundle.Templates {
		// The set follows an origin, and its bundles stay with what it has found.
		spec.Bundle.Templates[i].Refresh = nil
	}
	return spec
}

// Revision returns a digest of the content. It must not change between releases, or an upgrade would start a rollout of every set.
func (c Content) Revision() string {
	digest := sha256.New()
	_ = json.NewEncoder(digest).Encode(c.Spec) //nolint:errchkjson // A spec holds only what came from JSON.
	for _, o := range c.Objects {
		_, _ = fmt.Fprintf(digest, "object %t %q\n", o.Secret, o.Name)
		for _, key := range slices.Sorted(maps.Keys(o.Data)) {
			_, _ = fmt.Fprintf(digest, "key %q %x\n", key, checksum.Of(o.Data[key]))
		}
	}
	for _, d := range c.Downloads {
		_, _ = fmt.Fprintf(digest, "download %d %q %q\n", d.Entry, d.Pin.Version, d.Pin.Digest)
	}
	return hex.EncodeToString(digest.Sum(nil))[:RevisionLength]
}

// Encode returns the data of a snapshot's Secrets, by part.
func (c Content) Encode() ([]map[string][]byte, error) {
	e := &encoder{parts: []map[string][]byte{nil}}
	for _, o := range c.Objects {
		e.index.Objects, e.parts = append(e.index.Objects, storedObject{o.Secret, o.Name, len(e.parts)}), append(e.parts, o.Data)
	}
	spec := c.Spec
	spec.Bundle.Templates = slices.Clone(spec.Bundle.Templates)
	for i, t := range spec.Bundle.Templates {
		if t.Inline != nil && len(*t.Inline) > maxInlineBytes {
			e.addFile(storedFile{Entry: i, Size: len(*t.Inline)}, []byte(*t.Inline))
			spec.Bundle.Templates[i].Inline = new(inlinePlaceholder)
		}
	}
	if err := e.addDownloads(c.Downloads); err != nil {
		return nil, err
	}
	e.index.Parts = len(e.parts) - 1
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_ = json.NewEncoder(packer).Encode(spec) //nolint:errchkjson // The same, and a buffer takes every write.
	_ = packer.Close()
	e.parts[0] = map[string][]byte{indexKey: []byte(indexFormat.Encode(e.index)), specKey: packed.Bytes()}
	if packed.Len()+len(e.parts[0][indexKey]) > corev1.MaxSecretSize {
		return nil, condition.Failf(v1alpha1.ReasonLimitExceeded, "cannot take a snapshot: the values and patches take more than 1 MiB even compressed; move values to ConfigMaps")
	}
	return e.parts, nil
}

type encoder struct {
	index index
	parts []map[string][]byte
	// room is what is left for files in the last part.
	room int
}

func (e *encoder) addDownloads(downloads []Download) error {
	left := maxStoredDownloadBytes
	for _, d := range downloads {
		var data []byte
		if d.Content.Size <= left {
			var err error
			if data, err = d.Content.Read(); err != nil {
				return errors.Wrap(err, "cannot take a snapshot of a download")
			}
			left -= len(data)
		}
		e.addFile(storedFile{Entry: d.Entry, Version: d.Pin.Version, Digest: d.Pin.Digest, SHA256: d.Content.Digest, Size: d.Content.Size}, data)
	}
	return nil
}

func (e *encoder) addFile(file storedFile, data []byte) {
	for len(data) > 0 {
		if e.room == 0 {
			e.parts, e.room = append(e.parts, map[string][]byte{}), corev1.MaxSecretSize
		}
		last, size := len(e.parts)-1, min(len(data), e.room)
		e.parts[last][strconv.Itoa(file.Entry)], file.Parts = data[:size], append(file.Parts, last)
		data, e.room = data[size:], e.room-size
	}
	e.index.Files = append(e.index.Files, file)
}
