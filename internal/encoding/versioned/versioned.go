// Package versioned reads and writes the JSON objects, stored in annotations, whose first key is "v".
// It tells a record of a later release, which must not be overwritten, from one that is damaged.
package versioned

import (
	"encoding/json"
	"fmt"
	"strconv"

	"github.com/pkg/errors"
)

// A Format is the stored form of T, a struct with no field named "v".
type Format[T any] struct {
	Version int
	// AcceptUnversioned reads a record that has no "v" as one of this version.
	AcceptUnversioned bool
	// Unmarshal defaults to that of encoding/json.
	Unmarshal func(data []byte, into any) error
}

// A VersionError means that a record has another version than its Format. Found is 0 if it has none.
type VersionError struct {
	Found, Supported int
}

func (e VersionError) Error() string {
	if e.Found == 0 {
		return "it has no version"
	}
	return fmt.Sprintf("it has version %d, not %d", e.Found, e.Supported)
}

// IsNewer reports whether err is from a record that a later release wrote, and if so its version.
func IsNewer(err error) (version int, newer bool) {
	var other VersionError
	if errors.As(err, &other) && other.Found > other.Supported {
		return other.Found, true
	}
	return 0, false
}

// Encode returns the stored form of value. It is empty if value has no JSON form, as with a time past the year 9999.
func (f Format[T]) Encode(value T) string {
	data, err := json.Marshal(value)
	if err != nil {
		return ""
	}
	fields := string(data[1:])
	if fields != "}" {
		fields = "," + fields
	}
	return `{"v":` + strconv.Itoa(f.Version) + fields
}

// Decode reads what Encode wrote. It returns a VersionError for any other version, whatever
// the rest of the record holds, and any other error for a damaged record.
func (f Format[T]) Decode(stored string) (T, error) {
	unmarshal := f.Unmarshal
	if unmarshal == nil {
		unmarshal = json.Unmarshal
	}
	var (
		header struct {
			Version int `json:"v"`
		}
		value, zero T
	)
	if err := unmarshal([]byte(stored), &header); err != nil {
		return zero, err
	}
	if header.Version != f.Version && (header.Version != 0 || !f.AcceptUnversioned) {
		return zero, VersionError{header.Version, f.Version}
	}
	if err := unmarshal([]byte(stored), &value); err != nil {
		return zero, err
	}
	return value, nil
}
