// Package document reads streams of YAML and JSON documents. No document is
// lost or merged into its neighbour, a repeated key is an error, scalars mean
// what they mean to kubectl except that integers of any size stay exact, and
// aliases and nesting are bounded. An error gives the line, and keeps what it
// quotes of the text apart so that callers can withhold it.
package document

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A Document is one document that is not empty.
type Document struct {
	// Value is made of map[string]any, []any, string, bool, int64, float64, nil
	// and, for integers beyond 64 bits, json.Number.
	Value any

	root   *yaml.Node
	offset int // lines of the stream that precede the parsed text
}

// Line returns the line in the stream of what the map keys and list indexes in
// path lead to, or of the last of them that is written out.
func (d Document) Line(path ...any) int {
	n, line := d.root, d.root.Line
	for _, step := range path {
		var label *yaml.Node
		if label, n = child(n, step); n == nil {
			break
		}
		line = label.Line
	}
	return d.offset + line
}

// child returns the entry of n that step names, and the node that opens it.
func child(n *yaml.Node, step any) (label, value *yaml.Node) {
	if i, ok := step.(int); ok && n.Kind == yaml.SequenceNode && i < len(n.Content) {
		return n.Content[i], n.Content[i]
	}
	for i := 0; n.Kind == yaml.MappingNode && i < len(n.Content); i += 2 {
		if n.Content[i].Value == step {
			return n.Content[i], n.Content[i+1]
		}
	}
	return nil, nil
}

// An Error is a fault at one line of a stream.
type Error struct {
	Line int
	// Reason never holds any of the text.
	Reason string
	// Quote is the key, anchor or tag at fault, if there is one.
	Quote string
}

func (e *Error) Error() string {
	if e.Quote == "" {
		return fmt.Sprintf("line %d: %s", e.Line, e.Reason)
	}
	return fmt.Sprintf("line %d: %s: %.100q", e.Line, e.Reason, e.Quote)
}

// Parse returns the documents of UTF-8 text. Its error is an *Error.
func Parse(text []byte) ([]Document, error) {
	var documents []Document
	s := NewStream(func(d Document) error {
		documents = append(documents, d)
		return nil
	})
	if _, err := s.Write(text); err != nil {
		return nil, err
	}
	if err := s.Close(); err != nil {
		return nil, err
	}
	return documents, nil
}

// A Stream hands on each document as soon as all of it has been written, so it
// holds only one in memory. Its errors are an *Error or come from the handler.
type Stream struct {
	handle func(Document) error

	text      []byte // the current document, from its first line with content
	lineStart int    // where the unfinished line starts in text
	offset    int    // lines that precede text
	lines     int    // finished lines so far
}

// NewStream returns a Stream that calls handle with each document in turn.
func NewStream(handle func(Document) error) *Stream {
	return &Stream{handle: handle}
}

// Write takes the next piece of UTF-8 text, cut anywhere.
func (s *Stream) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		s.text = append(s.text, piece...)
		if piece[len(piece)-1] != '\n' {
			break
		}
		if err := s.endLine(); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// Close hands on the last document.
func (s *Stream) Close() error {
	if err := s.endLine(); err != nil {
		return err
	}
	return s.parse(s.text)
}

// endLine relies on YAML's rule that a marker in the first column is a marker
// wherever it stands, even inside a scalar.
func (s *Stream) endLine() error {
	line := s.text[s.lineStart:]
	directive := opensWith(line, "%YAML")
	if marker := opensWith(line, "---") || opensWith(line, "..."); marker || directive {
		if err := s.parse(s.text[:s.lineStart]); err != nil {
			return err
		}
		s.text, s.lineStart, s.offset = append(s.text[:0], line...), 0, s.lines
		if directive {
			s.text = s.text[:0]
		} else {
			copy(s.text, "   ") // A document may start on its marker's line.
		}
	}
	s.lines++
	if s.lineStart == 0 && isBlank(s.text) {
		s.text, s.offset = s.text[:0], s.lines
	}
	s.lineStart = len(s.text)
	return nil
}

func (s *Stream) parse(text []byte) error {
	if len(text) == 0 {
		return nil
	}
	roots, fault := parseNodes(text)
	for i := 0; fault == nil && i < len(roots); i++ {
		var value any
		if value, fault = new(converter).value(roots[i]); fault != nil || value == nil {
			continue
		}
		if err := s.handle(Document{Value: value, root: roots[i], offset: s.offset}); err != nil {
			return err
		}
	}
	if fault != nil {
		fault.Line += s.offset
		return fault
	}
	return nil
}

func opensWith(line []byte, marker string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(marker))
	return ok && (len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n"), rest[0]) >= 0)
}

// isBlank reports whether a line holds nothing but a comment. YAML knows more
// line breaks than LF, and content may follow one.
func isBlank(line []byte) bool {
	line = bytes.Trim(line, " \t\r\n")
	return len(line) == 0 || (line[0] == '#' && !bytes.ContainsAny(line, "\r\u0085\u2028\u2029"))
}
