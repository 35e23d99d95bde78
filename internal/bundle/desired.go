package bundle

import (
	"crypto/sha256"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
)

const defaultNamespace = "default"

// Desired is a render, sorted into the order of applying. It is never modified, so reconciles can share it.
type Desired struct {
	*index

	// content may lack objects. The Engine then asks the Cache for them, which renders again.
	content content
	// renderedAgain means that this reconcile had to wait for that.
	renderedAgain bool
}

// A Summary is what is known of a render even when nothing else of it is held.
type Summary struct {
	// Revision is a short digest of the render.
	Revision string
	Objects  int
	// Outcome is that of the render.Result. All copies of a Summary share it.
	Outcome *render.Outcome

	inputDigest string
	// jsonBytes is the size of all objects, and workingBytes the memory that a reconcile of them needs.
	jsonBytes, workingBytes int
	hasSecrets              bool
}

// An index is a render without the JSON of its objects. That is all that a bundle at rest needs.
type index struct {
	Summary

	// manifests are the objects that are kept applied, so they leave out the charts' hooks.
	manifests []*manifest
	charts    []*chart
	// crds maps each kind that the render defines to its CRD.
	crds map[schema.GroupVersionKind]inventory.ID
	// secrets are the sorted values that messages must not show.
	secrets []string
	notices []render.Notice
	// bytes is the memory of the index itself.
	bytes int
}

// A manifest is one rendered object.
type manifest struct {
	*traits

	name          string
	contentDigest [sha256.Size]byte
	// position is its place in the order of the documents, and so in a content.
	position, line int32
	// size is that of its JSON, heldBytes what a content needs for that, and requestBytes what a request needs.
	size, heldBytes, requestBytes int32
}

// traits are the properties that most objects of a render have in common, so that they are held once.
type traits struct {
	gvk schema.GroupVersionKind
	// namespace is never empty, because only the cluster can tell whether the kind is namespaced.
	namespace, source string

	// These are those of render.Object.
	Wave, Release                                           int
	Keep, Recreate, KeptByOtherTool, IgnoreHealth, FromCRDs bool

	// jobWithTTL means that it is a Job that the cluster deletes after it finishes.
	jobWithTTL bool
	// mustComplete means that it is a Job that the render does not suspend.
	mustComplete bool
}

// NewDesired prepares a render for applying. namespace is for the objects that name none, and defaults to "default".
func NewDesired(result render.Result, namespace string) *Desired {
	c := newCollector(namespace, 2*render.MaxBytes)
	c.Begin()
	for _, object := range result.Objects {
		c.add(object)
	}
	return c.finish(result, "")
}

func (m *manifest) id() inventory.ID {
	return inventory.ID{Group: m.gvk.Group, Kind: m.gvk.Kind, Namespace: m.namespace, Name: m.name}
}

func (m *manifest) clusterScopedID() inventory.ID {
	return inventory.ID{Group: m.gvk.Group, Kind: m.gvk.Kind, Name: m.name}
}

func (m *manifest) kept() bool { return m.Keep || m.KeptByOtherTool }

func (m *manifest) location() string { return render.DescribeOrigin(m.source, int(m.line)) }
