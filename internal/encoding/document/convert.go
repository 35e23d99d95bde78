package document

import (
	"fmt"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Limits of one document.
const (
	MaxDepth        = 200
	maxAliasedNodes = 250_000
	maxAliasedBytes = 16 << 20
)

// A converter turns one document's YAML nodes into plain Go values. It copies what an alias
// refers to, so no two values share a map or a slice.
type converter struct {
	depth        int
	outerAlias   *yaml.Node // the outermost alias being expanded, or nil
	aliasedNodes int
	aliasedBytes int
}

func (c *converter) value(n *yaml.Node) (any, *Error) {
	if docErr := c.countAliased(n); docErr != nil {
		return nil, docErr
	}
	if n.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.Tag, "!!") {
		return nil, &Error{Line: n.Line, Reason: "unknown tag (quote text that starts with !)", Quote: n.Tag}
	}
	if n.Kind == yaml.ScalarNode {
		return scalarValue(n)
	}
	if c.depth++; c.depth > MaxDepth {
		return nil, tooDeepError(n.Line)
	}
	defer func() { c.depth-- }()
	if n.Kind == yaml.AliasNode {
		return c.alias(n)
	}
	if n.Kind == yaml.SequenceNode {
		return c.sequence(n)
	}
	return c.mapping(n)
}

// countAliased counts n against the limits on alias expansion, if an alias is being expanded.
func (c *converter) countAliased(n *yaml.Node) *Error {
	if c.outerAlias == nil {
		return nil
	}
	c.aliasedNodes++
	c.aliasedBytes += len(n.Value)
	if c.aliasedNodes <= maxAliasedNodes && c.aliasedBytes <= maxAliasedBytes {
		return nil
	}
	reason := fmt.Sprintf("aliases expand past the limit of %d values or %d MiB in one document", maxAliasedNodes, maxAliasedBytes>>20)
	return &Error{Line: c.outerAlias.Line, Reason: reason}
}

func (c *converter) alias(n *yaml.Node) (any, *Error) {
	if c.outerAlias == nil {
		c.outerAlias = n
		defer func() { c.outerAlias = nil }()
	}
	return c.value(n.Alias)
}

func (c *converter) sequence(n *yaml.Node) (any, *Error) {
	list := make([]any, len(n.Content))
	for i, item := range n.Content {
		var docErr *Error
		if list[i], docErr = c.value(item); docErr != nil {
			return nil, docErr
		}
	}
	return list, nil
}

func (c *converter) mapping(n *yaml.Node) (any, *Error) {
	entries := make(map[string]any, len(n.Content)/2)
	var merges []*yaml.Node
	for i := 0; i < len(n.Content); i += 2 {
		if n.Content[i].Tag == "!!merge" {
			merges = append(merges, n.Content[i+1])
			continue
		}
		key, docErr := c.key(n.Content[i])
		if docErr != nil {
			return nil, docErr
		}
		if _, duplicate := entries[key]; duplicate {
			return nil, duplicateKeyError(n.Content[i].Line, key)
		}
		if entries[key], docErr = c.value(n.Content[i+1]); docErr != nil {
			return nil, docErr
		}
	}
	for _, merge := range merges {
		if docErr := c.merge(entries, merge); docErr != nil {
			return nil, docErr
		}
	}
	return entries, nil
}

// key returns a map key as it is written. kubectl would turn the keys n and on into
// "false" and "true", which is never what the author meant.
func (c *converter) key(n *yaml.Node) (string, *Error) {
	line := n.Line
	if n.Kind == yaml.AliasNode {
		n = n.Alias
		c.aliasedBytes += len(n.Value)
	}
	if n.Kind != yaml.ScalarNode {
		return "", &Error{Line: line, Reason: "a key is a map or a list (quote text that starts with {{)"}
	}
	// A line that starts with a no-break space looks indented, but YAML makes the space part of
	// the key, and the entry silently ends up outside the map above it.
	if first, _ := utf8.DecodeRuneInString(n.Value); n.Style == 0 && first >= utf8.RuneSelf && isWideSpace(first) {
		return "", &Error{Line: line, Reason: "invalid indentation: " + wideSpaceHint}
	}
	if c.aliasedBytes > maxAliasedBytes {
		return "", &Error{Line: line, Reason: fmt.Sprintf("aliases expand past the limit of %d MiB in one document", maxAliasedBytes>>20)}
	}
	return n.Value, c.countAliased(n)
}

// merge adds the entries under a merge key (<<), except those that are already set.
func (c *converter) merge(entries map[string]any, n *yaml.Node) *Error {
	value, docErr := c.value(n)
	if docErr != nil {
		return docErr
	}
	sources, ok := value.([]any)
	if !ok {
		sources = []any{value}
	}
	for _, source := range sources {
		inherited, ok := source.(map[string]any)
		if !ok {
			return &Error{Line: n.Line, Reason: "<< needs a map or a list of maps"}
		}
		for key, value := range inherited {
			if _, set := entries[key]; !set {
				entries[key] = value
			}
		}
	}
	return nil
}

func duplicateKeyError(line int, key string) *Error {
	if key == "apiVersion" || key == "kind" {
		return &Error{Line: line, Reason: "duplicate key " + key + ": it is defined twice; is a --- missing between two documents?"}
	}
	return &Error{Line: line, Reason: "duplicate key, defined twice in one map", Quote: key}
}

func tooDeepError(line int) *Error {
	return &Error{Line: line, Reason: fmt.Sprintf("nesting is deeper than the limit of %d levels", MaxDepth)}
}
