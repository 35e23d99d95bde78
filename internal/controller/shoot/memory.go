package shoot

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerclusters/provider-clusters/internal/values"
)

// reserveMemory sets memory aside for decoding the fields that hold any JSON. It fails if they are above their limit.
func (e *external) reserveMemory(ctx context.Context) error {
	var layers []values.Layer
	add := func(name string, raw *runtime.RawExtension) {
		if raw != nil {
			layers = append(layers, values.Layer{Name: name, Data: raw.Raw})
		}
	}
	p := e.cr.Spec.ForProvider
	if p.Provider != nil {
		add("provider.infrastructureConfig", p.Provider.InfrastructureConfig)
		add("provider.controlPlaneConfig", p.Provider.ControlPlaneConfig)
	}
	add("extraSpec", p.ExtraSpec)
	return e.scope.Reader.ReserveValues(ctx, layers...)
}
