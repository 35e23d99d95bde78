package helm

import (
	"maps"
	"slices"
	"sort"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"
)

// parseDocuments reads YAML as Helm does, which lets the last of two equal keys win. Vendors' charts rely on that.
func parseDocuments(text string) ([]any, error) {
	split := releaseutil.SplitManifests(text)
	order := slices.Collect(maps.Keys(split))
	sort.Sort(releaseutil.BySplitManifestsOrder(order))
	var documents []any
	for _, key := range order {
		encoded, err := yaml.YAMLToJSON([]byte(split[key]))
		if err != nil {
			return nil, err
		}
		var document any
		if err := kjson.UnmarshalCaseSensitivePreserveInts(encoded, &document); err != nil {
			return nil, err
		}
		// Helm skips an empty map too.
		if fields, isMap := document.(map[string]any); document != nil && (!isMap || len(fields) > 0) {
			documents = append(documents, document)
		}
	}
	return documents, nil
}
