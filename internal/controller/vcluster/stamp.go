package vcluster

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	annotationStamp = v1alpha1.Group + "/release"
	stampVersion    = 1
)

// The owner mark and the stamp are chart values. So Helm stores them in the
// same write that begins a revision, and the chart copies them to the workload.
var (
	workloadAnnotations = dotted("controlPlane.statefulSet.annotations")
	markPath            = workloadAnnotations.to(ownership.AnnotationOwner)
	stampPath           = workloadAnnotations.to(annotationStamp)
)

// A stamp records what a revision's other values cannot tell.
type stamp struct {
	Version int `json:"v"`
	// Digest covers the values and where the chart came from.
	Digest string `json:"digest"`
	// Imported releases keep the values that the resource never named.
	Imported bool `json:"imported,omitempty"`
	// Managed lists, for those, the values that it did name.
	Managed []path `json:"managed,omitempty"`
}

// stampOf returns the zero stamp for values that have none.
func stampOf(values tree) (stamp, error) {
	stored := values.text(stampPath)
	if stored == "" {
		return stamp{}, nil
	}
	var s stamp
	if json.Unmarshal([]byte(stored), &s) != nil || s.Version != stampVersion {
		return stamp{}, errors.Errorf("cannot read the release's %s annotation; if a newer provider wrote it, upgrade this one", annotationStamp)
	}
	return s, nil
}

func (s stamp) String() string {
	stored, _ := json.Marshal(s) //nolint:errchkjson // Strings always encode.
	return string(stored)
}

func digest(parts ...any) string {
	sum := sha256.Sum256([]byte(canonical(parts)))
	return hex.EncodeToString(sum[:16])
}
