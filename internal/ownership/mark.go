// Package ownership defines the stored formats that say who owns what: the owner mark on everything that
// the provider creates, and the binding that ties a resource to its backend and cluster. Both carry a
// version. A mark that cannot be parsed always counts as someone else's.
package ownership

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/pkg/errors"
)

const (
	// AnnotationOwner holds the owner mark on everything that the provider creates.
	AnnotationOwner = "clusters.m.crossplane.io/owner"
	// LabelOwnerID holds the mark's ID on objects that must be found with a label selector.
	LabelOwnerID = "clusters.m.crossplane.io/owner-id"
	// AnnotationAdopt on a resource asks to import a cluster that does not carry its mark.
	AnnotationAdopt = "clusters.m.crossplane.io/adopt"

	markPrefix = "v1:"
)

// A Mark identifies the resource that owns something. It has no UID, so a resource restored from a backup is the same owner.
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

// Describe returns a stored mark without its version prefix, for messages.
func Describe(stored string) string {
	return strings.TrimPrefix(stored, markPrefix)
}

// A Claim says what a resource may do with an existing cluster that it names.
type Claim int

const (
	// Owned means that the cluster carries the resource's mark.
	Owned Claim = iota + 1
	// Adopt means that the resource was asked to import the cluster, and may put its owner mark on it.
	Adopt
	// Observe means that the resource may read the cluster and get a credential for it, but not change it.
	Observe
)

// DecideClaim decides what m's resource may do with a cluster. found is the cluster's stored mark, or empty if it
// has none, and adopt is the value of the resource's adopt annotation. If the resource may do nothing,
// the error says why, and how to import the cluster.
func (m Mark) DecideClaim(found, adopt string, observeOnly bool) (Claim, error) {
	switch {
	case found == m.String():
		return Owned, nil
	case found == "" && !observeOnly && adopt != "true":
		return 0, fmt.Errorf(`it already exists without our owner mark; to import it, set the external name and the annotation %s: "true"`, AnnotationAdopt)
	case found != "" && !m.namesOwner(adopt, found):
		return 0, errors.Errorf("it is owned by %s; to take it over, set the annotation %s: %q", Describe(found), AnnotationAdopt, Describe(found))
	case observeOnly:
		return Observe, nil
	}
	return Adopt, nil
}

// namesOwner reports whether adopt, an adopt annotation, names the owner in the stored mark found.
// The annotation may omit the control plane, or that and the kind, if they are the same as m's.
func (m Mark) namesOwner(adopt, found string) bool {
	for _, omitted := range []string{"", markPrefix, markPrefix + m.ControlPlane + "/", markPrefix + m.ControlPlane + "/" + m.Kind + "/"} {
		if adopt != "" && omitted+adopt == found {
			return true
		}
	}
	return false
}
