package shoot

import (
	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/apis/v1alpha1"
	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/remote"
)

// classify attaches a condition reason to an error status from the garden. Connection errors and nil pass through.
// Gardener's status codes do not distinguish bad input from its own faults, so its message is shown unchanged.
func classify(err error) error {
	var status apierrors.APIStatus
	switch {
	case !errors.As(err, &status), remote.IsUnreachable(err), remote.IsRefused(err):
		return err
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return condition.Pendingf(v1alpha1.ReasonUpdating, "%w", err)
	}
	return condition.Failf(v1alpha1.ReasonRefusedByGardener, "%w", err)
}

// invalidShoot marks err, unless it is nil, as a mistake in forProvider.
func invalidShoot(err error) error {
	if err == nil {
		return nil
	}
	return condition.Failf(v1alpha1.ReasonInvalidShoot, "%w", err)
}

// classifyListError is classify for a failed list of Shoots, which usually means that the provider config is wrong.
func (p *project) classifyListError(err error) error {
	switch {
	case apierrors.IsNotFound(err):
		return condition.Failf(v1alpha1.ReasonInvalidConfig, "%s does not serve Gardener's API; check the kubeconfig of %s: %w", p.garden.Address(), p.config, err)
	case apierrors.IsForbidden(err):
		return classify(errors.Wrapf(err, "%s needs a member of the project whose namespace is %s", p.config, p.namespace))
	}
	return classify(errors.Wrapf(err, "garden %s", p.garden.Address()))
}
