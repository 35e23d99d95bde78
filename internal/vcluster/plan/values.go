package plan

import (
	"encoding/json"
	"slices"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
)

// valuePaths returns the sorted paths of all scalars, nulls and lists. It leaves out empty
// maps, which set nothing in a chart.
func valuePaths(values jsontree.Object) []jsontree.Path {
	return slices.DeleteFunc(jsontree.Leaves(values), func(path jsontree.Path) bool {
		_, isMap := jsontree.Get(values, path...).(jsontree.Object)
		return isMap
	})
}

// isSet reports whether values has anything other than null at path.
func isSet(values jsontree.Object, path jsontree.Path) bool {
	return jsontree.Get(values, path...) != nil
}

// canonicalJSON encodes a value as it would be after Helm has stored it, which turns every number into a float64.
func canonicalJSON(value any) string {
	var stored any
	data, _ := json.Marshal(value) //nolint:errchkjson // Values were parsed from JSON or YAML.
	_ = json.Unmarshal(data, &stored)
	data, _ = json.Marshal(stored) //nolint:errchkjson // As above.
	return string(data)
}
