package kubeconfig

import (
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/footprint"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

const (
	// maxMapKeys bounds the YAML library's search for duplicate keys, which is quadratic.
	maxMapKeys = 1000
	// maxDepth bounds the indentation that encoding adds.
	maxDepth = 32
)

// sizeLimit is above what a Secret full of the smallest clusters holds.
var sizeLimit = footprint.Size{Values: 200_000, Bytes: 2 << 20}

var (
	errTooLarge = errors.Errorf("the kubeconfig is larger than the limit of %d MiB or %d entries, with aliases expanded: keep only the context that is needed, as kubectl config view --minify does",
		sizeLimit.Bytes>>20, sizeLimit.Values/2)
	errTooWide = errors.Errorf("the kubeconfig has a map with more than the limit of %d keys: remove the extension that holds it", maxMapKeys)
	errTooDeep = errors.Errorf("the kubeconfig is nested deeper than the limit of %d levels: remove the extension that is", maxDepth)
)

// Footprint returns about how much memory it takes to parse and merge a kubeconfig. It is zero for one that Parse refuses as too large.
func Footprint(data []byte) int {
	text, _ := textenc.Decode(data) // Parse refuses what is not text.
	if size := document.Measure(text, sizeLimit); !size.Exceeds(sizeLimit) {
		return size.Memory()
	}
	return 0
}

// checkDepth fails if valid JSON is nested deeper than maxDepth.
func checkDepth(object []byte) error {
	depth, inString := 0, false
	for i := 0; i < len(object); i++ {
		switch c := object[i]; {
		case c == '\\':
			i++
		case c == '"':
			inString = !inString
		case inString:
		case c == '{' || c == '[':
			if depth++; depth > maxDepth {
				return errTooDeep
			}
		case c == '}' || c == ']':
			depth--
		}
	}
	return nil
}
