package ownership

import (
	"cmp"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/internal/encoding/versioned"
)

// AnnotationBoundTo holds a resource's Binding.
const AnnotationBoundTo = "clusters.m.crossplane.io/bound-to"

var bindingFormat = versioned.Format[Binding]{Version: 1}

// A Binding records what a resource pointed at when it first wrote something, so that a later edit cannot
// silently redirect it. An empty field is not bound yet.
type Binding struct {
	// Backend identifies the server that holds the resource's cluster, with the project or namespace on it. It holds no credential.
	Backend string `json:"backend,omitempty"`
	// ExternalName is the cluster's name or ID in that backend.
	ExternalName string `json:"externalName,omitempty"`
	// Cluster is the resource's target cluster, as <kind>/<name>.
	Cluster string `json:"cluster,omitempty"`
}

// ParseBinding reads a stored Binding. An empty text is an empty Binding.
func ParseBinding(stored string) (Binding, error) {
	if stored == "" {
		return Binding{}, nil
	}
	binding, err := bindingFormat.Decode(stored)
	var other versioned.VersionError
	if errors.As(err, &other) {
		return Binding{}, errors.Errorf("cannot read version %d of the annotation %s; upgrade the provider, or remove it to bind anew", other.Found, AnnotationBoundTo)
	}
	return binding, errors.Wrapf(err, "cannot read the annotation %s; remove it to bind anew", AnnotationBoundTo)
}

// String returns the Binding as it is stored.
func (b Binding) String() string { return bindingFormat.Encode(b) }

// Extend fills b's empty fields from now. It fails if a field is set in both and differs.
func (b Binding) Extend(now Binding) (Binding, error) {
	for _, field := range []struct{ name, was, is string }{
		{"backend", b.Backend, now.Backend},
		{"external name", b.ExternalName, now.ExternalName},
		{"cluster", b.Cluster, now.Cluster},
	} {
		if field.was != "" && field.is != "" && field.was != field.is {
			return b, errors.Errorf("this resource is bound to the %s %s and now points at %s; undo that change, or remove the annotation %s to move it and leave the old one as it is",
				field.name, field.was, field.is, AnnotationBoundTo)
		}
	}
	return Binding{
		Backend:      cmp.Or(b.Backend, now.Backend),
		ExternalName: cmp.Or(b.ExternalName, now.ExternalName),
		Cluster:      cmp.Or(b.Cluster, now.Cluster),
	}, nil
}
