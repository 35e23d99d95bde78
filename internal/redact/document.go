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

	"github.com/providerclusters/provider-clusters/internal/encoding/footprint"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

// maxDecompressed is the size limit of a Kubernetes Secret. It keeps a compressed document
// from costing more to index than an uncompressed one can.
const maxDecompressed = 1 << 20

// maxParsedValues is as many as any layer of values that the provider accepts may have.
const maxParsedValues = 400_000

// scalarsOf returns the scalar values of YAML or JSON data, which may be gzipped. For other text,
// or text that does not parse, it returns each line and the value that the line assigns.
func scalarsOf(data []byte) []string {
	if reader, err := gzip.NewReader(bytes.NewReader(data)); err == nil {
		data, _ = io.ReadAll(io.LimitReader(reader, maxDecompressed)) // On an error, redact what was read so far.
	}
	if text, err := textenc.Decode(data); err == nil {
		data = text
	}
	size := footprint.Estimate(data)
	if size.Values > maxParsedValues {
		// Its values are then found as parts of the text.
		return []string{string(data)}
	}
	defer footprint.Admit(size)()
	var found []string
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return found
		}
		if err != nil || isPlainText(document.Content[0]) {
			return appendLines(appendJSON(found, data), string(data))
		}
		found = appendScalars(found, document.Content[0])
	}
}

// appendJSON appends the scalar values of JSON that the YAML parser rejects, such as JSON with an escaped emoji.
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

// isPlainText reports whether the document is text such as an env file, which YAML parses as one long scalar.
func isPlainText(root *yaml.Node) bool {
	return root.Kind == yaml.ScalarNode && root.Value != ""
}

func appendScalars(found []string, n *yaml.Node) []string {
	if n.Kind == yaml.ScalarNode && n.Tag != "!!null" {
		found = append(found, n.Value)
		// A number written as 0x1F or 1e7 appears in messages in decimal.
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

// appendLines appends each line of text, and the value in a line such as "key=value", "key: value" or "- value".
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
