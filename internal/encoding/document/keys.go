package document

import (
	"strconv"

	"go.yaml.in/yaml/v3"
)

// ResolveBooleanKeys changes Value as Helm would read it, for which an unquoted key such as y or off is "true" or "false".
func (d Document) ResolveBooleanKeys() {
	if d.root != nil {
		resolveBooleanKeys(d.root, d.Value)
	}
}

func resolveBooleanKeys(n *yaml.Node, value any) {
	items, isList := value.([]any)
	fields, _ := value.(map[string]any)
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	for i, inner := range n.Content {
		switch {
		case n.Kind == yaml.SequenceNode && !isList: // These are maps to merge.
			resolveBooleanKeys(inner, value)
		case n.Kind == yaml.SequenceNode && i < len(items):
			resolveBooleanKeys(inner, items[i])
		case n.Kind != yaml.MappingNode || i%2 == 1:
		case inner.Tag == "!!merge":
			resolveBooleanKeys(n.Content[i+1], value)
		default:
			entry, present := fields[inner.Value]
			resolveBooleanKeys(n.Content[i+1], entry)
			if key, isBool := PlainScalar(inner.Value).(bool); isBool && present && inner.Style == 0 {
				delete(fields, inner.Value)
				fields[strconv.FormatBool(key)] = entry
			}
		}
	}
}
