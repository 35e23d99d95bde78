package ownership

import (
	"cmp"
	"encoding/json"

	"github.com/pkg/errors"
)

// AnnotationBoundTo holds a resource's Binding.
const AnnotationBoundTo = "clusters.m.crossplane.io/bound-to"

const bindingVersion = 1

// A Binding records what a resource first pointed at. An empty field is not bound yet.
type Binding struct {
	// Backend is the server, and the place in it, that holds the resource's cluster. It holds no credential.
	Backend string `json:"backend,omitempty"`
	// ExternalName is the cluster's name or ID there.
	ExternalName string `json:"externalName,omitempty"`
	// Cluster is the cluster that the resource is aimed at, as <kind>/<name>.
	Cluster string `json:"cluster,omitempty"`
}

type storedBinding struct {
	Version int `json:"v"`
	Binding
}

// ParseBinding reads a stored Binding. An empty text is an empty Binding.
func ParseBinding(stored string) (Binding, error) {
	if stored == "" {
		return Binding{}, nil
	}
	var s storedBinding
	if err := json.Unmarshal([]byte(stored), &s); err != nil {
		return Binding{}, errors.Wrapf(err, "cannot read the annotation %s; remove it to bind anew", AnnotationBoundTo)
	}
	if s.Version != bindingVersion {
		return Binding{}, errors.Errorf("cannot read version %d of the annotation %s; upgrade the provider, or remove it to bind anew", s.Version, AnnotationBoundTo)
	}
	return s.Binding, nil
}

// String returns the Binding as it is stored.
func (b Binding) String() string {
	stored, _ := json.Marshal(storedBinding{bindingVersion, b}) //nolint:errchkjson // Strings always encode.
	return string(stored)
}

// Extend fills b's empty fields from now. It fails if a field that both have differs.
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
