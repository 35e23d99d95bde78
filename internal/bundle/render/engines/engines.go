// Package engines links Helm and Kustomize into the render child. A program that renders charts or kustomizations imports it.
package engines

import (
	"github.com/providerclusters/provider-clusters/internal/bundle/render"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/helm"
	"github.com/providerclusters/provider-clusters/internal/bundle/render/kustomize"
)

func init() {
	render.Register(render.Engines{LoadChart: helm.Load, DecodeHelmRevision: helm.DecodeRevision, Kustomize: kustomize.Build, Isolate: kustomize.Isolate})
}

// NewRenderer returns a Renderer that can render every kind of source.
func NewRenderer() *render.Renderer { return render.NewRenderer() }
