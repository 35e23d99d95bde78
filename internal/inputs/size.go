package inputs

import (
	"strconv"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerclusters/provider-clusters/internal/memsize"
)

// labelIndexBytes is what the cache's index needs for a label that no other resource has.
const labelIndexBytes = 400

// Footprint estimates the bytes of memory that a resource takes, or would take if it were not a stub.
func Footprint(object client.Object) int {
	if size, err := strconv.Atoi(object.GetAnnotations()[markStub]); err == nil {
		return size
	}
	return memsize.Of(object) + len(object.GetLabels())*labelIndexBytes
}
