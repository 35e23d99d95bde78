// Package ownership defines the stored formats that say who owns what: the mark on things that the
// provider creates, and the record of where a resource is bound. Both carry a version, and a mark
// that cannot be read is never taken for our own.
package ownership

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/pkg/errors"
)

const (
	// AnnotationOwner holds the owner's mark on what the provider creates.
	AnnotationOwner = "clusters.m.crossplane.io/owner"
	// LabelOwnerID holds the mark's ID, where things must be found by a label selector.
	LabelOwnerID = "clusters.m.crossplane.io/owner-id"
	// AnnotationAdopt on a resource asks to import a cluster that does not carry its mark.
	AnnotationAdopt = "clusters.m.crossplane.io/adopt"

	markPrefix = "v1:"
)

// A Mark identifies an owner. It has no UID, so a resource restored from a backup is the same owner.
type Mark struct {
	ControlPlane string
	Kind         string
	Namespace    string
	Name         string
}

// ParseMark reads a stored mark.
func ParseMark(stored string) (Mark, bool) {
	rest, ok := strings.CutPrefix(stored, markPrefix)
	parts := strings.Split(rest, "/")
	if !ok || len(parts) != 4 {
		return Mark{}, false
	}
	return Mark{ControlPlane: parts[0], Kind: parts[1], Namespace: parts[2], Name: parts[3]}, true
}

// String returns the mark as it is stored: v1:<control plane>/<kind>/<namespace>/<name>.
func (m Mark) String() string {
	return markPrefix + m.Path()
}

// Path returns the owner as people read and write it: <control plane>/<kind>/<namespace>/<name>.
func (m Mark) Path() string {
	return m.ControlPlane + "/" + m.Kind + "/" + m.Namespace + "/" + m.Name
}

// ID returns a digest of the mark that fits in a label value.
func (m Mark) ID() string {
	sum := sha256.Sum256([]byte(m.String()))
	return hex.EncodeToString(sum[:16])
}

// Describe returns a stored mark as people read it.
func Describe(stored string) string {
	return strings.TrimPrefix(stored, markPrefix)
}

// A Claim is what a resource may do with a cluster of its name.
type Claim int

const (
	// Owned means that the cluster carries the resource's mark.
	Owned Claim = iota + 1
	// Adopt means that the resource was asked to import the cluster, and may mark it.
	Adopt
	// Observe means that the resource may read the cluster and get a credential for it, and no more.
	Observe
)

// Judge decides the claim of m's resource on a cluster whose stored mark is found, which may be empty.
// adopt is the resource's adopt annotation. The error says why there is no claim, and how to make one.
func (m Mark) Judge(found, adopt string, observeOnly bool) (Claim, error) {
	switch {
	case found == m.String():
		return Owned, nil
	case found == "" && !observeOnly && adopt != "true":
		return 0, fmt.Errorf(`it already exists without our owner mark; to import it, set the external name and the annotation %s: "true"`, AnnotationAdopt)
	case found != "" && !m.names(adopt, found):
		return 0, errors.Errorf("it is owned by %s; to take it over, set the annotation %s: %q", Describe(found), AnnotationAdopt, Describe(found))
	case observeOnly:
		return Observe, nil
	}
	return Adopt, nil
}

// names reports whether text names the owner whose stored mark is found.
// The control plane and the kind may be left out where they are m's own.
func (m Mark) names(text, found string) bool {
	for _, omitted := range []string{"", markPrefix, markPrefix + m.ControlPlane + "/", markPrefix + m.ControlPlane + "/" + m.Kind + "/"} {
		if text != "" && omitted+text == found {
			return true
		}
	}
	return false
}
