// Package render turns templates, charts, kustomizations and values into Kubernetes objects. Equal input
// with the same History gives equal bytes, no document is dropped silently, and no error contains a secret
// value. Each render runs in a child process with limited time and memory, so a
// runaway template fails its own render and cannot harm the caller.
//
// The child is the running executable, started again. Any program that imports this
// package can act as the child without further setup; see child.go.
//
// Renderer (renderer.go) is the entry point. It waits for a slot (scheduler.go, priority.go), picks a child
// from a pool (pool.go, process.go) and sends it the input (protocol.go). The child executes the templates
// (session.go, job.go) and charts (charts.go, releases.go), asks the parent about the cluster (cluster.go), parses their output (output.go), and patches and validates each object (collect.go, patches.go, manifest.go).
package render

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"hash"
	"maps"
	"slices"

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

// Placeholder stands for a value that is not available.
const Placeholder = gotemplate.Placeholder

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
	// ForValidation keeps the status and owner references, which an API server checks in what it is sent.
	ForValidation bool
	// Secret means that Data comes from a Secret, so errors must not quote it.
	Secret bool
	// Wave is the default for objects without AnnotationWave.
	Wave int

	// Chart is set if Data is the archive of a Helm chart.
	Chart *ChartOptions
	// Kustomize means that Data is a kustomization: an archive or one file.
	Kustomize bool
	// Files take the place of Data for a kustomization.
	Files map[string][]byte
	// Path names a folder or file within an archive.
	Path string
	// Download takes the place of Data, which is then read only for a render.
	Download Download
}

// A Download is content that is not held in memory. Digest is empty if there is none.
type Download struct {
	Digest string
	Size   int
	Read   func() ([]byte, error)
}

// ChartOptions say how a chart is rendered.
type ChartOptions struct {
	ReleaseName string
	// Values is a template that gives the chart's values, if HasValues is set. Otherwise the chart gets the input's.
	Values                string
	HasValues, SkipSchema bool
}

// Bytes returns the size of the source's content.
func (s Source) Bytes() int {
	size := len(s.Data) + s.Download.Size
	for _, data := range s.Files {
		size += len(data)
	}
	return size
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
	// Placeholders makes templates get Placeholder for a missing value that they need. Only provider render sets it.
	Placeholders bool

	// Cluster and History count only for charts and for the functions cluster and password. Cluster may be nil.
	Cluster Cluster
	History History
	// Epoch stands for those two in Digest. Change it when a render is to see that they have changed.
	Epoch int
}

func (in Input) needsEngines() bool {
	return slices.ContainsFunc(in.Sources, func(s Source) bool { return s.Chart != nil || s.Kustomize })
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

	// Source names the object's source, and Line is where the object starts in it. Charts and kustomizations give no line.
	Source string
	Line   int

	// Release is the position of its chart in Outcome.Releases, from 1. It is 0 for any other object.
	Release int
	// FromCRDs means that it comes from its chart's crds folder. Hook is set if it is one of its chart's hooks.
	FromCRDs bool
	Hook     *Hook

	// JSON has sorted keys and no fields that a server sets. Its labels and
	// annotations are maps of strings, and a Secret's stringData has been moved into data.
	JSON []byte
}

func (o Object) ref() Ref { return Ref{o.APIVersion, o.Kind, o.Namespace, o.Name} }

// Origin says where the object comes from.
func (o Object) Origin() string { return DescribeOrigin(o.Source, o.Line) }

// DescribeOrigin names a source, and the line in it unless that is 0.
func DescribeOrigin(source string, line int) string {
	if line == 0 {
		return source
	}
	return fmt.Sprintf("%s line %d", source, line)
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
	// Outcome is nil if the input has no chart and generates no value.
	Outcome *Outcome
	// AskedCluster means that the objects may be others on another cluster.
	AskedCluster bool
}

// A Notice is the reason and message of an event. A Result has at most one for each reason.
type Notice struct {
	Reason, Message string
	Warning         bool
}

// Digest returns a cache key that is equal only for equal input. It is not stored.
func (in Input) Digest() string {
	digest := sha256.New()
	_, _ = fmt.Fprintf(digest, "%q %q %d %t\n", in.Namespace, in.Lists, in.Epoch, in.Placeholders)
	for _, s := range in.Sources {
		_, _ = fmt.Fprintf(digest, "source %q %t %t %t %t %t %t %d %d\n", s.Name, s.Raw, s.Keep, s.Recreate, s.AllHooks, s.ForValidation, s.Secret, s.Wave, len(s.Data))
		writeSum(digest, s.Data)
		_, _ = fmt.Fprintf(digest, "%#v %t %q %q\n", s.Chart, s.Kustomize, s.Path, s.Download.Digest)
		for _, name := range slices.Sorted(maps.Keys(s.Files)) {
			_, _ = fmt.Fprintf(digest, "file %q\n", name)
			writeSum(digest, s.Files[name])
		}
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
		size += s.Bytes()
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
