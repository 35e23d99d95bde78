package rke2plan

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// AnnotationApplied holds, on a cluster or a machine config, the record of what its owner has set there.
// It tells a field that was taken out of the spec from one that someone else set.
const AnnotationApplied = "clusters.m.crossplane.io/applied-fields"

var (
	clusterRecordFormat = versioned.Format[clusterRecord]{Version: 1}
	configRecordFormat  = versioned.Format[configRecord]{Version: 1}
)

// A clusterRecord holds the names of fields, and none of their values.
type clusterRecord struct {
	Owner string `json:"owner"`
	// Digest is that of the spec, without its pools, at the last write.
	Digest string `json:"digest"`
	// Fields are JSON pointers.
	Fields []string `json:"fields,omitempty"`
	// Pools are those that the spec lists, or has listed and that still exist.
	Pools map[string]poolRecord `json:"pools,omitempty"`
	// Operations holds the highest generation that the spec has had for each.
	Operations map[string]int64 `json:"operations,omitempty"`
	// Restore is the digest of the last restore after which the cluster has matched the spec.
	Restore string `json:"restore,omitempty"`
}

type poolRecord struct {
	Fields []string `json:"fields,omitempty"`
	// Config stands in for the record on an imported machine config, which is not written until its values change.
	Config *configRecord `json:"config,omitempty"`
}

type configRecord struct {
	Owner string `json:"owner"`
	// Digest is that of the spec's fields at the last write.
	Digest string   `json:"digest"`
	Fields []string `json:"fields,omitempty"`
}

func (r clusterRecord) owner() string { return r.Owner }
func (r configRecord) owner() string  { return r.Owner }

// readRecord returns nil if the owner has not written to an object yet.
func readRecord[T interface{ owner() string }](format versioned.Format[T], annotations map[string]string, owner string) (*T, error) {
	stored, found := annotations[AnnotationApplied]
	if !found {
		return nil, nil //nolint:nilnil // Having no record is no error.
	}
	record, err := format.Decode(stored)
	if err != nil {
		return nil, errors.Errorf("cannot read the annotation %s in Rancher: it is damaged or from a newer provider; upgrade the provider, or remove it", AnnotationApplied)
	}
	if record.owner() != owner {
		return nil, nil //nolint:nilnil // An earlier owner's record does not count.
	}
	return &record, nil
}

// digest is stored, so it must stay the same for the same value.
func digest(value any) string {
	data, _ := json.Marshal(value) //nolint:errchkjson // The value was decoded from JSON.
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:8])
}
