package answer

import (
	"context"
	"io"
	"slices"

	"github.com/pkg/errors"
)

// readSize bounds how much is read before it is counted.
const readSize = 16 << 10

var errTooCostly = Limitf("the answer holds so many values that it would take more than %d MiB to decode; make the object smaller, or %s", maxCost>>20, CheckServer)

// A meter counts one answer, or one value of a stream, against its limits and the budget.
type meter struct {
	scanner

	maxBytes int
	// source is nil for data that does not come from a request.
	source  *Source
	request string
}

// check fails if what was scanned is over a limit, and else waits until the scope of ctx is charged for it.
func (m *meter) check(ctx context.Context) error {
	var err error
	switch {
	case m.cost <= freeCost:
		return nil
	case m.size > m.maxBytes:
		err = Limitf("the answer is larger than %d MiB; %s", m.maxBytes>>20, CheckServer)
	case m.cost > maxCost:
		err = errTooCostly
	}
	if m.source != nil {
		if earlier := m.source.suspect(ctx, m.request); earlier != nil {
			return earlier
		}
		if err != nil {
			m.source.recordOffence(ctx, m.request, m.size, err)
		}
	}
	if err != nil {
		return err
	}
	return Reserve(ctx, m.cost)
}

func (m *meter) readAll(ctx context.Context, r io.Reader) ([]byte, error) {
	data := make([]byte, 0, 1<<10)
	for {
		data = grow(data, 1)
		piece := data[len(data):min(cap(data), len(data)+readSize)]
		n, readErr := r.Read(piece)
		m.scanAll(piece[:n])
		data = data[:len(data)+n]
		if err := m.check(ctx); err != nil {
			return nil, err
		}
		if errors.Is(readErr, io.EOF) {
			return data, nil
		} else if readErr != nil {
			return data, readErr
		}
	}
}

// grow makes room for n more bytes. It doubles the capacity, since append's smaller steps leave five times the size as garbage.
func grow(data []byte, n int) []byte {
	if cap(data)-len(data) >= n {
		return data
	}
	return slices.Grow(data, max(n, len(data)))
}

// Unpack reads JSON that was compressed within an answer, under the limits of an answer but with its own size. It charges the scope of ctx.
func Unpack(ctx context.Context, r io.Reader, maxBytes int) ([]byte, error) {
	m := meter{maxBytes: maxBytes}
	return m.readAll(ctx, r)
}
