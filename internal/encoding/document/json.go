package document

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"unicode/utf8"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"
)

// parseJSON parses a sequence of JSON values into YAML nodes. The YAML parser cannot be used, because
// it rejects such sequences, surrogate pairs and long keys. On an error parseJSON also returns the
// values that were complete.
func parseJSON(text []byte) ([]*yaml.Node, *Error) {
	if !utf8.Valid(text) {
		return nil, &Error{Line: 1, Reason: "invalid JSON: it is not UTF-8"}
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var roots, open []*yaml.Node
	line, counted := 1, int64(0)
	for {
		token, err := decoder.Token()
		line += bytes.Count(text[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		switch {
		case errors.Is(err, io.EOF) && len(open) == 0:
			return roots, nil
		case err != nil:
			return roots, &Error{Line: line, Reason: "invalid or incomplete JSON"}
		case len(open) > MaxDepth:
			return roots, tooDeepError(line)
		}

		n := jsonNode(token, line)
		if n == nil {
			n, open = open[len(open)-1], open[:len(open)-1]
		} else if n.Kind != yaml.ScalarNode {
			open = append(open, n)
			continue
		}
		if len(open) == 0 {
			roots = append(roots, n)
			continue
		}
		parent := open[len(open)-1]
		parent.Content = append(parent.Content, n)
	}
}

// jsonNode returns the node that token starts, or nil for a closing bracket.
func jsonNode(token json.Token, line int) *yaml.Node {
	switch token {
	case json.Delim('}'), json.Delim(']'):
		return nil
	case json.Delim('{'):
		return &yaml.Node{Kind: yaml.MappingNode, Line: line}
	case json.Delim('['):
		return &yaml.Node{Kind: yaml.SequenceNode, Line: line}
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Line: line}
	}
	if text, ok := token.(string); ok {
		return &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: text, Style: yaml.DoubleQuotedStyle}
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
}
