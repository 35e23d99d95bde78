package values

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
)

// Other YAML 1.1 parsers read these as a number in base 60, a merge or a default.
var specialElsewhere = regexp.MustCompile(`^([-+]?[0-9][0-9_]*(:[0-5]?[0-9])+(\.[0-9_]*)?|<<|=)$`)

// ToYAML writes whatever encoding/json can, laid out as Helm and kubectl do,
// with sorted keys and integers digit for digit. Text that YAML 1.1 or 1.2 would
// read as something else is quoted.
func ToYAML(v any) ([]byte, error) {
	asJSON, err := json.Marshal(v)
	if err != nil {
		return nil, errors.Wrap(err, "cannot write YAML")
	}
	decoder := json.NewDecoder(bytes.NewReader(asJSON))
	decoder.UseNumber()
	var plain any
	if err := decoder.Decode(&plain); err != nil {
		return nil, errors.Wrap(err, "cannot write YAML")
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	encoder.CompactSeqIndent()
	if err := encoder.Encode(node(plain)); err != nil {
		return nil, errors.Wrap(err, "cannot write YAML")
	}
	if err := encoder.Close(); err != nil {
		return nil, errors.Wrap(err, "cannot write YAML")
	}
	return out.Bytes(), nil
}

func node(v any) *yaml.Node {
	switch v := v.(type) {
	case map[string]any:
		n := &yaml.Node{Kind: yaml.MappingNode}
		for _, key := range slices.Sorted(maps.Keys(v)) {
			n.Content = append(n.Content, textNode(key), node(v[key]))
		}
		return n
	case []any:
		n := &yaml.Node{Kind: yaml.SequenceNode}
		for _, item := range v {
			n.Content = append(n.Content, node(item))
		}
		return n
	case string:
		return textNode(v)
	case nil:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "null"}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(v)}
	}
}

func textNode(text string) *yaml.Node {
	n := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: text}
	if _, isText := document.Plain(text).(string); !isText || specialElsewhere.MatchString(text) || isFragile(text) {
		n.Style = yaml.DoubleQuotedStyle
	}
	return n
}

// isFragile reports whether text, written as a block, would change once a
// template indents it or puts blank lines after it.
func isFragile(text string) bool {
	if strings.ContainsAny(text, "\u0085\u2028\u2029") {
		return true
	}
	return strings.Contains(text, "\n") && (strings.IndexByte(" \t\n", text[0]) >= 0 || strings.HasSuffix(text, "\n\n"))
}
