package document

import (
	"bytes"
	"encoding/json"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// A Span is the text of one scalar, as byte offsets, and the value that it has.
type Span struct {
	Start, End int
	Value      any
	IsKey      bool
}

// Spans returns the plain and quoted scalars of YAML or JSON text, in order. It leaves out block
// scalars, whose lines are taken as they are. It returns nil for text that does not parse.
func Spans(text []byte) []Span {
	if _, docErr := parseJSON(text); docErr == nil {
		return jsonSpans(text)
	}
	roots, _ := parseYAML(text)
	finder := spanFinder{text: text, line: 1, column: 1}
	for _, root := range roots {
		finder.visit(root, false)
	}
	return finder.spans
}

func jsonSpans(text []byte) (spans []Span) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], whiteSpace+",:"))
		token, err := decoder.Token()
		if err != nil {
			return spans
		}
		if _, isBracket := token.(json.Delim); isBracket {
			continue
		}
		if number, isNumber := token.(json.Number); isNumber {
			token = PlainScalar(string(number))
		}
		end := int(decoder.InputOffset())
		spans = append(spans, Span{start, end, token, bytes.HasPrefix(bytes.TrimLeft(text[end:], whiteSpace), []byte(":"))})
	}
}

const whiteSpace = " \t\r\n"

// A spanFinder turns the parser's lines and columns into offsets. Nodes come in the order of the text, so it only moves forward.
type spanFinder struct {
	text                 []byte
	offset, line, column int
	spans                []Span
}

func (f *spanFinder) visit(n *yaml.Node, isKey bool) {
	for i, child := range n.Content {
		f.visit(child, n.Kind == yaml.MappingNode && i%2 == 0)
	}
	if n.Kind != yaml.ScalarNode || n.Value == "" || n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		return
	}
	f.seek(n.Line, n.Column)
	start := len(f.text) - len(skipProperties(f.text[f.offset:]))
	value, docErr := scalarValue(n)
	if docErr != nil {
		value = n.Value
	}
	f.spans = append(f.spans, Span{start, start + scalarLength(f.text[start:], n), value, isKey})
}

func (f *spanFinder) seek(line, column int) {
	for f.offset < len(f.text) && (f.line < line || f.line == line && f.column < column) {
		r, size := utf8.DecodeRune(f.text[f.offset:])
		f.offset, f.column = f.offset+size, f.column+1
		if r == '\n' || r == '\u0085' || r == '\u2028' || r == '\u2029' || r == '\r' && !bytes.HasPrefix(f.text[f.offset:], []byte("\n")) {
			f.line, f.column = f.line+1, 1
		}
	}
}

// skipProperties skips the anchor and the tag, at which the parser says that a scalar starts, and comments after them.
func skipProperties(text []byte) []byte {
	for len(text) > 0 && bytes.IndexByte([]byte("&!#"), text[0]) >= 0 {
		ends := whiteSpace
		if text[0] == '#' {
			ends = "\r\n"
		}
		text = bytes.TrimLeft(text[max(bytes.IndexAny(text, ends), 1):], whiteSpace)
	}
	return text
}

// scalarLength returns the length of n, with which text starts.
func scalarLength(text []byte, n *yaml.Node) int {
	if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
		return quotedLength(text)
	}
	// Folding the lines of a plain scalar changes only its white space.
	length := 0
	for _, word := range bytes.Fields([]byte(n.Value)) {
		length += max(bytes.Index(text[length:], word), 0) + len(word)
		length = min(length, len(text))
	}
	return length
}

func quotedLength(text []byte) int {
	for i := 1; i < len(text); i++ {
		switch quote := text[0]; {
		case quote == '"' && text[i] == '\\', quote == '\'' && bytes.HasPrefix(text[i:], []byte("''")):
			i++
		case text[i] == quote:
			return i + 1
		}
	}
	return len(text)
}
