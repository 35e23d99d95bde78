package document

import (
	"bytes"

	"github.com/pkg/errors"
	"go.yaml.in/yaml/v3"

	"github.com/providerclusters/provider-clusters/internal/encoding/footprint"
)

var errMeasured = errors.New("the limit is exceeded")

// Measure returns about how large the documents of text are with their aliases expanded, without expanding any.
// It stops counting above limit, and at a syntax error, which it leaves for Parse to report.
func Measure(text []byte, limit footprint.Size) footprint.Size {
	estimate := footprint.Estimate(text)
	if estimate.Exceeds(limit) || !bytes.Contains(text, []byte("&")) || !bytes.Contains(text, []byte("*")) {
		return estimate
	}
	defer footprint.Admit(estimate)()
	var expanded footprint.Size
	s := &Stream{handleNode: func(root *yaml.Node) error {
		if expanded = expanded.Plus(footprint.Expanded(root, limit)); expanded.Exceeds(limit) {
			return errMeasured
		}
		return nil
	}}
	if _, err := s.Write(text); err == nil {
		_ = s.Close()
	}
	return footprint.Size{Values: max(estimate.Values, expanded.Values), Bytes: max(estimate.Bytes, expanded.Bytes)}
}
