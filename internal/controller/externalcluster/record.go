package externalcluster

import (
	"encoding/json"
	"time"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

const (
	// annotationCluster holds a record.
	annotationCluster = v1alpha1.Group + "/cluster"
	recordVersion     = 1
)

// A record is what a deletion must know after a restart.
type record struct {
	Version int `json:"v"`
	// Identity is that of the cluster that last passed a probe.
	remote.Identity

	// NodesGoneAt starts the grace period. It counts only for the resource whose UID is in DeletedBy,
	// and not for a copy of it.
	NodesGoneAt time.Time `json:"nodesGoneAt,omitzero"`
	DeletedBy   types.UID `json:"deletedBy,omitempty"`
}

func (r record) String() string {
	r.Version = recordVersion
	stored, _ := json.Marshal(r) //nolint:errchkjson // Strings and the present time always encode.
	return string(stored)
}

// record returns an empty one if the annotation is missing or damaged.
func (e *external) record() (record, error) {
	var r record
	damaged := json.Unmarshal([]byte(e.resource.Annotations[annotationCluster]), &r) != nil
	switch {
	case r.Version > recordVersion:
		return record{}, errors.Errorf("cannot read version %d of the annotation %s; upgrade the provider", r.Version, annotationCluster)
	case damaged:
		return record{}, nil
	case r.DeletedBy != e.resource.UID:
		return record{Identity: r.Identity}, nil
	}
	return r, nil
}
