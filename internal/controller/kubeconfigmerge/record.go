package kubeconfigmerge

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
)

const (
	// annotationSources holds a record, on the merged Secret and on each Argo CD cluster Secret.
	annotationSources = v1alpha1.Group + "/sources"
	recordVersion     = 1
	secretKind        = "Secret"
)

// A record says which sources a Secret holds. It is written together with them, so the two
// agree after a crash and after a restore.
type record struct {
	Version int               `json:"v"`
	Sources map[string]origin `json:"sources"`
	// Labels are the keys of the labels that we set on an Argo CD cluster Secret. Others' are left alone.
	Labels []string `json:"labels,omitempty"`
}

// An origin says where a published entry came from.
type origin struct {
	// From is the cluster resource or Secret, as <kind>/<name>.
	From string `json:"from"`
	// Variant tells apart sources that read one object with different keys, contexts or servers.
	Variant string `json:"variant,omitempty"`
	// Selector is a digest of the selector that matched, if one did.
	Selector string `json:"selector,omitempty"`
	// User is the base's user that the context uses.
	User string `json:"user,omitempty"`
}

func originOf(spec v1alpha1.MergeSource, kind, name string) origin {
	o := origin{From: kind + "/" + name, User: spec.User}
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

func (o origin) object() (kind, name string) {
	kind, name, _ = strings.Cut(o.From, "/")
	return kind, name
}

// selectorDigest is stored, so it must not change when ClusterSelector gains a field.
func selectorDigest(s *v1alpha1.ClusterSelector) string {
	if len(s.MatchLabels) == 0 {
		return digest(s.MatchControllerRef)
	}
	return digest([]any{s.MatchControllerRef, s.MatchLabels})
}

func digest(value any) string {
	hash := sha256.New()
	_ = json.NewEncoder(hash).Encode(value) //nolint:errchkjson // Plain data, written to memory.
	return hex.EncodeToString(hash.Sum(nil)[:6])
}

func encodeRecord(sources map[string]origin, labels ...string) string {
	stored, _ := json.Marshal(record{recordVersion, sources, labels}) //nolint:errchkjson // Strings always encode.
	return string(stored)
}

// decodeRecord returns an empty record for one that is missing or damaged, which the next write
// replaces. One from a later release is an error, since a write would lose what it says.
func decodeRecord(stored string) (record, error) {
	var r record
	damaged := json.Unmarshal([]byte(stored), &r) != nil
	switch {
	case r.Version > recordVersion:
		return record{}, errors.Errorf("cannot read version %d of the annotation %s: upgrade the provider", r.Version, annotationSources)
	case damaged:
		return record{}, nil
	}
	return r, nil
}
