package kubeconfig

import (
	"bytes"
	"reflect"
)

// A Memo remembers the last file that it encoded. Most looks at a merged kubeconfig find it
// unchanged, and YAML is nearly all of their cost. The zero value is ready.
type Memo struct {
	file *File
	data []byte
}

// Parse is the package's Parse.
func (m *Memo) Parse(data []byte) (*File, error) {
	if m.file != nil && bytes.Equal(data, m.data) {
		return m.file, nil
	}
	return Parse(data)
}

// Bytes is File.Bytes. The caller must not change the result.
func (m *Memo) Bytes(f *File) []byte {
	if !reflect.DeepEqual(f, m.file) {
		m.file, m.data = f, f.Bytes()
	}
	return m.data
}

// size is the length of f's bytes, give or take the name of its current context.
func (m *Memo) size(f *File) int {
	if m.file != nil && reflect.DeepEqual(f.WithCurrentContext(m.file.current), m.file) {
		return len(m.data)
	}
	return len(f.Bytes())
}
