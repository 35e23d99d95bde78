package helm

import (
	"maps"
	"slices"
	"sort"
	"strings"
	"unicode"

	releaseutil "helm.sh/helm/v4/pkg/release/v1/util"
	kjson "sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
)

// splitDocuments returns the documents of a file as a version of Helm puts them in a manifest, without the line break that it adds.
func splitDocuments(text string, trim inventory.Trim) []string {
	split := releaseutil.SplitManifests(text)
	order := slices.Collect(maps.Keys(split))
	sort.Sort(releaseutil.BySplitManifestsOrder(order))
	documents := make([]string, len(order))
	for i, key := range order {
		endsFile := i == len(order)-1 && strings.HasSuffix(text, split[key])
		if documents[i] = split[key]; trim == inventory.TrimAll || trim == inventory.TrimAtSeparators && !endsFile {
			documents[i] = strings.TrimSpace(documents[i])
		}
	}
	return documents
}

// parseDocuments reads YAML as Helm does, which lets the last of two equal keys win. Vendors' charts rely on that.
func parseDocuments(text string, trim inventory.Trim) ([]any, error) {
	var documents []any
	for _, source := range splitDocuments(text, trim) {
		encoded, err := yaml.YAMLToJSON([]byte(source + "\n"))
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

// endingOf describes the white space at the end of one of a file's documents.
func endingOf(file, document string) string {
	return file + "\n" + document[len(strings.TrimRightFunc(document, unicode.IsSpace)):]
}

// endingsOf returns the endingOf each document of a release's manifest.
func endingsOf(manifest string) (endings []string) {
	for _, document := range splitDocuments(manifest, inventory.TrimNothing) {
		header, _, _ := strings.Cut(document, "\n")
		endings = append(endings, endingOf(strings.TrimPrefix(header, "# Source: "), strings.TrimSuffix(document, "\n")))
	}
	return endings
}

// inferTrim returns the way of trimming that gives the most of a release's endings. Its record does not say which Helm wrote it.
func inferTrim(rendered map[string]string, endings []string) inventory.Trim {
	best, most := inventory.TrimAtSeparators, -1
	for _, trim := range []inventory.Trim{inventory.TrimAtSeparators, inventory.TrimAll, inventory.TrimNothing} {
		unmatched, matches := map[string]int{}, 0
		for _, ending := range endings {
			unmatched[ending]++
		}
		for file, text := range rendered {
			for _, document := range splitDocuments(text, trim) {
				if ending := endingOf(file, document); unmatched[ending] > 0 {
					unmatched[ending]--
					matches++
				}
			}
		}
		if matches > most {
			best, most = trim, matches
		}
	}
	return best
}
