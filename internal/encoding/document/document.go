// Package document parses streams of YAML and JSON documents. No document is
// dropped or merged into its neighbour, and a duplicate key is an error. Scalars are
// read as kubectl reads them, except that integers of any size stay exact. Alias
// expansion and nesting are limited. An error gives the line, and has any quoted
// text in a separate field, which callers can clear if the text is secret.
package document

import (
	"bytes"
	"fmt"

	"go.yaml.in/yaml/v3"
)

// A Document is one non-empty document of a stream.
type Document struct {
	// Value is made of map[string]any, []any, string, bool, int64, float64, nil
	// and, for integers beyond 64 bits, json.Number.
	Value any

	root   *yaml.Node
	offset int // lines of the stream that precede the parsed text
}

// Line returns the line in the stream of the value at path, whose steps are map keys and list
// indexes. If the text has only the first steps of the path, it returns the line of the last of those.
// A Document that was not parsed from text has no lines, and gives 0.
func (d Document) Line(path ...any) int {
	if d.root == nil {
		return 0
	}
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

// child returns the entry of n at step. label is the node on whose line the entry starts: a map's key, or the list item itself.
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

// An Error is an error at one line of a stream.
type Error struct {
	Line int
	// Reason never quotes the input.
	Reason string
	// Quote is the offending key, anchor or tag, if there is one.
	Quote string
}

func (e *Error) Error() string {
	if e.Line == 0 {
		return e.Message()
	}
	return fmt.Sprintf("line %d: %s", e.Line, e.Message())
}

// Message returns the error's text without the line.
func (e *Error) Message() string {
	if e.Quote == "" {
		return e.Reason
	}
	return fmt.Sprintf("%s: %.100q", e.Reason, e.Quote)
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

// A Stream passes each document to a handler as soon as it is complete, so it holds only
// one document in memory. Its errors are an *Error or come from the handler.
type Stream struct {
	// OnText, if set, gets the text of each document before it is parsed. It must not keep the slice.
	OnText func([]byte)

	handle func(Document) error
	// handleNode, if set, gets each document in place of handle, before its aliases are expanded.
	handleNode func(*yaml.Node) error

	text      []byte // the current document, from its first line with content
	lineStart int    // where the unfinished line starts in text
	offset    int    // lines that precede text
	lines     int    // complete lines so far
}

// NewStream returns a Stream that calls handle with each document in turn.
func NewStream(handle func(Document) error) *Stream {
	return &Stream{handle: handle}
}

// Write takes the next piece of UTF-8 text. Pieces may be split at any byte.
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

// Close passes the last document to the handler.
func (s *Stream) Close() error {
	if err := s.endLine(); err != nil {
		return err
	}
	return s.parse(s.text)
}

// endLine handles a complete line. If the line is a document marker or a %YAML directive, it parses
// the text before it. Looking at one line is enough, because in YAML a --- or ... in the first column
// always ends a document, even inside a scalar.
func (s *Stream) endLine() error {
	line := s.text[s.lineStart:]
	directive := startsWithMarker(line, "%YAML")
	if marker := startsWithMarker(line, "---") || startsWithMarker(line, "..."); marker || directive {
		if err := s.parse(s.text[:s.lineStart]); err != nil {
			return err
		}
		s.text, s.lineStart, s.offset = append(s.text[:0], line...), 0, s.lines
		if directive {
			s.text = s.text[:0]
		} else {
			copy(s.text, "   ") // Blank out only the marker, since content may follow it on this line.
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
	if s.OnText != nil {
		s.OnText(text)
	}
	roots, docErr := parseNodes(text)
	for i := 0; docErr == nil && i < len(roots); i++ {
		if s.handleNode != nil {
			if err := s.handleNode(roots[i]); err != nil {
				return err
			}
			continue
		}
		var value any
		if value, docErr = new(converter).value(roots[i]); docErr != nil || value == nil {
			continue
		}
		if err := s.handle(Document{Value: value, root: roots[i], offset: s.offset}); err != nil {
			return err
		}
	}
	if docErr != nil {
		docErr.Line += s.offset
		return docErr
	}
	return nil
}

// startsWithMarker reports whether line starts with marker, followed by white space or nothing.
func startsWithMarker(line []byte, marker string) bool {
	rest, ok := bytes.CutPrefix(line, []byte(marker))
	return ok && (len(rest) == 0 || bytes.IndexByte([]byte(" \t\r\n"), rest[0]) >= 0)
}

// isBlank reports whether a line is empty or only a comment. YAML has other line breaks
// than LF, so a comment that contains one may be followed by content.
func isBlank(line []byte) bool {
	line = bytes.Trim(line, " \t\r\n")
	return len(line) == 0 || (line[0] == '#' && !bytes.ContainsAny(line, "\r\u0085\u2028\u2029"))
}
