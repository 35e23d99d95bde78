package manifestbundle

import (
	"context"

	"github.com/pkg/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/bundle/source"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/inputs"
)

// liveInputs is a bundle.Inputs that reads from the control plane's API server.
type liveInputs struct {
	reader   *inputs.Reader
	resource *v1alpha1.ManifestBundle
	// digest is that of the inputs as this reconcile has read them.
	digest string
}

func (l liveInputs) Unchanged(ctx context.Context) (bool, error) {
	defer l.reader.ReleaseMemory()
	live := l.reader.Live()
	in, err := ReadInputs(ctx, live, l.resource)
	// The inputs that were rendered existed, and were within the limits.
	if errors.Is(err, inputs.ErrMissing) || errors.Is(err, source.ErrTooLarge) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	var current v1alpha1.ManifestBundle
	if err := live.Get(ctx, l.resource.Name, &current); err != nil {
		return false, condition.ControlPlanef(err, "cannot read the bundle")
	}
	return current.UID == l.resource.UID && current.Generation == l.resource.Generation && in.Digest() == l.digest, nil
}
