package manifestbundle

import (
	"context"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerclusters/provider-clusters/internal/condition"
	"github.com/providerclusters/provider-clusters/internal/controller/bundlespec"
)

// whyObjectsStay says why the deletion of a set's bundle must leave its objects, or returns "" if it need not.
func (e *external) whyObjectsStay(ctx context.Context) (string, error) {
	member, err := bundlespec.LoadMember(e.resource)
	owner := bundlespec.LeaseOf(e.resource)
	switch {
	case err != nil || member == nil:
		return "", err
	case member.KeepObjects:
		return "its set says to keep them", nil
	case member.Removed || owner == nil:
		return "", nil
	}
	// Leases look disposable, and a restore changes their UIDs. Neither must take the add-ons off a fleet.
	var lease coordinationv1.Lease
	if err = e.scope.Reader.Live().Get(ctx, owner.Name, &lease); err != nil && !apierrors.IsNotFound(err) {
		return "", condition.ControlPlanef(err, "cannot read Lease %s", owner.Name)
	}
	if err == nil && lease.UID == owner.UID && lease.DeletionTimestamp == nil || e.scope.NamespaceTerminating(ctx) {
		return "", nil
	}
	return "the Lease that owned it is gone, and its set has not removed it", nil
}
