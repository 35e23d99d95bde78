package bundlespec

import (
	"crypto/sha256"
	"fmt"
	"slices"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/fetch"
	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// AnnotationSources holds a SourcesRecord. It is no part of the status, so that it survives a restore from backup.
const AnnotationSources = v1alpha1.Group + "/sources"

var sourcesFormat = versioned.Format[SourcesRecord]{Version: 1}

// A SourcesRecord is what the renders of a bundle, or the revisions of a set, must stay with.
type SourcesRecord struct {
	Pins []Pin `json:"pins,omitempty"`
	// Generated is the serial of the generated values that objects may have been made with.
	Generated int `json:"generated,omitempty"`
}

// A Pin is what an origin has given.
type Pin struct {
	// Origin is a digest of the entry's address, name and version.
	Origin  string `json:"origin"`
	Version string `json:"version,omitempty"`
	Digest  string `json:"digest"`
}

// NewPin returns the record of a request's pin.
func NewPin(request fetch.Request) Pin {
	return Pin{pinKey(request.Origin, request.Refresh > 0), request.Pin.Version, request.Pin.Digest}
}

// pinKey identifies an origin, apart from how it is reached. It is stored, so it must not change.
// An entry that follows an origin has another key than one that stays with it.
func pinKey(o fetch.Origin, follows bool) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q %q %t", o.Kind, o.Address, o.SHA256, o.Name, o.Version, follows))
	return fmt.Sprintf("%x", sum[:8])
}

// PinFor returns what a request's origin has given, or zero. An entry that starts or stops following an origin begins with what it has.
func (r SourcesRecord) PinFor(request fetch.Request) fetch.Pin {
	for _, key := range []string{pinKey(request.Origin, request.Refresh > 0), pinKey(request.Origin, request.Refresh == 0)} {
		if i := slices.IndexFunc(r.Pins, func(p Pin) bool { return p.Origin == key }); i >= 0 {
			return fetch.Pin{Version: r.Pins[i].Version, Digest: r.Pins[i].Digest}
		}
	}
	return fetch.Pin{}
}

// LoadSources reads a resource's record. A damaged one is an error, because a resource without it may move to other content.
func LoadSources(resource metav1.Object) (record SourcesRecord, err error) {
	if stored := resource.GetAnnotations()[AnnotationSources]; stored != "" {
		record, err = sourcesFormat.Decode(stored)
	}
	return record, errors.Wrapf(err, "cannot read the annotation %s; upgrade the provider if a later one wrote it, or else remove it", AnnotationSources)
}

// Encode returns the value of AnnotationSources, which is empty if there is nothing to record.
func (r SourcesRecord) Encode() string {
	if len(r.Pins) == 0 && r.Generated == 0 {
		return ""
	}
	return sourcesFormat.Encode(r)
}
