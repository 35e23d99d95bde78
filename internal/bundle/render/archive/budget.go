package archive

import (
	"fmt"
	"io"
)

const (
	maxBytes   = 64 << 20
	maxEntries = 20_000
)

var (
	errTooLarge = fmt.Errorf("the unpacked files are larger than the limit of %d MiB; use an archive or folder with only what is needed", maxBytes>>20)
	errTooMany  = fmt.Errorf("there are more than the limit of %d files and folders; use an archive or folder with only what is needed", maxEntries)
)

// A Budget is what may still be unpacked. All archives of a render share one, so that many
// or nested archives cannot multiply the limits. It is not safe for concurrent use.
type Budget struct {
	// Bytes counts the whole uncompressed tar, with its headers and padding, and what links copy.
	Bytes int
	// Entries counts files, folders and links, and those that links copy.
	Entries int
}

// NewBudget returns the budget of one render: 64 MiB and 20,000 entries.
func NewBudget() *Budget {
	return &Budget{Bytes: maxBytes, Entries: maxEntries}
}

func (b *Budget) spend(bytes, entries int) error {
	if bytes > b.Bytes {
		return errTooLarge
	}
	if entries > b.Entries {
		return errTooMany
	}
	b.Bytes -= bytes
	b.Entries -= entries
	return nil
}

// A meteredReader charges a budget for every byte, including those that the tar reader skips.
type meteredReader struct {
	reader io.Reader
	budget *Budget
	offset int
}

func (m *meteredReader) Read(p []byte) (int, error) {
	n, err := m.reader.Read(p)
	if err := m.budget.spend(n, 0); err != nil {
		return 0, err
	}
	m.offset += n
	return n, err
}
