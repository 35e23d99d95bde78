package render

import (
	"time"

	"github.com/providerclusters/provider-clusters/internal/bundle/inventory"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/archive"
)

// Engines render charts and kustomizations. They are handed in, because importing Helm here would slow down the start of every child.
type Engines struct {
	// LoadChart applies .helmignore, unless helm package has done so.
	LoadChart func(files archive.Tree, packaged bool, budget *archive.Budget) (Chart, error)
	// DecodeHelmRevision reads one of Cluster.HelmRevisions.
	DecodeHelmRevision func(stored []byte) (HelmRevision, error)
	// Kustomize returns the JSON of each object.
	Kustomize func(files archive.Tree, folder string) ([][]byte, error)
	// Isolate takes the network and all programs away from the process.
	Isolate func()
}

// engines is set during initialization, or never.
var engines *Engines

// Register makes the program able to render charts and kustomizations. Call it from an init function:
// in a child that was started for such a render it never returns.
func Register(e Engines) {
	if engines = &e; isChild(childWithEngines) {
		e.Isolate()
		serveForever()
	}
}

// A Chart is a loaded Helm chart. It can be rendered once.
type Chart interface {
	Name() string
	Version() string
	// Render returns the files of crds/ and then the templates' output, without the notes, and how it has trimmed them.
	Render(request ChartRequest) ([]ChartFile, inventory.Trim, error)
}

// A ChartRequest is all that a chart's templates can see.
type ChartRequest struct {
	ReleaseName, Namespace string
	Revision               int
	IsInstall, SkipSchema  bool
	Values                 map[string]any

	KubeVersion string
	APIs        APIs
	// Trim is inferred instead if Endings, those of a HelmRevision, are set.
	Trim    inventory.Trim
	Endings []string
	// Functions replace those of Helm.
	Functions map[string]any
	// Enter and Leave are called around the execution of each file.
	Enter func(file string)
	Leave func()
}

// A ChartFile is the documents of one file.
type ChartFile struct {
	// Name is its path within the chart.
	Name string
	// CRDs means that it is in a crds folder.
	CRDs      bool
	Documents []any
	// Text is what a template has printed, from which Documents are parsed.
	Text string
}

// A HelmRevision is one revision of a release that Helm has made.
type HelmRevision struct {
	// RollbackTo is the number of the revision that it is a copy of, or zero.
	Number, RollbackTo          int
	Status, Chart, ChartVersion string
	Time                        time.Time
	Values                      map[string]any
	// Objects are those of its manifest, which has no hooks. Namespace may be empty.
	Objects []Ref
	// Endings describe how the documents of its manifest end.
	Endings []string
}
