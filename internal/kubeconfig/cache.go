package kubeconfig

import (
	"bytes"
	"reflect"

	"github.com/providerclusters/provider-clusters/internal/encoding/footprint"
)

// parsedValueBytes is about what a value takes in a File.
const parsedValueBytes = 64

// A Cache holds the last file that it encoded, and the last base that it parsed. Most reconciles find a merged kubeconfig
// unchanged, and would otherwise spend nearly all of their time parsing and encoding YAML. The zero value is ready.
type Cache struct {
	file *File
	data []byte

	base     *File
	baseErr  error
	baseData []byte

	// current outlasts Clear.
	current string
}

// Parse returns the cached file if data is its encoding, and otherwise parses data.
func (c *Cache) Parse(data []byte) (*File, error) {
	if c.file != nil && bytes.Equal(data, c.data) {
		return c.file, nil
	}
	return Parse(data)
}

// ParseBase returns Parse(data) and caches it. The caller must not change data afterwards.
func (c *Cache) ParseBase(data []byte) (*File, error) {
	if len(data) == 0 || !bytes.Equal(data, c.baseData) {
		c.base, c.baseErr = Parse(data)
	}
	c.baseData = data
	return c.base, c.baseErr
}

// Bytes returns f.Bytes() and caches it. The caller must not change the result.
func (c *Cache) Bytes(f *File) []byte {
	if !reflect.DeepEqual(f, c.file) {
		c.file, c.data, c.current = f, f.Bytes(), f.current
	}
	return c.data
}

// CurrentContext returns that of the last file that was encoded.
func (c *Cache) CurrentContext() string { return c.current }

// Memory returns about how many bytes the cache holds.
func (c *Cache) Memory() int {
	size := footprint.Estimate(c.data).Plus(footprint.Estimate(c.baseData))
	return 2*size.Bytes + parsedValueBytes*size.Values
}

// Clear drops the cached files.
func (c *Cache) Clear() { *c = Cache{current: c.current} }

// size returns the length of f.Bytes(). It may be off by the name of the current context.
func (c *Cache) size(f *File) int {
	if c.file != nil && reflect.DeepEqual(f.WithCurrentContext(c.file.current), c.file) {
		return len(c.data)
	}
	return len(f.Bytes())
}
