package redact

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"

	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

// maxUnpacked is the size of the largest Secret. It keeps a compressed document
// from costing more than a plain one.
const maxUnpacked = 1 << 20

// scalarsOf returns the scalar values of YAML or JSON, or else each line and what it assigns.
func scalarsOf(data []byte) []string {
	if unpacker, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(unpacker, maxUnpacked)) // What precedes any damage is still secret.
	}
	if text, err := textenc.Decode(data); err == nil {
		data = text
	}
	var found []string
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return found
		}
		if err != nil || isProse(document.Content[0]) {
			return appendLines(appendJSON(found, data), string(data))
		}
		found = appendScalars(found, document.Content[0])
	}
}

// appendJSON covers JSON that the YAML parser refuses, such as an escaped emoji.
func appendJSON(found []string, data []byte) []string {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			return found
		}
		_, isBracket := token.(json.Delim)
		isKey := bytes.HasPrefix(bytes.TrimLeft(data[decoder.InputOffset():], " \t\n"), []byte(":"))
		if token != nil && !isBracket && !isKey {
			found = append(found, fmt.Sprint(token))
		}
	}
}

// isProse spots other text, such as an env file, that YAML folds into one scalar.
func isProse(root *yaml.Node) bool {
	return root.Kind == yaml.ScalarNode && root.Value != ""
}

func appendScalars(found []string, n *yaml.Node) []string {
	if n.Kind == yaml.ScalarNode && n.Tag != "!!null" {
		found = append(found, n.Value)
		// A number such as 0x1F or 1e7 is printed in decimal.
		var number any
		if (n.Tag == "!!int" || n.Tag == "!!float") && n.Decode(&number) == nil {
			found = append(found, fmt.Sprint(number))
			if f, ok := number.(float64); ok {
				found = append(found, strconv.FormatFloat(f, 'f', -1, 64))
			}
		}
	}
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			found = appendScalars(found, child)
		}
	}
	return found
}

func appendLines(found []string, text string) []string {
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if !strings.ContainsFunc(line, isLetterOrDigit) {
			continue
		}
		value := strings.TrimPrefix(line, "- ")
		if i := strings.IndexAny(value, ":="); i >= 0 {
			value = value[i+1:]
		}
		value, _, _ = strings.Cut(value, " #")
		if value = strings.Trim(value, " \t\"',"); strings.ContainsFunc(value, isLetterOrDigit) {
			found = append(found, value)
		}
		found = append(found, line)
	}
	return found
}
