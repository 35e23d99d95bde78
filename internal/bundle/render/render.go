// Package render turns templates and values into Kubernetes objects. Equal input
// gives equal bytes, no document is dropped silently, and no error contains a secret
// value. Each render runs in a child process with limited time and memory, so a
// runaway template fails its own render and cannot harm the caller.
//
// The child is the running executable, started again. Any program that imports this
// package can act as the child without further setup; see child.go.
//
// Renderer (renderer.go) is the entry point. It waits for a slot (scheduler.go, priority.go), picks a child
// from a pool (pool.go, process.go) and sends it the input (protocol.go). The child executes the templates
// (job.go), parses their output (output.go), and patches and validates each object (collect.go, patches.go, manifest.go).
package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"

	"github.com/providerclusters/provider-clusters/internal/bundle/render/gotemplate"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/patch"
	"github.com/providerclusters/provider-clusters/internal/checksum"
	"github.com/providerclusters/provider-clusters/internal/values"
)

// Annotations that users set on an object to control how it is applied and pruned.
const (
	AnnotationKeep     = "clusters.m.crossplane.io/keep"
	AnnotationWave     = "clusters.m.crossplane.io/wave"
	AnnotationRecreate = "clusters.m.crossplane.io/recreate"
	AnnotationWait     = "clusters.m.crossplane.io/wait"
)

// Limits of one render.
const (
	MaxObjects = 10_000
	MaxBytes   = gotemplate.MaxText
)

// A Source is one file of manifests.
type Source struct {
	// Name identifies the source in errors. If it ends in .gz, Data is decompressed.
	Name string
	Data []byte
	// Raw means that Data is plain manifests and not a template.
	Raw bool
	// Keep is the default for objects without AnnotationKeep.
	Keep bool
	// Recreate is the default for objects without AnnotationRecreate.
	Recreate bool
	// AllHooks includes the hooks that are not for an install or an upgrade, which are otherwise left out.
	AllHooks bool
	// Secret means that Data comes from a Secret, so errors must not quote it.
	Secret bool
	// Wave is the default for objects without AnnotationWave.
	Wave int
}

// A Patch is a template whose documents are strategic-merge patches or JSON patches.
type Patch struct {
	// Name identifies the patch in errors.
	Name string
	Data []byte
	// Target is nil if each document is for the objects that it names.
	Target *patch.Target
}

func (p Patch) source() Source { return Source{Name: p.Name, Data: p.Data} }

// Input is all that a render depends on.
type Input struct {
	Sources []Source
	Values  []values.Layer
	Lists   values.ListMode
	// Patches apply in order, to the objects of every source.
	Patches []Patch
	// Namespace is the templates' .namespace. Default: default.
	Namespace string
}

// An Object is one rendered object.
type Object struct {
	// Namespace is empty if the manifest has none. Only the caller knows whether the kind is namespaced.
	APIVersion, Kind, Namespace, Name string

	// These come from the object's annotations, or else from its source.
	Wave           int
	Keep, Recreate bool
	// KeptByOtherTool means that it has another tool's keep mark. It is apart from Keep, which adds an annotation to the object.
	KeptByOtherTool bool
	// IgnoreHealth means that neither the bundle's health nor a higher wave waits for it.
	IgnoreHealth bool

	// Source names the object's source, and Line is where the object starts in it.
	Source string
	Line   int

	// JSON has sorted keys and no fields that a server sets. Its labels and
	// annotations are maps of strings, and a Secret's stringData has been moved into data.
	JSON []byte
}

// A Result is a complete render.
type Result struct {
	// Objects are in the order of their documents.
	Objects []Object
	// Revision is a short digest of the objects and the namespace.
	Revision string
	// Secrets are the values to redact, sorted: those of secret layers, those that templates
	// computed from them, and those in objects from secret sources.
	Secrets []string
	// Notices tell the user what the render has left out or could not use. They hold no secret value.
	Notices []Notice
}

// A Notice is the reason and message of an event. A Result has at most one for each reason.
type Notice struct {
	Reason, Message string
	Warning         bool
}

// Digest returns a cache key that is equal only for equal input. It is not stored.
func (in Input) Digest() string {
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%q %q\n", in.Namespace, in.Lists)
	for _, s := range in.Sources {
		_, _ = fmt.Fprintf(digest, "source %q %t %t %t %t %t %d %d\n", s.Name, s.Raw, s.Keep, s.Recreate, s.AllHooks, s.Secret, s.Wave, len(s.Data))
		writeSum(digest, s.Data)
	}
	for _, l := range in.Values {
		_, _ = fmt.Fprintf(digest, "values %q %q %t %t %d\n", l.Name, l.TargetPath, l.Secret, l.Converted, len(l.Data))
		writeSum(digest, l.Data)
	}
	for _, p := range in.Patches {
		_, _ = fmt.Fprintf(digest, "patch %q %#v %d\n", p.Name, p.Target, len(p.Data))
		writeSum(digest, p.Data)
	}
	return hex.EncodeToString(digest.Sum(nil))
}

// Bytes returns the size of the sources, values and patches.
func (in Input) Bytes() int {
	size := 0
	for _, s := range in.Sources {
		size += len(s.Data)
	}
	for _, l := range in.Values {
		size += len(l.Data)
	}
	for _, p := range in.Patches {
		size += len(p.Data)
	}
	return size
}

// writeSum stands in for writing data, so that a large input is not hashed again in every reconcile.
func writeSum(digest hash.Hash, data []byte) {
	sum := checksum.Of(data)
	digest.Write(sum[:])
}

// revisionOf computes Result.Revision. Users approve prunes by it, so it must not change between releases.
func revisionOf(namespace string, objects []Object) string {
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%q\n", namespace)
	for _, o := range objects {
		_, _ = fmt.Fprintf(digest, "%d %t ", o.Wave, o.Keep)
		// Only a source's recreate is added. The annotation is in the JSON, and released revisions count it there alone.
		if o.Recreate && !bytes.Contains(o.JSON, []byte(`"`+AnnotationRecreate+`":"true"`)) {
			_, _ = fmt.Fprint(digest, "recreate ")
		}
		digest.Write(o.JSON)
	}
	return hex.EncodeToString(digest.Sum(nil)[:6])
}
