package values

import (
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/document"
	"github.com/providerclusters/provider-clusters/internal/encoding/footprint"
	"github.com/providerclusters/provider-clusters/internal/encoding/textenc"
)

// limit is for values that the provider merges in its own process. A backend stores them in one object of etcd, so it takes less.
var limit = footprint.Size{Values: 400_000, Bytes: 4 << 20}

// Measure returns about how large the layers are together once they are parsed, or an error if that is above the limit.
func Measure(layers []Layer) (footprint.Size, error) {
	var total footprint.Size
	for _, layer := range layers {
		size := footprint.Size{Values: 1, Bytes: len(layer.Data)}
		if layer.TargetPath == "" {
			// Merge reports text that cannot be decoded.
			if text, err := textenc.Decode(layer.Data); err == nil {
				size = document.Measure(text, limit)
			}
		}
		if total = total.Plus(size); total.Exceeds(limit) {
			return total, errors.Errorf("cannot read %s: it takes the settings past the limit of %d MiB or %d entries, with aliases expanded; make them smaller",
				layer.Name, limit.Bytes>>20, limit.Values/2)
		}
	}
	return total, nil
}
