// Package render turns templates and values into Kubernetes objects. Equal input
// gives equal bytes, no document is lost silently, and no error holds a secret
// value. A render runs in a child process with bounded time and memory, so one
// that runs away costs the caller nothing but its error.
//
// The child is the running executable: any program that imports this package
// serves as one, before its main function starts.
package render

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// Annotations that govern a rendered object.
const (
	AnnotationKeep     = "clusters.m.crossplane.io/keep"
	AnnotationWave     = "clusters.m.crossplane.io/wave"
	AnnotationRecreate = "clusters.m.crossplane.io/recreate"
)

// Bounds on one render.
const (
	MaxObjects = 10_000
	MaxBytes   = gotemplate.MaxText
)

// A Source is one file of manifests.
type Source struct {
	// Name is what errors call the source. If it ends in .gz, Data is unpacked.
	Name string
	Data []byte
	// Raw text is not a template. Keep and Wave are its objects' defaults.
	Raw, Keep, Secret bool
	Wave              int
}

// Input is all that a render depends on.
type Input struct {
	Sources []Source
	Values  []values.Layer
	Lists   values.ListMode
	// Namespace is the templates' .namespace. Default: default.
	Namespace string
}

// An Object is one rendered object.
type Object struct {
	// Namespace is as written: only the caller knows the scope of the kind.
	APIVersion, Kind, Namespace, Name string

	// These come from the object's annotations, or else from its source.
	Wave           int
	Keep, Recreate bool

	// Line is the line of the source at which the object starts.
	Source string
	Line   int

	// JSON has sorted keys and none of what a server sets. Its labels and
	// annotations are maps of strings, and a Secret's stringData is in data.
	JSON []byte
}

// A Result is a complete render.
type Result struct {
	// Objects are in the order of their documents.
	Objects []Object
	// Revision is a short digest of the objects and the namespace.
	Revision string
	// Secrets are all the values to redact: those of secret layers, what templates
	// made of them, and those in objects from secret sources.
	Secrets []string
}

// Digest returns a key that is equal only for equal input.
func (in Input) Digest() string {
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%q %q\n", in.Namespace, in.Lists)
	for _, s := range in.Sources {
		_, _ = fmt.Fprintf(digest, "source %q %t %t %t %d %d\n", s.Name, s.Raw, s.Keep, s.Secret, s.Wave, len(s.Data))
		digest.Write(s.Data)
	}
	for _, l := range in.Values {
		_, _ = fmt.Fprintf(digest, "values %q %t %d\n", l.Name, l.Secret, len(l.Data))
		digest.Write(l.Data)
	}
	return hex.EncodeToString(digest.Sum(nil))
}

func (in Input) size() int {
	size := 0
	for _, s := range in.Sources {
		size += len(s.Data)
	}
	for _, l := range in.Values {
		size += len(l.Data)
	}
	return size
}

func revisionOf(namespace string, objects []Object) string {
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%q\n", namespace)
	for _, o := range objects {
		_, _ = fmt.Fprintf(digest, "%d %t ", o.Wave, o.Keep)
		digest.Write(o.JSON)
	}
	return hex.EncodeToString(digest.Sum(nil)[:6])
}
