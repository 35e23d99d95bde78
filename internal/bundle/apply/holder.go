// Package apply reads, compares, writes and deletes one bundle's objects on a cluster. Every write
// states the version of the object that it was decided on, or that there was none, so it never lands
// on an object that has changed hands in between: such a write fails with ErrChanged.
package apply

import (
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/ownership"
)

const (
	// AnnotationTakenFrom lists the marks of those that an object was taken from, who then do not take it back.
	AnnotationTakenFrom = "clusters.m.crossplane.io/taken-from"

	labelPrefix   = "bundle.clusters.m.crossplane.io/"
	managerPrefix = "provider-clusters/"
	// releasedManager holds the fields of objects that a bundle has let go.
	releasedManager = "provider-clusters-released"
	maxManagerBytes = 128
)

// A Holder is a bundle as its objects know it.
type Holder struct {
	// Mark is the owner annotation of the objects that it owns.
	Mark string
	// Manager is its field manager, on shared objects too.
	Manager string
	// Label is the key that its objects are watched by. Bundles with one cluster reference share it, and so their watches.
	Label string
}

// NewHolder returns the Holder of a bundle that is aimed at cluster, a <kind>/<name> in its namespace.
func NewHolder(mark ownership.Mark, cluster string) Holder {
	return Holder{Mark: mark.String(), Manager: managerOf(mark), Label: labelPrefix + shortDigest(mark.ControlPlane, mark.Namespace, cluster)}
}

func managerOf(mark ownership.Mark) string {
	manager := managerPrefix + mark.ControlPlane + "/" + mark.Namespace + "/" + mark.Name
	if len(manager) <= maxManagerBytes {
		return manager
	}
	digest := "~" + shortDigest(manager)
	return manager[:maxManagerBytes-len(digest)] + digest
}

func isBundle(manager string) bool { return strings.HasPrefix(manager, managerPrefix) }

// labelValue ties the label to one object, as controllers and people copy labels to others.
func labelValue(id inventory.ID) string {
	return shortDigest(id.Group, id.Kind, id.Namespace, id.Name)
}

func shortDigest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:8])
}

// isMark reports whether a label or an annotation is one by which bundles know their objects.
func isMark(key string) bool {
	return key == ownership.AnnotationOwner || key == AnnotationTakenFrom || strings.HasPrefix(key, labelPrefix)
}
