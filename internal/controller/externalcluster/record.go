package externalcluster

import (
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// annotationCluster holds the resource's record.
const annotationCluster = v1alpha1.Group + "/cluster"

var recordFormat = versioned.Format[record]{Version: 1, AcceptUnversioned: true}

// A record holds the state that must survive a restart.
type record struct {
	// Identity is that of the cluster that last passed a probe.
	remote.Identity

	// RancherConfig is the provider config with which Rancher's tokens were issued, and can be revoked.
	RancherConfig *xpv2.ProviderConfigReference `json:"rancherConfig,omitempty"`
	// RenewedFrom is a digest of the fields that named the source of a renewed token.
	RenewedFrom string `json:"renewedFrom,omitempty"`

	// NodesGoneAt is the start of the grace period.
	NodesGoneAt time.Time `json:"nodesGoneAt,omitzero"`
	// DeletedBy is the UID of the resource that set NodesGoneAt. A copy of that resource ignores NodesGoneAt.
	DeletedBy types.UID `json:"deletedBy,omitempty"`
}

func (r record) String() string { return recordFormat.Encode(r) }

// loadRecord reads a resource's record. A missing or damaged one reads as empty, which matches no
// cluster, so no Node is deleted. A record from a later release is an error.
func loadRecord(resource *v1alpha1.ExternalCluster) (record, error) {
	r, err := recordFormat.Decode(resource.Annotations[annotationCluster])
	if version, newer := versioned.IsNewer(err); newer {
		return record{}, errors.Errorf("cannot read version %d of the annotation %s; upgrade the provider", version, annotationCluster)
	}
	if r.DeletedBy != resource.UID {
		r.NodesGoneAt, r.DeletedBy = time.Time{}, ""
	}
	return r, nil
}

// updateRecord edits the record, which is saved by the next Bind or at the end of the reconcile. It leaves one that a later release wrote.
func (e *external) updateRecord(edit func(*record)) error {
	saved, err := loadRecord(e.resource)
	if err == nil {
		edit(&saved)
		e.scope.Annotate(annotationCluster, saved.String())
	}
	return err
}
