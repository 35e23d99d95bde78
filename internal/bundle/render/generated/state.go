// Package generated makes a render's random values once, and gives the same ones to every later render. A value
// follows the field that it was written to, so a chart that adds, moves or reorders calls changes no password.
// Values that were made elsewhere can be recovered from the live objects. It talks to no server.
package generated

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// A Secret has these keys, and one for each value.
const (
	indexKey      = "_index"
	recordingsKey = "_recordings.gz"
)

// These keep a State within the 1 MiB of a Secret.
const (
	maxValues          = 1000
	maxValueBytes      = 640 << 10
	maxRecordingBytes  = 320 << 10
	maxUnpackedRecords = 32 << 20
)

var (
	indexFormat      = versioned.Format[State]{Version: 1}
	recordingsFormat = versioned.Format[recordings]{Version: 1}

	errTooMany = errors.Errorf("the generated values exceed the limit of %d values or %d KiB; pass some in as values, or split the bundle", maxValues, maxValueBytes>>10)
)

// A State is all that a bundle keeps in its Secret.
type State struct {
	// Serial grows whenever the values change, which tells a Secret from an older copy of it. Digest is that of the values then.
	Serial int     `json:"serial"`
	Digest string  `json:"digest,omitempty"`
	Values []Value `json:"values,omitempty"`
	// Checksums are the pod annotations that keep the value which they had when their workload was adopted.
	Checksums []Checksum `json:"checksums,omitempty"`
	// Recordings are optional: without one, a chart reads the cluster again.
	Recordings []Recording `json:"-"`
}

// A Value is the result of one call.
type Value struct {
	// Key names it in the Secret.
	Key string `json:"key"`
	Call
	// Places are digests of some of the fields that it was last written to.
	Places []string `json:"places,omitempty"`
	// Version is a digest of the files of the chart that last used it.
	Version string `json:"version,omitempty"`
	Text    string `json:"-"`
}

// A Call identifies a call of a function across renders.
type Call struct {
	File     string `json:"file,omitempty"`
	Function string `json:"function"`
	// Args is a digest of the arguments, or a password's name. Nth counts the file's earlier calls with the same ones.
	Args string `json:"args,omitempty"`
	Nth  int    `json:"nth,omitempty"`
}

// A Checksum replaces Rendered with Live at one place.
type Checksum struct {
	Place    string `json:"place"`
	Rendered string `json:"rendered"`
	Live     string `json:"live"`
}

// A Recording is what one revision of a chart has read from the cluster, so that it renders the same again.
type Recording struct {
	// Release and Revision say whose it is.
	Release  string `json:"release"`
	Revision string `json:"revision"`

	KubeVersion string   `json:"kubeVersion"`
	APIVersions []string `json:"apiVersions"`
	// FailedAPIs are the API versions whose kinds could not be discovered.
	FailedAPIs []string `json:"failedAPIs,omitempty"`
	// Lookups hold null for what did not exist.
	Lookups map[string]json.RawMessage `json:"lookups,omitempty"`
}

type recordings struct {
	Recordings []Recording `json:"recordings"`
}

// DecodeValues reads the data of a Secret, but for its recordings. A value whose key was removed or emptied is left out.
func DecodeValues(data map[string][]byte) (State, error) {
	if len(data[indexKey]) == 0 {
		return State{}, nil
	}
	s, err := indexFormat.Decode(string(data[indexKey]))
	if _, newer := versioned.IsNewer(err); newer {
		return State{}, errors.New("a later release of the provider has written it; upgrade the provider")
	}
	if err != nil {
		return State{}, errors.Errorf("its key %s is damaged; restore the Secret, or delete it", indexKey)
	}
	for i := range s.Values {
		s.Values[i].Text = string(data[s.Values[i].Key])
	}
	s.Values = slices.DeleteFunc(s.Values, func(v Value) bool { return v.Text == "" })
	return s, nil
}

// Decode reads the data of a Secret. Recordings that cannot be read are left out.
func Decode(data map[string][]byte) (State, error) {
	s, err := DecodeValues(data)
	if unpacked, err := gzip.NewReader(bytes.NewReader(data[recordingsKey])); err == nil {
		text, _ := io.ReadAll(io.LimitReader(unpacked, maxUnpackedRecords)) // A part of it does not decode.
		stored, _ := recordingsFormat.Decode(string(text))
		s.Recordings = stored.Recordings
	}
	return s, err
}

// Encode returns the data of a Secret, which is empty if there is nothing to keep.
// complete is false if the lookups of the recordings were too large, and were left out.
func (s State) Encode() (data map[string][]byte, complete bool) {
	data = map[string][]byte{}
	if s.Serial == 0 && len(s.Checksums)+len(s.Recordings) == 0 {
		return data, true
	}
	data[indexKey] = []byte(indexFormat.Encode(s))
	for _, v := range s.Values {
		data[v.Key] = []byte(v.Text)
	}
	if len(s.Recordings) == 0 {
		return data, true
	}
	if data[recordingsKey] = pack(s.Recordings); len(data[recordingsKey]) <= maxRecordingBytes {
		return data, true
	}
	brief := slices.Clone(s.Recordings)
	for i := range brief {
		brief[i].Lookups = nil
	}
	if data[recordingsKey] = pack(brief); len(data[recordingsKey]) > maxRecordingBytes {
		delete(data, recordingsKey)
	}
	return data, false
}

func pack(all []Recording) []byte {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	// Neither can fail on a buffer.
	_, _ = io.WriteString(compressor, recordingsFormat.Encode(recordings{all}))
	_ = compressor.Close()
	return packed.Bytes()
}

// seal sorts the values, and raises the serial if they are not those of the digest.
func (s *State) seal() {
	slices.SortFunc(s.Values, func(a, b Value) int { return strings.Compare(a.Key, b.Key) })
	var parts []any
	for _, v := range s.Values {
		parts = append(parts, v.Key, v.Text)
	}
	if digest := digestOf(parts...); digest != s.Digest && (s.Serial > 0 || len(s.Values) > 0) {
		s.Serial, s.Digest = s.Serial+1, digest
	}
}

// size estimates what a value adds to the Secret.
func (v Value) size() int {
	const overhead = 256
	return overhead + 2*len(v.Key) + len(v.File) + len(v.Args) + len(v.Text)
}

// digestOf is stored, so it must not change.
func digestOf(parts ...any) string {
	sum := sha256.New()
	for _, part := range parts {
		_, _ = fmt.Fprintf(sum, "%q\n", fmt.Sprint(part))
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}
