package kubeconfigmerge

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/clusterref"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// annotationSources holds a record, on the connection secret and on each Argo CD cluster Secret.
const annotationSources = v1alpha1.Group + "/sources"

var recordFormat = versioned.Format[record]{Version: 1, AcceptUnversioned: true}

// A record says which sources a Secret holds. It is saved in the same write as the Secret's data,
// so the two agree after a crash and after a restore.
type record struct {
	// Sources is keyed by source name.
	Sources map[string]origin `json:"sources"`
	// Labels are the keys of the labels that the merge set on an Argo CD cluster Secret. It changes no other label.
	Labels []string `json:"labels,omitempty"`
}

// An origin says where a published entry came from.
type origin struct {
	// From is the cluster resource or Secret.
	From clusterref.ID `json:"from"`
	// Variant is a digest that tells apart sources that read one object with different keys, contexts or servers.
	Variant string `json:"variant,omitempty"`
	// Selector is a digest of the selector that matched, if one did.
	Selector string `json:"selector,omitempty"`
	// User is the base's user that the context uses.
	User string `json:"user,omitempty"`
}

func originOf(spec v1alpha1.MergeSource, from clusterref.ID) origin {
	o := origin{From: from, User: spec.User}
	var key string
	if spec.SecretRef != nil {
		key = spec.SecretRef.Key
	}
	if key+spec.Context+spec.Server != "" {
		o.Variant = digest([]string{key, spec.Context, spec.Server})
	}
	if spec.Selector != nil {
		o.Selector = selectorDigest(spec.Selector)
	}
	return o
}

// sameInput reports whether both read the same context of the same object.
func (o origin) sameInput(other origin) bool {
	return o.From == other.From && o.Variant == other.Variant
}

// selectorDigest identifies a selector. It is stored, so it must not change when ClusterSelector gains a field.
func selectorDigest(s *v1alpha1.ClusterSelector) string {
	if len(s.MatchExpressions) > 0 {
		return digest([]any{s.MatchControllerRef, labels.Set(s.MatchLabels).String(), s.MatchExpressions})
	}
	if len(s.MatchLabels) == 0 {
		return digest(s.MatchControllerRef)
	}
	return digest([]any{s.MatchControllerRef, s.MatchLabels})
}

// digest returns 12 hex digits of the SHA-256 of value's JSON.
func digest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) //nolint:errchkjson // Plain data, written to memory.
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

func encodeRecord(sources map[string]origin, labels ...string) string {
	return recordFormat.Encode(record{sources, labels})
}

// decodeRecord returns an empty record for one that is missing or damaged, and the next write replaces it.
// A record from a later release is an error, as a write would lose part of it.
func decodeRecord(stored string) (record, error) {
	r, err := recordFormat.Decode(stored)
	if version, newer := versioned.IsNewer(err); newer {
		return record{}, errors.Errorf("cannot read version %d of the annotation %s: upgrade the provider", version, annotationSources)
	}
	return r, nil
}
