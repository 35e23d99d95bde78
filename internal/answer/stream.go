package answer

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"io"

	"github.com/pkg/errors"
)

// ErrMalformed means that a stream is not the JSON that its reader expects.
var ErrMalformed = errors.New("the answer is not the expected JSON")

const (
	jsonSpace = " \t\r\n"
	// maxLiteral is above the length of any number that a server sends.
	maxLiteral = 64
	// maxSpace limits the white space between two values.
	maxSpace = 64 << 10
)

// A Stream reads the values of a list or a watch one at a time, each under the limits of one object.
type Stream struct {
	source  *Source
	request string
	reader  *bufio.Reader
	size    int
}

// Stream returns a reader of body. request names what was asked for, so that an answer over a limit is remembered.
func (s *Source) Stream(request string, body io.Reader) *Stream {
	return &Stream{source: s, request: request, reader: bufio.NewReader(body)}
}

// Watch is Stream with a small buffer, as there may be thousands that are idle.
func (s *Source) Watch(request string, body io.Reader) *Stream {
	const bufferBytes = 1 << 10
	return &Stream{source: s, request: request, reader: bufio.NewReaderSize(body, bufferBytes)}
}

// Size returns how many bytes have been consumed.
func (s *Stream) Size() int { return s.size }

// Peek waits for the next character that is not white space. It returns io.EOF at the end of the stream.
func (s *Stream) Peek() (byte, error) {
	for range maxSpace {
		c, err := s.reader.ReadByte()
		if err != nil {
			return 0, err
		}
		if c != ' ' && c != '\n' && c != '\r' && c != '\t' {
			return c, s.reader.UnreadByte()
		}
		s.size++
	}
	return 0, Limitf("the answer holds more than %d KiB of white space in a row; %s", maxSpace>>10, CheckServer)
}

// Value passes the next value to use, which must validate it. The value is charged to the budget until use returns.
func (s *Stream) Value(ctx context.Context, use func(value []byte) error) error {
	first, err := s.Peek()
	if err != nil {
		return unexpectedEOF(err)
	}
	ctx, end := WithScope(ctx)
	defer end()
	var value []byte
	if first == '{' || first == '[' || first == '"' {
		value, err = s.readDelimited(ctx)
	} else {
		value, err = s.readLiteral()
	}
	if s.size += len(value); err != nil {
		return unexpectedEOF(err)
	}
	return use(value)
}

func (s *Stream) readDelimited(ctx context.Context) (value []byte, err error) {
	m := meter{maxBytes: MaxObjectBytes, source: s.source, request: s.request}
	for {
		if _, err := s.reader.Peek(1); err != nil {
			return nil, err
		}
		piece, _ := s.reader.Peek(s.reader.Buffered())
		n, ended := m.scan(piece)
		if err := m.check(ctx); err != nil {
			return nil, err
		}
		value = append(grow(value, n), piece[:n]...)
		if _, err := s.reader.Discard(n); err != nil || ended {
			return value, err
		}
	}
}

func (s *Stream) readLiteral() (value []byte, err error) {
	for len(value) < maxLiteral {
		c, err := s.reader.ReadByte()
		if err != nil {
			return nil, err
		}
		if bytes.IndexByte([]byte(",]}"+jsonSpace), c) >= 0 {
			if len(value) == 0 {
				break
			}
			return value, s.reader.UnreadByte()
		}
		value = append(value, c)
	}
	return nil, ErrMalformed
}

// Members reads an object. For each member it calls read, which must consume the member's value.
func (s *Stream) Members(ctx context.Context, read func(name string) error) error {
	return s.sequence('{', '}', func() error {
		var name string
		err := s.Value(ctx, func(value []byte) error {
			if value[0] != '"' || json.Unmarshal(value, &name) != nil {
				return ErrMalformed
			}
			return nil
		})
		if err == nil {
			err = s.expect(':')
		}
		if err != nil {
			return err
		}
		return read(name)
	})
}

// Elements reads an array, or null. For each element it calls read, which must consume it.
func (s *Stream) Elements(read func() error) error {
	if first, err := s.Peek(); err != nil {
		return unexpectedEOF(err)
	} else if first != 'n' {
		return s.sequence('[', ']', read)
	}
	literal, err := s.readLiteral()
	if s.size += len(literal); err == nil && string(literal) != "null" {
		return ErrMalformed
	}
	return unexpectedEOF(err)
}

func (s *Stream) sequence(opening, closing byte, read func() error) error {
	if err := s.expect(opening); err != nil {
		return err
	}
	for first := true; ; first = false {
		next, err := s.Peek()
		switch {
		case err != nil:
			return unexpectedEOF(err)
		case next == closing:
			return s.expect(closing)
		case !first:
			err = s.expect(',')
		}
		if err == nil {
			err = read()
		}
		if err != nil {
			return err
		}
	}
}

// End fails unless only white space is left.
func (s *Stream) End() error {
	switch _, err := s.Peek(); {
	case err == nil:
		return ErrMalformed
	case errors.Is(err, io.EOF):
		return nil
	default:
		return err
	}
}

func (s *Stream) expect(want byte) error {
	next, err := s.Peek()
	if err != nil {
		return unexpectedEOF(err)
	}
	if next != want {
		return ErrMalformed
	}
	s.size++
	_, err = s.reader.Discard(1)
	return err
}

func unexpectedEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}
