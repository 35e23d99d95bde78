package kubeconfig

import (
	"bytes"
	"reflect"
)

// A Cache holds the last file that it encoded. Most reconciles find a merged kubeconfig unchanged,
// and would otherwise spend nearly all of their time parsing and encoding YAML. The zero value is ready.
type Cache struct {
	file *File
	data []byte
}

// Parse returns the cached file if data is its encoding, and otherwise parses data.
func (c *Cache) Parse(data []byte) (*File, error) {
	if c.file != nil && bytes.Equal(data, c.data) {
		return c.file, nil
	}
	return Parse(data)
}

// Bytes returns f.Bytes() and caches it. The caller must not change the result.
func (c *Cache) Bytes(f *File) []byte {
	if !reflect.DeepEqual(f, c.file) {
		c.file, c.data = f, f.Bytes()
	}
	return c.data
}

// size returns the length of f.Bytes(). It may be off by the name of the current context.
func (c *Cache) size(f *File) int {
	if c.file != nil && reflect.DeepEqual(f.WithCurrentContext(c.file.current), c.file) {
		return len(c.data)
	}
	return len(f.Bytes())
}
