package helmrelease

import (
	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/jsontree"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

// AnnotationMetadata is the annotation of the control plane's workload that holds the Metadata.
const AnnotationMetadata = "clusters.m.crossplane.io/release"

// The owner mark and the Metadata are chart values. Helm therefore stores them in the same
// write that starts a revision, and the chart copies them to the workload's annotations.
var (
	workloadAnnotationsPath = jsontree.Dotted("controlPlane.statefulSet.annotations")
	ownerMarkPath           = workloadAnnotationsPath.Join(ownership.AnnotationOwner)
	metadataPath            = workloadAnnotationsPath.Join(AnnotationMetadata)
)

var metadataFormat = versioned.Format[Metadata]{Version: 1}

// Metadata is what the provider saves about a revision, in addition to its chart and values.
type Metadata struct {
	// Digest covers the values and the chart's source, which Helm does not store.
	Digest string `json:"digest"`
	// Imported says that the provider did not install the release. Upgrades of
	// such a release keep the values that the resource has never set.
	Imported bool `json:"imported,omitempty"`
	// Managed lists the values of an imported release that the resource has set.
	Managed []jsontree.Path `json:"managed,omitempty"`
}

// ParseMetadata reads stored Metadata. An empty text gives the zero Metadata.
// Damaged Metadata and other versions are errors, so that they are never overwritten.
func ParseMetadata(stored string) (Metadata, error) {
	if stored == "" {
		return Metadata{}, nil
	}
	m, err := metadataFormat.Decode(stored)
	if err != nil {
		return Metadata{}, errors.Errorf("cannot read the release's %s annotation; if a newer provider wrote it, upgrade this one", AnnotationMetadata)
	}
	return m, nil
}

// String returns the Metadata as it is stored.
func (m Metadata) String() string { return metadataFormat.Encode(m) }

// StoredMetadata returns the text of the Metadata in chart values, or "".
func StoredMetadata(values jsontree.Object) string {
	return jsontree.GetAs[string](values, metadataPath...)
}

// SetMetadata puts m into chart values.
func SetMetadata(values jsontree.Object, m Metadata) {
	jsontree.Set(values, m.String(), metadataPath...)
}

// RemoveMetadata removes the Metadata from chart values.
func RemoveMetadata(values jsontree.Object) { jsontree.Remove(values, metadataPath...) }

// OwnerMark returns the owner mark in chart values, or "".
func OwnerMark(values jsontree.Object) string {
	return jsontree.GetAs[string](values, ownerMarkPath...)
}

// SetOwnerMark puts owner's mark into chart values.
func SetOwnerMark(values jsontree.Object, owner ownership.Mark) {
	jsontree.Set(values, owner.String(), ownerMarkPath...)
}
